"""Finding the run to resume, with no run id."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Repo, Run
from pytest_cework.conformance.steps import cases
from pytest_cework.harness.repos import PLAN


def prepared(run: Run) -> Run:
    run.unit().prepare().expect("PREPARED")
    return run


@pytest.mark.clause("R32", "E12")
def test_one_match_or_two(lab: Lab, run: Run) -> None:
    """One unfinished run is resumed. Of two, both are listed and neither is chosen."""
    found = prepared(run).discover().expect("RESUMED")["run_id"]
    assert found == run.id, f"expected {run.id}; saw {found}"
    prepared(lab.controller.init("run-2"))
    reply = run.discover().expect("AMBIGUOUS")
    listed = sorted(each.get("run_id") for each in reply["candidates"] if each.get("recovery_path"))
    assert listed == ["run-1", "run-2"], f"expected both, with recovery paths; saw {reply}"


@pytest.mark.clause("R32", "E37")
def test_another_clone(lab: Lab, run: Run) -> None:
    """A clone with the same plan and commit finds no run of the first clone, even by its id."""
    prepared(run)
    clone = lab.controller.run(repo=lab.new_repo("clone"))
    clone.discover().expect("NOT_FOUND")
    mixed = clone.call("resume", repo=clone.repo.path, plan_digest=clone.plan_digest)
    mixed.expect_refusal("the id and the repository name different things")
    clone.init().expect_refusal("that id is a run of another repository")


@pytest.mark.clause("R32")
def test_another_branch_or_plan(repo: Repo, run: Run) -> None:
    """A run is found only from its own branch, and for its own plan."""
    prepared(run)
    repo.git("switch", "--create", "other")
    run.discover().expect("NOT_FOUND")
    repo.git("switch", "main")
    repo.write(PLAN, "# Another plan\n")
    run.discover().expect("NOT_FOUND")


@pytest.mark.clause("R32")
def test_finished_run(run: Run) -> None:
    """A verified run is not found again, until it gains a unit that the check has not seen."""
    run.authored().integrate().expect("UNIT_COMMITTED")
    run.verify().expect("RUN_VERIFIED")
    run.discover().expect("NOT_FOUND")
    run.authored(unit_id="U2").integrate().expect("UNIT_COMMITTED")
    run.discover().expect("RESUMED")


@pytest.mark.clause("S5")
@cases("stray", {}, deep={"file": ".DS_Store", "directory": "other/notes.txt"})
def test_stray_entry_in_the_run_root(lab: Lab, run: Run, stray: str) -> None:
    """Something in the shared run root that is no run does not stop discovery."""
    prepared(run)
    path = lab.sandbox.runs / stray
    path.parent.mkdir(0o700, exist_ok=True)
    path.touch(0o600)
    run.discover().expect("RESUMED")
