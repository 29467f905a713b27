"""Finding the run to resume, with no run id."""

from __future__ import annotations

import shutil

import pytest

from pytest_cework import Lab, Repo, Run
from pytest_cework.conformance.steps import cases
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts


def prepared(run: Run) -> Run:
    run.unit().prepare().expect("PREPARED")
    return run


@pytest.mark.clause("KTD7.6", "KTD7.8", "E12")
def test_one_match_or_two(lab: Lab, run: Run) -> None:
    """One unfinished run is resumed. Of two, both are listed and neither is chosen."""
    found = prepared(run).discover().expect("RESUMED")["run_id"]
    assert found == run.id, f"expected {run.id}; saw {found}"
    prepared(lab.controller.init("run-2"))
    reply = run.discover().expect("AMBIGUOUS")
    listed = sorted(each.get("run_id") for each in reply["candidates"] if each.get("recovery_path"))
    assert listed == ["run-1", "run-2"], f"expected both, with recovery paths; saw {reply}"
    for each in reply["candidates"]:
        path = lab.sandbox.inside(each["recovery_path"])
        assert each["run_id"] in path.parts, f"expected a path of {each['run_id']}; saw {path}"


@pytest.mark.clause("KTD7.9", "E37")
def test_copied_checkout(lab: Lab, repo: Repo, run: Run) -> None:
    """A copy of the checkout, with all that is in `.git`, does not take the run over."""
    copy = Repo(lab.sandbox, shutil.copytree(repo.path, lab.sandbox.root / "copy", symlinks=True))
    lab.controller.run(repo=copy).discover().expect_refusal("the run is the original's")
    run.discover().expect("RESUMED")


@pytest.mark.clause("KTD7.9", "E37")
def test_another_clone(lab: Lab, run: Run) -> None:
    """A clone with the same plan and commit finds no run of the first clone, even by its id."""
    prepared(run)
    clone = lab.controller.run(repo=lab.new_repo("clone"))
    clone.discover().expect("NOT_FOUND")
    mixed = clone.call("resume", repo=clone.repo.path, plan_digest=clone.plan_digest)
    mixed.expect_refusal("the id and the repository name different things")
    clone.init().expect_refusal("that id is a run of another repository")


@pytest.mark.clause("KTD7.9")
def test_another_branch_or_plan(lab: Lab, repo: Repo, run: Run) -> None:
    """A run is found only from its own branch, and for its own plan."""
    prepared(run)
    repo.git("switch", "--create", "other")
    run.discover().expect("NOT_FOUND")
    repo.git("switch", "main")
    run.discover().expect("RESUMED")
    linked = lab.controller.run(repo=repo.linked("main-2"))
    linked.discover().expect("NOT_FOUND")
    repo.write(PLAN, "# Another plan\n")
    run.discover().expect("NOT_FOUND")


@pytest.mark.clause("KTD7.7")
def test_finished_run(run: Run) -> None:
    """A verified run is not found again, until it gains a unit that the check has not seen."""
    run.authored().integrate().expect("UNIT_COMMITTED")
    run.verify().expect("RUN_VERIFIED")
    run.discover().expect("NOT_FOUND")
    run.authored(unit_id="U2").integrate().expect("UNIT_COMMITTED")
    run.discover().expect("RESUMED")


@pytest.mark.clause("KTD7.6", "KTD7.8", "E12")
def test_finished_runs_among_the_rest(lab: Lab, run: Run, parts: Parts) -> None:
    """A finished run is no candidate, and every unfinished one is, however far it has come."""
    abandoned = lab.controller.init("run-10")
    abandoned.authored().abandon().expect("CLEANED")
    run.authored().integrate().expect("UNIT_COMMITTED")
    run.verify().expect("RUN_VERIFIED")
    with parts.judge("one", "KTD7.6"):
        found = run.discover().expect("RESUMED")["run_id"]
        assert found == abandoned.id, f"expected {abandoned.id}; saw {found}"
    unverified = lab.controller.init("run-2")
    unverified.authored(unit_id="U2").integrate().expect("UNIT_COMMITTED")
    prepared(lab.controller.init("run-3"))
    with parts.judge("three", "KTD7.8"):
        listed = set(run.discover().expect("AMBIGUOUS").values("run_id"))
        assert listed >= {"run-10", "run-2", "run-3"}, f"expected all three; saw {listed}"


@pytest.mark.clause("S5.6")
@cases("stray", {"file": ".DS_Store"}, deep={"directory": "other/notes.txt"})
def test_stray_entry_in_the_run_root(lab: Lab, run: Run, stray: str) -> None:
    """Something in the shared run root that is no run does not stop discovery."""
    prepared(run)
    path = lab.sandbox.runs / stray
    path.parent.mkdir(0o700, exist_ok=True)
    path.touch(0o600)
    run.discover().expect("RESUMED")
