"""Whatever the user has done to the checkout, a refusal's `next` gets past it and loses nothing."""

from __future__ import annotations

import pytest

from pytest_cework import Labs, Reply
from pytest_cework.conformance.folding import PROOF, Waiting, expect_proof, own_table
from pytest_cework.conformance.planning import expect, expect_mention, expect_stop, offered
from pytest_cework.conformance.steps import EDIT
from pytest_cework.harness.repos import PLAN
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
    "the branch in a worktree that was deleted": """
        git switch -qc third; git worktree add -q ../gone main; rm -rf ../gone""",
}
FOLDERS = {
    "typed in a folder that the unit empties": ("old", f"cd ..; {PROOF}"),
    "typed in a submodule": ("vendor", PROOF),
}
UNFINISHED = {
    "a cherry-pick": "git cherry-pick HEAD || test -e .git/CHERRY_PICK_HEAD",
    "a series of picks": "git cherry-pick HEAD HEAD^ || git reset -q; test -d .git/sequencer",
    "a revert": "git revert --no-commit HEAD; git restore --staged --worktree .",
    "a patch from a mailbox": "git format-patch -1 --stdout | git am || test -d .git/rebase-apply",
}


class Stopped(Waiting):
    files = "src/, lib/, old/, build/forced"
    script = (
        EDIT.append("src/util.py").delete("old").write("build/forced").git("add", "-f", "build")
    )
    furnishing = """
        mkdir old; touch old/only; git add old
        git init -q vendor; cd vendor; echo 1 >file; git add .; git commit -qm Library; cd ..
        git add vendor; git commit -qm Vendor; echo newer >>README.md; git commit -qam Newer"""

    def everything(self) -> bytes:
        """The user's files, the files of their stashes, and the messages on their branches."""
        found = [stored(path) for path in [self.repo.path, *self.repo.worktrees()] if path.exists()]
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


def is_typed_in(story: Stopped, row: tuple[str, str]) -> None:
    expect_proof(story.fold(row[1], cwd=story.repo / row[0]))


def outlives_its_folder(story: Stopped) -> None:
    story.type("mkdir scratch")
    check = f"cd '{story.repo.path}'; rmdir scratch; {PROOF}"
    stop = story.fold(check, cwd=story.repo / "scratch").expect("BLOCKED")
    expect_proof(story.host.follow(stop["next"]))


def waits_for_the_user(story: Stopped, command: str) -> None:
    story.type(command)
    expect_stop(story.fold(), "operation-in-progress")
    story.type("git am --abort || git cherry-pick --abort || git revert --abort")


@pytest.mark.clause("S1.5", "S5.4", "S11.6")
def test_ways_on(cework_labs: Labs, parts: Parts) -> None:
    """One `next`, typed anywhere, leads to the check. An unfinished operation is left alone."""
    with own_table(cework_labs, parts, Stopped) as table:
        table.rows(UNFINISHED, waits_for_the_user, "S1.5")
        table.rows(FOLDERS, is_typed_in, "S11.6")
        table.row("typed in a folder that goes", outlives_its_folder, "S5.4")
        table.rows(INTERFERENCE, gets_past, "S5.4")


class Straying(Waiting):
    script = EDIT.write("stray.txt").write("README.md")


def adds_up(story: Straying, entrance: str) -> None:
    """Each `next` lifts one stop, and the user has caused another by the time it is typed."""
    rewrite, follow = "echo formatted >>run.sh; sort -u -o run.sh run.sh", story.host.follow
    if entrance == "run":
        reply = story.host.run(verify=rewrite, accept_path="U1:README.md")
    else:
        reply = story.fold(rewrite, accept_path="README.md")
    story.is_spent = True
    expect_stop(reply, "unexpected-scope")
    story.type("git commit -q --allow-empty -m Meanwhile")
    reply = expect_stop(follow(reply["next"]), "head-moved")
    story.type("echo my-edit | tee notes.txt >README.md")
    reply = expect_stop(follow(reply["next"]), "dirty-checkout")
    reply = expect_stop(follow(reply["next"]), "changed-during-check")
    shown = offered(reply, "--take-up-as")
    story.type("git commit -q --allow-empty -m Again")
    reply = expect_stop(follow(reply["next"]), "head-moved")
    expect("the text that is taken up", offered(reply, "--take-up-as"), shown)
    reply = follow(reply["next"]).expect("UNIT_COMMITTED", "RUN_VERIFIED")
    for notice in reply["notices"]:
        if notice["kind"] == "stashed":
            story.lab.sandbox.run(["sh", "-c", notice["command"]], cwd=story.repo.path)
    back = [story.repo.read(path) for path in ("notes.txt", "README.md")]
    expect("the files that were set aside, once brought back", back, [b"my-edit\n"] * 2)


def takes_up_what_was_shown(story: Straying) -> None:
    check = "echo formatted >run.sh; echo $MY >src/util.py"
    stop = expect_stop(story.fold(check, accept_scope=True), "changed-during-check")
    story.lab.sandbox.env["MY"] = "other"
    expect_stop(story.host.follow(stop["next"]), "changed-during-check")


@pytest.mark.clause("S4.1", "S5.4")
def test_one_stop_after_another(cework_labs: Labs, parts: Parts) -> None:
    """A `next` keeps all the consent that was given before it, and widens none."""
    with own_table(cework_labs, parts, Straying) as table:
        table.row("another text in the last file", takes_up_what_was_shown, "S4.1")
        table.rows({"consent adds up": "integrate", "and so for `run`": "run"}, adds_up, "S5.4")


class Halfway(Waiting):
    """The user's commits stay from row to row."""

    def tidy(self) -> None:
        self.type("git reset -q --hard")

    def sit(self) -> Reply:
        return self.host.run(verify=PROOF).expect("BLOCKED")

    def go_on(self, reply: Reply) -> None:
        """What ends an operation may move HEAD or leave dirt, and that is one more stop."""
        for _ in range(2):
            if reply["code"] != "verification-failed":
                reply = self.host.follow(reply["next"]).expect("BLOCKED")
        expect_proof(reply)


FORK = """
    git switch -qC theirs; echo their $$ >README.md; git commit -qam Theirs
    git switch -q main; echo our $$ >README.md; git commit -qam Ours"""
CONFLICTS = {
    "a merge": f"{FORK}; ! git merge theirs",
    "a rebase": f"{FORK}; ! git rebase theirs",
    "a stash": f"echo draft >README.md; git stash -q; {FORK}; ! git stash pop",
}


def is_concluded(story: Halfway, command: str) -> None:
    story.type(command)
    stop = story.sit()
    before = story.repo.snapshot()
    story.host.follow(stop["next"]).expect_refusal("the conflict is not resolved")
    story.repo.assert_unchanged(before)
    story.type("echo my-resolution $$ >README.md; git add README.md")
    story.go_on(stop)
    expect_mention("the refs", story.repo.git("log", "--all", "--patch", "-m"), "my-resolution")


def commits_only_the_plan(story: Halfway) -> None:
    story.repo.write(PLAN, "# My title\n\n" + (story.repo / PLAN).read_text())
    story.type("echo mine >notes.txt; chmod -x run.sh")
    head = story.repo.head
    story.go_on(story.sit())
    expect("the committed files", story.repo.changed(head), {PLAN})


def stores_a_file_anew(story: Halfway) -> None:
    """No stash cleans a file that differs from its commit as soon as it is checked out."""
    story.repo.commit({"dos.txt": b"a\r\n"})
    story.type("echo 'dos.txt text' >.gitattributes; git add .gitattributes; git commit -qm Text")
    story.type("touch -t 200101010000 dos.txt")
    story.go_on(story.sit())


@pytest.mark.clause("S1.5", "S5.4")
def test_ways_on_for_a_person(cework_labs: Labs, parts: Parts) -> None:
    """The `next` of `run` ends what the user has left half done, and decides nothing for them."""
    with own_table(cework_labs, parts, Halfway) as table:
        table.row("an edited plan among the dirt", commits_only_the_plan, "S5.4")
        table.rows(CONFLICTS, is_concluded, "S1.5", "S5.4")
        table.row("line endings that are always dirt", stores_a_file_anew, "S5.4")
