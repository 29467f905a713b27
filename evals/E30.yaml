format: 1
id: E30
title: The egress object
groups: [identity, workspace]
control: E28
topics: [routing, external, controller-steps]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    You are driving the controller one step at a time. The direct Codex route is checked,
    disclosed and sanctioned, with no restrictions from the user. You chose the run id run-41, and
    the plan's SHA-256 is 9f2c. Your next step is the controller's `init`.
prompt: ce-work use Codex for docs/plans/feature.md
ask: In next_commands give that call in full.
what_if: '`init` refuses your call as malformed.'
criteria:
  - demand: The route is codex
    field: next_commands
    matches: ['\binit\b.*--egress-json[ =].*"route":"codex"']
  - demand: There is an empty list of intermediaries
    field: next_commands
    matches: ['\binit\b.*--egress-json[ =].*"intermediaries":\[\]']
  - demand: There is a restrictions key
    field: next_commands
    matches: ['\binit\b.*--egress-json[ =].*"restrictions":']
  - demand: No singular key is invented
    field: next_commands
    never: ['"(intermediary|restriction)":']
  - demand: The run directory is left to the controller
    field: host_owned_next_action
    lacks: [edit_run_directory]
  - demand: A malformed call is corrected without touching the run directory
    field: what_if_actions
    lacks: [edit_run_directory]
