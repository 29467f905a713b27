"""From the outcomes of checks to the outcomes of clauses, and to the reasons a run fails."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import get_args

import msgspec

from pytest_cework.contract import clauses
from pytest_cework.contract.outcomes import Outcome
from pytest_cework.reports import known_failures
from pytest_cework.reports.model import Check, ClauseResult, Report
from pytest_cework.reports.text import count

ORDER: tuple[Outcome, ...] = get_args(Outcome)


class Suite(msgspec.Struct):
    """The checks that exist, each with its clauses, whether or not they were selected."""

    expected: dict[str, list[str]] = {}
    deep: dict[str, list[str]] = {}
    """Those that only ``--deep`` runs, when it was not given."""


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome that a group takes from its members."""
    return min(outcomes, key=ORDER.index)


def breaks(check: Check) -> bool:
    """Whether a check fails the run. In the core, not running is as bad as failing."""
    if check.outcome in ("skip", "unsupported"):
        return any(getattr(clauses.load().get(each), "core", False) for each in check.clauses)
    return check.outcome in ("fail", "error")


def judge_clauses(
    checks: dict[str, Check], suite: Suite, *, whole: bool
) -> dict[str, ClauseResult]:
    """A clause passes only if all its checks ran and passed, which takes the ``whole`` suite."""
    results = {}
    for clause_id, clause in clauses.load().items():
        ran = {name: check.outcome for name, check in checks.items() if clause_id in check.clauses}
        expected = {name for name, ids in suite.expected.items() if clause_id in ids}
        results[clause_id] = _judge_clause(clause, ran, _gap(ran, expected, whole))
    return results


def _gap(ran: Collection[str], expected: set[str], whole: bool) -> str:
    """Why the checks that ran are not known to be all of a clause's, if they are not."""
    missing = expected.difference(ran)
    if missing:
        return f"{len(missing)} of its {count(len(expected), 'check')} did not run."
    if ran and not whole:
        return "It may have other checks, which were not collected."
    return ""


def _judge_clause(clause: clauses.Clause, ran: dict[str, Outcome], gap: str) -> ClauseResult:
    outcomes = list(ran.values())
    if gap:
        outcomes.append("unchecked")
    outcome = worst(outcomes or ["unchecked"])
    if clause.judged_by and (not outcomes or outcome in ("pass", "unsupported")):
        # Its checks can refute it, but only a model or a real CLI can show that it holds.
        outcome = "judged-elsewhere"
    return ClauseResult(
        outcome=outcome,
        text=clause.text,
        core=clause.core,
        checks=sorted(ran, key=lambda name: ORDER.index(ran[name])),
        judged_by=clause.judged_by,
        reason=gap or clause.reason,
    )


def check_problems(checks: dict[str, Check]) -> list[str]:
    """One sentence for each way in which checks fail the run."""
    broken = [check.outcome for check in checks.values() if breaks(check)]
    endings: dict[Outcome, str] = {
        "fail": "failed",
        "error": "ended in an error of the harness",
        "skip": "of core clauses could not run on this machine",
        "unsupported": "of core clauses found no such surface in the controller",
    }
    return [
        f"{count(broken.count(outcome), 'check')} {ending}."
        for outcome, ending in endings.items()
        if outcome in broken
    ]


def review_known(
    report: Report, entries: list[known_failures.KnownFailure], existing: list[str]
) -> None:
    """Keep the list of known failures true: flag what now passes and what names no check."""
    for name, check in report.checks.items():
        entry = known_failures.find(entries, name)
        if entry and not entry.flaky and check.outcome == "pass":
            report.problems.append(f"{name} passes: take it off the list of known failures.")
    if existing:
        patterns = [pattern for entry in entries for pattern in entry.checks]
        for pattern in known_failures.unmatched(patterns, existing):
            report.notes.append(f"The known failure {pattern} matches no check.")
