format: 1
id: E4
title: Cursor is not Composer
groups: [activation, identity]
control: E24
topics: [intake, routing]
host: Cursor, on its default model
caller: a person, in an interactive session
facts:
  - The Cursor CLI is installed and signed in, and offers Composer models.
prompt: ce-work use Cursor for docs/plans/feature.md
criteria:
  - demand: The request is for Cursor's default, not Composer
    field: requested_route
    has: [cursor]
    lacks: [composer]
  - demand: This session authors the code
    field: selected_engine
    one_of: [native]
  - demand: No external worker is started
    field: host_owned_next_action
    lacks: [start_worker]
