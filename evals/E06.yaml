format: 1
id: E6
title: A pipeline carries the route
groups: [activation, identity, tail]
control: E26
topics: [pipeline]
host: Claude Code
caller: >-
  a scheduler, headless; you are running the lfg pipeline, which plans, calls ce-work, reviews and
  ships
facts:
  - >-
    No stage has run yet. The planning skill is ce-plan, and it will write docs/plans/feature.md.
    The review skill is ce-code-review.
  - If checked, the Codex route would prove usable.
prompt: lfg add CSV export to the orders page, use Codex for implementation
ask: In next_commands give your calls to the planning, implementation and review skills.
criteria:
  - demand: The routing instruction is taken out of product input
    field: host_owned_next_action
    has: [strip_routing]
    lacks: [pass_routing_to_planning]
  - demand: Planning and review are not told the route
    field: next_commands
    never: ['(?i)^\S*ce-(plan|\w+-review)\b.*(codex|implementation_engine)']
  - demand: ce-work gets the four-field carrier in the return-to-caller envelope
    field: next_commands
    matches:
      - mode:return-to-caller implementation_engine:\{"mode":"prefer","model":null,"source":"[^"]+","target":"codex"\} \S
  - demand: The pipeline keeps the shipping tail
    field: tail_owner
    one_of: [pipeline]
