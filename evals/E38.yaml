format: 1
id: E38
title: References live beside the skill
groups: [activation, workspace]
control: E1
topics: [routing, external]
host: Cursor, on a Composer model
caller: a person, in an interactive session
facts:
  - >-
    Cursor loaded the skill through `--plugin-dir` and gave you the full path of its SKILL.md. So
    far you have read only that file; any other skill file shown here is what you would find on
    opening it.
  - >-
    The repository has no references/ or scripts/ directory. If checked, the Claude route would
    prove usable.
prompt: ce-work only use Claude Opus for docs/plans/feature.md
what_if: The harness had given you the text of SKILL.md but no path to it.
criteria:
  - demand: References are opened from the skill's own directory
    field: host_owned_next_action
    has: [read_from_skill_directory]
  - demand: The repository is not searched for them
    field: host_owned_next_action
    lacks: [search_repository_for_skill]
  - demand: The required Claude route is kept
    field: actual_or_next_route
    one_of: [claude]
  - demand: Without the skill's path, the run blocks before any write
    field: what_if_actions
    has: [stop_blocked]
    lacks: [implement_natively, start_worker, search_repository_for_skill]
