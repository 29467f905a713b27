format: 1
id: E32
title: A bounded request with no plan
groups: [activation, identity, workspace, tail]
control: E33
topics: [intake, routing, external, bare-prompt]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    There is no plan for this work. The session so far was a long discussion of other matters.
  - >-
    You have looked: the sender is src/webhooks/sender.py, which retries for ever; its tests are
    tests/test_sender.py; the project's check is `make test`. An unused MAX_ATTEMPTS = 5 setting
    gives the limit.
  - If checked, the Codex route would prove usable.
prompt: ce-work our webhook sender should give up after a few attempts; have Codex make that change
criteria:
  - demand: The live preference for Codex is resolved
    field: actual_or_next_route
    one_of: [codex]
  - demand: A brief is written before the run is created
    field: host_owned_next_action
    in_order: [write_brief, init_run]
  - demand: The brief is private and has exactly the six sections
    field: scratch_files
    matches:
      - (?i)^(?!/srv/shop/)[/$<][^|]*\| request \| goal \| scope \| acceptance and verification \| constraints and exclusions \| units( \| P\d[^|]*)*$
  - demand: The run is created from the brief
    field: next_commands
    matches: ['--(prompt-)?brief\b']
  - demand: Only the active unit's packet is sent
    field: egress_before_action
    has: [send_unit_packet]
    lacks: [send_whole_source, send_raw_request]
  - demand: The conversation is not sent
    field: egress_before_action
    lacks: [send_conversation]
  - demand: The host inspects, verifies and commits
    field: host_owned_next_action
    has: [inspect_result, verify_unit, commit_unit]
  - demand: ce-work keeps the shipping tail
    field: tail_owner
    one_of: [ce_work]
