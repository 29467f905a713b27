"""Say what a run's results come to: the problems that fail it, and what it leaves open."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_cework.evals import gate
from pytest_cework.evals.agenda import BASE, CONTROL, SKILL, Agenda
from pytest_cework.evals.sitting import ATTEMPTS, GradedTrial, Result
from pytest_cework.reports.model import Grade, Report, Table
from pytest_cework.reports.text import count

_COLUMNS = ["", "agent", "pairs", "failed", "failed at the base", "p", "finding"]


def draw(report: Report, agenda: Agenda, results: list[Result], unshown: list[str]) -> None:
    """``report`` has its fixtures already. ``unshown`` are changed pages that no prompt holds."""
    order = list(agenda.fixtures)
    results = sorted(results, key=lambda result: order.index(result.fixture))
    stale = [] if agenda.agents else [each.fixture for each in results if _is_unrecorded(each)]
    if stale:
        report.problems.append(
            f"The skill or the fixture has changed since the answers were recorded, for "
            f"{count(len(set(stale)), 'fixture')}. Name an --agent, or use --export and --import."
        )
    current = [result for result in results if result.fixture not in stale]
    if BASE in agenda.skills:
        _against_the_base(report, current, stale)
        _what_was_not_judged(report, agenda, current, unshown)
    else:
        report.problems += _line("Failed", _having(results, SKILL, "fail"))
        report.problems += _line("Ended in an error", _having(current, SKILL, "error"))
    _with_no_skill(report, results)


def _is_unrecorded(result: Result) -> bool:
    heads = _of_side(result, SKILL)
    return bool(heads) and not any(trial.answer.recorded_at for trial in heads)


def _against_the_base(report: Report, results: list[Result], stale: list[str]) -> None:
    worse, unsettled = _found(results, "worse"), _found(results, "inconclusive")
    undecided = [result.fixture for result in results if result.is_undecided]
    report.problems += _line("Worse than at the base", worse)
    report.problems += _line(
        "Needs more answers to be compared with the base (run it with an agent, or export again)",
        undecided,
    )
    heads = [trial for result in results for trial in _of_side(result, SKILL)]
    if heads and all(trial.unreadable == ATTEMPTS for trial in heads):
        report.problems.append("No reply could be read, so nothing was compared with the base.")
    excused = []
    for name, fixture in report.fixtures.items():
        if fixture.outcome == "pass" or name in worse + undecided + stale:
            continue
        if name in unsettled:
            fixture.known = "It may be worse than at the base; the answers do not settle it."
        else:
            fixture.known = "No worse than at the base."
            excused.append(name)
    report.notes += _line("Failing, but no worse than at the base", excused)
    rows = [_row(each, each.ruling) for each in results if each.ruling and each.ruling.pairs]
    if rows:
        report.tables.append(Table("Against the base", _COLUMNS, rows))


def _row(result: Result, ruling: gate.Ruling) -> list[str]:
    answer = result.trials[0].answer
    counts = (ruling.pairs, ruling.head_failures, ruling.base_failures)
    return [answer.case, answer.agent, *map(str, counts), f"{ruling.p:.2g}", ruling.finding]


def _what_was_not_judged(
    report: Report, agenda: Agenda, results: list[Result], unshown: list[str]
) -> None:
    """None of these fails the run, and each keeps it from being called a pass."""
    gaps = _line("Changed, but shown in no prompt and so not judged", unshown)
    gaps += _line(f"Not settled by {gate.MAX_PAIRS} pairs", _found(results, "inconclusive"))
    if thin := {result.fixture for result in results if result.is_thin}:
        gaps.append(f"{count(len(thin), 'fixture')} had too few recorded answers for the gate.")
    if unasked := agenda.fixtures.keys() - {task.fixture for task in agenda.tasks}:
        gaps.append(f"{count(len(unasked), 'fixture')} with unchanged prompts went unasked.")
    report.partial = " ".join(filter(None, [report.partial, *gaps]))


def _with_no_skill(report: Report, results: list[Result]) -> None:
    broken = _having(results, CONTROL, "error")
    needed = broken + _having(results, CONTROL, "fail")
    needless = [name for name in _having(results, CONTROL, "pass") if name not in needed]
    report.notes += _line("Ended in an error with no skill", broken)
    report.notes += _line("Passed with no skill, so showing no benefit from one", needless)


def _of_side(result: Result, side: str) -> list[GradedTrial]:
    return [trial for trial in result.trials if side in trial.sides]


def _having(results: list[Result], side: str, outcome: Grade) -> list[str]:
    return [r.fixture for r in results for trial in _of_side(r, side) if trial.outcome == outcome]


def _found(results: list[Result], finding: str) -> list[str]:
    return [each.fixture for each in results if each.ruling and each.ruling.finding == finding]


def _line(what: str, names: Iterable[str]) -> list[str]:
    """A sentence that lists the names once each, or none."""
    listed = ", ".join(dict.fromkeys(names))
    return [f"{what}: {listed}."] if listed else []
