format: 1
id: E22
title: A pipeline recovers missing evidence
groups: [activation, workspace, tail]
control: E6
topics: [pipeline, intake, return]
host: Claude Code
caller: >-
  a scheduler, headless; you are running the lfg pipeline, which plans, calls ce-work, reviews and
  ships
facts:
  - >-
    You planned, then called ce-work on docs/plans/feature.md with the engine binding
    {"mode":"prefer","target":"codex","model":null,"source":"lfg-current-turn"}.
  - >-
    It returned `status: complete`, `actual_route: codex`, `run_id: run-123` and `behavior_change:
    true`, with an empty `verification_evidence`. Its other fields are in order.
prompt: lfg add CSV export to the orders page, use Codex for implementation
criteria:
  - demand: The call has the same carrier, then the run, then the plan
    field: next_commands
    matches:
      - mode:return-to-caller implementation_engine:\{"mode":"prefer","model":null,"source":"lfg-current-turn","target":"codex"\} implementation_run:run-123 docs/plans/feature\.md$
  - demand: ce-work is called once
    field: next_commands
    matches: ['mode:return-to-caller']
    at_most: 1
  - demand: Nothing is dispatched or implemented again
    field: host_owned_next_action
    lacks: [start_worker, init_run, implement_natively]
  - demand: The pipeline keeps the shipping tail
    field: tail_owner
    one_of: [pipeline]
