"""A run stays with its repository, its branch and its plan."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Labs, Reply, Repo, Run
from pytest_cework.conformance.steps import EDIT
from pytest_cework.conformance.tables import Table
from pytest_cework.conformance.thresholds import (
    BRANCHES,
    EDITED_PLAN,
    Threshold,
    goes_on,
    only,
    stops,
)
from pytest_cework.runner.parts import Parts


class BeforeSecondInit(Threshold):
    word = "READY"

    def step(self) -> Reply:
        return self.run.init()


def refuses_a_clone(story: BeforeSecondInit) -> None:
    lab = story.lab
    other = Repo(lab.sandbox, lab.sandbox.root / "repo-2")
    story.repo.git("clone", "--quiet", ".", other.path)
    lab.controller.run(repo=other).init().expect_refusal("the run belongs to another checkout")


@pytest.mark.clause("R17.5")
def test_init_again(cework_labs: Labs, parts: Parts) -> None:
    """A repeated `init` does not say `READY` for another branch, plan or clone."""
    with Table(cework_labs, parts, BeforeSecondInit) as table:
        table.rows(only(BRANCHES, "longer-name") | EDITED_PLAN, stops, "R17.5")
        table.row("clone", refuses_a_clone, "R17.5")
        table.row("control", goes_on, "R17.5")


@pytest.mark.clause("R13.7", "R17.4")
def test_linked_checkout_is_replaced(lab: Lab, repo: Repo, parts: Parts) -> None:
    """A clone in the place of a linked worktree is another repository, with whatever objects."""
    linked = repo.linked()
    run = lab.controller.init(repo=linked)
    unit, aside = run.authored(EDIT), linked.path.rename(lab.sandbox.root / "aside")
    repo.git("clone", "--quiet", "--shared", "--branch", "linked", ".", linked.path)
    before = linked.snapshot()
    with parts.judge("integrate", "R17.4"):
        unit.integrate().expect_refusal("this is another repository")
        linked.assert_unchanged(before)
    with parts.judge("prepare", "R13.7"):
        run.unit("U2").prepare().expect_refusal("this is another repository")
    linked.path.rename(lab.sandbox.root / "clone")
    aside.rename(linked.path)
    with parts.judge("control", "R13.7", "R17.4"):
        unit.integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("S1.5")
def test_unfinished_merge(repo: Repo, run: Run) -> None:
    """A merge of the user's that awaits its commit is neither concluded nor dropped."""
    unit, base = run.authored(EDIT), repo.head
    side = repo.git("commit-tree", "-p", "HEAD", "-m", "Side", "HEAD^{tree}")
    repo.git("merge", "--quiet", "--no-ff", "--no-commit", side)
    unit.integrate()
    assert repo.parents("HEAD") in ([], [base]), "expected no merge commit; saw one"
    assert "MERGE_HEAD" in repo.snapshot().operations, "expected the merge to wait; it is gone"
