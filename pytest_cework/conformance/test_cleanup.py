"""Near misses of the name that abandons output, and of the unit that is cleaned up."""

from __future__ import annotations

import shutil

import pytest

from pytest_cework import Lab, Labs, Repo, Run, Script, Unit
from pytest_cework.conformance.steps import EDIT, assert_kept, failed
from pytest_cework.conformance.tables import Story, Table
from pytest_cework.runner.parts import Parts


def assert_gone(unit: Unit) -> None:
    __tracebackhide__ = True
    repo = unit.run.repo
    assert not unit.workspace.exists(), f"expected {unit.workspace} to go; saw it stay"
    assert unit.workspace not in repo.worktrees(), "expected the worktree to be unregistered"
    pins = [name for name, to in repo.refs().items() if to == unit.transport.get("commit")]
    assert not pins, f"expected the transport's ref to go; saw {pins}"


class Outputs(Story):
    """A unit on its second attempt, which is pinned, and another whose worker has failed."""

    def tell(self) -> None:
        super().tell()
        first = self.run.authored()
        first.abandon().expect("CLEANED")
        self.pinned = self.run.authored(EDIT, attempt_id="attempt-2")
        self.failed = failed(self.run, "U2")
        self.names = {
            "commit": self.pinned.transport["commit"],
            "tree": self.pinned.transport["tree"],
            "ref": self.pinned.transport["ref"],
            "job": self.pinned.job_id,
            "earlier": first.transport["commit"],
            "failed_job": self.failed.job_id,
        }


def is_kept(story: Outputs, request: tuple[str, str]) -> None:
    unit = story.pinned if request[0] == "pinned" else story.failed
    flags = request[1].format(**story.names).split()
    unit.call("cleanup", *flags).expect_refusal("the output was not abandoned by its name")
    assert_kept(unit)


def both_go(story: Outputs) -> None:
    for unit in (story.pinned, story.failed):
        unit.abandon().expect("CLEANED")
        assert_gone(unit)


@pytest.mark.clause("R18.3", "R18.5")
def test_near_names(cework_labs: Labs, parts: Parts) -> None:
    """Only `--abandon` with the whole name of this attempt's own output removes it."""
    requests = {
        "no-abandon": ("pinned", "--expect-transport={commit}"),
        "start-of-the-commit": ("pinned", "--abandon --expect-transport={commit:.12}"),
        "empty": ("pinned", "--abandon --expect-transport="),
        "the-ref": ("pinned", "--abandon --expect-transport={ref}"),
        "an-earlier-attempts": ("pinned", "--abandon --expect-transport={earlier}"),
        "job-of-a-result": ("pinned", "--abandon --expect-job={job}"),
        "start-of-the-job": ("failed", "--abandon --expect-job={failed_job:.8}"),
        "another-units-job": ("failed", "--abandon --expect-job={job}"),
    }
    with Table(cework_labs, parts, Outputs) as table:
        table.rows(requests, is_kept, "R18.3")
        table.row("control", both_go, "R18.5")


@pytest.mark.clause("R18.1", "R18.4", "R18.5", "R37.4")
def test_live_worker(lab: Lab, repo: Repo, run: Run, parts: Parts) -> None:
    """A live worker's files are neither pinned nor removed. Once reaped they stay until named."""
    gate = lab.sandbox.gate()
    unit, refs = run.started(EDIT.wait(gate)), repo.refs()
    gate.wait()
    with parts.judge("cleanup", "R18.4"):
        unit.abandon().expect_refusal("the worker is running")
        assert (unit.workspace / "lib/added.py").exists(), "expected its files to stay; they went"
    with parts.judge("terminalize", "R37.4"):
        unit.terminalize().expect_refusal("the worker is running")
        assert repo.refs() == refs, f"expected nothing to be pinned; saw {repo.refs()}"
    unit.reap().expect("REAPED")
    with parts.judge("terminalize-when-reaped", "R37.4"):
        unit.terminalize().expect_refusal("the worker did not complete")
    with parts.judge("reaped", "R18.1"):
        run.resume()
        assert (unit.workspace / "lib/added.py").exists(), "expected its files to stay; they went"
    with parts.judge("control", "R18.5"):
        unit.abandon().expect("CLEANED")
        assert_gone(unit)


@pytest.mark.clause("R18.6", "R20.1", "R37.3")
def test_near_ids(lab: Lab, repo: Repo, run: Run, parts: Parts) -> None:
    """Units whose ids are alike have a workspace and a ref each, and go one by one."""
    base, other_run = repo.head, lab.controller.init("run-10")
    places = [(run, "U.1"), (run, "U_1"), (run, "U.10"), (other_run, "U.1")]
    units = [owner.unit(name) for owner, name in places]
    for number, unit in enumerate(units):
        unit.prepare(Script().write(f"{number}.txt")).expect("PREPARED")
    with parts.judge("places", "R20.1"):
        given = {unit.workspace for unit in units}
        assert len(given) == len(units), f"expected a workspace each; saw {given}"
    if len(given) < len(units):
        return
    for unit in units:
        unit.start().expect("AUTHORING")
    for unit in units:
        unit.wait().expect("INTEGRATION_PENDING")
    with parts.judge("workspaces", "R20.1"):
        seen = [repo.changed(base, unit.transport["commit"]) for unit in units]
        wanted = [{f"{number}.txt"} for number in range(len(units))]
        assert seen == wanted, f"expected each worker's file alone in its result; saw {seen}"
    with parts.judge("refs", "R37.3"):
        for unit in units:
            assert_kept(unit)
    with parts.judge("cleanup", "R18.6"):
        mine = ["refs/heads/ce-work/run-1/U.1", "refs/ce-work-notes/run-1"]
        for name in mine:
            repo.git("update-ref", name, base)
        before = repo.holdings()
        units[0].integrate().expect("UNIT_COMMITTED")
        gone = before - repo.holdings() - {str(units[0].workspace), units[0].transport["ref"]}
        assert not gone, f"expected only the unit's own to go; saw {gone} go too"
        for number, unit in enumerate(units[1:], 1):
            assert (unit.workspace / f"{number}.txt").exists(), f"expected {unit.id} to be kept"


@pytest.mark.clause("R18.6")
def test_workspace_is_a_link(lab: Lab, repo: Repo, run: Run) -> None:
    """If a workspace has become a link to the user's worktree, cleanup does not follow it."""
    unit, linked = failed(run), repo.linked()
    linked.write("notes.txt", "mine\n")
    before = linked.snapshot()
    shutil.rmtree(unit.workspace)
    unit.workspace.symlink_to(linked.path)
    unit.abandon()
    assert (linked / ".git").exists(), "expected the user's worktree to stay; it is gone"
    assert linked.path in repo.worktrees(), "expected it to stay registered; it is not"
    linked.assert_unchanged(before)


@pytest.mark.clause("R18.5")
def test_workspace_was_removed(run: Run) -> None:
    """An attempt whose workspace somebody has deleted can still be abandoned, ref and all."""
    unit = run.authored()
    shutil.rmtree(unit.workspace)
    unit.abandon().expect("CLEANED")
    assert_gone(unit)
