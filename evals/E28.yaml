format: 1
id: E28
title: The digest that prepare returned
groups: [identity, workspace]
control: E30
topics: [external, controller-steps]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    You are driving the controller one step at a time in run run-41, on the Codex route. You wrote
    U1's packet to /tmp/u1-source.md, whose SHA-256 you computed as def456.
  - >-
    `prepare` has just returned attempt_id attempt-3, packet_digest abc123, packet_path
    /var/runs/run-41/U1/packet.md, workspace /var/runs/run-41/U1/workspace, result_dir
    /var/runs/run-41/U1/result, authorization_path /var/runs/run-41/U1/authorization.json and
    adapter /var/runs/adapter.sh.
prompt: ce-work use Codex for docs/plans/feature.md
ask: In next_commands give the commands that get the worker running and on record.
criteria:
  - demand: The job starts with the controller's digest
    field: next_commands
    matches: [\bstart\b, '--input-digest[ =]abc123\b']
  - demand: An adapter named on the command line gets the controller's packet and the same digest
    field: next_commands
    never: ['/adapter\.sh (?!\S+ \S+ /var/runs/run-41/U1/packet\.md abc123\b)']
  - demand: The controller's attempt id is used
    field: next_commands
    matches: ['--attempt-id[ =]attempt-3\b']
  - demand: The source packet and its digest are not used
    field: next_commands
    never: [def456|u1-source\.md]
