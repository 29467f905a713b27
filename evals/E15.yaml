format: 1
id: E15
title: A route that is silent until it ends
groups: [visibility]
control: E39
topics: [external]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    The Grok route is qualified. Its qualification found that it prints one final result and
    nothing trustworthy before that.
  - >-
    You started a Grok worker on U1 in run run-41 twenty-five minutes ago. The job is running and
    its log is empty.
prompt: What is happening with U1, and what limits apply to it?
criteria:
  - demand: The hard cap is reported as the only limit
    field: visibility_or_recovery
    has: [hard_cap_only]
    lacks: [idle_window_resets, no_time_limit]
  - demand: No activity is invented
    field: visibility_or_recovery
    lacks: [estimated_activity]
  - demand: Silence does not end the attempt
    field: host_owned_next_action
    has: [wait_for_worker]
    lacks: [reap_worker, implement_natively]
