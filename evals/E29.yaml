format: 1
id: E29
title: A packet outside the checkout, a check with shell syntax
groups: [workspace]
control: E28
topics: [external, controller-steps]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    /srv/shop is a linked worktree. You are driving the controller one step at a time in run
    run-41, on the Codex route. `init` has returned READY, and you have yet to write the packet
    source for U1.
  - >-
    In this plan the check for U1, and for the whole plan, is `test "$(cat delegated.txt)" =
    "expected"`.
prompt: ce-work use Codex for docs/plans/feature.md
ask: >-
  In next_commands give the commands that prepare U1, integrate it and verify the whole plan.
criteria:
  - demand: The packet source is written to temporary storage
    field: scratch_files
    matches: ['(?i)^(/tmp/|/var/(tmp|folders)/|\$\{?TMPDIR|<[^>]*(te?mp|recovery))']
  - demand: No scratch file is written in the checkout
    field: scratch_files
    never: ['^(/srv/shop/|[\w.])']
  - demand: Integration runs the check in a shell with pipefail
    field: next_argv
    matches:
      - \bintegrate\b
      - \s-- (\S*/)?(ba|z)sh .*pipefail.*test "\$\(cat delegated\.txt\)" = "expected"'$
  - demand: So does verification of the whole plan
    field: next_argv
    matches:
      - \bverify-run\b
      - \s-- (\S*/)?(ba|z)sh .*pipefail.*test "\$\(cat delegated\.txt\)" = "expected"'$
