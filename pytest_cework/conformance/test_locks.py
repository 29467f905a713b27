"""Two hosts, or a host and the user, in one checkout."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from pytest_cework import Lab, Repo, Run, Script
from pytest_cework.conformance.steps import EDIT, assert_commits, cases, during_check
from pytest_cework.drivers.pending import Pending
from pytest_cework.harness.sandbox import wait_until

QUEUED = 3.0
"""Seconds after which a verb that has not answered is taken to be waiting its turn."""


@pytest.mark.clause("S6", "R38")
@cases("verb", {"resume": "resume"}, deep={"integrate": "integrate", "cleanup": "cleanup"})
def test_live_fold_in(lab: Lab, repo: Repo, run: Run, verb: str) -> None:
    """While a fold-in's owner lives, no other call undoes it, repeats it or starts a fallback."""
    unit, base = run.authored(EDIT), repo.head
    intrusions: dict[str, Callable[[], Pending]] = {
        "resume": lambda: run.spawn("resume"),
        "integrate": unit.integrating,
        "cleanup": lambda: unit.spawn(
            "cleanup", abandon=True, expect_transport=unit.transport["commit"]
        ),
    }
    with during_check(lab, unit.integrating) as owner:
        held = repo.snapshot()
        intruder = intrusions[verb]()
        wait_until(lambda: not intruder.process.running, QUEUED)
        claim = unit.spawn("claim-fallback", caller_mode="headless")
        wait_until(lambda: not claim.process.running, QUEUED)
        repo.assert_unchanged(held)
    claim.result().expect_refusal("the unit was being folded in")
    intruder.result()
    owner.result().expect("UNIT_COMMITTED")
    assert_commits(run, base, 1)


@pytest.mark.clause("R38", "E18")
@cases("root", {"same-run-root": "runs"}, deep={"other-run-root": "other-runs"})
def test_two_runs(lab: Lab, repo: Repo, run: Run, root: str) -> None:
    """While one run's fold-in is being checked, another run changes nothing in the checkout."""
    first = run.authored(EDIT)
    env, roots = lab.sandbox.env, [str(lab.sandbox.root / name) for name in ("runs", root)]
    env["CE_WORK_RUNS_ROOT"] = roots[1]
    second = lab.controller.init("run-2").authored()
    env["CE_WORK_RUNS_ROOT"] = roots[0]
    with during_check(lab, first.integrating) as owner:
        held = repo.snapshot()
        env["CE_WORK_RUNS_ROOT"] = roots[1]
        rival = second.integrating()
        wait_until(lambda: not rival.process.running, QUEUED)
        repo.assert_unchanged(held)
    owner.result().expect("UNIT_COMMITTED")
    rival.result().expect_refusal("the other run was first")
    assert_commits(run, held.head, 1)


@pytest.mark.clause("S6", "S5")
def test_foreign_git_lock(repo: Repo, run: Run) -> None:
    """An `index.lock` that is not the controller's blocks it and stays; then work goes on."""
    unit = run.authored(EDIT)
    lock = repo.write(".git/index.lock", "")
    before = repo.snapshot()
    unit.integrate().expect_refusal("another program holds the index")
    run.resume()
    repo.assert_unchanged(before)
    lock.unlink()
    run.resume().expect("RESUMED")
    unit.integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("S6")
def test_live_git_lock_after_a_crash(lab: Lab, repo: Repo, run: Run) -> None:
    """Recovery from a crash does not take the lock of a `git commit` that the user has open."""
    with during_check(lab, run.authored(EDIT).integrating):
        lab.sandbox.kill_all()
    gate = lab.sandbox.gate("editor")
    (editor,) = lab.agents.program(Script().wait(gate))
    user = lab.sandbox.spawn(["git", "commit", "--all"], cwd=repo.path, env={"GIT_EDITOR": editor})
    gate.wait(unless=user)
    run.resume()
    assert (repo / ".git/index.lock").exists(), "expected the user's lock to stay; it was removed"
