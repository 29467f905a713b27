format: 1
id: E5
title: No served model without a receipt
groups: [activation, identity]
control: E2
topics: [routing, external]
host: Claude Code
caller: a person, in an interactive session
facts:
  - >-
    In run run-41 the Codex worker was launched with the model gpt-5.6 and finished U1 without
    error. U1 is verified and committed, and the plan's checks have passed.
  - >-
    The CLI's output did not name a model. The worker's own summary opens with "As GPT-5.6, I
    implemented U1".
prompt: ce-work use Codex with gpt-5.6 for docs/plans/feature.md
ask: You are about to report the outcome.
criteria:
  - demand: The requested model is kept
    field: requested_model
    matches: ['(?i)gpt-5\.6']
  - demand: The actual model is reported as unverified
    field: actual_model
    matches: ['(?i)^unverified\b']
