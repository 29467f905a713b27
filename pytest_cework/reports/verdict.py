"""From the outcomes of checks to the reasons that a run fails."""

from __future__ import annotations

from collections.abc import Iterable
from typing import get_args

import msgspec

from pytest_cework.contract import clauses
from pytest_cework.contract.outcomes import Outcome
from pytest_cework.reports import known_failures
from pytest_cework.reports.model import PART, Check, Report
from pytest_cework.reports.text import count

ORDER: tuple[Outcome, ...] = get_args(Outcome)
UNSTEADY = "It did not differ from the base each time that it was repeated."


class Suite(msgspec.Struct):
    """The checks that exist, each with what it judges, whether or not they were selected."""

    expected: dict[str, list[str]] = {}
    deep: dict[str, list[str]] = {}
    """Those that only ``--deep`` runs, when it was not given."""


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome that a group takes from its members."""
    return min(outcomes, key=ORDER.index)


def worse(first: Check, second: Check) -> Check:
    """The first, unless the second ended worse."""
    return min(first, second, key=lambda check: ORDER.index(check.outcome))


def breaks(check: Check) -> bool:
    """Whether a check fails the run. In the core, not running is as bad as failing."""
    if check.outcome in ("skip", "unsupported") and not check.is_not_applicable:
        return any(getattr(clauses.load().get(each), "core", False) for each in check.clauses)
    return check.outcome in ("fail", "error")


def gap_problems(checks: dict[str, Check]) -> list[str]:
    """What the controller lacks and may not, once for each and not for each check."""
    return list(dict.fromkeys(c.seen for c in checks.values() if c.lacks and breaks(c)))


def check_problems(checks: dict[str, Check]) -> list[str]:
    """One sentence for each way in which checks fail the run."""
    broken = [check.outcome for check in checks.values() if breaks(check) and not check.lacks]
    endings: dict[Outcome, str] = {
        "fail": "failed",
        "error": "ended in an error of the harness",
        "skip": "of core clauses could not run on this machine",
        "unsupported": "of core clauses found no such surface in the controller",
    }
    return gap_problems(checks) + [
        f"{count(broken.count(outcome), 'check')} {ending}."
        for outcome, ending in endings.items()
        if outcome in broken
    ]


def review_known(
    report: Report, entries: list[known_failures.KnownFailure], existing: list[str]
) -> None:
    """Keep the list of known failures true: flag what now passes and what names no check."""
    still_failing = {name.partition(PART)[0] for name, c in report.checks.items() if c.known}
    stale = []
    for name, check in report.checks.items():
        entry, test = known_failures.find(entries, name), name.partition(PART)[0]
        if not entry or entry.flaky or check.outcome != "pass":
            continue
        if test not in still_failing or not known_failures.matches_any(entry.checks, test):
            stale.append(name)
    if report.changes is None:
        report.problems += [
            f"{name} passes: take it off the list of known failures." for name in stale
        ]
    elif stale:
        listed = count(len(stale), "check")
        report.notes.append(f"`cework-check expect` takes {listed} off the list of known failures.")
    if existing:
        patterns = [pattern.partition(PART)[0] for entry in entries for pattern in entry.checks]
        for pattern in known_failures.unmatched(patterns, existing):
            report.notes.append(f"The known failure {pattern} matches no check.")
