"""Turn graded trials into the report's scores and observations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, get_args

from pytest_cework.evals.account import Account
from pytest_cework.evals.agenda import BASE, CONTROL, NOBODY, SKILL, Agenda
from pytest_cework.evals.schema import Group
from pytest_cework.evals.sitting import GradedTrial, Result
from pytest_cework.reports.model import FixtureResult, Grade, Report, Score, TrialResult

_WORST_FIRST: tuple[Grade, ...] = ("fail", "error", "pass")


class Column(NamedTuple):
    """One agent with one version of the skill."""

    side: str
    agent: str


Outcomes = dict[Column, dict[int, Grade]]
"""A fixture's outcome in each trial. A trial of a matrix fixture is as bad as its worst arm."""


def fill(report: Report, agenda: Agenda, results: list[Result], rerun: str) -> None:
    """Add each fixture and group to ``report``. ``rerun`` is the command, less its selection."""
    by_fixture: dict[str, list[GradedTrial]] = defaultdict(list)
    for result in results:
        by_fixture[result.fixture] += result.trials
    ran = [name for name in agenda.fixtures if name in by_fixture]
    outcomes = {name: _outcomes(agenda, name, by_fixture[name]) for name in ran}
    labels = _labels(agenda, {column for each in outcomes.values() for column in each})
    for name in ran:
        fixture = report.fixtures[name] = _fixture(outcomes[name], by_fixture[name], labels)
        fixture.title = agenda.fixtures[name].title
        fixture.rerun = f"{rerun} --fixture {name},{agenda.fixtures[name].control}"
    for group, members in _groups(agenda, ran).items():
        if members:
            report.groups[group] = _group_scores([outcomes[name] for name in members], labels)


def _groups(agenda: Agenda, ran: list[str]) -> dict[str, list[str]]:
    groups = {}
    for group in get_args(Group):
        groups[group] = [name for name in ran if group in agenda.fixtures[name].groups]
    return groups | {"all": ran}


def _worst(outcomes: Iterable[Grade]) -> Grade:
    return min(outcomes, key=_WORST_FIRST.index, default="error")


def _side(outcomes: Outcomes, side: str) -> list[Grade]:
    columns = [trials for column, trials in outcomes.items() if column.side == side]
    return [outcome for trials in columns for outcome in trials.values()]


def _outcomes(agenda: Agenda, name: str, results: list[GradedTrial]) -> Outcomes:
    arms: dict[tuple[Column, int], list[Grade]] = defaultdict(list)
    cases = defaultdict(set)
    for result in results:
        for side in result.sides:
            column = Column(side, result.answer.agent)
            arms[column, result.answer.trial].append(result.outcome)
            cases[column].add(result.answer.case)
    outcomes: Outcomes = defaultdict(dict)
    for (column, number), found in arms.items():
        # An arm that was deselected has not passed. The base is asked only about suspects.
        whole = column.side == BASE or cases[column] == agenda.fixtures[name].cases().keys()
        outcomes[column][number] = _worst(found if whole else [*found, "error"])
    return outcomes


def _labels(agenda: Agenda, columns: set[Column]) -> dict[Column, str]:
    several = len({column.agent for column in columns} - {NOBODY}) > 1
    return {
        column: f"{column.side}, {column.agent}" if several else column.side
        for side in agenda.skills
        for column in sorted(columns)
        if column.side == side
    }


def _fixture(
    outcomes: Outcomes, results: list[GradedTrial], labels: dict[Column, str]
) -> FixtureResult:
    needless = _worst(_side(outcomes, CONTROL)) == "pass"
    trials = [
        TrialResult(
            arm=labels[Column(side, result.answer.agent)],
            outcome=result.outcome,
            label=f"{result.answer.case}, trial {result.answer.trial}",
            failed=result.failed,
            observation=_observation(result.outcome, needless) if side == SKILL else "",
            answer=result.answer.text,
        )
        for result in results
        for side in result.sides
    ]
    scores = {
        label: Score.of(outcome == "pass" for outcome in outcomes[column].values())
        for column, label in labels.items()
        if column in outcomes
    }
    return FixtureResult(outcome=_worst(_side(outcomes, SKILL)), scores=scores, trials=trials)


def _observation(outcome: Grade, needless: bool) -> str:
    """A wrong action is a gap. An error, or a pass that needed no skill, demonstrates nothing."""
    if outcome == "fail":
        return "Change"
    return "Consider" if outcome == "error" or needless else "Verify"


def _group_scores(members: list[Outcomes], labels: dict[Column, str]) -> dict[str, Score]:
    """Count fixtures, not trials: repeats of one prompt are not independent evidence."""
    passes = defaultdict(list)
    for column, label in labels.items():
        for outcomes in members:
            if column in outcomes:
                passes[label].append(_worst(outcomes[column].values()) == "pass")
    return {label: Score.of(each) for label, each in passes.items()}


def describe(report: Report, agenda: Agenda, results: list[Result], account: Account) -> None:
    """Say who answered, with which skill, and at what cost."""
    for side, skill in agenda.skills.items():
        if skill.files:
            report.subject[side] = f"{skill.name}, source digest {skill.digest[:16]}"
    trials = [trial for result in results for trial in result.trials]
    answers = [trial.answer for trial in trials if trial.answer.recorded_at]
    if answers:
        report.subject["agent"] = ", ".join(sorted({answer.agent for answer in answers}))
        report.subject["served model"] = ", ".join(sorted({a.served_model for a in answers}))
    fresh, replies = len(account.answers), sum(answer.attempt for answer in answers)
    report.subject["answers"] = f"{fresh} from calls in this run, {max(replies - fresh, 0)} stored"
    if unreadable := sum(trial.unreadable for trial in trials):
        report.subject["answers"] += f"; {unreadable} could not be read"
    if account.calls:
        report.subject["spent"] = str(account)
    report.subject["limits"] = (
        "stated decisions are graded, not executed work; a fixture passes only if every trial "
        "does, and groups count fixtures"
    )
    if not agenda.agents:
        report.notes.append(
            "This is a replay: recorded answers were graded again, and no model was called."
        )
