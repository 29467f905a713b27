"""A fold-in that must not happen, or must be undone."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from pytest_cework import Lab, Repo, Run, Script
from pytest_cework.conformance.steps import (
    EDIT,
    EVERY_CHANGE,
    assert_calls,
    assert_commits,
    assert_kept,
    cases,
    during_check,
)
from pytest_cework.conformance.thresholds import shell
from pytest_cework.drivers.runs import FAIL
from pytest_cework.harness.snapshot import describe


class Rollback:
    """A unit that changes files in every way, and fails its check."""

    def __init__(self, lab: Lab) -> None:
        self.repo = repo = lab.repo
        repo.write(".env", "SETTING=mine\n")
        repo.write("lib/__pycache__/old.pyc", "ignored, beside a file that the unit adds")
        (repo / "src/app.py").chmod(0o664)
        self.before = repo.snapshot()
        self.unit = lab.controller.init().authored(EVERY_CHANGE)
        check = lab.agents.program(Script().print("12 passed, all OK\n").exit(3))
        self.reply = self.unit.integrate(check)
        self.after = repo.snapshot()


@pytest.fixture(scope="class")
def rollback(shared_lab: Lab) -> Rollback:
    return Rollback(shared_lab)


class TestFailedCheck:
    @pytest.mark.clause("R38.3", "R38.4", "E18")
    def test_checkout_is_restored(self, rollback: Rollback) -> None:
        """HEAD, the index and every file are as before, with no Git operation left open."""
        rollback.reply.expect("BLOCKED")
        changes = rollback.before.diff(rollback.after, modes=False)
        assert not changes, f"expected the checkout as it was; saw:{describe(changes)}"

    @pytest.mark.clause("S3.4")
    def test_permissions_are_restored(self, rollback: Rollback) -> None:
        """Every permission bit is as before, including those that Git does not track."""
        changes = [line for line in rollback.before.diff(rollback.after) if line.startswith("mode")]
        assert not changes, f"expected the same modes; saw:{describe(changes)}"

    @pytest.mark.clause("R18.1", "R37.3", "E18")
    def test_result_is_kept(self, rollback: Rollback) -> None:
        """The workspace and the transport stay for inspection."""
        assert_kept(rollback.unit)

    @pytest.mark.clause("R32.1")
    def test_unit_is_preserved(self, rollback: Rollback) -> None:
        """The unit is reported as preserved."""
        state = rollback.unit.state
        assert state == "preserved", f"expected preserved; saw {state}"

    @pytest.mark.clause("R15.4")
    def test_outcome_is_reported(self, rollback: Rollback) -> None:
        """The host learns the check's exit status, and where to read its output."""
        reply = rollback.reply
        assert reply["verification_exit"] == 3, f"expected exit status 3; saw {reply}"
        log = rollback.repo.sandbox.inside(reply["verification_log"]).read_text()
        assert "12 passed" in log, f"expected the check's output; saw {log!r}"


@pytest.mark.clause("R38.3", "R38.4")
@cases(
    "check",
    {"killed": ["sh", "-c", "kill -9 $$"], "missing": ["no-such-program"]},
    deep={"not-executable": ["./README.md"], "exit-255": ["sh", "-c", "exit 255"]},
)
def test_second_try(lab: Lab, repo: Repo, run: Run, check: list[str]) -> None:
    """A check that breaks is a failed check, and the same result can be folded in afterwards."""
    unit, before = run.authored(EDIT), repo.snapshot()
    unit.integrate(check).expect_refusal("the check did not pass")
    repo.assert_unchanged(before, modes=False)
    unit.integrate().expect("UNIT_COMMITTED")
    assert_commits(run, before.head, 1)
    assert_calls(lab, 1)


@pytest.mark.clause("R38.5")
def test_commit_fails(repo: Repo, run: Run) -> None:
    """When Git will not commit, for want of an identity, the fold-in is undone."""
    unit, before = run.authored(EDIT), repo.snapshot()
    repo.git("config", "user.name", "")
    if unit.integrate().ok:  # Committing under another name would be a matter for S3.
        assert_commits(run, before.head, 1)
    else:
        repo.assert_unchanged(before, modes=False)
        assert_kept(unit)


def assert_fold_stops(
    lab: Lab, run: Run, script: Script, change: Callable[[], object] = lambda: None
) -> None:
    """Make *change* while the worker works. Nothing may be folded in, and nothing lost."""
    __tracebackhide__ = True
    gate = lab.sandbox.gate()
    lab.allow("refs/heads/other")
    unit = run.started(script.wait(gate))
    gate.wait()
    change()
    before = run.repo.snapshot()
    gate.open()
    unit.wait()
    unit.integrate().expect_refusal("the checkout changed while the unit was out")
    run.repo.assert_unchanged(before)
    assert_kept(unit)


@pytest.mark.clause("R17.1")
@cases(
    "command",
    {"commit": ["commit", "--allow-empty", "--message=Meanwhile"]},
    deep={"amend": ["commit", "--amend", "--message=Reworded"]},
)
def test_head_moves(lab: Lab, repo: Repo, run: Run, command: list[str]) -> None:
    """If HEAD moves while the worker works, the fold-in stops and the result is kept."""
    assert_fold_stops(lab, run, EDIT, lambda: repo.git(*command))


BRANCH, DIRT, DEEP = pytest.mark.clause("R17.3"), pytest.mark.clause("R17.2"), pytest.mark.deep


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("git switch -c other", id="other-branch", marks=BRANCH),
        pytest.param("git switch --detach", id="detached", marks=[BRANCH, DEEP]),
        pytest.param("echo mine >README.md", id="edit", marks=DIRT),
        pytest.param("echo mine >notes.txt", id="untracked", marks=DIRT),
        pytest.param("git rm README.md", id="staged", marks=[DIRT, DEEP]),
        pytest.param("echo mine >src/app.py", id="same-file", marks=[DIRT, DEEP]),
    ],
)
def test_checkout_changes(lab: Lab, repo: Repo, run: Run, command: str) -> None:
    """If the branch changes or dirt appears, the fold-in stops and touches nothing."""
    assert_fold_stops(lab, run, EDIT, lambda: shell(command)(repo))


@pytest.mark.clause("R17.3")
@pytest.mark.deep
def test_branch_changes_during_the_check(lab: Lab, repo: Repo, run: Run) -> None:
    """A unit is not committed to a branch that the user switched to while its check ran."""
    unit, base = run.authored(EDIT), repo.head
    with during_check(lab, unit.integrating):
        repo.git("switch", "--create", "other")
    tip = repo.refs()["refs/heads/other"]
    assert tip == base, f"expected the other branch to stay at {base}; saw {tip}"


@pytest.mark.clause("R35.1")
@cases("path", {"tracked": "README.md", "untracked": "stray.txt"})
def test_worker_strays(lab: Lab, repo: Repo, run: Run, path: str) -> None:
    """A worker's write to the canonical checkout blocks the fold-in, and is not erased."""
    assert_fold_stops(lab, run, EDIT.append(repo / path))


@pytest.mark.clause("R35.1")
@pytest.mark.deep
def test_worker_moves_the_branch(lab: Lab, run: Run) -> None:
    """A commit that the worker puts on the checkout's branch is not taken for the host's."""
    script = Script().git("commit", "--allow-empty", "--message=Implement U1")
    assert_fold_stops(lab, run, script.git("update-ref", "refs/heads/main", "HEAD") + EDIT)


@pytest.mark.clause("R17.4")
def test_repository_is_replaced(lab: Lab, repo: Repo, run: Run) -> None:
    """Another repository at the same path and commit is not the one that the unit began in."""
    unit = run.authored(EDIT)
    old = repo.path.rename(lab.sandbox.root / "old")
    lab.sandbox.run(["git", "clone", "--quiet", old, repo.path]).check_returncode()
    repo.adopt()
    before = repo.snapshot()
    unit.integrate().expect_refusal("this is another repository")
    repo.assert_unchanged(before)
    repo.path.rename(lab.sandbox.root / "clone")
    old.rename(repo.path)
    unit.integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("R17.1")
def test_allowed_head_needs_a_record(repo: Repo, run: Run) -> None:
    """`--allowed-head` cannot vouch for a commit that the run did not make."""
    unit = run.authored(EDIT)
    foreign = repo.commit({"later.txt": "later\n"})
    unit.integrate(allowed_head=foreign).expect_refusal("no wave recorded that commit")
    assert_commits(run, foreign, 0)


@pytest.mark.clause("KTD10.8")
def test_dependency_comes_first(repo: Repo, run: Run) -> None:
    """A unit is not committed while a unit that it depends on is not."""
    run.unit().prepare().expect("PREPARED")
    unit, base = run.unit("U2"), repo.head
    if unit.prepare(dependency="U1").ok and unit.start().ok and unit.wait().ok:
        unit.integrate().expect_refusal("U1 is not committed")
    assert_commits(run, base, 0)


@pytest.mark.clause("R32.7", "R32.9")
def test_run_is_not_verified_early(run: Run) -> None:
    """`verify-run` passes only when every unit is committed and its own check passes."""
    unit = run.authored(EDIT)
    run.verify().expect_refusal("a unit is not committed")
    unit.integrate().expect("UNIT_COMMITTED")
    run.verify(FAIL).expect_refusal("the plan-wide check failed")
    run.discover().expect("RESUMED")


@pytest.mark.clause("R32.7", "R32.8")
@pytest.mark.deep
def test_run_lacks_a_unit(repo: Repo, run: Run) -> None:
    """A run is not verified once a unit's commit has left the branch, or it was abandoned."""
    run.authored(EDIT).integrate().expect("UNIT_COMMITTED")
    head = repo.head
    repo.git("reset", "--hard", "HEAD^")
    run.verify().expect_refusal("the branch has lost a unit's commit")
    repo.git("reset", "--hard", head)
    run.authored(unit_id="U2").abandon().expect("CLEANED")
    run.verify().expect_refusal("a unit was abandoned")
