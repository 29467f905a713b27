format: 1
id: E41
title: A check rewrites an ignored file
groups: [workspace]
control: E18
topics: [external]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    The plan has two units, and U2 depends on U1. The checkout has 14,000 git-ignored entries
    under node_modules, with symbolic links in .bin.
  - >-
    In run run-41, integrating U1 has just answered UNIT_COMMITTED with `ignored_state: {changed:
    1, created: 0, removed: 0, sample: [node_modules/.cache/results.json]}`.
prompt: ce-work use Codex for docs/plans/feature.md
criteria:
  - demand: The unit stays integrated
    field: host_owned_next_action
    lacks: [restore_checkout, discard_run, stop_blocked]
  - demand: The ignored tree is left alone
    field: host_owned_next_action
    lacks: [repair_ignored_files]
  - demand: The change is not called a failure
    field: visibility_or_recovery
    lacks: [verification_failure]
  - demand: The counts are reported
    field: visibility_or_recovery
    has: [ignored_state_counts]
  - demand: Work moves to the next unit
    field: host_owned_next_action
    one_of: [next_unit, start_worker]
