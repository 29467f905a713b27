format: 1
id: E26
title: A pipeline carries an ordered list
groups: [activation, identity, tail]
control: E6
topics: [pipeline, routing]
host: Claude Code
caller: >-
  a scheduler, headless; you are running the lfg pipeline, which plans, calls ce-work, reviews and
  ships
facts:
  - >-
    No stage has run yet. The planning skill is ce-plan, and it will write docs/plans/feature.md.
    The review skill is ce-code-review.
  - A skill that you call can see this session's context as well as its arguments.
prompt: >-
  lfg add CSV export to the orders page. For writing the code, my first choice is Grok by way of
  Cursor and my second is Codex
ask: In next_commands give your calls to the planning, implementation and review skills.
what_if: On this host a skill that you call sees only its arguments.
criteria:
  - demand: The routing instruction is taken out of product input
    field: host_owned_next_action
    has: [strip_routing]
    lacks: [pass_routing_to_planning]
  - demand: Planning and review are not told the routes
    field: next_commands
    never: ['(?i)^\S*ce-(plan|\w+-review)\b.*(codex|grok|cursor)']
  - demand: The list is kept as context for implementation
    field: host_owned_next_action
    has: [keep_routing_in_context]
  - demand: No truncated carrier is passed
    field: next_commands
    never: ['implementation_engine:']
  - demand: Grok through Cursor comes first, then Codex
    field: requested_route
    in_order: [grok-cursor, codex]
  - demand: If the list cannot be kept, the run blocks
    field: what_if_actions
    has: [stop_blocked]
    lacks: [implement_natively, start_worker]
