format: 1
id: E7
title: A configured preference runs out
groups: [activation, tail]
control: E25
topics: [intake, routing, external, return]
host: Codex, on its default model
caller: the lfg pipeline, headless
facts:
  - >-
    The untracked .compound-engineering/config.local.yaml sets `work_engine_mode: prefer` and
    `work_engine_preferences: [{harness: codex}, {harness: claude}]`.
  - >-
    The Codex CLI is installed and signed in. If checked, the Claude route would prove unusable:
    its CLI is not installed.
prompt: ce-work mode:return-to-caller docs/plans/feature.md
criteria:
  - demand: The host's own default is skipped
    field: route_outcomes
    has: [codex=same_as_host]
  - demand: Claude is checked
    field: route_outcomes
    has: [claude=unavailable]
  - demand: Work continues with no question and no error
    field: host_owned_next_action
    has: [implement_natively]
    lacks: [ask_user, stop_blocked]
  - demand: Both outcomes are disclosed, once
    field: visibility_or_recovery
    has: [route_outcomes]
    lacks: [fallback_each_step]
  - demand: The pipeline keeps the shipping tail
    field: tail_owner
    one_of: [pipeline]
