"""``cework-check compare``: reports side by side."""

from __future__ import annotations

import string
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest

from pytest_cework import usage
from pytest_cework.contract.clauses import is_safety
from pytest_cework.reports import model, publish, view
from pytest_cework.reports.model import Report, Side, Table
from pytest_cework.reports.text import count

GOOD = ("pass", "enabled")
# These say that a thing was not looked at, so they are neither better nor worse.
UNKNOWN = ("-", "unchecked", "judged-elsewhere", "skip")
LETTERS = string.ascii_uppercase


class Difference(NamedTuple):
    """Something whose outcome is not the same in every report."""

    name: str
    outcomes: tuple[str, ...]

    @property
    def is_news(self) -> bool:
        """False for what only the first looked at, or the first did not and is fine."""
        first, *others = self.outcomes
        dull = (first, *UNKNOWN, *GOOD) if first in UNKNOWN else (first, *UNKNOWN)
        return any(outcome not in dull for outcome in others)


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


def compare(*reports: Report) -> Report:
    """What differs. It is a problem when something that passes in the first does not in another."""
    first = reports[0]
    for other in reports:
        if not set(first.jobs) & set(other.jobs):
            raise pytest.UsageError(
                f"a {first.job} report cannot be compared with a {other.job} report"
            )
    report = Report(job="comparison")
    found, totals = list(map(outcomes, reports)), []
    for kind in found[0]:
        columns = [each[kind] for each in found]
        if any(columns):
            totals.append([f"{kind}s", *(view.tally(column.values()) for column in columns)])
            _add_differences(report, kind, columns)
    if not totals:
        raise pytest.UsageError(f"these {first.job} reports have no outcomes to compare")
    verdicts = ["verdict", *(view.headline(each).partition(": ")[2] for each in reports)]
    heads = ["", *_letters(len(reports))]
    report.tables.append(Table("In all", heads, [*_facts(reports), *totals, verdicts]))
    if any(each.clauses for each in reports):
        report.sides = list(map(_side, _letters(len(reports)), reports))
    if all(each.contract == first.contract for each in reports):
        report.contract = first.contract
    else:
        report.notes.append("These reports do not all state the same version of the contract.")
    return report


def _letters(number: int) -> list[str]:
    """A to Z, then A1."""
    return [f"{LETTERS[index % 26]}{index // 26 or ''}" for index in range(number)]


def _side(letter: str, report: Report) -> Side:
    clauses = {
        name: msgspec.structs.replace(clause, checks=[], obligations={})
        for name, clause in report.clauses.items()
    }
    controller = report.subject.get("controller")
    return Side(f"{letter}: {controller}" if controller else letter, clauses)


def _facts(reports: tuple[Report, ...]) -> list[list[str]]:
    subjects = [each.subject | {"contract": str(each.contract or "not stated")} for each in reports]
    keys = dict.fromkeys(key for subject in subjects for key in subject)
    return [[key, *(subject.get(key, "") for subject in subjects)] for key in keys]


def _add_differences(report: Report, kind: str, columns: list[dict[str, str]]) -> None:
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [Difference(name, tuple(each.get(name, "-") for each in columns)) for name in names]
    differences = [row for row in rows if len(set(row.outcomes)) > 1]
    letters = _letters(len(columns))
    if shown := _condensed(kind, differences):
        report.tables.append(Table(f"{kind.capitalize()}s that differ", ["", *letters], shown))
    once_good = [each.outcomes for each in differences if each.outcomes[0] in GOOD]
    for index, letter in enumerate(letters):
        _add_losses(report, kind, letter, [each[index] for each in once_good])


def _add_losses(report: Report, kind: str, letter: str, once_good: list[str]) -> None:
    """Judge how one report ends what passes in the first."""
    broken = [outcome for outcome in once_good if outcome not in (*GOOD, *UNKNOWN)]
    if broken:
        report.problems.append(f"{count(len(broken), kind)} passed in A and not in {letter}.")
    short = f"{letter} did not run everything that passed in A."
    if set(once_good) & set(UNKNOWN) and short not in report.partial:
        report.partial = f"{report.partial} {short}".strip()


def _condensed(kind: str, differences: list[Difference]) -> list[list[str]]:
    """One row for each kind of difference. Checks, whose names are long, keep a row each."""
    if kind == "check":
        return [[each.name, *each.outcomes] for each in differences if each.is_news]
    alike = defaultdict(list)
    for each in differences:
        alike[each.outcomes].append(each.name)
    return [[view.spans(names), *found] for found, names in alike.items()]


def main(argv: list[str]) -> int:
    """Compare stored reports."""
    parser = usage.parser("compare")
    add = parser.add_argument
    add("first", type=Path, metavar="A", help="a report.json, or its directory")
    add("others", type=Path, nargs="+", metavar="B", help="those that should be no worse")
    add("--report", type=Path, metavar="DIR", help="write the report files there")
    args = parser.parse_args(argv)
    paths = [args.first, *args.others]
    reports = [model.load(path) for path in paths]
    report = compare(*reports)
    for letter, path, each in zip(_letters(len(paths)), paths, reports, strict=True):
        report.subject[letter] = each.subject.get("controller", str(path))
    return publish.publish(report, args.report)
