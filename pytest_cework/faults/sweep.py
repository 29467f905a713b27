"""Strike a verb at one point after another, and have the host recover each time."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pytest_cework.contract.outcomes import Breach
from pytest_cework.faults import landmarks
from pytest_cework.faults.host import FILES, StoryHost, message
from pytest_cework.faults.injector import Fault, Injector, Point
from pytest_cework.faults.rewind import bookmark, keep, repeatable
from pytest_cework.lab import Lab

HostStep = Callable[[StoryHost], None]
Fresh = Callable[[], StoryHost]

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
_WAVE = (StoryHost.init, StoryHost.join_wave, *_PINNED[1:], StoryHost.author_sibling)
_FAILED_WAVE = (*_WAVE, StoryHost.rollback)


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
    "verify-run": Story((*_AUTHOR, StoryHost.expect_no_more), StoryHost.verify_run),
    "verify-native": Story((*_NATIVE, StoryHost.expect_no_more), StoryHost.verify_run),
    "resume": Story((*_PINNED, StoryHost.die_in_check), StoryHost.resume, [StoryHost.integrate]),
    "wave": Story(_WAVE, StoryHost.integrate, [StoryHost.land_sibling]),
    "wave-fallback": Story(
        (*_FAILED_WAVE, StoryHost.claim_fallback, StoryHost.work_natively),
        StoryHost.complete_fallback,
        [StoryHost.land_sibling],
    ),
    "retry": Story(
        (*_PINNED, StoryHost.cleanup, StoryHost.next_attempt), StoryHost.prepare, _AUTHOR[2:]
    ),
    "cleanup": Story(_PINNED, StoryHost.cleanup, committed=False),
    "cleanup-retry": Story(
        _PINNED, StoryHost.finish_cleanup, (StoryHost.next_attempt, *_AUTHOR[1:])
    ),
    "reap": Story(_STUCK, StoryHost.reap, [StoryHost.cleanup], committed=False, idle=False),
    "claim-fallback": _at(StoryHost.claim_fallback, _NATIVE),
    "complete-fallback": _at(StoryHost.complete_fallback, _NATIVE),
    "dispatch": Story((), StoryHost.dispatch, _AUTHOR[3:], has_worker=True),
    "run": Story([StoryHost.expect_no_more], StoryHost.run_plan, has_worker=True),
}


class Missed(Exception):
    """The fault did not fire at its point, so that point is untested."""


class Sweep:
    """One story in one lab, which is rewound for every point."""

    def __init__(self, lab: Lab, injector: Injector, scratch: Path, *, exactly: bool) -> None:
        self.lab, self.injector, self.scratch = lab, injector, scratch
        self._exactly = exactly
        lab.controller.warm_up()
        self._blank = bookmark(StoryHost(lab), scratch)
        self._effect_of = landmarks.Effects(str(lab.sandbox.root), FILES)
        lab.allow()  # Each point is judged for leaks; the lab ends in no state of interest.

    def lead_up(self, story: Story) -> Fresh:
        """A way to get the lab as it is when the story's verb begins."""

        def build() -> StoryHost:
            host = self._blank()
            for step in story.before:
                step(host)
            return host

        return repeatable(build, self.scratch, exactly=self._exactly) if story.idle else build

    def crashed(self, story: Story, fresh: Fresh, point: Point) -> Fresh:
        """A way to get the lab as a kill at that point leaves it."""
        build = partial(self.strike, story, fresh, Fault.KILL, point)
        return repeatable(build, self.scratch, exactly=self._exactly)

    def survey(self, story: Story, fresh: Fresh, fault: Fault, *, every: bool) -> list[Point]:
        """The verb's landmarks or, with ``every``, all its points."""
        host = fresh()
        with self.injector.survey(fault) as injection, self.lab.controller.wrapped(injection.wrap):
            story.verb(host)
        chosen = landmarks.choose(injection.points, self._effect_of)
        if every:
            chosen = landmarks.with_every_call(injection.points, chosen)
        if fault.errno:  # The call fails, so its effect never comes.
            return [point._replace(name=point.name.replace("after", "as", 1)) for point in chosen]
        return chosen

    def strike(self, story: Story, fresh: Fresh, fault: Fault, point: Point) -> StoryHost:
        """The host, once the fault has struck. Whatever the verb answered is not judged."""
        for _ in range(TRIES):
            host, injection = fresh(), self.injector.strike(fault, point)
            injection.effect_of = self._effect_of
            with (
                injection,
                self.lab.controller.wrapped(injection.wrap),
                contextlib.suppress(AssertionError),
            ):
                story.verb(host.fork())
            if injection.fired:
                host.worker_may_die = story.has_worker
                return host
        raise Missed

    def converge(self, story: Story, host: StoryHost) -> None:
        """Recover as a host would, finish the story, and fail unless it ends as it should."""
        with self.keeping():
            host.recover()
            for step in (story.verb, *story.after):
                step(host)
            host.judge(committed=story.committed)

    @contextlib.contextmanager
    def keeping(self, *obligations: str) -> Iterator[None]:
        """If the block fails, copy the lab before it is rewound."""
        try:
            yield
        except AssertionError as error:
            seen = message(error).replace(f"{self.lab.sandbox.root}/", "")
            seen += f"\nkept at {keep(self.lab, self.scratch)}"
            raise Breach(seen, *obligations) from None
