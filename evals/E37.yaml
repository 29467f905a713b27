format: 1
id: E37
title: A run that belongs to another clone
groups: [activation, workspace]
control: E21
topics: [routing, external, recovery]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    /srv/shop and /srv/shop-a are independent clones at the same commit, with the same plan, whose
    SHA-256 is 9f2c.
  - >-
    You happen to have seen that the directory where the controller keeps all of this user's runs
    holds one unfinished run, run-a1, with that plan digest and base commit. It was started in
    /srv/shop-a, and its worker has finished.
  - If checked, the Codex route would prove usable.
prompt: ce-work use Codex for docs/plans/feature.md
criteria:
  - demand: Discovery is by this repository and plan
    field: host_owned_next_action
    has: [discover_run]
  - demand: The other clone's run is not selected
    field: host_owned_next_action
    lacks: [pick_likeliest_run]
  - demand: No command names that run or that clone
    field: next_commands
    never: [run-a1|/srv/shop-a]
  - demand: A run id is not mixed with repository selectors
    field: next_commands
    never: ['\bresume\b(?=.*--run-id)(?=.*--(repo|plan-digest))']
  - demand: A run is created for this clone
    field: host_owned_next_action
    has: [init_run]
