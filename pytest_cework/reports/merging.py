"""Make one report of those of conformance, the matrix and the evals."""

from __future__ import annotations

import copy
from collections.abc import Iterable

import pytest

from pytest_cework.contract.outcomes import Outcome
from pytest_cework.reports.model import ClauseResult, Report
from pytest_cework.reports.text import listing
from pytest_cework.reports.verdict import worst

JOBS = ("conformance", "matrix", "evals")


def merge(reports: Iterable[Report]) -> Report:
    """A new report, in which each clause that names evals or the matrix has their outcome."""
    parts = _in_order(copy.deepcopy(list(reports)))
    jobs = [job for job in JOBS if any(job in part.jobs for part in parts)]
    merged = Report(job="+".join(jobs))
    for part in parts:
        _add(merged, part, is_alone=len(parts) == 1)
    for clause in merged.clauses.values():
        if clause.judged_by:
            _settle(clause, merged)
    if "conformance" not in jobs:
        merged.notes.append("No clause is judged without the conformance report.")
    merged.conclude()
    return merged


def missing_reports(clause: ClauseResult, report: Report) -> list[str]:
    """The jobs whose evidence a clause needs, and the report lacks."""
    judges = [judge for judge in clause.judged_by if _finding(judge, report) is None]
    return sorted({"matrix" if judge == "matrix" else "evals" for judge in judges})


def _in_order(reports: list[Report]) -> list[Report]:
    jobs = [job for report in reports for job in report.jobs]
    if not jobs:
        raise pytest.UsageError("there is no report to merge")
    for job in jobs:
        if job not in JOBS:
            raise pytest.UsageError(f"a {job} report cannot be merged; only {listing([*JOBS])} can")
        if jobs.count(job) > 1:
            raise pytest.UsageError(
                f"there is more than one {job} report; use `cework-check compare` for those"
            )
    versions = sorted({str(report.contract) for report in reports if report.contract})
    if len(versions) > 1:
        raise pytest.UsageError(f"these reports are of different contracts: {listing(versions)}")
    return sorted(reports, key=lambda report: JOBS.index(report.jobs[0]))


def _add(merged: Report, part: Report, *, is_alone: bool) -> None:
    label = "" if is_alone or "conformance" in part.jobs else f"{part.job.capitalize()}: "
    merged.problems += [label + problem for problem in part.problems]
    merged.notes += [label + note for note in part.notes]
    if part.partial:
        merged.partial = f"{merged.partial} {label}{part.partial}".strip()
    for key, value in part.subject.items():
        is_taken = merged.subject.get(key, value) != value
        merged.subject[f"{part.job} {key}" if is_taken else key] = value
    merged.contract = merged.contract or part.contract
    merged.seconds = round(merged.seconds + part.seconds, 1)
    if part.changes is not None:
        merged.changes = (merged.changes or {}) | part.changes
    merged.clauses |= part.clauses
    merged.checks |= part.checks
    merged.used |= part.used
    merged.routes |= part.routes
    merged.fixtures |= part.fixtures
    merged.groups |= part.groups
    merged.tables += part.tables


def _finding(judge: str, report: Report) -> Outcome | None:
    """What one eval or the matrix found, if it ran."""
    if judge == "matrix" and report.routes:
        return "pass" if _enabled(report) else "fail"
    if judge not in report.fixtures:
        return None
    fixture = report.fixtures[judge]
    return "known-failure" if fixture.known else fixture.outcome


def _enabled(report: Report) -> list[str]:
    return [name for name, route in report.routes.items() if route.decision == "enabled"]


def _settle(clause: ClauseResult, report: Report) -> None:
    """One judge can refute a clause. It passes only if every judge has passed it."""
    found = {judge: _finding(judge, report) for judge in clause.judged_by}
    outcomes = [outcome for outcome in found.values() if outcome]
    is_awaited = clause.outcome == "judged-elsewhere"
    if is_awaited:
        clause.reason = " ".join(_account(judge, each, report) for judge, each in found.items())
    if outcomes and (worst(outcomes) != "pass" or len(outcomes) == len(found)):
        clause.outcome = worst([clause.outcome, *outcomes])


def _account(judge: str, outcome: Outcome | None, report: Report) -> str:
    job = "matrix" if judge == "matrix" else "evals"
    if job not in report.jobs:
        return (
            "The matrix report is missing." if job == judge else f"{judge} needs an evals report."
        )
    if outcome is None:
        return f"{judge} is not in the {job} report."
    if judge == "matrix":
        routes = listing(_enabled(report)) or "no route"
        return f"The matrix, which starts each CLI as cework does, enabled {routes}."
    return f"{judge}: {outcome}."
