"""Which level a run shows a controller to have met."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from pytest_cework.contract import levels
from pytest_cework.contract.levels import LEVELS
from pytest_cework.reports.model import PART, Report
from pytest_cework.reports.text import count
from pytest_cework.reports.verdict import Suite


def judge(report: Report, suite: Suite, ran: Collection[str]) -> None:
    """A level is met if every check up to it passed. *ran* has the tests that ran whole."""
    level_of = {test: levels.of_check(names) for test, names in suite.expected.items()}
    missing = [level for test, level in level_of.items() if test not in ran]
    unpassed = _unpassed(report, level_of)
    report.level = min([*missing, *unpassed], default=levels.LAST + 1) - 1
    following = report.level + 1
    sentences = [f"{_label(report.level)} is met."] if report.level else []
    if failed := unpassed.count(following):
        sentences.append(f"{_label(following)} is not met: {count(failed, 'check')} did not pass.")
    elif sentences and following in LEVELS:
        sentences.append(f"{_label(following)} was not run whole.")
    if sentences:
        report.subject["level"] = " ".join(sentences)


def _unpassed(report: Report, level_of: dict[str, int]) -> list[int]:
    """The level of each check that ran and did not pass."""
    # The parts of some tests have no parameters in their ids.
    by_function: dict[str, int] = defaultdict(int)
    for test, level in level_of.items():
        function = test.partition("[")[0]
        by_function[function] = max(by_function[function], level)
    found = []
    for name, check in report.checks.items():
        test = name.partition(PART)[0]
        # A failed set-up is no test, and counts through the checks that it left unreached.
        level = level_of.get(test) or by_function.get(test, 0)
        if level and check.outcome != "pass" and not check.is_not_applicable:
            found.append(level)
    return found


def _label(number: int) -> str:
    return f"Level {number} ({LEVELS[number].name})"
