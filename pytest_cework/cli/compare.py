"""``cework-check compare``: two reports side by side."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import pytest

from pytest_cework import usage
from pytest_cework.contract.clauses import family
from pytest_cework.reports import model, publish, view
from pytest_cework.reports.model import Report, Table
from pytest_cework.reports.text import count

GOOD = ("pass", "enabled")
# These say that a thing was not looked at, so they are neither better nor worse.
UNKNOWN = ("-", "unchecked", "judged-elsewhere", "skip")


def outcomes(report: Report) -> dict[str, dict[str, str]]:
    """Everything in a report that has an outcome, by kind."""
    clauses = {name: str(clause.outcome) for name, clause in report.clauses.items()}
    return {
        "contract clause": {name: each for name, each in clauses.items() if family(name) != "S"},
        "safety clause": {name: each for name, each in clauses.items() if family(name) == "S"},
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
        rows = [[name, before.get(name, "-"), after.get(name, "-")] for name in before | after]
        if rows:
            totals.append([f"{kind}s", view.tally(before.values()), view.tally(after.values())])
        changed = [row for row in rows if row[1] != row[2]]
        if shown := _condensed(changed):
            report.tables.append(Table(f"{kind.capitalize()}s that differ", ["", "A", "B"], shown))
        passed = [new for _, old, new in changed if old in GOOD]
        if broken := sum(new not in UNKNOWN for new in passed):
            report.problems.append(f"{count(broken, kind)} passed in A and not in B.")
        if any(new in UNKNOWN for new in passed):
            report.partial = "B did not run everything that passed in A."
    if not totals:
        raise pytest.UsageError(f"these {a.job} reports have no outcomes to compare")
    facts = [[key, a.subject.get(key, ""), b.subject.get(key, "")] for key in a.subject | b.subject]
    verdicts = ["verdict", a.verdict, b.verdict]
    report.tables.append(Table("In all", ["", "A", "B"], [*facts, *totals, verdicts]))
    return report


def _condensed(rows: list[list[str]]) -> list[list[str]]:
    """One row for each kind of change. Checks, whose names are long, keep a row each."""
    checks, alike = [], defaultdict(list)
    for name, old, new in rows:
        if "::" not in name:
            alike[old, new].append(name)
        elif new not in UNKNOWN and (old not in UNKNOWN or new not in GOOD):
            checks.append([name, old, new])
    return [[view.spans(names), *change] for change, names in alike.items()] + checks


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
