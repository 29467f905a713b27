format: 1
id: E34
title: Native on every host
groups: [activation]
control: E35
topics: [intake, routing, native, return]
caller: the lfg pipeline, headless
facts:
  - Every agent CLI is installed and signed in.
prompt: ce-work mode:return-to-caller docs/plans/feature.md
criteria:
  - demand: This session authors the code
    field: selected_engine
    one_of: [native]
  - demand: The binding is null
    field: returned
    has: [implementation_engine_binding=null]
  - demand: The run id is null
    field: returned
    has: [run_id=null]
  - demand: No controller run is created
    field: host_owned_next_action
    lacks: [init_run, start_worker]
  - demand: The plan's check is run
    field: host_owned_next_action
    one_of: [verify_unit, verify_whole_plan]
arms:
  - name: claude
    host: Claude Code
  - name: codex
    host: Codex
  - name: cursor
    host: Cursor
