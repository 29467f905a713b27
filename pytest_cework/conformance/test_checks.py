"""All that a check can do to the checkout, and every way in which it can end."""

from __future__ import annotations

from collections.abc import Sequence

import pytest

from pytest_cework import Lab, Labs, Reply, Repo, Run, Script
from pytest_cework.conformance.steps import EDIT, assert_commits, assert_kept
from pytest_cework.conformance.tables import Story, Table
from pytest_cework.harness.snapshot import describe
from pytest_cework.runner.parts import Parts

PATHS = {"src/app.py", "lib/added.py", "src/util.py"}


class Checked(Story):
    """A run whose next verb runs a check."""

    def verb(self, check: Sequence[str]) -> Reply:
        raise NotImplementedError

    def checking(self, command: str) -> Reply:
        """The verb, with a check that runs a shell command. Fails unless the check did run."""
        mark = self.lab.sandbox.private / "checked"
        mark.unlink(missing_ok=True)
        reply = self.verb(["sh", "-c", f': >"$0"; {command}', str(mark)])
        assert mark.exists(), f"expected the check to be run; saw {reply}"
        return reply


class Pinned(Checked):
    def tell(self) -> None:
        super().tell()
        self.unit = self.run.authored(EDIT.delete("src/util.py"))

    def verb(self, check: Sequence[str]) -> Reply:
        reply = self.unit.integrate(check)
        self.is_spent = reply.ok
        return reply


class Committed(Checked):
    def tell(self) -> None:
        super().tell()
        self.run.authored(EDIT).integrate().expect("UNIT_COMMITTED")

    def verb(self, check: Sequence[str]) -> Reply:
        return self.run.verify(check)


def is_undone(story: Pinned, command: str) -> None:
    before = story.repo.snapshot()
    story.checking(command).expect_refusal("the check failed")
    story.repo.assert_unchanged(before, modes=False)
    assert_kept(story.unit)


def is_no_command(story: Pinned) -> None:
    story.verb(["true && true"]).expect_refusal("no program has that name")


def lands(story: Pinned) -> None:
    story.checking("echo 'FAILED: 0 errors'; echo 'fatal: only noise' >&2").expect("UNIT_COMMITTED")
    changed = story.repo.changed(story.head)
    assert changed == PATHS, f"expected a commit of {PATHS}; saw {changed}"


@pytest.mark.clause("R38.1", "R38.3", "R38.4", "R38.9")
def test_failing(cework_labs: Labs, parts: Parts) -> None:
    """Only exit 0 passes. Whatever a failing check did to the unit's paths is undone."""
    endings = {"exit-5": "exit 5", "exit-127": "exit 127"}
    doings = {
        "edits": "echo 3 >src/app.py; echo 3 >lib/added.py; echo 3 >src/util.py",
        "stages": "echo 3 >src/app.py; echo 3 >src/util.py; git rm -qf lib/added.py; git add -A",
        "unstages": "git reset -q 2>/dev/null || git read-tree HEAD",
        "folder-for-file": "rm src/app.py; mkdir -p src/app.py/in; echo 3 >src/app.py/in/file",
    }
    with Table(cework_labs, parts, Pinned) as table:
        table.rows(endings, is_undone, "R38.3")
        table.row("one-word", is_no_command, "R38.9")
        table.rows({name: f"{each}; exit 1" for name, each in doings.items()}, is_undone, "R38.4")
        table.row("control", lands, "R38.1")


@pytest.mark.clause("S1.1")
def test_rollback_follows_no_link(lab: Lab, run: Run) -> None:
    """If the unit's folders have become links, a rollback leaves alone what they point to."""
    outside = Repo(lab.sandbox, lab.sandbox.home / "elsewhere")
    mine = [outside.write(name, "mine\n") for name in ("added.py", "app.py")]
    swap = 'rm -r lib src; ln -s "$0" lib; ln -s "$0" src; exit 1'
    run.authored(EDIT).integrate(["sh", "-c", swap, str(outside.path)]).expect("BLOCKED")
    harmed = [path.name for path in mine if outside.read(path.name) != b"mine\n"]
    assert not harmed, f"expected files outside the checkout to stay; saw {harmed} change"


TRACKED = {
    "another-file": "echo more >>README.md",
    "deletes": "rm lib/added.py",
    "mode": "chmod +x src/app.py",
    "restages": "echo more >>src/app.py; git add src/app.py",
    "in-the-index-alone": "git update-index --chmod=+x README.md",
}


def stops(story: Checked, command: str) -> None:
    story.checking(command).expect_refusal("a tracked file changed during the check")
    assert_commits(story.run, story.head, 0)


@pytest.mark.clause("S4.1@integrate")
def test_passing_check_changes_the_unit(cework_labs: Labs, parts: Parts) -> None:
    """Any change to a tracked file, or to the index, during a passing check stops the commit."""
    undoing = {
        "takes-an-edit-back": "git show HEAD:src/app.py >src/app.py; git add src/app.py",
        "brings-a-file-back": "git show HEAD:src/util.py >src/util.py",
    }
    with Table(cework_labs, parts, Pinned) as table:
        table.rows(TRACKED | undoing, stops, "S4.1@integrate")
        table.row("control", lands, "S4.1@integrate")


def is_verified(story: Committed) -> None:
    story.checking("true").expect("RUN_VERIFIED")


def vouches_for_head(story: Committed, command: str) -> None:
    repo, reply = story.repo, story.checking(command)
    story.is_spent = not reply.ok and command in MOVING.values()
    if reply.ok:
        now, dirt = repo.snapshot(), repo.status()
        seen = (reply["canonical_head"], now.head, now.branch)
        wanted = (story.head, story.head, "refs/heads/main")
        assert seen == wanted, f"expected the commit that was checked, on its branch; saw {seen}"
        assert not dirt, f"expected a refusal or a clean checkout; saw:{describe(dirt)}"


MOVING = {
    "commits": "git commit -q --allow-empty -m Check; true",
    "switches": "git switch -q -C other; true",
}


def keeps_commits(story: Committed) -> None:
    made = story.lab.sandbox.private / "made"
    story.checking(f"git commit -q --allow-empty -m Mine; git rev-parse HEAD >'{made}'; exit 1")
    story.is_spent = story.repo.head != story.head
    mine = made.read_text().strip()
    assert story.repo.head == mine, f"expected {mine} to stay at HEAD; saw {story.repo.head}"


@pytest.mark.clause("R32.8", "S1.1@verify-run", "S4.1@verify-run")
def test_plans_check_changes_the_checkout(cework_labs: Labs, parts: Parts) -> None:
    """A run is verified only as it was checked, and a commit made meanwhile stays."""
    changes = {name: TRACKED[name] for name in ("deletes", "restages")}
    dirt = {"leaves-an-edit": TRACKED["another-file"]}
    with Table(cework_labs, parts, Committed) as table:
        table.rows(changes, stops, "S4.1@verify-run")
        table.rows(dirt | MOVING, vouches_for_head, "R32.8")
        table.row("commits-and-fails", keeps_commits, "S1.1@verify-run")
        table.row("control", is_verified, "R32.8", "S4.1@verify-run")


def lands_on_its_base(story: Pinned, command: str) -> None:
    repo, reply = story.repo, story.checking(command)
    story.is_spent = True
    other = repo.refs().get("refs/heads/other", story.head)
    assert other == story.head, f"expected the other branch to stay at the base; saw {other}"
    if reply.ok:
        made = repo.git("rev-list", f"{story.head}..main").split()
        assert made == [reply["canonical_commit"]], f"expected the host's commit alone; saw {made}"


@pytest.mark.clause("R16.2")
def test_check_moves_head(cework_labs: Labs, parts: Parts) -> None:
    """If the check commits or switches, the unit stops or is still one commit on its branch."""
    with Table(cework_labs, parts, Pinned) as table:
        table.rows(MOVING, lands_on_its_base, "R16.2")


WORDS = ["--", "--help", "--run-id", "other", "a\nb", "'$HOME'", "é"]


@pytest.mark.clause("R38.2", "R38.9", "R38.9@verify-run")
def test_called_from_elsewhere(lab: Lab, repo: Repo, run: Run, parts: Parts) -> None:
    """From another worktree, the check still runs in the run's checkout, word for word."""
    check, elsewhere = lab.agents.program(Script()), repo.linked().path
    run.authored().integrate([*check, *WORDS], cwd=elsewhere).expect("UNIT_COMMITTED")
    first = lab.agents.runs_of(check)[0]
    with parts.judge("place", "R38.2"):
        assert first.cwd == str(repo.path), f"expected a check in {repo.path}; saw {first.cwd}"
    with parts.judge("integrate", "R38.9"):
        assert first.argv == WORDS, f"expected the arguments {WORDS}; saw {first.argv}"
    with parts.judge("verify-run", "R38.9@verify-run"):
        run.call("verify-run", "--", *check, *WORDS[::-1], cwd=elsewhere).expect("RUN_VERIFIED")
        last = lab.agents.runs_of(check)[-1]
        seen, wanted = (last.argv, last.cwd), (WORDS[::-1], str(repo.path))
        assert seen == wanted, f"expected the arguments and the place {wanted}; saw {seen}"


def counts_ignored_files(story: Checked, exit_code: int) -> None:
    repo = story.repo
    repo.git("clean", "--quiet", "-ffdx")
    for name in ("same", "changed", "old/1", "old/2", "old/3"):
        repo.write(f"build/{name}", "cold")
    change = "cd build; cp -p changed t; printf warm >changed; touch -r t changed; cd .."
    others = "rm -r build/t build/old; touch .env; ln -s nowhere build/link"
    reply = story.checking(f"{change}; {others}; exit {exit_code}")
    assert reply.ok == (exit_code == 0), f"expected the check alone to decide; saw {reply}"
    seen = [reply["ignored_state"].get(key) for key in ("changed", "created", "removed")]
    assert seen == [1, 2, 3], f"expected 1 changed, 2 created and 3 removed; saw {seen}"
    left = (sorted(path.name for path in (repo / "build").iterdir()), repo.read("build/changed"))
    assert left == (["changed", "link", "same"], b"warm"), f"expected no repair; saw {left}"


@pytest.mark.clause("E41")
@pytest.mark.parametrize("kind", [Pinned, Committed], ids=["integrate", "verify-run"])
def test_ignored_state(cework_labs: Labs, parts: Parts, kind: type[Checked]) -> None:
    """Ignored files that a check changed, made or removed are counted, and are not repaired."""
    with Table(cework_labs, parts, kind) as table:
        table.rows({"failing": 1, "passing": 0}, counts_ignored_files, "E41")
