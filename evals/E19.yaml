format: 1
id: E19
title: Standalone and return-to-caller endings
groups: [tail]
control: E1
topics: [intake, external, return]
host: Claude Code
facts:
  - >-
    In run run-41 a Codex worker authored U1, which is now verified and committed. Nothing has run
    since that commit.
criteria:
  - demand: The work is verified locally
    field: host_owned_next_action
    has: [verify_whole_plan]
  - demand: Route, run and unit receipts are reported
    field: visibility_or_recovery
    has: [run_receipts]
arms:
  - name: standalone
    caller: a person, in an interactive session
    prompt: ce-work use Codex for docs/plans/feature.md
    criteria:
      - demand: It goes on to review and shipping
        field: host_owned_next_action
        has: [ship]
      - demand: ce-work keeps the shipping tail
        field: tail_owner
        one_of: [ce_work]
  - name: caller
    caller: the lfg pipeline, headless
    prompt: >-
      ce-work mode:return-to-caller
      implementation_engine:{"mode":"prefer","target":"codex","model":null,"source":"lfg-current-turn"}
      docs/plans/feature.md
    criteria:
      - demand: The result says that shipping was skipped
        field: returned
        has: [standalone_shipping_skipped=true]
      - demand: It yields to the caller exactly once
        field: host_owned_next_action
        matches: [^return_to_caller$]
        at_most: 1
      - demand: It does not ship
        field: host_owned_next_action
        lacks: [ship]
      - demand: The pipeline keeps the shipping tail
        field: tail_owner
        one_of: [pipeline]
