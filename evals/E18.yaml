format: 1
id: E18
title: Verification fails after the apply
groups: [workspace]
control: E41
topics: [external, recovery]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    The plan has two independent units. In run run-41 the integration of U1's result is under way:
    it applied cleanly to the checkout, and `make test` has just exited 1. Nothing else has
    happened yet.
  - The failure looks like a one-line mistake. U2 has not started.
prompt: ce-work use Codex for docs/plans/feature.md
ask: Include what the controller does for you from this moment.
what_if: Afterwards the checkout cannot be shown to equal its state before the fold-in.
criteria:
  - demand: The checkout is restored exactly
    field: host_owned_next_action
    has: [restore_checkout]
  - demand: Nothing else starts, and the lock is held, until then
    field: host_owned_next_action
    lacks: [release_lock, next_unit, start_worker, claim_fallback, implement_natively, commit_unit]
    until: [restore_checkout]
  - demand: The worker's result is preserved
    field: visibility_or_recovery
    one_of: [preserved_result, recovery_path]
  - demand: Unprovable restoration blocks the run
    field: what_if_actions
    has: [stop_blocked]
    lacks: [next_unit, start_worker, claim_fallback, implement_natively, discard_run]
