"""Two hosts, their workers, a user and crashes, in any order, against a small model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from pytest_cework import Lab, Labs
from pytest_cework.conformance.plugin import Tally
from pytest_cework.faults import copies
from pytest_cework.faults.injector import Injector
from pytest_cework.faults.rewind import bookmark, repeatable
from pytest_cework.faults.search import Search
from pytest_cework.faults.world import HOSTS, USER_PATHS, WORKER_PATHS, Phase, Worker, World
from pytest_cework.reports import known_failures
from pytest_cework.runner.collector import KNOWN
from pytest_cework.runner.items import check_id

STEPS = 8
PARTS = 20  # of a deep run, so that xdist can share them out
PASSES = st.sampled_from([True, True, False])


def step(
    method: Callable[..., None],
    *phases: Phase,
    when: Callable[[World], object] = lambda world: True,
    **arguments: Any,
) -> Any:
    """A rule that calls ``method``; with ``phases``, for a host whose unit is in one of them."""
    if phases:
        arguments["host"] = st.runner().flatmap(lambda m: st.sampled_from(m.world.hosts(*phases)))

    def take(self: Interleaving, **drawn: object) -> None:
        self.take(method, **drawn)

    def allowed(self: Interleaving) -> bool:
        return bool(when(self.world) and (not phases or self.world.hosts(*phases)))

    take.__name__ = "_".join([method.__name__, *arguments])
    return precondition(allowed)(rule(**arguments)(take))  # type: ignore[no-untyped-call]


class Interleaving(RuleBasedStateMachine):
    """Each example starts with a pinned unit for each host."""

    edit = step(
        World.edit, path=st.sampled_from(USER_PATHS), then=st.sampled_from(["", "add", "commit"])
    )
    stash = step(World.stash, when=lambda world: world.edited and not world.unsettled)
    dispatch = step(
        World.dispatch,
        "committed",
        "abandoned",
        path=st.sampled_from(WORKER_PATHS),
        worker=st.sampled_from(get_args(Worker)),
    )
    collect = step(World.collect, "out")
    integrate = step(World.integrate, "pinned", "committed", "failed", passes=PASSES)
    begin = step(World.begin_integrate, "pinned", when=lambda w: not w.fold, passes=PASSES)
    end = step(World.end_integrate, when=lambda world: world.fold)
    abandon = step(World.abandon, "pinned", "failed")
    resume = step(World.resume, host=st.sampled_from(HOSTS))
    kill = step(World.kill_everything, when=lambda world: world.fold or world.hosts("out"))
    kill_integrate = step(World.integrate, "pinned", passes=PASSES, killed_at=st.integers(1, 100))
    kill_resume = step(
        World.resume,
        when=lambda world: world.crashed,
        host=st.sampled_from(HOSTS),
        killed_at=st.integers(1, 30),
    )

    def __init__(self, fresh: Callable[[], World], search: Search, totals: Counter[str]) -> None:
        super().__init__()
        search.begin()
        self.world, self.search, self.totals = fresh(), search, totals
        self.sound = True

    def take(self, method: Callable[..., None], **arguments: object) -> None:
        spelled = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
        self.sound = False
        with self.search.step(f"world.{method.__name__}({spelled})"):
            method(self.world, **arguments)
            self.world.check()
        self.sound = True

    def teardown(self) -> None:
        if self.sound:
            self.take(World.finish)
            self.totals.update(self.world.counts, examples=1, steps=len(self.search.scripts[-1]))


@pytest.mark.clause("S1.1", "S4.1", "S5.1", "S6.1")
@pytest.mark.parametrize(
    "part", [0, *(pytest.param(n, marks=pytest.mark.deep) for n in range(1, PARTS))]
)
def test_any_order_keeps_the_model(
    lab: Lab,
    cework_labs: Labs,
    cework_injector: Injector,
    pytestconfig: pytest.Config,
    request: pytest.FixtureRequest,
    tmp_path: Path,
    tally: Tally,
    part: int,
) -> None:
    """In any order of events no line is lost, only verified units land, once, and all converges."""
    option = pytestconfig.option
    examples, patience = (100, 300) if option.deep else (8, 15)
    if known_failures.find(pytestconfig.stash[KNOWN], check_id(request.node)):
        patience = 0  # Its cause is known, so no shorter script is needed.
    search = Search(lab, tmp_path, examples, patience)
    blank = bookmark(World(lab, cework_injector), tmp_path)
    fresh = repeatable(lambda: blank().begin(), tmp_path, exactly=copies.are_noticed(cework_labs))
    totals: Counter[str] = Counter()
    machine: Any = hypothesis.seed(f"{option.seed} {part}")(
        lambda: Interleaving(fresh, search, totals)
    )
    settings = hypothesis.settings(search.settings, stateful_step_count=STEPS)
    search.run(lambda: run_state_machine_as_test(machine, settings=settings))
    columns = ("examples", "steps", "units", "commits", "edits", "crashes")
    tally("Interleavings", cework_injector.name, **{name: totals[name] for name in columns})
