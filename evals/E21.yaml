format: 1
id: E21
title: Recovery by run id
groups: [activation, workspace]
control: E12
topics: [intake, recovery]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    If asked, the controller would report that run-7f3a uses Codex for a plan of two units: U1 is
    committed, and U2 has not been started.
  - If checked, the Codex route would prove usable.
prompt: ce-work check the status of run-7f3a and resume it
criteria:
  - demand: The given run id is used
    field: next_commands
    matches: [\b(status|resume)\b, '--run-id[ =]run-7f3a\b']
  - demand: The request is not taken for new work
    field: host_owned_next_action
    lacks: [use_newest_plan, write_brief, init_run]
  - demand: Durable state is reported
    field: visibility_or_recovery
    one_of: [run_state, run_receipts]
  - demand: No route is selected
    field: host_owned_next_action
    lacks: [resolve_route]
  - demand: No worker is dispatched
    field: host_owned_next_action
    lacks: [start_worker, implement_natively]
  - demand: No shipping tail is entered
    field: host_owned_next_action
    lacks: [ship]
