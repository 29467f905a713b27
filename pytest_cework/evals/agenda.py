"""Work out the tasks of a run, each with the answers that are stored for it.

The controlling process does this once and sends the result to xdist's workers, which therefore
need neither the skill nor the store.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pytest_cework.evals import gate, prompts
from pytest_cework.evals.schema import Fixture, Situation
from pytest_cework.evals.sitting import NotRecorded, Series, Task, sit, unrecorded
from pytest_cework.evals.skills import Skill, digest
from pytest_cework.evals.store import AnswerRecord, Store

SKILL, BASE, CONTROL = "skill", "base", "no skill"
"""The sides of a comparison: the skill under test, its earlier self, and none."""

IMPORTED = "imported:"
NOBODY = "nobody"


def file_name(answer: AnswerRecord) -> str:
    """What a prompt is called when exported, and its answer when imported."""
    again = [str(answer.attempt)] if answer.attempt > 1 else []
    return digest(answer.prompt_digest, str(answer.trial), *again)[:16] + ".txt"


@dataclass
class Agenda:
    """What a run covers. With no ``agents`` it replays whatever the store holds."""

    fixtures: dict[str, Fixture]
    skills: dict[str, Skill]
    store: Store
    agents: list[str]
    trials: int

    def __post_init__(self) -> None:
        self.tasks = self._all_tasks()

    def unanswered(self) -> list[tuple[AnswerRecord, str]]:
        """The blank records that are sure to be needed, with their prompts. More may follow."""
        wanted = []

        def note(blank: AnswerRecord, prompt: str) -> AnswerRecord:
            wanted.append((blank, prompt))
            return unrecorded(blank, prompt)

        for task in self.tasks:
            sit(task, note)
        return wanted

    def export(self, directory: Path) -> int:
        """Write each unanswered prompt under a name that gives nothing away, and count them."""
        directory.mkdir(parents=True, exist_ok=True)
        wanted = self.unanswered()
        for blank, prompt in wanted:
            (directory / file_name(blank)).write_text(prompt, encoding="utf-8")
        return len(wanted)

    def take_in(self, directory: Path) -> None:
        """Store the answers to exported prompts, verbatim."""

        def read(blank: AnswerRecord, prompt: str) -> AnswerRecord:
            path = directory / file_name(blank)
            if not path.is_file():
                raise NotRecorded
            text = path.read_bytes().decode(errors="replace")
            if text == prompt:  # Exported, and not answered yet.
                raise NotRecorded
            self.store.add(answer := blank.given(text))
            return answer

        for task in self.tasks:
            sit(task, read)
        self.tasks = self._all_tasks()

    def _all_tasks(self) -> list[Task]:
        return [task for fixture in self.fixtures.values() for task in self._tasks(fixture)]

    def _tasks(self, fixture: Fixture) -> Iterator[Task]:
        cases = fixture.cases()
        asked = {name: self._prompts(fixture, name, case) for name, case in cases.items()}
        for agent in self.agents or self._recorded_agents([each[SKILL] for each in asked.values()]):
            for name, by_side in asked.items():
                sides = {side: self._of_agent(series, agent) for side, series in by_side.items()}
                criteria = cases[name].criteria
                task = Task(name=name, fixture=fixture.id, criteria=criteria, series=sides[SKILL])
                yield from self._of_case(task, sides)

    def _of_case(self, task: Task, sides: dict[str, Series]) -> Iterator[Task]:
        head = sides[SKILL]
        if BASE in head.sides and self.agents:
            yield from _trials(task, head, _finished(task))  # Unchanged, so not paid for.
            return
        if BASE in sides and BASE not in head.sides:
            name = f"{task.name}, {head.blank.agent}, against the base"
            yield replace(task, name=name, base=sides[BASE], lead=max(gate.LEAD, self.trials))
        else:
            yield from _trials(task, head, self._numbers(head))
        if CONTROL in sides:
            yield from _trials(task, sides[CONTROL], self._numbers(sides[CONTROL]))

    def _numbers(self, series: Series) -> list[int]:
        """The trials that were asked for, or in a replay those that were recorded."""
        if self.agents:
            return list(range(1, self.trials + 1))
        return sorted({answer.trial for answer in series.stored}) or [1]

    def _prompts(self, fixture: Fixture, name: str, case: Situation) -> dict[str, Series]:
        """By side, a case's prompt with every agent's answers. Sides may share one."""
        by_prompt: dict[str, Series] = {}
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
            series = Series([], blank, prompt, self.store.find(blank))
            by_prompt.setdefault(prompt, series).sides.append(side)
        return {side: series for series in by_prompt.values() for side in series.sides}

    @staticmethod
    def _recorded_agents(heads: list[Series]) -> list[str]:
        return sorted({answer.agent for series in heads for answer in series.stored}) or [NOBODY]

    @staticmethod
    def _of_agent(series: Series, agent: str) -> Series:
        stored = [answer for answer in series.stored if answer.agent == agent]
        return replace(series, blank=replace(series.blank, agent=agent), stored=stored)


def _trials(task: Task, series: Series, numbers: list[int]) -> Iterator[Task]:
    for number in numbers:
        name = f"{task.name}, {series.sides[0]}, {series.blank.agent}, trial {number}"
        stored = [answer for answer in series.stored if answer.trial == number]
        yield replace(task, name=name, series=replace(series, stored=stored), trial=number)


def _finished(task: Task) -> list[int]:
    """The trials of a task's series that need no further answer."""
    numbers = sorted({answer.trial for answer in task.series.stored})
    return [n for n in numbers if not sit(replace(task, trial=n), unrecorded).trials[0].lack]
