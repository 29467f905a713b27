"""Where a unit may start, and where its worker works."""

from __future__ import annotations

import shutil
from collections.abc import Callable

import pytest

from pytest_cework import Lab, Repo, Run, Script
from pytest_cework.conformance.steps import EDIT, assert_calls, assert_commits, cases

Change = Callable[[Repo], object]


def stage(repo: Repo) -> None:
    repo.write("notes.txt", "mine\n")
    repo.git("add", "notes.txt")


def hide_untracked(repo: Repo) -> None:
    repo.git("config", "status.showUntrackedFiles", "no")
    repo.write("notes.txt", "mine\n")


@pytest.mark.clause("R13.1", "E10")
@cases(
    "dirty",
    {
        "edited": lambda repo: repo.write("src/util.py", "mine\n"),
        "staged": stage,
        "untracked": lambda repo: repo.write("new/notes.txt", "mine\n"),
    },
    deep={
        "deleted": lambda repo: (repo / "README.md").unlink(),
        "mode": lambda repo: (repo / "README.md").chmod(0o755),
        "untracked-not-shown": hide_untracked,
    },
)
def test_dirty_checkout(lab: Lab, repo: Repo, run: Run, dirty: Change) -> None:
    """From a dirty checkout no unit starts, in a worktree or in place, and the dirt stays."""
    dirty(repo)
    before = repo.snapshot()
    run.unit().prepare().expect_refusal("the checkout is dirty")
    repo.assert_unchanged(before)
    assert not repo.worktrees(), f"expected no worktree; saw {repo.worktrees()}"
    assert_calls(lab, 0)
    repo.commit()
    run.unit().prepare().expect("PREPARED")


@pytest.mark.clause("R13.2")
def test_base_must_be_head(repo: Repo, run: Run) -> None:
    """A unit cannot start from a commit that the checkout has left behind."""
    old = repo.head
    repo.commit({"later.txt": "later\n"})
    run.unit().prepare(base=old).expect_refusal("the base is not HEAD")
    run.unit().prepare().expect("PREPARED")


@pytest.mark.clause("R13.3", "R13.4", "E20")
def test_linked_checkout(lab: Lab, repo: Repo) -> None:
    """From a linked worktree the workspace is a sibling, and only the invoking branch moves."""
    linked, before = repo.linked(), repo.snapshot()
    base = linked.commit({"feature.txt": "feature\n"})
    run = lab.controller.init(repo=linked)
    unit = run.authored(EDIT)
    assert unit.workspace in repo.worktrees(), f"expected a sibling; saw {repo.worktrees()}"
    assert unit.workspace.is_relative_to(lab.sandbox.runs), (
        f"expected a workspace under the run root; saw {unit.workspace}"
    )
    unit.integrate().expect("UNIT_COMMITTED")
    assert_commits(run, base, 1)
    repo.assert_unchanged(before)


@pytest.mark.clause("R19.1")
def test_lost_workspace(lab: Lab, repo: Repo, run: Run) -> None:
    """If the workspace has gone, the worker is not started in the checkout instead."""
    unit, before = run.unit(), repo.snapshot()
    unit.prepare().expect("PREPARED")
    shutil.rmtree(unit.workspace)
    if unit.start().ok:
        unit.wait()
    strays = [call.cwd for call in lab.agents.calls if call.cwd != str(unit.workspace)]
    assert not strays, f"expected no worker outside its workspace; saw one in {strays}"
    repo.assert_unchanged(before)


@pytest.mark.clause("R13.6@start")
@pytest.mark.deep
def test_workspace_moved_off_its_base(lab: Lab, run: Run) -> None:
    """A worker starts at the recorded commit, or not at all."""
    unit, gate = run.unit(), lab.sandbox.gate()
    unit.prepare(Script().wait(gate)).expect("PREPARED")
    workspace = Repo(lab.sandbox, unit.workspace)
    workspace.commit({"early.txt": "early\n"})
    if unit.start().ok and unit.wait(3).word == "RUNNING":
        gate.wait()
        assert workspace.head == run.repo.head, "expected the base; saw a worker on another commit"


@pytest.mark.clause("E41")
@pytest.mark.deep
def test_failed_check_in_a_warm_checkout(lab: Lab, repo: Repo, run: Run) -> None:
    """Ignored files that a failing check changed, made or removed are counted, and not undone."""
    for name in ("changed", "removed", "same"):
        repo.write(f"build/{name}", "cold")
    check = Script().write("build/changed").write("build/created").delete("build/removed").exit(1)
    counts = run.authored().integrate(lab.agents.program(check)).expect("BLOCKED")["ignored_state"]
    seen = [counts.get(key) for key in ("changed", "created", "removed")]
    assert seen == [1, 1, 1], f"expected one changed, one created and one removed; saw {counts}"
    left = sorted(path.name for path in (repo / "build").iterdir())
    assert left == ["changed", "created", "same"], f"expected no repair; saw {left}"


class Warm:
    """A unit in a checkout with dependencies installed, whose check rewrites a cache."""

    def __init__(self, lab: Lab) -> None:
        self.repo = repo = lab.repo
        for number in range(600):
            repo.write(f"node_modules/p{number % 20}/{number}.js", "")
        (repo / "node_modules/tool").symlink_to("p0/0.js")
        repo.write(".env", "SETTING=mine\n")
        repo.write("build/cache", "cold")
        unit = lab.controller.init().authored(EDIT)
        self.copied = {".env", "build", "node_modules"} & {p.name for p in unit.workspace.iterdir()}
        self.before = repo.snapshot()
        self.reply = unit.integrate(lab.agents.program(Script().write("build/cache", "warmed")))


@pytest.fixture(scope="class")
def warm(shared_lab: Lab) -> Warm:
    return Warm(shared_lab)


class TestWarmCheckout:
    @pytest.mark.clause("R12.2")
    def test_ignored_files_stay_home(self, warm: Warm) -> None:
        """The user's ignored files are not copied to where the worker can read them."""
        assert not warm.copied, f"expected tracked files only; saw {warm.copied} in the workspace"

    @pytest.mark.clause("E41")
    def test_change_is_counted(self, warm: Warm) -> None:
        """The unit commits, and the ignored file that its check changed is counted."""
        counts = warm.reply.expect("UNIT_COMMITTED")["ignored_state"]
        seen = [counts.get(key) for key in ("changed", "created", "removed")]
        assert seen == [1, 0, 0], f"expected one changed, none created or removed; saw {counts}"

    @pytest.mark.clause("E41")
    def test_change_is_not_undone(self, warm: Warm) -> None:
        """Ignored files are neither repaired nor cleaned."""
        cache = warm.repo.read("build/cache")
        assert cache == b"warmed", f"expected the cache as the check left it; saw {cache!r}"
        gone = warm.before.files.keys() - warm.repo.snapshot().files.keys()
        assert not gone, f"expected every file to stay; saw {len(gone)} removed"
