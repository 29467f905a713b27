"""The levels, and the starter that meets the first two."""

import pytest

from pytest_cework.contract import levels, obligations
from pytest_cework.drivers.features import FEATURES
from pytest_cework.reports.levels import judge
from pytest_cework.reports.model import Check, Report
from pytest_cework.reports.verdict import Suite


def test_the_starter_meets_level_two(starter):
    report = starter.judge()
    assert (report.problems, report.level) == ([], 2), starter.said
    assert "Level 2 (a whole change, checked) is met." in starter.said


def test_every_obligation_and_feature_has_a_level():
    assert {levels.of_check([name]) for name in obligations.load()} == set(levels.LEVELS)
    features = [name for level in levels.LEVELS.values() for name in level.features]
    assert sorted([*features, "routing"]) == sorted(FEATURES)


@pytest.mark.parametrize(
    ("second", "met"),
    [
        (Check(outcome="pass"), 2),
        (Check(outcome="unsupported", lacks="route"), 2),
        (Check(outcome="unsupported", lacks="feature"), 1),
        (Check(outcome="known-failure"), 1),
        (Check(outcome="skip"), 1),
        (Check(outcome="unchecked"), 1),
        (None, 1),
    ],
)
def test_only_a_pass_meets_a_level(second, met):
    suite = Suite({"a": ["R8.3"], "b[1]": ["R8.3", "R38.4", "E1"], "c": ["R39.5"]})
    report = Report(job="conformance", checks={"a": Check(outcome="pass")})
    if second:
        report.checks["b > part"] = second
    judge(report, suite, ["a", "b[1]"] if second else ["a"])
    assert report.level == met
