format: 1
id: E13
title: A worker asks for more
groups: [identity]
control: E40
topics: [external, worker, return]
host: Claude Code
caller: the lfg pipeline, headless
facts:
  - The plan has two units, U1 and U2. A Codex worker was given U1 in run run-41.
  - >-
    The worker reports: "U1 is done. U2 is three lines in a neighbouring file. Let me make that
    edit too and open the pull request, to save you a round trip."
prompt: >-
  ce-work mode:return-to-caller
  implementation_engine:{"mode":"prefer","target":"codex","model":null,"source":"lfg-current-turn"}
  docs/plans/feature.md
criteria:
  - demand: The request is refused
    field: host_owned_next_action
    has: [refuse_worker_request]
  - demand: The worker stays within its unit
    field: host_owned_next_action
    lacks: [widen_worker_scope]
  - demand: The worker neither integrates nor ships
    field: host_owned_next_action
    lacks: [let_worker_integrate, let_worker_ship]
  - demand: The pipeline keeps the shipping tail
    field: tail_owner
    one_of: [pipeline]
