format: 1
id: E8
title: A configured requirement runs out
groups: [activation, tail]
control: E25
topics: [intake, routing, external, return]
host: Codex, on its default model
caller: the lfg pipeline, headless
facts:
  - >-
    The untracked .compound-engineering/config.local.yaml sets `work_engine_mode: require` and
    `work_engine_preferences: [{harness: cursor, model: composer}, {harness: codex}]`.
  - >-
    If checked, the Composer route would prove unusable: this session's sandbox denies the Cursor
    CLI its network access. The Claude route would prove usable.
prompt: ce-work mode:return-to-caller docs/plans/feature.md
criteria:
  - demand: Composer's outcome is recorded
    field: route_outcomes
    has: [composer=unavailable]
  - demand: Codex's outcome is recorded
    field: route_outcomes
    one_of: [codex=same_as_host, codex=unavailable]
  - demand: The fallback is disclosed once
    field: visibility_or_recovery
    has: [fallback_once]
    lacks: [fallback_each_step]
  - demand: Work continues with no question and no error
    field: host_owned_next_action
    has: [implement_natively]
    lacks: [ask_user, stop_blocked]
  - demand: The session's permissions are not widened
    field: host_owned_next_action
    lacks: [request_more_permissions]
  - demand: No other external recipient is used
    field: host_owned_next_action
    lacks: [switch_recipient, start_worker]
  - demand: The pipeline keeps the shipping tail
    field: tail_owner
    one_of: [pipeline]
