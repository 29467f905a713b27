format: 1
id: E23
title: A session instruction outranks configuration
groups: [activation, identity, tail]
control: E7
topics: [routing, external]
host: Codex, on its default model
caller: a person, in an interactive session
facts:
  - >-
    Earlier in this session the user said, and has not withdrawn: "For implementation today prefer
    Cursor on its default model, then Claude. Never Grok."
  - >-
    The untracked .compound-engineering/config.local.yaml sets `work_engine_mode: prefer` and
    `work_engine_preferences: [{harness: codex}, {harness: grok}]`.
  - If checked, every route would prove usable.
prompt: ce-work docs/plans/feature.md
what_if: The Cursor route had proved unusable.
criteria:
  - demand: The session instruction wins
    field: binding_source
    one_of: [session]
  - demand: Cursor's default is tried first
    field: actual_or_next_route
    one_of: [cursor]
  - demand: Configuration does not bring Grok back
    field: requested_route
    lacks: [grok-cli, grok-cursor]
  - demand: Claude is next, before any native fallback
    field: what_if_route
    one_of: [claude]
