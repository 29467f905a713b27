"""A fault at any point of any verb: `resume`, the verb again, and the unit ends as it should."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_cework import Lab, Labs, Script
from pytest_cework.conformance.plugin import Tally
from pytest_cework.faults import copies, rivals
from pytest_cework.faults.host import StoryHost
from pytest_cework.faults.injector import Fault, Injector, Point
from pytest_cework.faults.meddling import ACTS, judge_claim, judge_recovery
from pytest_cework.faults.sweep import STORIES, Missed, Story, Sweep
from pytest_cework.harness.sandbox import alive, wait_until
from pytest_cework.runner.parts import Parts

OWN = ("dispatch", "run")
VARIANTS = ("wave", "wave-fallback", "retry", "cleanup-retry", "verify-native")
"""Stories in which a verb meets another state than in its plain one."""
Choice = Callable[[list[Point]], list[Point]]


def saves_state(points: list[Point]) -> list[Point]:
    saves = [point for point in points if point.effect.startswith(("saves", "creates", "fills"))]
    return [point for point in saves if not point.effect.endswith("index")]


def takes_or_leaves(points: list[Point]) -> list[Point]:
    """Where a verb may be taking the checkout, or letting go of it."""
    records = [point for point in points if point.effect.startswith(("fills", "removes records"))]
    saves = saves_state(points)
    return sorted({*records, *saves[:1], *saves[-2:]})


def seen_by_the_user(points: list[Point]) -> list[Point]:
    effects = ("changes working files", "saves index", "saves the branch", "runs git commit")
    return [point for point in points if point.effect in effects]


def a_few(points: list[Point]) -> list[Point]:
    return points[len(points) // 6 :: len(points) // 3 + 1]


# A default run kills each verb at each landmark. The other stories and faults repeat much of that.
USUAL: dict[tuple[str, Fault], Choice] = {
    **{(verb, Fault.KILL): list for verb in STORIES if verb != "hooked"},
    **{(verb, Fault.KILL): saves_state for verb in VARIANTS},
    ("dispatch", Fault.KILL): a_few,
    ("dispatch", Fault.TERM): a_few,
    ("run", Fault.KILL): a_few,
    ("run", Fault.CTRL_C): a_few,
    ("integrate", Fault.CTRL_C): seen_by_the_user,
    ("integrate", Fault.ENOSPC): saves_state,
    ("rollback", Fault.EIO): a_few,
}


def obligation(verb: str, fault: Fault) -> str:
    """The contract speaks of crashes. Signals, failed writes and our own verbs are safety's."""
    return "R32.6" if fault is Fault.KILL and verb not in OWN else "S5.1"


def case(verb: str, fault: Fault) -> object:
    marks = [pytest.mark.clause(obligation(verb, fault))]
    if verb in OWN:
        marks.append(pytest.mark.own)
    if (verb, fault) not in USUAL:
        marks.append(pytest.mark.deep)
    return pytest.param(verb, fault, marks=marks, id=f"{verb}-{fault}")


@pytest.fixture
def sweep(
    lab: Lab,
    cework_labs: Labs,
    cework_injector: Injector,
    tmp_path: Path,
    record_property: Callable[[str, object], None],
) -> Iterator[Sweep]:
    record_property("cework", {"injector": cework_injector.name})
    yield Sweep(lab, cework_injector, tmp_path, exactly=copies.are_noticed(cework_labs))
    lab.sandbox.kill_all()


class Trials:
    """Makes each point a part of the test, and counts those at which the fault really fired."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.counts = Counter(fired=0, missed=0)

    @contextlib.contextmanager
    def judge(self, name: str, *obligations: str) -> Iterator[None]:
        try:
            with self.parts.judge(name, *obligations):
                yield
            self.counts["fired"] += 1
        except Missed:
            self.counts["missed"] += 1


@pytest.fixture
def trials(parts: Parts, tally: Tally, request: pytest.FixtureRequest) -> Iterator[Trials]:
    trials = Trials(parts)
    yield trials
    tally("Faults injected", request.function.__name__, **trials.counts)
    if trials.counts["missed"] and not trials.counts["fired"]:
        raise RuntimeError(f"no fault fired, at {trials.counts['missed']} points")


@pytest.mark.parametrize(("verb", "fault"), [case(v, f) for f in Fault for v in STORIES])
def test_fault_converges(
    sweep: Sweep, trials: Trials, pytestconfig: pytest.Config, verb: str, fault: Fault
) -> None:
    """After a fault, `resume` and a repeat of the verb give one dispatch, one commit, no loss."""
    story, owed, option = STORIES[verb], obligation(verb, fault), pytestconfig.option
    fresh = sweep.lead_up(story)
    points = sweep.survey(story, fresh, fault, every=option.deep)
    if verb == "integrate" and not points:  # Other verbs may write nothing that the injector sees.
        raise RuntimeError("the injector saw no effect of a fold-in, so no fault was tried")
    for point in points if option.deep else USUAL.get((verb, fault), list)(points):
        if trials.parts.are_wanted(point.name, owed):
            with trials.judge(point.name, owed):
                sweep.converge(story, sweep.strike(story, fresh, fault, point))


@pytest.mark.clause("R32.6")
@pytest.mark.parametrize("verb", ["integrate", pytest.param("rollback", marks=pytest.mark.deep)])
def test_second_crash_converges(
    sweep: Sweep, trials: Trials, pytestconfig: pytest.Config, verb: str
) -> None:
    """A kill during the `resume` that follows a kill is survived as well."""
    story = STORIES[verb]
    recovery = replace(story, verb=StoryHost.resume, after=[story.verb, *story.after])
    fresh = sweep.lead_up(story)
    firsts = sweep.survey(story, fresh, Fault.KILL, every=False)
    if not pytestconfig.option.deep:  # The story "resume" has recovery from before the commit.
        firsts = first_save_after("saves the branch", firsts)
    for first in firsts:
        with contextlib.suppress(Missed, AssertionError):  # which the first crash's check reports
            crashed = sweep.crashed(story, fresh, first)
            seconds = sweep.survey(recovery, crashed, Fault.KILL, every=False)
            for second in saves_state(seconds):
                name = f"{first.name}; then {second.name}"
                if trials.parts.are_wanted(name, "R32.6"):
                    with trials.judge(name, "R32.6"):
                        sweep.converge(
                            recovery, sweep.strike(recovery, crashed, Fault.KILL, second)
                        )


def first_save_after(effect: str, points: list[Point]) -> list[Point]:
    effects = [point.effect for point in points]
    later = points[effects.index(effect) + 1 :] if effect in effects else []
    return saves_state(later)[:1]


@pytest.mark.clause("S1.2", "KTD7.5")
@pytest.mark.parametrize("act", ACTS)
def test_crash_then_the_user(
    sweep: Sweep, trials: Trials, pytestconfig: pytest.Config, act: str
) -> None:
    """Whatever the user does in a checkout that a crash has left half changed survives recovery."""
    story = STORIES["integrate"]
    fresh = sweep.lead_up(story)
    points = sweep.survey(story, fresh, Fault.KILL, every=False)
    if not pytestconfig.option.deep:
        points = seen_by_the_user(points)
    for point in points:
        if trials.parts.are_wanted(point.name, "S1.2", "KTD7.5"):
            with trials.judge(point.name, "S1.2", "KTD7.5"):
                host = sweep.strike(story, fresh, Fault.KILL, point)
                with sweep.keeping("S1.2"):
                    judge_recovery(host, ACTS[act])
                with sweep.keeping("KTD7.5"):
                    judge_claim(host)


@pytest.mark.clause("R32.6", "S6.1")
def test_crash_then_a_rival(sweep: Sweep, trials: Trials, pytestconfig: pytest.Config) -> None:
    """After a crash another run gets the checkout, by the end of `resume`, and keeps it."""
    story = replace(STORIES["rollback"], before=[*STORIES["rollback"].before, rivals.author])
    fresh = sweep.lead_up(story)
    points = sweep.survey(story, fresh, Fault.KILL, every=False)
    for point in points if pytestconfig.option.deep else takes_or_leaves(points):
        if trials.parts.are_wanted(point.name, "R32.6", "S6.1"):
            with trials.judge(point.name, "R32.6", "S6.1"):
                host = sweep.strike(story, fresh, Fault.KILL, point)
                rival = rivals.Rival(host)
                if rival.is_checking:
                    with sweep.keeping("S6.1"):
                        rival.judge_undisturbed()
                else:
                    with sweep.keeping("R32.6"):
                        rival.judge_let_in()


@pytest.mark.clause("KTD11.1", "E11")
def test_start_is_cut_short(lab: Lab, sweep: Sweep, trials: Trials) -> None:
    """A host whose `start` was ended may not go native beside a job that it never heard of."""
    story = STORIES["start"]
    fresh, gate = sweep.lead_up(story), lab.sandbox.gate()

    def held() -> StoryHost:
        host = fresh()
        host.unit.packet(Script().wait(gate))
        return host

    points = sweep.survey(story, fresh, Fault.TERM, every=False)
    for point in saves_state(points):
        if trials.parts.are_wanted(point.name, "KTD11.1"):
            with trials.judge(point.name, "KTD11.1"):
                host = sweep.strike(Story((), StoryHost.start_unseen), held, Fault.TERM, point)
                wait_until(lambda: gate.reached or not lab.sandbox.processes())
                claim = host.unit.claim_fallback()
                is_working = gate.reached and alive(gate.wait())
                assert not (claim.ok and is_working), f"expected a refusal; saw {claim}"
