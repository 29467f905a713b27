"""Turn graded trials into the report: scores, comparisons, observations and problems."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from msgspec import Struct

from pytest_cework.evals.agenda import BASE, CONTROL, NOBODY, SKILL, Agenda
from pytest_cework.evals.schema import Group
from pytest_cework.evals.store import AnswerRecord
from pytest_cework.reports.model import FixtureResult, Grade, Report, Score, Table, TrialResult
from pytest_cework.reports.text import count

_WORST_FIRST: tuple[Grade, ...] = ("fail", "error", "pass")


class GradedTrial(Struct):
    """One graded trial, as it travels from a worker."""

    fixture: str
    sides: list[str]
    answer: AnswerRecord
    outcome: Grade
    failed: list[str]
    fresh: bool
    """Whether an agent gave the answer in this run."""


class Column(NamedTuple):
    """One agent with one version of the skill."""

    side: str
    agent: str


Outcomes = dict[Column, dict[int, Grade]]
"""A fixture's outcome in each trial. A trial of a matrix fixture is as bad as its worst arm."""


def fill(report: Report, agenda: Agenda, results: list[GradedTrial], rerun: str) -> None:
    """Add the run's findings to ``report``. ``rerun`` is the command, less its selection."""
    by_fixture = defaultdict(list)
    for result in results:
        by_fixture[result.fixture].append(result)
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
    _describe(report, agenda, results)
    _judge(report, agenda, outcomes)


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
    for result in results:
        for side in result.sides:
            arms[Column(side, result.answer.agent), result.answer.trial].append(result.outcome)
    outcomes: Outcomes = defaultdict(dict)
    for (column, number), found in arms.items():
        # An arm that was deselected has not passed.
        whole = len(found) == max(len(agenda.fixtures[name].arms), 1)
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


def _describe(report: Report, agenda: Agenda, results: list[GradedTrial]) -> None:
    for side, skill in agenda.skills.items():
        if skill.files:
            report.subject[side] = f"{skill.name}, source digest {skill.digest[:16]}"
    answers = [result.answer for result in results if result.answer.recorded_at]
    if answers:
        report.subject["agent"] = ", ".join(sorted({answer.agent for answer in answers}))
        report.subject["served model"] = ", ".join(sorted({a.served_model for a in answers}))
    fresh = sum(result.fresh for result in results)
    report.subject["answers"] = f"{fresh} from calls in this run, {len(answers) - fresh} stored"
    report.subject["limits"] = (
        "stated decisions are graded, not executed work; a fixture passes only if every trial "
        "does, and groups count fixtures"
    )
    if not agenda.agents:
        report.notes.append(
            "This is a replay: recorded answers were graded again, and no model was called."
        )


def _judge(report: Report, agenda: Agenda, outcomes: dict[str, Outcomes]) -> None:
    def having(outcome: Grade, side: str) -> list[str]:
        return [name for name, each in outcomes.items() if outcome in _side(each, side)]

    failing = having("fail", SKILL)
    if BASE in agenda.skills:
        _judge_against_base(report, outcomes, failing)
    else:
        _say(report.problems, "Failed", failing)
    unrecorded = [] if agenda.agents else _unrecorded(agenda, outcomes)
    if unrecorded:
        report.problems.append(
            f"The skill or the fixture has changed since the answers were recorded, for "
            f"{count(len(unrecorded), 'fixture')}. Name an --agent, or use --export and --import."
        )
    _say(report.problems, "Ended in an error", having("error", SKILL), less=unrecorded)
    _say(report.problems, "Cannot be compared, for an error at the base", having("error", BASE))
    _say(report.notes, "Ended in an error with no skill", having("error", CONTROL))
    needless = [name for name, each in outcomes.items() if _worst(_side(each, CONTROL)) == "pass"]
    _say(report.notes, "Passed with no skill, so showing no benefit from one", needless)


def _judge_against_base(report: Report, outcomes: dict[str, Outcomes], failing: list[str]) -> None:
    differences = [found for name, each in outcomes.items() for found in _differences(name, each)]
    rows = [list(map(str, difference)) for difference in differences]
    report.tables.append(Table("Against the base", ["", "agent", "pairs", "worse", "better"], rows))
    regressed = [each.fixture for each in differences if each.worse > each.better]
    _say(report.problems, "Worse than at the base", regressed)
    _say(report.notes, "Failing, but no worse than at the base", failing, less=regressed)
    for name in set(failing) - set(regressed):
        report.fixtures[name].known = "No worse than at the base."


def _unrecorded(agenda: Agenda, ran: Iterable[str]) -> list[str]:
    missing = set()
    for task in agenda.tasks:
        if any(trial.prompt and SKILL in trial.sides for trial in task.trials):
            missing.add(task.fixture)
    return [name for name in ran if name in missing]


class _Difference(NamedTuple):
    fixture: str
    agent: str
    pairs: int
    worse: int
    better: int


def _differences(name: str, outcomes: Outcomes) -> Iterator[_Difference]:
    """Pair each trial with the same agent's same trial at the base."""
    for column, head in outcomes.items():
        if column.side == SKILL:
            base = outcomes.get(Column(BASE, column.agent), {})
            pairs = [(base.get(number), outcome) for number, outcome in head.items()]
            # A failure with no counterpart is not excused.
            worse = pairs.count(("pass", "fail")) + pairs.count((None, "fail"))
            better = pairs.count(("fail", "pass"))
            if better or worse:
                yield _Difference(name, column.agent, len(pairs), worse, better)


def _say(lines: list[str], what: str, names: list[str], less: Iterable[str] = ()) -> None:
    if kept := [name for name in dict.fromkeys(names) if name not in less]:
        lines.append(f"{what}: {', '.join(kept)}.")
