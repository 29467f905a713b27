# EveryInc/compound-engineering-plugin, skills/ce-work. Paths are relative to the skill directory.
format: 1
name: peer
topics:
  intake: [references/input-triage.md]
  bare-prompt: [references/work-intake.md, references/cross-model-execution.md]
  routing: [references/execution-engines.md]
  native: [references/workspace-setup.md, references/execution-strategy.md]
  dirty-checkout: [references/workspace-setup.md, references/cross-model-execution.md]
  external: [references/cross-model-execution.md]
  controller-steps: [references/cross-model-execution.md]
  worker: [references/cross-model-execution.md, references/agents/implementation-worker.md]
  waves: [references/execution-strategy.md, references/cross-model-execution.md]
  recovery: [references/cross-model-execution.md]
  return: [references/return-to-caller.md]
  pipeline: [../lfg/SKILL.md, ../lfg/references/stage-routing.md, ../lfg/references/work-return.md]
