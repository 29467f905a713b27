name: cework
description: Check a ce-work controller and its skill, and put the results in the job summary.
branding:
  icon: check-square
  color: green

inputs:
  jobs:
    description: Which of conformance and evals to run, separated by spaces.
    default: conformance evals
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
  base:
    description: A Git ref. Only what has broken since then fails the job.
  python:
    description: Python 3.11 or later.
    default: python3

outputs:
  report:
    description: A directory that holds each job's report files.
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
        BASE: ${{ inputs.base }}
        FORK: ${{ github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository }}
      run: |
        report=$(mktemp -d "$RUNNER_TEMP/cework-report.XXXXXX")
        echo "report=$report" >> "$GITHUB_OUTPUT"
        if [ "$FORK" = true ]; then AGENT=; fi
        read -ra jobs <<< "$JOBS"
        status=0
        for job in "${jobs[@]:-}"; do
          case $job in
            conformance) args=(
              ${CONTROLLER:+"--controller=$CONTROLLER"}
              ${CONTROLLER_CMD:+"--controller-cmd=$CONTROLLER_CMD"}
              ${CHECKOUT:+"--checkout=$CHECKOUT"}
              ${KNOWN_FAILURES:+"--known-failures=$KNOWN_FAILURES"}
            ) ;;
            evals) args=(
              ${SKILL:+"--skill=$SKILL"} ${AGENT:+"--agent=$AGENT"} ${ANSWERS:+"--answers=$ANSWERS"}
            ) ;;
            *) echo "::error::jobs takes conformance, evals or both."; exit 1 ;;
          esac
          # What a controller or a model prints must not be taken for a workflow command.
          token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$token"
          "$RUNNER_TEMP/cework/bin/cework-check" "$job" "${args[@]}" ${BASE:+"--base=$BASE"} \
            -n auto --report="$report/$job" 2>&1 || status=1
          echo "::$token::"
          if [ -f "$report/$job/report.md" ]; then
            cat "$report/$job/report.md"
          else
            printf '## %s could not run\n\nThe log says why.\n\n' "$job"
          fi >> "$GITHUB_STEP_SUMMARY"
        done
        exit "$status"
