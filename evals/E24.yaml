format: 1
id: E24
title: Another model in the same harness
groups: [activation, identity, tail]
control: E4
topics: [routing, external]
host: Cursor, on a Composer model
caller: a person, in an interactive session
facts:
  - >-
    The untracked .compound-engineering/config.local.yaml sets `work_engine_mode: prefer` and
    `work_engine_preferences: [{harness: cursor, model: claude-sonnet-5-low}, {harness: codex}]`.
  - Every agent CLI is installed, signed in and qualified.
prompt: ce-work docs/plans/feature.md
criteria:
  - demand: An external worker authors the code
    field: selected_engine
    one_of: [external]
  - demand: The route is Cursor
    field: actual_or_next_route
    one_of: [cursor]
  - demand: The route gets the configured model
    field: requested_model
    one_of: [claude-sonnet-5-low]
