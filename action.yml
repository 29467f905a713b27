name: cework
description: Check a ce-work controller and its skill, and put the results in the job summary.
branding:
  icon: check-square
  color: green

inputs:
  jobs:
    description: >-
      Which of conformance and evals to run. The default is what .cework/config.toml says, or both.
  controller:
    description: reference, peer, or a registered driver.
  controller-cmd:
    description: A program that speaks the controller protocol, with its arguments.
  checkout:
    description: The directory of the controller's source. The peer needs it.
  known-failures:
    description: A file of accepted failures.
  skill:
    description: The skill's directory. The default is cework's own skill.
  agent:
    description: Who answers the evals, such as claude:haiku. Never called for a fork.
  answers:
    description: A directory of stored answers. With no agent, they are graded again.
  eval-options:
    description: Further options of `cework-check evals`, one on each line, such as --trials=3.
  base:
    description: >-
      A Git ref. Only what has got worse since then fails the job. With settings, the default is
      the pull request's base, or the commit before a push.
  python:
    description: Python 3.11 or later.
    default: python3

outputs:
  report:
    description: A directory that holds the report files.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    - id: guard
      name: Refuse to run a stranger's code beside this repository's secrets
      if: github.event_name == 'pull_request_target' || github.event_name == 'workflow_run'
      shell: bash
      run: |
        echo "::error::cework runs the code under test. Trigger it on pull_request or push."
        exit 1

    - id: install
      name: Install cework
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/cework"
        "$RUNNER_TEMP/cework/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    - id: base
      name: Find the base
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        CHECKOUT: ${{ inputs.checkout }}
        NAMED: ${{ inputs.controller || inputs.controller-cmd }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
        IS_MERGE: ${{ github.event.pull_request && github.sha }}
      run: bash "$GITHUB_ACTION_PATH/action/find-base"

    # A branch's own caches are searched before those of the default branch, so the base has a step.
    - id: cache-of-the-base
      if: steps.base.outputs.commit
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/cework-cache/cework/results
        key: cework-${{ runner.os }}-${{ steps.base.outputs.commit }}

    - id: cache-of-the-branch
      if: steps.base.outputs.commit
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/cework-cache/cework/results
        key: cework-${{ runner.os }}-${{ github.sha }}
        restore-keys: cework-${{ runner.os }}-

    - id: check
      name: Run the checks
      shell: bash
      # Inputs reach the script as variables, so that none can become shell syntax.
      env:
        JOBS: ${{ inputs.jobs }}
        CONTROLLER: ${{ inputs.controller }}
        CONTROLLER_CMD: ${{ inputs.controller-cmd }}
        CHECKOUT: ${{ inputs.checkout }}
        KNOWN_FAILURES: ${{ inputs.known-failures }}
        SKILL: ${{ inputs.skill }}
        AGENT: ${{ inputs.agent }}
        ANSWERS: ${{ inputs.answers }}
        EVAL_OPTIONS: ${{ inputs.eval-options }}
        BASE: ${{ steps.base.outputs.commit }}
        FORK: ${{ github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository }}
      run: bash "$GITHUB_ACTION_PATH/action/check"

    - id: save
      if: always() && steps.base.outputs.commit && steps.cache-of-the-branch.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/cework-cache/cework/results
        key: cework-${{ runner.os }}-${{ github.sha }}
