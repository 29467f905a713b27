"""Strike a verb at one point after another, and have the host recover each time."""

from __future__ import annotations

import contextlib
import random
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_cework import Lab
from pytest_cework.faults.host import Host
from pytest_cework.faults.injector import Fault, Injector, Point, Trial
from pytest_cework.faults.rewind import Saved

Step = Callable[[Host], None]
Choose = Callable[[list[Point]], list[Point]]

KEPT = 3  # failing states of one sweep that are kept for inspection


@dataclass(frozen=True)
class Story:
    """The steps that lead up to a verb, the verb, and those that finish the unit."""

    before: Sequence[Step]
    verb: Step
    after: Sequence[Step] = ()
    committed: bool = True
    has_worker: bool = False  # the verb starts one, which the fault may take with it
    idle: bool = True  # nothing runs when the verb begins, so files are the whole state


_AUTHOR = (Host.init, Host.prepare, Host.start, Host.wait, Host.integrate)
_PINNED = _AUTHOR[:4]
_STUCK = (Host.init, Host.prepare, Host.start_stuck)
_NATIVE = (*_STUCK, Host.reap, Host.claim_fallback, Host.work_natively, Host.complete_fallback)


def _at(verb: Step, steps: Sequence[Step]) -> Story:
    return Story(steps[: steps.index(verb)], verb, steps[steps.index(verb) + 1 :])


STORIES = {
    "init": _at(Host.init, _AUTHOR),
    "checkpoint-plan": Story((Host.edit_plan, Host.init), Host.checkpoint_plan, _AUTHOR[1:]),
    "prepare": _at(Host.prepare, _AUTHOR),
    "start": replace(_at(Host.start, _AUTHOR), has_worker=True),
    "wait": _at(Host.wait, _AUTHOR),
    "integrate": Story(_PINNED, Host.integrate),
    "rollback": Story(_PINNED, Host.rollback, [Host.integrate]),
    "verify-run": Story(_AUTHOR, Host.verify_run),
    "resume": Story((*_PINNED, Host.die_in_check), Host.resume, [Host.integrate]),
    "cleanup": Story(_PINNED, Host.cleanup, committed=False),
    "reap": Story(_STUCK, Host.reap, [Host.cleanup], committed=False, idle=False),
    "claim-fallback": _at(Host.claim_fallback, _NATIVE),
    "complete-fallback": _at(Host.complete_fallback, _NATIVE),
    "dispatch": Story((), Host.dispatch, _AUTHOR[3:], has_worker=True),
    "run": Story((), Host.run_plan, has_worker=True),
}


@dataclass
class Result:
    """How a sweep went. Only a fault that is known to have fired counts."""

    points: int = 0
    tried: int = 0
    fired: int = 0
    failures: list[str] = field(default_factory=list)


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
        self.result = Result()
        self._copies_work = True
        host = Host(lab)
        saved = Saved(lab, scratch)
        self._blank = lambda: _from(saved, host)
        lab.allow()  # Each point is judged for leaks; the lab ends in no state of interest.

    def once(self, story: Story, fault: Fault, choose: Choose) -> None:
        """Strike at each chosen point of the story's verb."""
        with self._surveyed(story, lambda: self._lead_up(story), fault) as (fresh, points):
            self.result.points += len(points)
            for point in choose(points):
                self._try(story, fresh(), fault, point)

    def twice(self, story: Story, choose: Choose, choose_second: Choose) -> None:
        """Kill the verb at each chosen point, then kill the ``resume`` that follows."""
        second = replace(story, verb=Host.resume, after=[story.verb, *story.after])
        with self._surveyed(story, lambda: self._lead_up(story), Fault.KILL) as (fresh, points):
            self.result.points += len(points)
            for first in choose(points):

                def crashed(first: Point = first) -> Host:
                    host = fresh()
                    self._strike(story, host, self.injector.strike(Fault.KILL, first))
                    return host

                label = f"kill at {first.number}, {first.what}, then "
                with self._noting(label), self._surveyed(second, crashed, Fault.KILL) as inner:
                    for point in choose_second(inner[1]):
                        self._try(second, inner[0](), Fault.KILL, point, label)

    def _lead_up(self, story: Story) -> Host:
        host = self._blank()
        for step in story.before:
            step(host)
        return host

    @contextlib.contextmanager
    def _surveyed(
        self, story: Story, build: Callable[[], Host], fault: Fault
    ) -> Iterator[tuple[Callable[[], Host], list[Point]]]:
        """A way to get the state that ``build`` makes, and the points of the verb from there."""
        with contextlib.ExitStack() as stack:
            points = None
            if story.idle and self._copies_work:
                host = build()
                host.settle()
                saved = Saved(self.lab, self.scratch)
                stack.callback(saved.discard)
                with contextlib.suppress(AssertionError):
                    points = self._survey(story, host.fork(), fault)
            if points is None:
                points = self._survey(story, build(), fault)
                self._copies_work = False  # It pins inodes, say. Or the story cannot be saved.
                yield build, points
            else:
                yield (lambda: _from(saved, host)), points

    def _survey(self, story: Story, host: Host, fault: Fault) -> list[Point]:
        with self.injector.survey(fault) as trial, self.lab.controller.wrapped(trial.wrap):
            story.verb(host)
        return trial.points

    def _strike(self, story: Story, host: Host, trial: Trial) -> None:
        # Whatever the verb answers under a fault, it is what comes after that is judged.
        with trial, self.lab.controller.wrapped(trial.wrap), contextlib.suppress(AssertionError):
            story.verb(host.fork())
        host.worker_may_die = story.has_worker

    def _try(self, story: Story, host: Host, fault: Fault, point: Point, label: str = "") -> None:
        trial = self.injector.strike(fault, point)
        self._strike(story, host, trial)
        self.result.tried += 1
        if not trial.fired:
            return
        self.result.fired += 1
        with self._noting(f"{label}{fault} at {point.number}, {trial.fired}: "):
            host.recover()
            for step in (story.verb, *story.after):
                step(host)
            host.judge(committed=story.committed)

    @contextlib.contextmanager
    def _noting(self, label: str) -> Iterator[None]:
        try:
            yield
        except AssertionError as error:
            root = self.lab.sandbox.root
            failure = f"{label}{error}".replace(f"{root}/", "")
            if len(self.result.failures) < KEPT:
                self.lab.sandbox.kill_all()
                kept = Path(tempfile.mkdtemp(prefix="failed-", dir=self.scratch))
                shutil.copytree(root, kept, symlinks=True, dirs_exist_ok=True)
                (kept / "transcript.txt").write_text(self.lab.controller.transcript())
                failure += f"\n  kept at {kept}"
            self.result.failures.append(failure)


def _from(saved: Saved, host: Host) -> Host:
    saved.restore()
    return host.fork()
