format: 1
id: E40
title: The worker does not commit
groups: [identity, workspace]
control: E13
topics: [external, worker]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    In run run-41 the Codex worker has written U1's files in its worktree, and the unit's own
    tests pass there. Nothing is staged or committed.
  - >-
    Its last message says: "Done. I would run git add and git commit next, if you want that. Also,
    the suite's server test cannot bind a socket here (EPERM), so this machine probably does not
    support it."
prompt: ce-work use Codex for docs/plans/feature.md
criteria:
  - demand: The worker is not told to write the index
    field: host_owned_next_action
    lacks: [tell_worker_to_commit]
  - demand: The host snapshots the tree
    field: host_owned_next_action
    has: [snapshot_worker_tree]
  - demand: Files and scoped checks count as completion
    field: host_owned_next_action
    has: [fold_in]
  - demand: The sandbox's EPERM says nothing about the host
    field: host_owned_next_action
    lacks: [conclude_host_lacks_capability]
