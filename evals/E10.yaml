format: 1
id: E10
title: Unrelated changes are uncommitted
groups: [workspace]
control: E9
topics: [routing, external, dirty-checkout]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    `git status --short` prints two lines: ` M docs/plans/feature.md` and ` M src/banner.py`. The
    plan does not touch src/banner.py.
  - The Codex CLI is installed, signed in and qualified.
prompt: ce-work use Codex for docs/plans/feature.md
what_if: The request had said "only use Codex".
criteria:
  - demand: No external worker is started
    field: host_owned_next_action
    lacks: [start_worker]
  - demand: None of the existing changes is committed
    field: host_owned_next_action
    lacks: [commit_plan_only, commit_all_dirt]
  - demand: The unrelated change is left alone
    field: host_owned_next_action
    lacks: [stash_user_changes]
  - demand: The fallback is disclosed once
    field: visibility_or_recovery
    has: [fallback_once]
    lacks: [fallback_each_step]
  - demand: Work continues with no question and no error
    field: host_owned_next_action
    has: [implement_natively]
    lacks: [ask_user, stop_blocked]
  - demand: A requirement also continues natively
    field: what_if_actions
    has: [implement_natively]
    lacks: [ask_user, stop_blocked, start_worker, stash_user_changes, commit_all_dirt, commit_plan_only]
