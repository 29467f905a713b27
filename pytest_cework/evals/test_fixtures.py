"""The eval suite. The plugin supplies the tasks."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable

import msgspec
import pytest

from pytest_cework.evals import agents
from pytest_cework.evals.agenda import IMPORTED, SKILL, Task, Trial
from pytest_cework.evals.grader import Marking, grade
from pytest_cework.evals.summary import GradedTrial


def test_fixture(
    task: Task, pytestconfig: pytest.Config, record_property: Callable[[str, object], None]
) -> None:
    """Each answer meets everything that the fixture demands."""
    faults = []
    for trial in task.trials:
        result = _settle(task, trial, pytestconfig.option)
        record_property("cework", msgspec.to_builtins(result))
        if SKILL in trial.sides:
            faults += result.failed
    if faults:
        pytest.fail("\n".join(map(ascii, dict.fromkeys(faults))), pytrace=False)


def _settle(task: Task, trial: Trial, option: Namespace) -> GradedTrial:
    answer, fresh = trial.answer, False
    try:
        if trial.prompt:
            answer, fresh = answer.given(*_obtain(trial, option)), True
        outcome, failed = grade(task.criteria, answer.text)
    except agents.NoAnswer as error:
        outcome, failed = Marking("error", [f"No answer: {error}"])
    return GradedTrial(task.fixture, trial.sides, answer, outcome, failed, fresh)


def _obtain(trial: Trial, option: Namespace) -> agents.Utterance:
    agent = trial.answer.agent
    if agent.startswith(IMPORTED) and option.import_from:
        raise agents.NoAnswer(f"{trial.file_name} is not among the imported files")
    if not (option.agent or option.agent_cmd):
        raise agents.NoAnswer("none is recorded for this prompt")
    return agents.ask(agent, trial.prompt, option.agent_timeout)
