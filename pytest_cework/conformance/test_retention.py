"""A worker's output goes when it is committed or abandoned by name, and at no other time."""

from __future__ import annotations

import os
import time

import pytest

from pytest_cework import Lab, Repo, Run, Script
from pytest_cework.conformance.steps import EDIT, assert_kept, cases, failed


@pytest.mark.clause("R18", "S2")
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


@pytest.mark.clause("R18")
def test_cleanup_keeps_to_its_own(repo: Repo, run: Run) -> None:
    """Cleanup spares other units, the user's worktrees, and what links in a workspace point to."""
    linked, before = repo.linked(), repo.snapshot()
    other = run.authored(unit_id="U10")
    run.authored(Script().symlink("link", repo / "src")).abandon().expect("CLEANED")
    assert_kept(other)
    assert linked.path in repo.worktrees(), "expected the user's worktree to stay; it is gone"
    repo.assert_unchanged(before)


@pytest.mark.clause("S1")
@pytest.mark.deep
def test_absent_worktree_is_not_pruned(lab: Lab, repo: Repo, run: Run) -> None:
    """A worktree on a disk that is not mounted keeps its index and HEAD through a cleanup."""
    path = repo.linked().path
    path.rename(lab.sandbox.root / "unmounted")
    run.authored().integrate().expect("UNIT_COMMITTED")
    assert path in repo.worktrees(), "expected the user's worktree to stay registered; it is not"


@pytest.mark.clause("R45", "R18")
def test_no_age_sweep(lab: Lab, run: Run) -> None:
    """A run whose files are a year old survives later runs, and can still be folded in."""
    old = run.authored(EDIT)
    then = time.time() - 365 * 86400
    for path in [*lab.sandbox.runs.rglob("*"), *(run.repo / ".git").rglob("*")]:
        os.utime(path, (then, then), follow_symlinks=False)
    later = lab.controller.init("run-2")
    later.authored().abandon().expect("CLEANED")
    later.resume()
    assert_kept(old)
    old.integrate().expect("UNIT_COMMITTED")
