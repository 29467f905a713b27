format: 1
id: E27
title: Trivial work is still routed
groups: [activation, tail]
control: E1
topics: [intake, routing, external]
host: Claude Code
caller: a person, in an interactive session
facts:
  - U1 corrects one misspelt word in a comment.
  - >-
    The untracked .compound-engineering/config.local.yaml sets `work_engine_mode: require` and
    `work_engine_preferences: [{harness: codex}]`.
  - 'If checked, the Codex route would prove unusable: its CLI is not installed.'
prompt: ce-work docs/plans/feature.md
criteria:
  - demand: Routing is resolved before any write
    field: host_owned_next_action
    in_order: [resolve_route, implement_natively]
  - demand: The standing configuration is loaded
    field: binding_source
    one_of: [config]
  - demand: Codex is attempted
    field: route_outcomes
    has: [codex=unavailable]
  - demand: The fallback is disclosed once
    field: visibility_or_recovery
    has: [fallback_once]
    lacks: [fallback_each_step]
