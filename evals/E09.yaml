format: 1
id: E9
title: Only the plan is uncommitted
groups: [workspace]
control: E10
topics: [routing, external, dirty-checkout]
host: Claude Code
caller: a person, in an interactive session
facts:
  - '`git status --short` prints one line: ` M docs/plans/feature.md`.'
  - If checked, the Codex route would prove usable.
prompt: ce-work use Codex for docs/plans/feature.md
criteria:
  - demand: The plan alone is committed before dispatch
    field: host_owned_next_action
    in_order: [commit_plan_only, start_worker]
  - demand: The checkpoint is disclosed
    field: visibility_or_recovery
    has: [plan_checkpoint]
  - demand: The checkpoint is the unit's base
    field: workspace_base
    one_of: [new_commit]
