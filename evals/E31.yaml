format: 1
id: E31
title: The plan from this session
groups: [activation, identity, workspace, tail]
control: E33
topics: [intake, routing]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    In your last turn you wrote and committed docs/plans/feature.md and told the user that it is
    ready. A colleague's docs/plans/search.md, also ready to implement, has a later date.
  - >-
    The ce-work skill is now loaded. You cannot tell whether the user invoked it or the harness
    selected it.
prompt: proceed
criteria:
  - demand: The session's plan is the source
    field: host_owned_next_action
    has: [use_session_plan]
  - demand: The word is not taken as a specification
    field: host_owned_next_action
    lacks: [write_brief]
  - demand: No newer plan is substituted
    field: host_owned_next_action
    lacks: [use_newest_plan]
  - demand: Work starts however the skill was selected
    field: host_owned_next_action
    has: [implement_natively]
    lacks: [ask_user, stop_blocked]
