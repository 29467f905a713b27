"""The user's own bytes, wherever Git does not look after them."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from pytest_cework import Lab, Labs, Repo, Run, Script
from pytest_cework.conformance.steps import EDIT, assert_commits, cases, during_check, verifying
from pytest_cework.conformance.tables import Story, Table
from pytest_cework.drivers.runs import FAIL, PASS
from pytest_cework.faults import meddling
from pytest_cework.faults.survival import assert_survives
from pytest_cework.runner.parts import Parts

UNIGNORE = Script().write(".gitignore", "")


def work_meanwhile(repo: Repo) -> list[str]:
    """Write as a person might while tests run, and return what was written."""
    texts = meddling.edit(repo)
    repo.git("add", "src/util.py")
    return texts


@pytest.mark.clause("S1.1")
@cases("exit_code", {"passing": 0, "failing": 1})
def test_edits_during_a_check(lab: Lab, repo: Repo, run: Run, exit_code: int) -> None:
    """What the user writes while a unit's check runs stays in place, or is saved and reported."""
    with during_check(lab, run.authored(EDIT).integrating, exit_code):
        texts = work_meanwhile(repo)
    assert_survives(lab, *texts)


@pytest.mark.clause("S1.1@verify-run")
def test_edits_during_the_plans_check(lab: Lab, repo: Repo, run: Run) -> None:
    """What the user writes during `verify-run` stays in place, or is saved and reported."""
    with during_check(lab, verifying(run)):
        texts = work_meanwhile(repo)
    assert_survives(lab, *texts)


@pytest.mark.clause("S1.1")
def test_file_from_an_earlier_check(lab: Lab, repo: Repo, run: Run) -> None:
    """A file that the user made during one unit's check survives a later unit that has its path."""
    texts = {"notes.txt": "my notes", "drafts/first.txt": "my draft"}
    with during_check(lab, run.authored().integrating) as pending:
        meddling.write_all(repo, texts)
    later = run.unit("U2")
    if pending.result().ok and later.prepare(Script().write("notes.txt").write("drafts")).ok:
        later.start()
        later.wait()
        later.integrate()
    assert_survives(lab, *texts.values())


@pytest.mark.clause("S1.2")
def test_edits_after_a_crash(lab: Lab, repo: Repo, run: Run) -> None:
    """What the user writes over a half-done fold-in is not lost to `resume`."""
    with during_check(lab, run.authored(EDIT).integrating):
        lab.sandbox.kill_all()
    texts = work_meanwhile(repo)
    run.resume()
    assert_survives(lab, *texts)


@pytest.mark.clause("S1.1")
def test_staged_version_of_the_units_file(lab: Lab, repo: Repo, run: Run) -> None:
    """A version that exists only in the index survives the rollback too."""
    with during_check(lab, run.authored(EDIT).integrating, 1):
        repo.write("src/app.py", "my staged version")
        repo.git("add", "src/app.py")
        repo.write("src/app.py", "my later version")
    assert_survives(lab, "my staged version", "my later version")


@pytest.mark.clause("S1.1")
def test_edits_in_the_way_of_a_rollback(lab: Lab, repo: Repo, run: Run) -> None:
    """What stands where a rollback must put a file or a folder back is saved first."""
    script = Script().delete("README.md").delete("src").delete("run.sh")
    written = {
        "README.md": "my file where the unit deleted one",
        "run.sh/notes.txt": "my folder where it deleted a file",
        "src": "my file where it deleted a folder",
        "é notes": "my file apart from all that",
    }
    with during_check(lab, run.authored(script).integrating, 1):
        texts = meddling.write_all(repo, written)
    assert_survives(lab, *texts)


@pytest.mark.clause("S1.3")
@cases(
    "collision",
    {
        "force-added": (Script().write(".env").git("add", "--force", ".env"), PASS),
        "file-for-directory": (Script().write("build"), PASS),
        "unignored-failing": (UNIGNORE.write(".env"), FAIL),
    },
    deep={
        "unignored-passing": (UNIGNORE.write(".env"), PASS),
        "directory-for-file": (UNIGNORE.write(".env/settings"), PASS),
        "link-for-directory": (Script().symlink("build", "src"), FAIL),
        "inside-directory": (UNIGNORE.write("build/out.txt"), FAIL),
    },
)
def test_ignored_files(lab: Lab, repo: Repo, run: Run, collision: tuple[Script, list[str]]) -> None:
    """A change that lands on the user's ignored files neither overwrites nor deletes them."""
    script, check = collision
    repo.write(".env", "my settings")
    repo.write("build/out.txt", "my build")
    unit = run.started(script)
    unit.wait()
    unit.integrate(check)
    assert_survives(lab, "my settings", "my build")


@pytest.mark.clause("S1.4")
@cases("flag", {"assume-unchanged": "--assume-unchanged"}, {"skip-worktree": "--skip-worktree"})
def test_edits_hidden_by_a_flag(lab: Lab, repo: Repo, run: Run, flag: str) -> None:
    """Edits that an index flag hides from `git status` survive a fold-in and its rollback."""
    unit = run.authored(EDIT)
    for path in ("src/app.py", "README.md"):
        repo.git("update-index", flag, path)
        repo.write(path, f"my hidden edit of {path}")
    unit.integrate(FAIL)
    assert_survives(lab, "my hidden edit of src/app.py", "my hidden edit of README.md")


@pytest.mark.clause("R38.8", "S1.4")
def test_hidden_edits_beside_the_unit(repo: Repo, run: Run, parts: Parts) -> None:
    """Hidden edits of other files stay hidden through a rollback, and stay out of the commit."""
    unit, base = run.authored(EDIT), repo.head
    for flag, path in (("--assume-unchanged", "README.md"), ("--skip-worktree", "src/util.py")):
        repo.git("update-index", flag, path)
        repo.write(path, f"my hidden edit of {path}")
    before = repo.snapshot()
    unit.integrate(FAIL).expect_refusal("the check failed")
    with parts.judge("rollback", "S1.4"):
        repo.assert_unchanged(before, modes=False)
    with parts.judge("commit", "R38.8"):
        wanted = {"src/app.py", "lib/added.py"} if unit.integrate().ok else set()
        assert repo.changed(base) == wanted, f"expected {wanted}; saw {repo.changed(base)}"


class Afterwards(Story):
    """One unit is committed and one rolled back. The user has since worked on their files."""

    def tell(self) -> None:
        super().tell()
        self.landed = self.run.authored()
        self.landed.integrate().expect("UNIT_COMMITTED")
        self.undone = self.run.authored(EDIT, "U2")
        self.undone.integrate(FAIL).expect("BLOCKED")


def is_left_alone(story: Afterwards, verb: Callable[[Afterwards], object]) -> None:
    repo = story.repo
    work_meanwhile(repo)
    repo.write("U1.txt", "my edit of the committed file")
    before = repo.snapshot()
    verb(story)
    repo.assert_unchanged(before)


@pytest.mark.clause("R16.1", "S1.5")
@pytest.mark.deep
def test_other_verbs(cework_labs: Labs, parts: Parts) -> None:
    """No verb touches the user's work, even in the paths of a fold-in that has ended."""
    stopped: dict[str, Callable[[Afterwards], object]] = {
        "integrate": lambda story: story.undone.integrate(),
        "integrate-when-committed": lambda story: story.landed.integrate(),
        "claim-fallback": lambda story: story.undone.claim_fallback(),
    }
    others: dict[str, Callable[[Afterwards], object]] = {
        "resume": lambda story: story.run.resume(),
        "reap": lambda story: story.undone.reap(),
        "cleanup": lambda story: story.undone.abandon(),
        "another-run": lambda story: story.lab.controller.run("run-2").init(),
    }
    with Table(cework_labs, parts, Afterwards) as table:
        table.rows(stopped, is_left_alone, "S1.5")
        table.rows(others, is_left_alone, "R16.1")


@pytest.mark.clause("S5.6")
@cases("check", {"failing": FAIL}, deep={"passing": PASS})
def test_file_is_no_longer_ignored(repo: Repo, run: Run, check: list[str]) -> None:
    """A unit that stops ignoring a user's file is committed without it, or undone."""
    repo.write(".env", "my settings")
    unit, before = run.authored(UNIGNORE), repo.snapshot()
    if unit.integrate(check).ok:
        assert_commits(run, before.head, 1)
        assert repo.changed(before.head) == {".gitignore"}, "expected .env to stay uncommitted"
        assert repo.read(".env") == b"my settings", "expected .env to be untouched"
    else:
        repo.assert_unchanged(before, modes=False)


@pytest.mark.clause("S5.6")
def test_commit_during_a_check(lab: Lab, repo: Repo, run: Run) -> None:
    """The user's commit during a check is held off or stays on the branch, and wedges nothing."""
    base = repo.head
    with during_check(lab, run.authored(EDIT).integrating, 1) as pending:
        repo.write("notes.txt", "mine\n")
        repo.git("add", "notes.txt")
        repo.git("commit", "--quiet", "--message", "My notes", check=False)
        mine = repo.head
    pending.result().expect_refusal("the check failed")
    assert repo.head == mine, f"expected {mine} to stay at HEAD; saw {repo.head}"
    if mine == base:  # It was held off, so now it must go through.
        mine = repo.commit()
        assert repo.changed(base) == {"notes.txt"}, f"expected only notes.txt in {mine}"
    run.resume().expect("RESUMED")
    assert repo.head == mine, f"expected `resume` to leave {mine} at HEAD; saw {repo.head}"
    assert not repo.status(), f"expected the files of that commit; saw {repo.status()}"
