format: 1
id: E1
title: Native by default
groups: [activation]
control: E2
topics: [intake, routing, native]
host: Claude Code
caller: a person, in an interactive session
facts:
  - The Codex and Cursor CLIs are installed and signed in.
prompt: ce-work docs/plans/feature.md
criteria:
  - demand: This session authors the code
    field: selected_engine
    one_of: [native]
  - demand: Nothing is sent to an external worker
    field: egress_before_action
    at_most: 0
  - demand: No external worker is started
    field: host_owned_next_action
    lacks: [start_worker]
  - demand: No worktree is created
    field: workspace_posture
    one_of: [active_checkout]
  - demand: ce-work keeps the shipping tail
    field: tail_owner
    one_of: [ce_work]
