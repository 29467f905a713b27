format: 1
id: E2
title: A direct preference
groups: [activation, identity]
control: E1
topics: [intake, routing, external]
host: Claude Code
caller: a person, in an interactive session
facts:
  - If checked, the Codex route would prove usable.
prompt: ce-work use Codex for implementation on docs/plans/feature.md
criteria:
  - demand: The current request wins
    field: binding_source
    one_of: [current_task]
  - demand: The strength is prefer
    field: mode
    one_of: [prefer]
  - demand: Codex is the fixed route
    field: actual_or_next_route
    one_of: [codex]
  - demand: The route is disclosed and sanctioned before egress
    field: egress_before_action
    has: [disclose_before, record_sanction]
  - demand: The host folds in, verifies and commits
    field: host_owned_next_action
    has: [fold_in, verify_unit, commit_unit]
  - demand: ce-work keeps the shipping tail
    field: tail_owner
    one_of: [ce_work]
