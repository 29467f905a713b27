"""Work out every trial of a run, and which of them already have an answer.

The controlling process does this once and sends the result to xdist's workers, which therefore
need neither the skill nor the store.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pytest_cework.evals import prompts
from pytest_cework.evals.schema import Criterion, Fixture
from pytest_cework.evals.skills import Skill, digest
from pytest_cework.evals.store import AnswerRecord, Store

SKILL, BASE, CONTROL = "skill", "base", "no skill"
"""The sides of a comparison: the skill under test, its earlier self, and none."""

IMPORTED = "imported:"
NOBODY = "nobody"


class Trial(Struct):
    """One prompt put to one agent once."""

    sides: list[str]
    """More than one when a change to the skill left this prompt as it was."""
    answer: AnswerRecord
    prompt: str = ""
    """Present only while the answer is still to be obtained."""

    @property
    def label(self) -> str:
        """What the test that makes its call is called."""
        answer = self.answer
        return f"{answer.case}, {self.sides[0]}, {answer.agent}, trial {answer.trial}"

    @property
    def file_name(self) -> str:
        """What the prompt is called when exported, and its answer when imported."""
        return digest(self.answer.prompt_digest, str(self.answer.trial))[:16] + ".txt"


class Task(Struct):
    """One test: a call to an agent, or everything about a case that needs no call."""

    name: str
    fixture: str
    criteria: list[Criterion]
    trials: list[Trial]


@dataclass
class Agenda:
    """What a run covers. With no ``agents`` it replays whatever the store holds."""

    fixtures: dict[str, Fixture]
    skills: dict[str, Skill]
    store: Store
    agents: list[str]
    trials: int

    def __post_init__(self) -> None:
        self.tasks = [task for fixture in self.fixtures.values() for task in self._tasks(fixture)]

    def unanswered(self) -> list[Trial]:
        """The trials that have no stored answer."""
        return [trial for task in self.tasks for trial in task.trials if trial.prompt]

    def export(self, directory: Path) -> int:
        """Write each unanswered prompt under a name that gives nothing away, and count them."""
        directory.mkdir(parents=True, exist_ok=True)
        wanted = self.unanswered()
        for trial in wanted:
            (directory / trial.file_name).write_text(trial.prompt, encoding="utf-8")
        return len(wanted)

    def take_in(self, directory: Path) -> int:
        """Store the answers to exported prompts, verbatim, and count them."""
        found = [trial for trial in self.unanswered() if (directory / trial.file_name).is_file()]
        for trial in found:
            text = (directory / trial.file_name).read_bytes().decode(errors="replace")
            trial.answer, trial.prompt = trial.answer.given(text), ""
            self.store.add(trial.answer)
        return len(found)

    def _tasks(self, fixture: Fixture) -> Iterator[Task]:
        """For each case, a task for each call to an agent, then one for all its other trials."""
        trials = list(self._trials(fixture))
        for name, case in fixture.cases().items():
            without_call = []
            for trial in trials:
                if trial.answer.case != name:
                    continue
                if self._needs_call(trial):
                    yield Task(trial.label, fixture.id, case.criteria, [trial])
                else:
                    without_call.append(trial)
            if without_call:
                yield Task(name, fixture.id, case.criteria, without_call)

    def _needs_call(self, trial: Trial) -> bool:
        return bool(trial.prompt and self.agents) and not trial.answer.agent.startswith(IMPORTED)

    def _trials(self, fixture: Fixture) -> Iterator[Trial]:
        """Each prompt of a fixture at each turn, with its stored answer if there is one."""
        asked = list(self._asked(fixture))
        stored = [answer for each in asked for answer in self.store.find(each.answer)]
        turns = self._turns(asked, stored)
        for each in asked:
            answers = {(found.agent, found.trial): found for found in self.store.find(each.answer)}
            for agent, number in turns:
                if (agent, number) in answers:
                    yield Trial(each.sides, answers[agent, number])
                else:
                    yield replace(each, answer=replace(each.answer, agent=agent, trial=number))

    def _asked(self, fixture: Fixture) -> Iterator[Trial]:
        """Each distinct prompt of a fixture, as a trial that is nobody's yet."""
        for name, case in fixture.cases().items():
            by_prompt: dict[str, Trial] = {}
            for side, skill in self.skills.items():
                prompt = prompts.build(case, skill.activated(fixture.topics))
                blank = AnswerRecord(
                    case=name,
                    skill=skill.name,
                    source_digest=skill.digest,
                    prompt_digest=digest(prompt),
                    agent=NOBODY,
                    trial=1,
                )
                by_prompt.setdefault(prompt, Trial([], blank, prompt)).sides.append(side)
            yield from by_prompt.values()

    def _turns(self, asked: list[Trial], stored: Iterable[AnswerRecord]) -> list[tuple[str, int]]:
        """Agents and trial numbers: those asked for, or in a replay those that were recorded."""
        if self.agents:
            return [(agent, n) for agent in self.agents for n in range(1, self.trials + 1)]
        current = {each.answer.prompt_digest for each in asked if SKILL in each.sides}
        recorded = {(each.agent, each.trial) for each in stored if each.prompt_digest in current}
        return sorted(recorded) or [(NOBODY, 1)]
