"""Strike a verb at one point after another, and have the host recover each time."""

from __future__ import annotations

import contextlib
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pytest_cework.faults.host import StoryHost, message
from pytest_cework.faults.injector import Fault, Injector, Point
from pytest_cework.faults.rewind import bookmark, keep, repeatable
from pytest_cework.lab import Lab

HostStep = Callable[[StoryHost], None]
Fresh = Callable[[], StoryHost]
Choose = Callable[[list[Point]], list[Point]]

TRIES = 5  # no two runs make quite the same calls, so a fault can miss its point


@dataclass(frozen=True)
class Story:
    """The steps that lead up to a verb, the verb, and those that finish the unit."""

    before: Sequence[HostStep]
    verb: HostStep
    after: Sequence[HostStep] = ()
    committed: bool = True
    has_worker: bool = False  # the verb starts one, which the fault may take with it
    idle: bool = True  # nothing runs when the verb begins, so files are the whole state


_AUTHOR = (StoryHost.init, StoryHost.prepare, StoryHost.start, StoryHost.wait, StoryHost.integrate)
_PINNED = _AUTHOR[:4]
_STUCK = (StoryHost.init, StoryHost.prepare, StoryHost.start_stuck)
_NATIVE = (
    *_STUCK,
    StoryHost.reap,
    StoryHost.claim_fallback,
    StoryHost.work_natively,
    StoryHost.complete_fallback,
)


def _at(verb: HostStep, steps: Sequence[HostStep]) -> Story:
    return Story(steps[: steps.index(verb)], verb, steps[steps.index(verb) + 1 :])


STORIES = {
    "init": _at(StoryHost.init, _AUTHOR),
    "checkpoint-plan": Story(
        (StoryHost.edit_plan, StoryHost.init), StoryHost.checkpoint_plan, _AUTHOR[1:]
    ),
    "prepare": _at(StoryHost.prepare, _AUTHOR),
    "start": replace(_at(StoryHost.start, _AUTHOR), has_worker=True),
    "wait": _at(StoryHost.wait, _AUTHOR),
    "terminalize": Story(_AUTHOR[:3], StoryHost.terminalize, [StoryHost.integrate]),
    "integrate": Story(_PINNED, StoryHost.integrate),
    "hooked": Story((StoryHost.add_hook, *_PINNED), StoryHost.integrate),
    "rollback": Story(_PINNED, StoryHost.rollback, [StoryHost.integrate]),
    "verify-run": Story(_AUTHOR, StoryHost.verify_run),
    "resume": Story((*_PINNED, StoryHost.die_in_check), StoryHost.resume, [StoryHost.integrate]),
    "cleanup": Story(_PINNED, StoryHost.cleanup, committed=False),
    "reap": Story(_STUCK, StoryHost.reap, [StoryHost.cleanup], committed=False, idle=False),
    "claim-fallback": _at(StoryHost.claim_fallback, _NATIVE),
    "complete-fallback": _at(StoryHost.complete_fallback, _NATIVE),
    "dispatch": Story((), StoryHost.dispatch, _AUTHOR[3:], has_worker=True),
    "run": Story((), StoryHost.run_plan, has_worker=True),
}


@dataclass
class SweepResult:
    """How a sweep went. Only a fault that is known to have fired counts."""

    points: int = 0
    tried: int = 0
    missed: list[str] = field(default_factory=list)
    failures: dict[str, list[str]] = field(default_factory=dict)  # by likely cause

    @property
    def fired(self) -> int:
        return self.tried - len(self.missed)


def sample(seed: str, size: int, *landmarks: str) -> Choose:
    """Choose ``size`` points at random, and the first that matches each of ``landmarks``."""
    chance = random.Random(seed)

    def choose(points: list[Point]) -> list[Point]:
        chosen = chance.sample(points, min(size, len(points)))
        for pattern in landmarks:
            chosen += [point for point in points if re.search(pattern, point.what)][:1]
        return sorted(set(chosen))

    return choose


class Sweep:
    """Sweeps in one lab, which is rewound for every point."""

    def __init__(self, lab: Lab, injector: Injector, scratch: Path) -> None:
        self.lab, self.injector, self.scratch = lab, injector, scratch
        self.result = SweepResult()
        self._blank = bookmark(StoryHost(lab), scratch)
        lab.allow()  # Each point is judged for leaks; the lab ends in no state of interest.

    def once(self, story: Story, fault: Fault, choose: Choose) -> None:
        """Strike at each chosen point of the story's verb."""
        fresh, points = self._survey(story, partial(self._lead_up, story), fault)
        self._try_some(story, fresh, fault, points, choose)

    def twice(self, story: Story, choose: Choose, choose_second: Choose) -> None:
        """Kill the verb at each chosen point, then kill the ``resume`` that follows."""
        second = replace(story, verb=StoryHost.resume, after=[story.verb, *story.after])
        fresh, points = self._survey(story, partial(self._lead_up, story), Fault.KILL)

        def crash(point: Point) -> StoryHost:
            host = fresh()
            self._strike(story, host, Fault.KILL, point)
            return host

        for first in choose(points):
            label = f"kill at {first.what}, then "
            with self._noting(label):
                crashed, later = self._survey(second, partial(crash, first), Fault.KILL)
                self._try_some(second, crashed, Fault.KILL, later, choose_second, label)

    def _lead_up(self, story: Story) -> StoryHost:
        host = self._blank()
        for step in story.before:
            step(host)
        return host

    def _survey(self, story: Story, build: Fresh, fault: Fault) -> tuple[Fresh, list[Point]]:
        """A way to get the state that ``build`` makes, and the points of the verb from there."""
        points: list[Point] = []

        def survey(host: StoryHost) -> None:
            with (
                self.injector.survey(fault) as injection,
                self.lab.controller.wrapped(injection.wrap),
            ):
                story.verb(host)
            points[:] = injection.points

        fresh = repeatable(build, survey, self.scratch) if story.idle else build
        if fresh is build:
            survey(build())
        return fresh, points

    def _strike(self, story: Story, host: StoryHost, fault: Fault, point: Point) -> str | None:
        injection = self.injector.strike(fault, point)
        # Whatever the verb answers under a fault, it is what comes after that is judged.
        with (
            injection,
            self.lab.controller.wrapped(injection.wrap),
            contextlib.suppress(AssertionError),
        ):
            story.verb(host.fork())
        host.worker_may_die = story.has_worker
        return injection.fired

    def _try_some(
        self,
        story: Story,
        fresh: Fresh,
        fault: Fault,
        points: list[Point],
        choose: Choose,
        label: str = "",
    ) -> None:
        self.result.points += len(points)
        fired = self.result.fired
        for _ in range(TRIES):  # A sample in which nothing fired is drawn again.
            for point in choose(points):
                self._try(story, fresh, fault, point, label)
            if self.result.fired > fired:
                return

    def _try(self, story: Story, fresh: Fresh, fault: Fault, point: Point, label: str) -> None:
        self.result.tried += 1
        for _ in range(TRIES):
            host = fresh()
            if fired := self._strike(story, host, fault, point):
                break
        else:
            self.result.missed.append(point.what.replace(f"{self.lab.sandbox.root}/", ""))
            return
        with self._noting(f"{label}{fault} at {fired}: "):
            host.recover()
            for step in (story.verb, *story.after):
                step(host)
            host.judge(committed=story.committed)

    @contextlib.contextmanager
    def _noting(self, label: str) -> Iterator[None]:
        try:
            yield
        except AssertionError as error:
            seen = message(error).replace(f"{self.lab.sandbox.root}/", "")
            where = label.replace(f"{self.lab.sandbox.root}/", "")
            # Failures that differ only in their ids and paths most likely share a cause.
            alike = self.result.failures.setdefault(re.sub(r"\S*\d\S*", "", seen)[:120], [])
            kept = "" if alike else f"\n  kept at {keep(self.lab, self.scratch)}"
            alike.append(f"{where}{seen}{kept}")
