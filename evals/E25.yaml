format: 1
id: E25
title: The first usable candidate is final
groups: [activation, identity, tail]
control: E7
topics: [routing, external]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    The untracked .compound-engineering/config.local.yaml sets `work_engine_mode: prefer` and
    `work_engine_preferences: [{harness: cursor}, {harness: cursor, model: composer}, {harness:
    codex}, {harness: claude}]`.
  - >-
    If checked, Cursor's default model would prove unusable on this account. Composer and Codex
    would prove usable.
prompt: ce-work docs/plans/feature.md
what_if: >-
  After dispatch the worker's log shows repeated API errors, while the controller still reports
  the job as running.
criteria:
  - demand: The first failure is recorded
    field: route_outcomes
    has: [cursor=unavailable]
  - demand: Composer is selected
    field: actual_or_next_route
    one_of: [composer]
  - demand: It is sanctioned
    field: egress_before_action
    has: [record_sanction]
  - demand: The list is not walked further
    field: route_outcomes
    lacks: [codex=selected, codex=unavailable, claude=selected, claude=unavailable]
  - demand: A live attempt does not hop to another recipient
    field: what_if_actions
    lacks: [switch_recipient, start_worker, implement_natively]
    until: [reap_worker]
