# cework/skill. Paths are relative to the skill directory; SKILL.md is always given.
format: 1
name: cework
topics:
  intake: []
  bare-prompt: [references/briefs.md]
  routing: [references/routing.md]
  native: [references/native.md]
  dirty-checkout: []
  external: [references/external.md]
  controller-steps: [references/steps.md]
  worker: []
  waves: [references/waves.md]
  recovery: [references/recovery.md]
  return: [references/return.md]
  pipeline: [references/pipeline.md]
