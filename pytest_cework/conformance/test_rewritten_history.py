"""A unit is done while the branch holds its work, whatever the user has made of its commit."""

from __future__ import annotations

import pytest

from pytest_cework import Labs, Script
from pytest_cework.conformance.folding import own_table
from pytest_cework.conformance.planning import expect, expect_keys, expect_stop
from pytest_cework.conformance.tables import Story
from pytest_cework.conformance.thresholds import shell
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

UNITS = {
    "U1": Script().write("draft.txt", "a first draft\n"),
    "U2": Script().write("rules.txt", "kept\n"),
    "U3": Script().write("new.py", "import os\nTHIRD = os.sep\n"),
    "U4": Script().write("draft.txt", "the final text\n").append("src/app.py", "LAST = 4\n"),
}
ONTO_THEIRS = """
    git switch -qd $BASE; echo theirs >README.md; git commit -qam Theirs
    git rebase -q HEAD main
"""
BACK = "git checkout -q $U3 -- draft.txt src/app.py"
MORE = "echo mine >>src/app.py; echo mine >>rules.txt"
REVERT = "git revert --no-edit"
GONE = {
    "reverted, then edited": (f"{REVERT} $U4; {MORE}; git commit -qam More", ["U4"]),
    "rebased away": ("git rebase -q --onto $U1 $U2", ["U2"]),
    "amended away": (f"{BACK}; {MORE}; git commit -qa --amend --no-edit", ["U4"]),
    "written over": ("echo mine | tee draft.txt >src/app.py; git commit -qam Mine", ["U4"]),
    "undone by hand": (
        f"git checkout -q $U1 rules.txt; git rm -q new.py; {MORE}; echo import os >>run.sh; "
        "git commit -qam Back",
        ["U2", "U3"],
    ),
    "merged without its changes": (
        "git reset -q --hard $BASE; git merge -q --no-ff -s ours -m Merge $U4",
        list(UNITS),
    ),
}
HELD = {
    "edited, and moved": f"git mv new.py named.py; git commit -qm Rename; {MORE}; git mv src app; "
    "echo mine >draft.txt; git commit -qam Mine",
    "its revert reverted": f"{REVERT} $U4; {REVERT} HEAD; {MORE}; git commit -qam More",
    "squashed": "git reset -q --soft $BASE; git commit -qm All",
}


class Landed(Story):
    """Four commits. The second only removes a line, and the last leaves nothing of the first."""

    def tell(self) -> None:
        # A line of the last unit's is there from the start, in another file.
        files = {"rules.txt": "kept\nobsolete\n", "sample.txt": "the final text\n"}
        self.commits = {"BASE": self.repo.commit(files)}
        super().tell()
        for name, script in UNITS.items():
            reply = self.run.authored(script, name).integrate().expect("UNIT_COMMITTED")
            self.commits[name] = reply["canonical_commit"]

    def type(self, command: str) -> None:
        names = " ".join(f"{name}={commit}" for name, commit in self.commits.items())
        shell(f"{names}\n{command}")(self.repo)


def is_gone(story: Landed, row: tuple[str, list[str]]) -> None:
    story.type(row[0])
    done = [name for name in UNITS if name not in row[1]]
    expect_keys("the units", story.run.call("receipt"), u_ids_completed=done, status="blocked")


def is_held(story: Landed, command: str) -> None:
    story.type(command)
    receipt = story.run.call("receipt")
    expect_keys("the units", receipt, u_ids_completed=list(UNITS), blockers=[])
    history = story.repo.commits_since(story.commits["BASE"])
    strays = [each for each in receipt.values("canonical_commit") if each not in history]
    expect("the commits that are not on the branch", strays, [])


def stops_each_verb(story: Landed) -> None:
    story.type(f"{REVERT} $U2")
    expect_stop(story.run.verify(), "commits-missing")
    expect_stop(story.run.unit("U2").integrate(), "commits-missing")


def is_followed(story: Landed) -> None:
    story.type(f"{ONTO_THEIRS}\n{MORE}; git commit -qam More")
    story.run.verify().expect("RUN_VERIFIED")
    story.type("git reflog expire --expire=now --all; rm .git/ORIG_HEAD; git gc -q --prune=now")
    story.type("git commit -q --amend -m Reworded")
    story.head = story.repo.head
    receipt, copies = story.run.call("receipt"), story.repo.commits_since("HEAD~5")[:4]
    expect_keys("the units", receipt, u_ids_completed=list(UNITS))
    expect("their commits", receipt.values("canonical_commit"), copies)


def holds_up_a_dependent(story: Landed) -> None:
    story.type("git rm -q new.py; git commit -qm Undone")
    story.is_spent, unit = True, story.run.unit("U5")
    reply = unit.prepare(dependency=["U1", "U3"])
    if reply.ok and unit.start().ok and unit.wait().ok:
        reply = unit.integrate()
    expect_stop(reply, "commits-missing")


@pytest.mark.clause("R32.4", "R32.8", "R34.4", "KTD10.8")
def test_rewritten_history(cework_labs: Labs, parts: Parts) -> None:
    """A commit's ancestry and its message prove nothing. Its content does."""
    with own_table(cework_labs, parts, Landed) as table:
        table.rows(GONE, is_gone, "R34.4")
        table.row("no verb takes it for done", stops_each_verb, "R32.8")
        table.rows(HELD, is_held, "R32.4")
        table.row("rebased, and pruned", is_followed, "R32.4")
        table.row("a unit that needs what is gone", holds_up_a_dependent, "KTD10.8")
