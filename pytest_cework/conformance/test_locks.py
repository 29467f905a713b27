"""Two hosts, or a host and the user, in one checkout."""

from __future__ import annotations

import shlex
from collections.abc import Callable

import pytest

from pytest_cework import Lab, Labs, Repo, Run, Script
from pytest_cework.conformance.steps import (
    EDIT,
    assert_commits,
    assert_kept,
    cases,
    during_check,
    failed,
    verifying,
)
from pytest_cework.conformance.tables import Story, Table
from pytest_cework.drivers.pending import Pending
from pytest_cework.harness.sandbox import wait_until
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.cold

QUEUED = 3.0
"""Seconds after which a verb that has not answered is taken to be waiting its turn."""


@pytest.mark.clause("S6.1", "R38.7")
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


@pytest.mark.clause("R38.7", "E18")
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


@pytest.mark.clause("S6.2")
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


@pytest.mark.clause("S6.2")
def test_live_git_lock_after_a_crash(lab: Lab, repo: Repo, run: Run) -> None:
    """Recovery from a crash does not take the lock of a `git commit` that the user has open."""
    unit, applying = run.authored(EDIT), lab.sandbox.gate("filter")
    (smudge,) = lab.agents.program(Script().wait(applying))
    repo.git("config", "filter.slow.smudge", shlex.quote(smudge))
    attributes = repo.write(".git/info/attributes", "app.py filter=slow\n")
    applying.wait(unless=unit.integrating().process)  # The controller's own git is at work.
    lab.sandbox.kill_all()
    attributes.unlink()
    (repo / ".git/index.lock").unlink(missing_ok=True)  # As git's own message advises.
    gate = lab.sandbox.gate("editor")
    (editor,) = lab.agents.program(Script().wait(gate))
    user = lab.sandbox.spawn(
        ["git", "commit", "--all", "--allow-empty"], cwd=repo.path, env={"GIT_EDITOR": editor}
    )
    gate.wait(unless=user)
    run.resume()
    assert (repo / ".git/index.lock").exists(), "expected the user's lock to stay; it was removed"


@pytest.mark.clause("S6.2")
def test_older_git_locks_after_a_crash(lab: Lab, repo: Repo, run: Run) -> None:
    """Recovery from a crash leaves the locks that were there before the fold-in began."""
    unit = run.authored(EDIT)
    locks = [repo.write(f".git/{name}.lock", "") for name in ("refs/heads/main-2", "config")]
    with during_check(lab, unit.integrating):
        lab.sandbox.kill_all()
    run.resume().expect("RESUMED")
    gone = [lock.name for lock in locks if not lock.exists()]
    assert not gone, f"expected other programs' locks to stay; saw {gone} removed"


@pytest.mark.clause("S6.2")
def test_later_git_locks_after_a_crash(lab: Lab, repo: Repo, run: Run) -> None:
    """After a kill in the check, when no git of the controller's was writing, later locks stay."""
    with during_check(lab, run.authored(EDIT).integrating):
        lab.sandbox.kill_all()
    locks = [repo.write(f".git/{name}.lock", "") for name in ("index", "config", "refs/tags/v1")]
    run.resume()
    gone = [lock.name for lock in locks if not lock.exists()]
    assert not gone, f"expected other programs' locks to stay; saw {gone} removed"


@pytest.mark.clause("R38.7")
def test_fold_in_during_the_plans_check(lab: Lab, repo: Repo, run: Run) -> None:
    """While one run is being verified, in a clean checkout, another folds nothing into it."""
    verify = verifying(run)
    unit = lab.controller.init("run-2").authored()
    with during_check(lab, verify) as owner:
        held, rival = repo.snapshot(), unit.integrating()
        wait_until(lambda: not rival.process.running, QUEUED)
        repo.assert_unchanged(held)
    owner.result().expect("RUN_VERIFIED")
    if not rival.result().ok:
        unit.integrate().expect("UNIT_COMMITTED")


class Folding(Story):
    """A fold-in is in its check. A second run has a unit that failed."""

    def tell(self) -> None:
        super().tell()
        self.unit = self.run.authored(EDIT)
        self.other = failed(self.lab.controller.init("run-2"))
        self.gate = self.lab.sandbox.gate("check")
        self.owner = self.unit.integrating(self.lab.agents.program(Script().wait(self.gate)))
        self.gate.wait(unless=self.owner.process)
        self.held = self.repo.snapshot()

    def tidy(self) -> None:
        """The rows change nothing, and the checkout is not the user's to reset."""


def changes_nothing(story: Folding, verb: Callable[[Folding], Pending]) -> None:
    intruder = verb(story)
    story.is_spent = not wait_until(lambda: not intruder.process.running, QUEUED)
    story.repo.assert_unchanged(story.held)
    assert_kept(story.unit)
    if not story.is_spent:
        assert intruder.result().word != "FALLBACK_AUTHORIZED", "expected no native work yet"


def owner_commits(story: Folding) -> None:
    story.gate.open()
    story.owner.result().expect("UNIT_COMMITTED")
    assert_commits(story.run, story.head, 1)


@pytest.mark.clause("S6.1")
def test_intruders(cework_labs: Labs, parts: Parts) -> None:
    """No call, for this run or another, undoes a live fold-in or starts native work beside it."""
    verbs: dict[str, Callable[[Folding], Pending]] = {
        "integrate": lambda story: story.unit.integrating(),
        "cleanup": lambda story: story.unit.spawn(
            "cleanup", abandon=True, expect_transport=story.unit.transport["commit"]
        ),
        "claim-fallback": lambda story: story.unit.spawn("claim-fallback", caller_mode="headless"),
        "resume-of-another-run": lambda story: story.other.run.spawn("resume"),
    }
    with Table(cework_labs, parts, Folding) as table:
        table.rows(verbs, changes_nothing, "S6.1")
        table.row("control", owner_commits, "S6.1")


@pytest.mark.clause("R38.6")
def test_half_done_fold_in(lab: Lab, repo: Repo, run: Run) -> None:
    """After a kill in one run's check, another run commits nothing of that unverified change."""
    unit, other, base = run.authored(EDIT), lab.controller.init("run-2").authored(), repo.head
    with during_check(lab, unit.integrating):
        lab.sandbox.kill_all()
    wanted = {"U1.txt"} if other.integrate().ok else set()
    assert repo.changed(base) == wanted, f"expected {wanted} alone; saw {repo.changed(base)}"
    if wanted:
        assert not repo.status(), f"expected the other change undone first; saw {repo.status()}"


@pytest.mark.clause("R38.6")
def test_inexact_rollback(repo: Repo, run: Run) -> None:
    """While a failed check's edit of another tracked file stays, native work does not start."""
    unit, before = run.authored(EDIT), repo.snapshot()
    unit.integrate(["sh", "-c", "echo check >>README.md; exit 1"]).expect("BLOCKED")
    if unit.claim_fallback().ok:
        repo.assert_unchanged(before, modes=False)
    else:
        repo.git("restore", "README.md")
        unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
