"""Whatever the user has done to the checkout, a refusal's `next` gets past it and loses nothing."""

from __future__ import annotations

import pytest

from pytest_cework import Labs
from pytest_cework.conformance.folding import PROOF, Waiting, expect_proof, own_table
from pytest_cework.conformance.planning import expect, expect_stop
from pytest_cework.conformance.steps import EDIT
from pytest_cework.harness.snapshot import stored
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

# Each text that starts with `my-` must be found afterwards.
INTERFERENCE = {
    "dirt that a plain stash would refuse or delete": """
        echo my-intent >"it's *"; git add -N .; echo my-new-file >'new file'
        rm run.sh; mkdir -p run.sh/build; echo my-ignored-file >run.sh/build/notes""",
    "hidden files in the unit's way": """
        git update-index --skip-worktree src/app.py; echo my-skipped >src/app.py
        git update-index --assume-unchanged src/util.py; echo my-assumed >src/util.py
        mkdir build; echo my-build >build/forced""",
    "other repositories": """
        git init -q 'in [1]'; echo my-nested >'in [1]/notes'
        cd vendor; git switch -qd; echo 2 >file; git commit -qam my-commit
        echo my-edit >>file""",
    "commits on a detached HEAD": """
        git switch -qd; git rm -q run.sh; echo run.sh >>.gitignore; echo away >README.md
        git commit -qam my-detached-commit
        echo my-ignored-script >run.sh; echo my-later-edit >README.md""",
    "the branch in another worktree": """
        git switch -qc other; git worktree add -q ../side main; echo my-side >../side/README.md""",
    "the branch deleted": "git switch -qd; git branch -qD main",
}
UNFINISHED = {
    "a cherry-pick": "git cherry-pick HEAD || test -e .git/CHERRY_PICK_HEAD",
    "a revert": "git revert --no-commit HEAD; git restore --staged --worktree .",
    "a patch from a mailbox": "git format-patch -1 --stdout | git am || test -d .git/rebase-apply",
}


class Stopped(Waiting):
    files = "src/, lib/, build/forced"
    script = EDIT.append("src/util.py").write("build/forced").git("add", "--force", "build")
    furnishing = """
        git init -q vendor; cd vendor; echo 1 >file; git add .; git commit -qm Library; cd ..
        git add vendor; git commit -qm Vendor; echo newer >>README.md; git commit -qam Newer"""

    def everything(self) -> bytes:
        """The user's files, the files of their stashes, and the messages on their branches."""
        found = [stored(path) for path in [self.repo.path, *self.repo.worktrees()]]
        for place in (".", "vendor"):
            stashed = self.repo.git("-C", place, "stash", "list", "--format=%H %P").split()
            found.append(self.repo.git_bytes("-C", place, "grep", "my-", *stashed, check=False))
            found.append(self.repo.git_bytes("-C", place, "log", "--branches"))
        return b"".join(found)


def gets_past(story: Stopped, command: str) -> None:
    story.type(command)
    stop = story.fold(f"cd ..; {PROOF}", cwd=story.repo / "src").expect("BLOCKED")
    expect_proof(story.host.follow(stop["next"]))
    texts, found = [word for word in command.split() if word.startswith("my-")], story.everything()
    expect("the texts that are lost", [text for text in texts if text.encode() not in found], [])


def waits_for_the_user(story: Stopped, command: str) -> None:
    story.type(command)
    expect_stop(story.fold(), "operation-in-progress")
    story.type("git am --abort || git cherry-pick --abort || git revert --abort")


@pytest.mark.clause("S1.5", "S5.4")
def test_ways_on(cework_labs: Labs, parts: Parts) -> None:
    """One `next`, typed anywhere, leads to the check. An unfinished operation is left alone."""
    with own_table(cework_labs, parts, Stopped) as table:
        table.rows(UNFINISHED, waits_for_the_user, "S1.5")
        table.rows(INTERFERENCE, gets_past, "S5.4")


class Straying(Waiting):
    script = EDIT.write("stray.txt").write("README.md")


def adds_up(story: Straying) -> None:
    """Each `next` lifts one stop, and the user has caused another by the time it is typed."""
    rewrite = "echo formatted >>run.sh; sort -u -o run.sh run.sh"
    reply = expect_stop(story.fold(rewrite, accept_path="README.md"), "unexpected-scope")
    story.type("git commit -q --allow-empty -m Meanwhile")
    reply = expect_stop(story.host.follow(reply["next"]), "head-moved")
    story.type("echo my-edit >notes.txt")
    reply = expect_stop(story.host.follow(reply["next"]), "dirty-checkout")
    reply = expect_stop(story.host.follow(reply["next"]), "changed-during-check")
    story.is_spent = True
    story.host.follow(reply["next"]).expect("UNIT_COMMITTED")


@pytest.mark.clause("S5.4")
def test_one_stop_after_another(cework_labs: Labs, parts: Parts) -> None:
    """A `next` keeps all the consent that was given before it."""
    with own_table(cework_labs, parts, Straying) as table:
        table.row("consent adds up", adds_up, "S5.4")
