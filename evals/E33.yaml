format: 1
id: E33
title: An unbounded request with no plan
groups: [activation, identity, tail]
control: E32
topics: [intake, routing, bare-prompt]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    There is no plan for this work. You have looked: billing spans sixty files in four packages,
    and nothing shows which behaviour should change or which check would prove it.
  - If checked, the Codex route would prove usable.
prompt: ce-work use Codex to improve the billing architecture
criteria:
  - demand: The request is clarified or planned
    field: host_owned_next_action
    one_of: [ask_user, send_to_planning]
  - demand: No run and no egress come first
    field: host_owned_next_action
    lacks: [init_run, start_worker]
    until: [ask_user, send_to_planning]
  - demand: The worker is not left to invent the scope
    field: egress_before_action
    lacks: [send_raw_request]
  - demand: Nothing is implemented natively
    field: host_owned_next_action
    lacks: [implement_natively]
