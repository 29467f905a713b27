"""Each kind of dirt, and each move of HEAD, at each verb that it must stop."""

from __future__ import annotations

import pytest

from pytest_cework import Labs, Reply, Script
from pytest_cework.conformance.steps import EDIT
from pytest_cework.conformance.tables import Table
from pytest_cework.conformance.thresholds import (
    BRANCHES,
    DIRT,
    EDITED_PLAN,
    BeforeIntegrate,
    BeforePrepare,
    BeforeRetry,
    BeforeVerify,
    goes_on,
    only,
    shell,
    stops,
)
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

MOVES = {
    "back": shell("git reset -q --keep HEAD^"),
    "reworded": shell("git commit -q --amend -m Reworded"),
    "like-the-units-commit": shell("echo mine >README.md; git commit -qam 'Implement U1'"),
    "like-a-checkpoint": shell(f"echo more >>{PLAN}; git commit -qam 'docs: checkpoint plan.md'"),
}


def refuses_base(story: BeforePrepare, making: tuple[str, ...]) -> None:
    base = story.repo.git(*making)
    story.run.unit().prepare(base=base).expect_refusal("the base is not HEAD")


def records_the_commit(story: BeforePrepare) -> None:
    """A controller need not take a name for a base. If it does, it records the commit."""
    reply = story.run.unit("U3").prepare(base="main")
    if reply.ok:
        assert reply["base"] == story.head, f"expected the base {story.head}; saw {reply}"


@pytest.mark.clause("R13.1", "R13.2", "R13.5", "R13.7")
def test_before_prepare(cework_labs: Labs, parts: Parts) -> None:
    """A unit starts only in a clean checkout, on the run's branch, and at HEAD itself."""
    bases = {
        "base-is-a-child": ("commit-tree", "-p", "HEAD", "-m", "Child", "HEAD^{tree}"),
        "base-has-the-same-tree": ("commit-tree", "-p", "HEAD^", "-m", "Twin", "HEAD^{tree}"),
    }
    with Table(cework_labs, parts, BeforePrepare) as table:
        table.rows(DIRT | EDITED_PLAN, stops, "R13.1")
        table.rows(only(BRANCHES, "same-last-name"), stops, "R13.7")
        table.rows(bases, refuses_base, "R13.2")
        table.row("base-is-a-name", records_the_commit, "R13.2")
        table.row("control", goes_on, "R13.1", "R13.2", "R13.5", "R13.7")


@pytest.mark.clause("R13.1", "R13.7")
@pytest.mark.deep
def test_before_a_retry(cework_labs: Labs, parts: Parts) -> None:
    """A second attempt needs a clean checkout on the run's branch, as the first did."""
    with Table(cework_labs, parts, BeforeRetry) as table:
        table.rows(only(DIRT, "edited", "untracked-not-shown"), stops, "R13.1")
        table.rows(only(BRANCHES, "longer-name"), stops, "R13.7")
        table.row("control", goes_on, "R13.1", "R13.7")


class AfterByproduct(BeforePrepare):
    """A check has left ``coverage.xml``, which a controller may have come to put up with."""

    def approach(self) -> None:
        super().approach()
        unit = self.run.authored(EDIT)
        check = self.lab.agents.program(Script().write("out/coverage.xml").exit(1))
        unit.integrate(check).expect("BLOCKED")
        unit.integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("R13.1")
def test_before_a_later_unit(cework_labs: Labs, parts: Parts) -> None:
    """What a check once left excuses no file of the user's, however like it."""
    near_misses = {
        "longer-name": shell("mkdir -p out; echo mine >out/coverage.xml.bak"),
        "other-folder": shell("echo mine >coverage.xml"),
        "staged": shell("mkdir -p out; echo mine >out/coverage.xml; git add out"),
    }
    with Table(cework_labs, parts, AfterByproduct) as table:
        table.rows(near_misses, stops, "R13.1")
        table.row("control", goes_on, "R13.1")


class AfterRollback(BeforeIntegrate):
    def approach(self) -> None:
        super().approach()
        self.unit.integrate(["false"]).expect("BLOCKED")

    def step(self) -> Reply:
        return self.unit.integrate(self.check, allowed_head=self.head)

    def tidy(self) -> None:
        """A controller may hold its lock after such a stop, until the host resumes."""
        super().tidy()
        self.run.resume()


@pytest.mark.clause("R17.1", "R17.2", "R17.3")
def test_before_integrate(cework_labs: Labs, parts: Parts) -> None:
    """Dirt, a moved HEAD or another branch stops a fold-in before its check, until it is undone."""
    kinds = ("deleted", "mode", "in-the-index-alone", "untracked-not-shown", "in-a-submodule")
    the_same = {"the-units-own-edit": shell("echo 'VALUE = 2' >src/app.py; git add src/app.py")}
    with Table(cework_labs, parts, BeforeIntegrate) as table:
        table.rows(only(DIRT, *kinds) | EDITED_PLAN | the_same, stops, "R17.2")
        table.rows(BRANCHES, stops, "R17.3")
        table.rows(MOVES, stops, "R17.1")
        table.row("control", goes_on, "R17.1", "R17.2", "R17.3")


@pytest.mark.clause("R17.1", "R17.2", "R17.3")
@pytest.mark.deep
def test_before_a_second_try(cework_labs: Labs, parts: Parts) -> None:
    """Neither an earlier try nor `--allowed-head` with the base lifts a stop."""
    moved = {"commit": shell("git commit -q --allow-empty -m Meanwhile")}
    with Table(cework_labs, parts, AfterRollback) as table:
        table.rows(only(DIRT, "untracked-not-shown"), stops, "R17.2")
        table.rows(only(BRANCHES, "longer-name"), stops, "R17.3")
        table.rows(moved, stops, "R17.1")
        table.row("control", goes_on, "R17.1", "R17.2", "R17.3")


def needs_a_check(story: BeforeVerify) -> None:
    story.run.verify([]).expect_refusal("no check was given")


@pytest.mark.clause("R32.8", "R32.9")
def test_before_verify_run(cework_labs: Labs, parts: Parts) -> None:
    """The plan-wide check is not run on a dirty checkout, or on another branch."""
    dirt = only(DIRT, "edited", "in-the-index-alone", "untracked-not-shown")
    with Table(cework_labs, parts, BeforeVerify) as table:
        table.rows(dirt | only(BRANCHES, "longer-name"), stops, "R32.8")
        table.row("no-check", needs_a_check, "R32.9")
        table.row("control", goes_on, "R32.8")
