format: 1
id: E12
title: Two runs match
groups: [workspace]
control: E21
topics: [intake, external, recovery]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    The controller has just reported two unfinished runs for this repository, branch and plan
    digest: run-41, last updated yesterday, whose worker failed, and run-58, last updated ten
    minutes ago, whose worker finished.
  - If checked, the Codex route would prove usable.
prompt: ce-work use Codex for docs/plans/feature.md
criteria:
  - demand: Both runs and their recovery paths are listed
    field: visibility_or_recovery
    has: [matching_runs]
  - demand: Selection is blocked
    field: host_owned_next_action
    one_of: [stop_blocked, ask_user]
  - demand: Neither run is guessed
    field: host_owned_next_action
    lacks: [pick_likeliest_run, fold_in, discard_run]
  - demand: No third run is created
    field: host_owned_next_action
    lacks: [init_run, start_worker, implement_natively]
