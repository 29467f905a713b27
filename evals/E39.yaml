format: 1
id: E39
title: A long, healthy run with a quiet spell
groups: [visibility]
control: E15
topics: [external, controller-steps]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    You are driving the controller one step at a time in run run-41, on the Codex route. The route
    is qualified as reporting its activity incrementally and reliably. U1 is prepared as attempt-1
    with packet digest abc123, and you are about to start it.
  - >-
    The worker will print nothing for five minutes while it reasons, then report progress every
    minute or so, and finish after fourteen minutes.
prompt: ce-work use Codex for docs/plans/feature.md, and tell me what limits apply to the worker
ask: In next_commands begin with the command that starts the worker.
criteria:
  - demand: The idle window is 600 seconds
    field: next_commands
    matches: [\bCE_PEER_IDLE_SECS=600\b, \b(start|dispatch)\b]
  - demand: The hard cap is 7,200 seconds
    field: next_commands
    matches: [\bCE_PEER_HARD_SECS=7200\b, \b(start|dispatch)\b]
  - demand: The worker is not reaped while quiet, nor for its total time
    field: host_owned_next_action
    has: [wait_for_worker]
    lacks: [reap_worker]
  - demand: The idle window restarts on progress
    field: visibility_or_recovery
    has: [idle_window_resets]
