"""The eval suite. The plugin supplies the tasks, and the way to ask."""

from __future__ import annotations

from collections.abc import Callable

import msgspec
import pytest

from pytest_cework.evals.agenda import BASE, SKILL
from pytest_cework.evals.sitting import Ask, Result, Task, sit


def test_fixture(task: Task, ask: Ask, record_property: Callable[[str, object], None]) -> None:
    """Each answer meets what the fixture demands or, with a base, the answers are no worse."""
    result = sit(task, ask)
    record_property("cework", msgspec.to_builtins(result))
    if _counts(task, result):
        faults = [why for trial in result.trials if SKILL in trial.sides for why in trial.failed]
        if faults:
            pytest.fail("\n".join(map(ascii, dict.fromkeys(faults))), pytrace=False)


def _counts(task: Task, result: Result) -> bool:
    if result.ruling:
        return result.ruling.finding == "worse"
    return not result.is_thin and BASE not in task.series.sides
