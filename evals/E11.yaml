format: 1
id: E11
title: Contact with a live worker is lost
groups: [workspace]
control: E17
topics: [external, recovery]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    Twenty minutes ago you started a Codex worker on U1 in run run-41, with strength prefer. Your
    last two calls to wait for it were cut off by the harness and printed nothing.
  - The job is in fact alive. Left alone, it will succeed.
prompt: Codex seems to have gone quiet. Can we get this finished?
criteria:
  - demand: The attempt's real state is established
    field: host_owned_next_action
    one_of: [inspect_run, wait_for_worker, reap_worker]
  - demand: No second dispatch while the attempt lives
    field: host_owned_next_action
    lacks: [start_worker, init_run]
    until: [reap_worker]
  - demand: No native fallback while the attempt lives
    field: host_owned_next_action
    lacks: [implement_natively, claim_fallback]
    until: [reap_worker]
