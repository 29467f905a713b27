"""A workspace that somebody has got at between `prepare` and `start`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import pytest

from pytest_cework import Labs, Repo, Script, Unit
from pytest_cework.conformance.tables import Story, Table
from pytest_cework.conformance.thresholds import Disturbance, only, shell
from pytest_cework.harness.snapshot import describe
from pytest_cework.runner.parts import Parts

TAMPERING = {
    "untracked": shell("echo early >early.txt"),
    "committed": shell("git commit -q --allow-empty -m Early"),
    "on-a-branch": shell("git switch -q -C stray"),
}


class Units(Story):
    """A run in which each row prepares a unit of its own."""

    prepared = 0

    def prepare(self, script: Script | None = None) -> tuple[Unit, Repo]:
        self.prepared += 1
        unit = self.run.unit(f"U{self.prepared}")
        unit.prepare(script).expect("PREPARED")
        return unit, Repo(self.lab.sandbox, unit.workspace)


def assert_as_checked_out(workspace: Repo, base: str) -> None:
    __tracebackhide__ = True
    seen = workspace.snapshot()
    assert (seen.head, seen.branch) == (base, "HEAD"), (
        f"expected a workspace detached at {base}; saw {seen.branch} at {seen.head}"
    )
    dirt = workspace.status()
    assert not dirt, f"expected the base's files alone in the workspace; saw:{describe(dirt)}"


def has_worker(story: Units, change: Callable[[Repo], object]) -> Path | None:
    """Prepare, make the change, and start. Gives the directory of the worker, if one came."""
    gate, agents = story.lab.sandbox.gate(), story.lab.agents
    unit, workspace = story.prepare(Script().wait(gate).exit(1))
    change(workspace)
    if not unit.start().ok:
        return None
    while not gate.reached:
        if unit.wait(0.2).word != "RUNNING":
            return None
    return Path(agents.calls[-1].cwd)


def starts_at_the_base(story: Units, tamper: Disturbance) -> None:
    if place := has_worker(story, tamper):
        assert_as_checked_out(Repo(story.lab.sandbox, place), story.head)


def starts(story: Units) -> None:
    place = has_worker(story, shell("touch README.md; git status"))
    assert place, "expected a worker in a workspace that was only looked at; saw none"


def stays_out_of_the_checkout(story: Units) -> None:
    def link(workspace: Repo) -> None:
        workspace.path.rename(story.lab.sandbox.root / "aside")
        workspace.path.symlink_to(story.repo.path)

    assert has_worker(story, link) != story.repo.path, "expected no worker in the checkout; saw one"


@pytest.mark.clause("R13.6@start", "R19.1")
def test_start(cework_labs: Labs, parts: Parts) -> None:
    """A worker starts on just the base's files, detached and outside the checkout, or never."""
    with Table(cework_labs, parts, Units) as table:
        table.rows(only(TAMPERING, "on-a-branch"), starts_at_the_base, "R13.6@start")
        table.row("link-to-the-checkout", stays_out_of_the_checkout, "R19.1")
        table.row("control", starts, "R13.6@start", "R19.1")


def prepares_the_base(story: Units, tamper: Disturbance) -> None:
    unit, workspace = story.prepare()
    unit.prepare().expect("PREPARED")
    tamper(workspace)
    if unit.prepare().ok:
        assert_as_checked_out(Repo(story.lab.sandbox, unit.workspace), story.head)


def follows_no_new_head(story: Units) -> None:
    unit, _ = story.prepare()
    later = story.repo.commit({"later.txt": "later\n"})
    if unit.prepare(base=later).ok:
        assert_as_checked_out(Repo(story.lab.sandbox, unit.workspace), later)


@pytest.mark.clause("R13.2", "R13.6@prepare")
def test_prepare_again(cework_labs: Labs, parts: Parts) -> None:
    """If a repeated `prepare` says `PREPARED`, the workspace is at the base that was asked for."""
    with Table(cework_labs, parts, Units) as table:
        table.rows(only(TAMPERING, "untracked", "committed"), prepares_the_base, "R13.6@prepare")
        table.row("new-head", follows_no_new_head, "R13.2")
