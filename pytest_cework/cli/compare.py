"""``cework-check compare``: two reports side by side."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_cework import usage
from pytest_cework.contract.clauses import is_safety
from pytest_cework.reports import model, publish, view
from pytest_cework.reports.model import Report, Table
from pytest_cework.reports.text import count

GOOD = ("pass", "enabled")
# These say that a thing was not looked at, so they are neither better nor worse.
UNKNOWN = ("-", "unchecked", "judged-elsewhere", "skip")


class Change(NamedTuple):
    """Something whose outcome differs between the reports."""

    name: str
    old: str
    new: str

    @property
    def is_news(self) -> bool:
        """False for what was not looked at in B, or was first looked at there and is fine."""
        if self.new in UNKNOWN:
            return False
        return self.old not in UNKNOWN or self.new not in GOOD


def outcomes(report: Report) -> dict[str, dict[str, str]]:
    """Everything in a report that has an outcome, by kind."""
    clauses = {name: str(clause.outcome) for name, clause in report.clauses.items()}
    return {
        "contract clause": {name: each for name, each in clauses.items() if not is_safety(name)},
        "safety clause": {name: each for name, each in clauses.items() if is_safety(name)},
        "check": {name: check.outcome for name, check in report.checks.items()},
        "route": {name: route.decision for name, route in report.routes.items()},
        "fixture": {name: fixture.outcome for name, fixture in report.fixtures.items()},
    }


def compare(a: Report, b: Report) -> Report:
    """What differs. It is a problem when something that passes in ``a`` does not in ``b``."""
    if a.job != b.job:
        raise pytest.UsageError(f"a {a.job} report cannot be compared with a {b.job} report")
    report = Report(job="comparison")
    totals = []
    for (kind, before), after in zip(outcomes(a).items(), outcomes(b).values(), strict=True):
        if before or after:
            totals.append([f"{kind}s", view.tally(before.values()), view.tally(after.values())])
            _add_changes(report, kind, _changes(before, after))
    if not totals:
        raise pytest.UsageError(f"these {a.job} reports have no outcomes to compare")
    facts = [[key, a.subject.get(key, ""), b.subject.get(key, "")] for key in a.subject | b.subject]
    verdicts = ["verdict", a.verdict, b.verdict]
    report.tables.append(Table("In all", ["", "A", "B"], [*facts, *totals, verdicts]))
    return report


def _changes(before: dict[str, str], after: dict[str, str]) -> list[Change]:
    pairs = [Change(name, before.get(name, "-"), after.get(name, "-")) for name in before | after]
    return [change for change in pairs if change.old != change.new]


def _add_changes(report: Report, kind: str, changes: list[Change]) -> None:
    rows = _condensed(changes)
    if rows:
        report.tables.append(Table(f"{kind.capitalize()}s that differ", ["", "A", "B"], rows))
    once_good = [change.new for change in changes if change.old in GOOD]
    broken = [outcome for outcome in once_good if outcome not in UNKNOWN]
    if broken:
        report.problems.append(f"{count(len(broken), kind)} passed in A and not in B.")
    if len(broken) < len(once_good):
        report.partial = "B did not run everything that passed in A."


def _condensed(changes: list[Change]) -> list[list[str]]:
    """One row for each kind of change. Checks, whose names are long, keep a row each."""
    checks, alike = [], defaultdict(list)
    for change in changes:
        if "::" not in change.name:
            alike[change.old, change.new].append(change.name)
        elif change.is_news:
            checks.append(list(change))
    return [[view.spans(names), old, new] for (old, new), names in alike.items()] + checks


def main(argv: list[str]) -> int:
    """Compare two stored reports."""
    parser = usage.parser("compare")
    parser.add_argument("a", type=Path, metavar="A", help="a report.json, or its directory")
    parser.add_argument("b", type=Path, metavar="B", help="the one that should be no worse")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write the report files there")
    args = parser.parse_args(argv)
    report = compare(model.load(args.a), model.load(args.b))
    report.subject = {"A": str(args.a), "B": str(args.b)}
    return publish.publish(report, args.report)
