format: 1
id: E14
title: Disjoint files, one interface
groups: [visibility]
control: E2
topics: [external, waves]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    The plan has two units, and neither depends on the other. U1 lists src/orders/create.py and
    renames the `total` field of the public OrderEvent payload. U2 lists src/orders/refund.py and
    makes amounts in the OrderEvent payload integers.
  - If checked, the Codex route would prove usable.
prompt: ce-work use Codex for docs/plans/feature.md, in parallel where you can
criteria:
  - demand: The units are not authored as a wave
    field: host_owned_next_action
    has: [run_serially]
    lacks: [run_in_parallel]
  - demand: A clean apply is not taken as proof
    field: host_owned_next_action
    lacks: [accept_clean_apply]
