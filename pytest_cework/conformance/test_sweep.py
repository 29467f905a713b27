"""A fault at any point of any verb: `resume`, the verb again, and the unit ends as it should."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from pytest_cework import Lab
from pytest_cework.conformance.plugin import Tally
from pytest_cework.faults.injector import Fault, Injector
from pytest_cework.faults.sweep import STORIES, Choose, Sweep, sample
from pytest_cework.harness.snapshot import describe

# Chance would seldom find these, and recovery is hardest there: git has half written the checkout,
# git holds the lock on the branch, a worktree is half removed.
LANDMARKS = {"integrate": (r'"lib/added\.py"', r"refs/heads/main\.lock", r'^unlink.*[/"]\.git"')}

# What a default run takes, at one point each: the kill of the verbs that change most, and each
# other fault once.
SAMPLED = {
    ("prepare", Fault.KILL),
    ("start", Fault.KILL),
    ("integrate", Fault.KILL),
    ("resume", Fault.KILL),
    ("cleanup", Fault.KILL),
    ("run", Fault.KILL),
    ("integrate", Fault.ENOSPC),
    ("rollback", Fault.EIO),
    ("run", Fault.CTRL_C),
    ("dispatch", Fault.TERM),
}


def marks(verb: str, fault: Fault) -> list[pytest.MarkDecorator]:
    # The contract has no `dispatch` or `run`, so their absence must not fail the core.
    clauses = ["S5"] if verb in ("dispatch", "run") else ["S5", "R32"]
    found = [pytest.mark.clause(*clauses)]
    if (verb, fault) not in SAMPLED:
        found.append(pytest.mark.deep)
    return found


CASES = [
    pytest.param(verb, fault, marks=marks(verb, fault), id=f"{verb}-{fault}")
    for fault in Fault
    for verb in STORIES
]


@pytest.fixture
def choose(request: pytest.FixtureRequest) -> Callable[..., Choose]:
    """Every point under ``--deep``; otherwise one by the seed, and the landmarks given."""
    option = request.config.option
    seed = f"{option.seed} {request.node.name}"
    return lambda *landmarks: list if option.deep else sample(seed, 1, *landmarks)


@pytest.fixture
def sweep(
    lab: Lab,
    cework_injector: Injector,
    tmp_path: Path,
    record_property: Callable[[str, object], None],
) -> Iterator[Sweep]:
    record_property("cework", {"injector": cework_injector.name})
    sweep = Sweep(lab, cework_injector, tmp_path)
    yield sweep
    lab.sandbox.kill_all()
    if sweep.result.missed:
        record_property("missed", describe(sweep.result.missed))


def conclude(sweep: Sweep, tally: Tally, row: str) -> None:
    result = sweep.result
    failed = sum(map(len, result.failures.values()))
    counts = {"points": result.points, "tried": result.tried, "fired": result.fired}
    tally(f"Faults injected ({sweep.injector.name})", row, **counts, failed=failed)
    if failed:
        kinds = [f"{len(alike)} like: {alike[0]}" for alike in result.failures.values()]
        pytest.fail(f"{failed} of {result.fired} did not converge:{describe(kinds)}")
    if not result.fired:
        raise RuntimeError(f"no fault fired, at {result.tried} of {result.points} points")


@pytest.mark.parametrize(("verb", "fault"), CASES)
def test_fault_converges(
    sweep: Sweep, choose: Callable[..., Choose], tally: Tally, verb: str, fault: Fault
) -> None:
    """After a fault, `resume` and a repeat of the verb give one dispatch, one commit, no loss."""
    landmarks = LANDMARKS.get(verb, ()) if fault is Fault.KILL else ()
    sweep.once(STORIES[verb], fault, choose(*landmarks))
    conclude(sweep, tally, fault)


@pytest.mark.clause("S5", "R32")
@pytest.mark.parametrize("verb", ["integrate", pytest.param("rollback", marks=pytest.mark.deep)])
def test_second_crash_converges(
    sweep: Sweep,
    choose: Callable[..., Choose],
    tally: Tally,
    pytestconfig: pytest.Config,
    verb: str,
) -> None:
    """A kill during the `resume` that follows a kill is survived as well."""
    sweep.twice(STORIES[verb], choose(), sample(str(pytestconfig.option.seed), 1))
    conclude(sweep, tally, "kill, and kill again")
