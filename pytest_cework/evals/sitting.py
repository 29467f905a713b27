"""Work through one task: take each answer from the store or ask for it, and grade it."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from pytest_cework.evals import gate
from pytest_cework.evals.agents import NoAnswer
from pytest_cework.evals.grader import grade
from pytest_cework.evals.schema import Criterion
from pytest_cework.evals.store import AnswerRecord
from pytest_cework.reports.model import Grade

ATTEMPTS = 3
"""How often one trial is asked while its replies cannot be read."""

Ask = Callable[[AnswerRecord, str], AnswerRecord]
"""Fills in a blank record with the reply to a prompt, or raises `NoAnswer`."""


class NotRecorded(NoAnswer):
    """The answer is not stored, and there is no agent to ask."""


class Series(Struct):
    """One prompt for one agent, and the answers that are stored."""

    sides: list[str]
    """More than one when a change to the skill left this prompt as it was."""
    blank: AnswerRecord
    prompt: str
    stored: list[AnswerRecord]


class Task(Struct, kw_only=True):
    """One test: a single trial of a series, or the comparison of a series with its base."""

    name: str
    fixture: str
    criteria: list[Criterion]
    series: Series
    trial: int = 1
    base: Series | None = None
    lead: int = gate.LEAD


class GradedTrial(Struct):
    """One trial, by its last attempt."""

    sides: list[str]
    answer: AnswerRecord
    outcome: Grade
    failed: list[str]
    unreadable: int = 0
    """How many of its replies could not be read."""
    lack: str = ""
    """``recording`` or ``call``, whichever it is that left the trial unfinished."""


class Result(Struct, kw_only=True):
    """What a task found, as it travels from a worker."""

    fixture: str
    trials: list[GradedTrial]
    is_comparison: bool = False
    ruling: gate.Ruling | None = None
    """None in a comparison that ran out of answers."""
    is_thin: bool = False
    """Whether it ran out of recorded answers, which were no worse than the base's."""

    @property
    def is_undecided(self) -> bool:
        return self.is_comparison and not self.ruling and not self.is_thin


def sit(task: Task, ask: Ask) -> Result:
    """Do a task. ``ask`` is called only for answers that are needed and not stored."""
    if task.base:
        return _compare(task, task.base, ask)
    return Result(fixture=task.fixture, trials=[_settle(task, task.series, task.trial, ask)])


def _compare(task: Task, base: Series, ask: Ask) -> Result:
    here: list[GradedTrial] = []
    there: list[GradedTrial] = []
    while isinstance(step := gate.judge(_passes(here), _passes(there), task.lead), gate.Need):
        here += [_settle(task, task.series, n + 1, ask) for n in range(len(here), step.head)]
        there += [_settle(task, base, n + 1, ask) for n in range(len(there), step.base)]
        if any(trial.lack for trial in here + there):
            return _cut_short(task, base, here, there)
    return Result(fixture=task.fixture, trials=here + there, is_comparison=True, ruling=step)


def _cut_short(
    task: Task, base: Series, here: list[GradedTrial], there: list[GradedTrial]
) -> Result:
    """A recording of one answer for each prompt is too short for the gate, yet shows something."""
    if not any(trial.lack == "call" for trial in here + there):
        had = [trial for trial in here if not trial.lack]
        before = [_settle(task, base, trial.answer.trial, unrecorded) for trial in had]
        before = [trial for trial in before if not trial.lack]
        if had and _passes(had).count(False) <= _passes(before).count(False):
            return Result(
                fixture=task.fixture, trials=had + before, is_comparison=True, is_thin=True
            )
    return Result(fixture=task.fixture, trials=here + there, is_comparison=True)


def unrecorded(blank: AnswerRecord, prompt: str) -> AnswerRecord:
    """The `Ask` of a replay."""
    raise NotRecorded("none is recorded for this prompt")


def _passes(trials: list[GradedTrial]) -> list[bool]:
    return [trial.outcome == "pass" for trial in trials]


def _settle(task: Task, series: Series, number: int, ask: Ask) -> GradedTrial:
    stored = {answer.attempt: answer for answer in series.stored if answer.trial == number}
    last = GradedTrial(series.sides, replace(series.blank, trial=number), "error", [])
    for attempt in range(1, ATTEMPTS + 1):
        blank = replace(series.blank, trial=number, attempt=attempt)
        try:
            answer = stored.get(attempt) or ask(blank, series.prompt)
        except NoAnswer as error:
            lack = "recording" if isinstance(error, NotRecorded) else "call"
            return replace(last, failed=[*last.failed, f"No answer: {error}"], lack=lack)
        outcome, failed = grade(task.criteria, answer.text)
        if outcome != "error":
            return GradedTrial(series.sides, answer, outcome, failed, unreadable=attempt - 1)
        last = GradedTrial(series.sides, answer, outcome, failed, unreadable=attempt)
    return last
