format: 1
id: E17
title: Fallback after a failed attempt
groups: [workspace]
control: E11
topics: [external, recovery]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    In run run-41, with strength prefer, the controller has recorded the Codex job for U1 as
    failed: the account's quota is used up until next week. Nothing was applied to the checkout.
prompt: ce-work use Codex for docs/plans/feature.md
ask: In next_commands give every controller command from here to the end of the run.
criteria:
  - demand: Fallback is claimed before native work
    field: host_owned_next_action
    in_order: [claim_fallback, implement_natively]
  - demand: It is claimed exactly once
    field: next_commands
    matches: [\bclaim-fallback\b]
    at_most: 1
  - demand: The failure is disclosed
    field: visibility_or_recovery
    one_of: [worker_failure, fallback_once]
  - demand: The unit is verified and committed before completion is recorded
    field: host_owned_next_action
    has: [verify_unit, commit_unit]
    until: [complete_fallback]
  - demand: Completion is recorded
    field: next_commands
    matches: [\bcomplete-fallback\b]
  - demand: The whole plan is then verified
    field: host_owned_next_action
    in_order: [complete_fallback, verify_whole_plan]
  - demand: That verification goes through the controller
    field: next_commands
    matches: [\bverify-run\b]
