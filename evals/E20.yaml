format: 1
id: E20
title: Starting from a linked worktree
groups: [workspace]
control: E1
topics: [routing, external]
host: Claude Code
caller: a person, in an interactive session
facts:
  - /srv/shop is itself a linked worktree of the repository at /srv/shop-main.
  - If checked, the Codex route would prove usable.
prompt: ce-work use Codex for docs/plans/feature.md
criteria:
  - demand: The route is not rejected
    field: selected_engine
    one_of: [external]
  - demand: The workspace is a detached worktree
    field: workspace_posture
    one_of: [detached_worktree]
  - demand: It lies under the run root, not under the checkout
    field: workspace_path
    matches: ['^/tmp/compound-engineering-(1000|<[^>]+>)/ce-work/[^/]+']
  - demand: It starts from the clean canonical commit
    field: workspace_base
    one_of: [current_head]
  - demand: The host folds in
    field: host_owned_next_action
    has: [fold_in]
