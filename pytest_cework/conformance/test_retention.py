"""A worker's output goes when it is committed or abandoned by name, and at no other time."""

from __future__ import annotations

import os
import shutil
import time

import pytest

from pytest_cework import Lab, Repo, Run, Script
from pytest_cework.conformance.steps import EDIT, assert_kept, cases, failed
from pytest_cework.faults.survival import assert_survives
from pytest_cework.runner.parts import Parts


@pytest.mark.clause("R18.3", "R18.5")
@cases("selector", {"pinned": "expect_transport", "failed": "expect_job"})
def test_abandon_by_name(repo: Repo, run: Run, selector: str) -> None:
    """Uncommitted output is removed only by `--abandon` with its exact name, and then wholly."""
    unit = failed(run) if selector == "expect_job" else run.authored(EDIT)
    run.resume()
    for options in ({}, {"abandon": True}, {"abandon": True, selector: repo.head}):
        unit.call("cleanup", **options).expect_refusal("the output was not named")
    assert_kept(unit)
    unit.abandon().expect("CLEANED")
    left = repo.holdings() - repo.own
    assert not left, f"expected the worktree and the ref to go; saw {left}"
    assert not unit.workspace.exists(), "expected the workspace to go; saw it stay"


@pytest.mark.clause("R18.6")
def test_cleanup_keeps_to_its_own(repo: Repo, run: Run) -> None:
    """Cleanup spares other units, the user's worktrees, and what links in a workspace point to."""
    linked, before = repo.linked(), repo.snapshot()
    other = run.authored(unit_id="U10")
    run.authored(Script().symlink("link", repo / "src")).abandon().expect("CLEANED")
    assert_kept(other)
    assert linked.path in repo.worktrees(), "expected the user's worktree to stay; it is gone"
    repo.assert_unchanged(before)


@pytest.mark.clause("R18.6")
def test_absent_worktree_is_not_pruned(lab: Lab, repo: Repo, run: Run) -> None:
    """A worktree on a disk that is not mounted keeps its index and HEAD through a cleanup."""
    path = repo.linked().path
    path.rename(lab.sandbox.root / "unmounted")
    run.authored().integrate().expect("UNIT_COMMITTED")
    assert path in repo.worktrees(), "expected the user's worktree to stay registered; it is not"


@pytest.mark.clause("R45.1")
def test_no_age_sweep(lab: Lab, run: Run) -> None:
    """A run whose files are a year old survives later runs, and can still be folded in."""
    old, given_up = run.authored(EDIT), failed(lab.controller.init("run-0"))
    lab.controller.init("only-begun")
    then = time.time() - 365 * 86400
    for path in [*lab.sandbox.runs.rglob("*"), *(run.repo / ".git").rglob("*")]:
        os.utime(path, (then, then), follow_symlinks=False)
    later = lab.controller.init("run-2")
    later.authored().abandon().expect("CLEANED")
    later.resume()
    for run_id in ("run-0", "run-1", "only-begun"):
        assert (lab.sandbox.runs / run_id).exists(), f"expected {run_id} to stay; it is gone"
    given_up.run.resume()
    assert_kept(given_up)
    assert_kept(old)
    old.integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("R18.1", "R37.3", "S2.1")
def test_result_that_failed_its_check(repo: Repo, run: Run, parts: Parts) -> None:
    """Output that was rolled back outlasts a repeated `prepare`, a new attempt and `resume`."""
    unit = run.authored(EDIT)
    unit.integrate(["false"]).expect("BLOCKED")
    work = unit.workspace / "lib/added.py"
    with parts.judge("prepare-again", "R18.1", "R37.3"):
        run.unit().prepare(EDIT)
        run.resume()
        assert_kept(unit)
        assert work.exists(), "expected the worker's files to stay; they are gone"
    with parts.judge("new-attempt", "S2.1"):
        retry = run.unit()
        if retry.prepare(attempt_id="attempt-2").ok:
            retry.start().expect("AUTHORING")
            retry.wait().expect("INTEGRATION_PENDING")
        assert_kept(unit)
        assert work.exists(), "expected the first attempt's files to stay; they are gone"


@pytest.mark.clause("R18.1")
@pytest.mark.deep
def test_output_outlasts_a_fallback(repo: Repo, run: Run) -> None:
    """Native work in its place does not remove what a failed worker left."""
    unit = failed(run)
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    repo.commit({"native.txt": "native\n"})
    unit.complete_fallback().expect("FALLBACK_COMPLETED")
    run.resume()
    run.verify()
    assert (unit.workspace / "partial.txt").exists(), "expected the work to stay; it is gone"


@pytest.mark.clause("S2.3")
def test_result_outlives_the_run_root(lab: Lab, repo: Repo, run: Run) -> None:
    """With the run root wiped, neither `resume`, a new run nor `git gc` loses a pinned result."""
    commit = run.authored(EDIT).transport["commit"]
    shutil.rmtree(lab.sandbox.runs)
    repo.git("worktree", "prune")
    run.resume()
    lab.controller.init("run-2")
    repo.git("gc", "--quiet", "--prune=now")
    assert commit in repo.refs().values(), f"expected a ref to {commit}; saw {repo.refs()}"


@pytest.mark.clause("S2.4")
def test_edit_in_a_kept_workspace(lab: Lab, run: Run) -> None:
    """What a person writes in a pinned workspace is committed with the unit, or is kept."""
    unit = run.authored(EDIT)
    lab.allow(unit.workspace)
    lab.allow(unit.transport["ref"])
    mended = unit.workspace / "lib/added.py"
    mended.write_text("mended by hand\n")
    unit.integrate()
    if not mended.exists():
        assert_survives(lab, "mended by hand")
