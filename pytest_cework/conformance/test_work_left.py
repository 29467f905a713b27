"""Which units are left, after what people do to a branch and to a plan between two sittings.

Each row is a line of shell. A dry run then says what it would do, once `next` has been followed.
"""

from __future__ import annotations

import shlex
from typing import NamedTuple

import pytest

from pytest_cework import Labs, Reply
from pytest_cework.conformance.planning import Host, expect, expect_keys, expect_stop, unit
from pytest_cework.conformance.tables import Story, Table
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own


def titled(name: str, title: str, needs: str = "none") -> str:
    return unit(name, needs).replace(f"Step {name}", title)


ONE, TWO = titled("U1", "Money type"), titled("U2", "Tax rules", "U1")
THREE, FOUR = titled("U3", "Discounts", "U2"), titled("U4", "Printer", "U2")
FIVE = titled("U5", "Old manual (done)")
WHOLE = ONE + TWO + THREE + FOUR + FIVE
REWORDED = WHOLE.replace("work of U1.", "work of U1. Use cents.")
ADS = "### U2. Ads\n\n- **Dependencies:** none\n- **Files:** `ads.txt`\n\n"
UNRELATED = (titled("U1", "Logging") + titled("U2", "Search")).replace("Do the work", "Log all")
"""Other work on the same files."""


class Row(NamedTuple):
    left: str
    """The units that must still be done."""
    shell: str = ":"
    text: str = ""
    """What the plan then says, if that changes."""
    plan: str = PLAN


class Stopped(Story):
    """U1 and U2 are committed, U3 has failed its check, and U4 has waited for U3's interface."""

    text = WHOLE

    def tell(self) -> None:
        self.host = Host.routing(self.lab, self.text)
        self.repo = self.host.repo
        self.lab.allow()
        self.run = self.host.handle(self.sit())

    def sit(self) -> Reply:
        terms = {"only": "claude:opus", "restrict": "spare ci-7f3a", "shared": "api=U3,U4"}
        stop = self.host.run(use=None, verify="test ! -e U3.txt", **terms)
        return expect_stop(stop, "verification-failed")

    def shell(self, line: str) -> None:
        self.lab.sandbox.run(["sh", "-ec", line], cwd=self.repo.path).check_returncode()

    def past_each_stop(self, reply: Reply) -> Reply:
        for _ in range(2):
            if not reply.ok:
                reply = self.host.follow(reply["next"])
        return reply

    def judge(self, row: Row, *, in_a_clone: bool = False) -> None:
        self.shell(row.shell)
        if row.text:
            self.repo.commit({row.plan: row.text})
        place = self.repo.path
        if in_a_clone:
            place = self.lab.sandbox.root / "clone"
            self.shell(f"rm -rf {shlex.quote(str(place))}; git clone -q . ../clone")
        dry = self.host.run(plan=row.plan, repo=place, use="claude:opus", dry_run=True)
        waves = self.past_each_stop(dry).expect("PLANNED")["waves"]
        expect("the units left", sorted(name for wave in waves for name in wave), row.left.split())

    def judge_a_clone(self, row: Row) -> None:
        self.judge(row, in_a_clone=True)


class Finished(Stopped):
    text = ONE + TWO

    def sit(self) -> Reply:
        return self.host.run(use="claude:opus").expect("RUN_VERIFIED")


RESET = "git reset -q --hard HEAD^"
SQUASH = "git reset -q --hard HEAD~2; git merge -q --squash ORIG_HEAD; git commit -q --no-edit"
AMEND_AWAY = "git rm -q U2.txt; echo mine >> README.md; git commit -qa --amend --no-edit"

STILL_DONE = {
    "a new branch": Row("U3 U4", "git switch -qC feature"),
    "a reworded commit": Row("U3 U4", "git commit -q --amend -m Mine"),
    "a squash": Row("U3 U4", SQUASH),
    "a reworded unit": Row("U3 U4", text=REWORDED),
    "a reworded unit, and the next reset away": Row("U2 U3 U4", RESET, REWORDED),
    "a renamed and edited plan": Row(
        "U3 U4",
        f"git mv {PLAN} docs/plans/cart.md",
        "# Cart\n\n" + WHOLE,
        "docs/plans/cart.md",
    ),
    "the unit that is out is ticked": Row(
        "U4", text=WHOLE.replace("Discounts", "Discounts (done)")
    ),
    "the unit that is out is removed": Row("U4", text=WHOLE.replace(THREE, "")),
}
NOT_DONE = {
    "a branch from before the last unit": Row("U2 U3 U4", "git switch -qC fresh HEAD^"),
    "the first unit reverted": Row("U1 U3 U4", "git revert --no-edit HEAD^"),
    "a unit amended away": Row("U2 U3 U4", AMEND_AWAY),
    "a unit written over": Row("U2 U3 U4", "echo mine > U2.txt; git commit -qam Mine"),
    "a tick taken away": Row("U3 U4 U5", text=WHOLE.replace(" (done)", "")),
    "an id given to other work": Row("U2 U3 U4", text=WHOLE.replace(TWO, ADS)),
}
STILL_DONE_IN_A_CLONE = {
    "a clone of a squash": Row("U3 U4", SQUASH),
    "a clone with a reworded unit": Row("U3 U4", text=REWORDED),
}
NOT_DONE_IN_A_CLONE = {
    "a clone with a unit amended away": Row("U2 U3 U4", AMEND_AWAY),
    "a clone with a new plan in the file": Row("U1 U2", text=UNRELATED),
    "a clone with another plan of that name": Row("U1 U2", text=UNRELATED, plan="docs/plan.md"),
}


def judge_the_receipt(story: Stopped) -> None:
    story.shell("git commit -q --amend -m Mine")
    said = story.run.call("receipt").values("canonical_commit")
    expect("the commits", said, [*story.repo.commits_since(story.host.base), None])


def judge_the_terms(story: Stopped) -> None:
    """The request names only the run, and the configuration names another route."""
    story.host.configure("prefer", "codex")
    story.shell(RESET)
    reply = story.past_each_stop(story.host.route(run_id=story.run.id)).expect("EXTERNAL")
    binding = reply["implementation_engine_binding"]
    seen = [binding[key] for key in ("mode", "target", "model")]
    expect("the binding", seen, ["require", "claude", "opus"])
    expect("the restrictions", reply["egress"]["restrictions"], ["spare ci-7f3a"])
    expect_keys("the work left", reply, waves=[["U2"], ["U3"], ["U4"]])


def judge_an_interface(story: Stopped) -> None:
    story.repo.commit({PLAN: WHOLE.replace("### U3.", "### U6.")})
    reply = story.past_each_stop(story.host.route(use="claude:opus"))
    expect_keys("the work left", reply, waves=[["U6"], ["U4"]])


def judge_a_unit_done_by_hand(story: Stopped) -> None:
    story.repo.commit({"U3.txt": "mine\n"})
    dry = story.host.run(use="claude:opus", dry_run=True, done=["U1", "U3"])
    expect_keys("the work left", story.past_each_stop(dry), waves=[["U4"]])


@pytest.mark.clause("R21.2", "R21.10", "R28.3@dispatch", "R32.4", "R32.8", "R34.4")
def test_of_a_stopped_run(cework_labs: Labs, parts: Parts) -> None:
    """A unit is done again if the branch lacks its work, and only then."""
    with Table(cework_labs, parts, Stopped) as table:
        table.rows(STILL_DONE, Stopped.judge, "R32.4")
        table.rows(NOT_DONE, Stopped.judge, "R32.8")
        table.rows(STILL_DONE_IN_A_CLONE, Stopped.judge_a_clone, "R32.4")
        table.rows(NOT_DONE_IN_A_CLONE, Stopped.judge_a_clone, "R32.8")
        table.row("a failed unit done by hand", judge_a_unit_done_by_hand, "R21.10")
        table.row("the receipt after an amendment", judge_the_receipt, "R34.4")
        table.row("an interface of a renumbered unit", judge_an_interface, "R21.2")
        table.row("a new run keeps the terms", judge_the_terms, "R28.3@dispatch")


STILL_FINISHED = {
    "a new branch": Row("", "git switch -qC feature"),
    "one more unit, and another reworded": Row("U3", text=REWORDED.replace(FOUR, "")),
}
NOT_FINISHED = {
    "the last unit reset away": Row("U2", RESET),
    "a new plan in the file": Row("U1 U2", text=UNRELATED),
    "another plan with the same titles": Row(
        "U1 U2", text=(ONE + TWO).replace(".txt", ".md"), plan="docs/plans/second.md"
    ),
}


@pytest.mark.clause("R32.4", "R32.8")
def test_of_a_finished_run(cework_labs: Labs, parts: Parts) -> None:
    """So it is once the plan has been verified, and other work is never taken for that plan's."""
    with Table(cework_labs, parts, Finished) as table:
        table.rows(STILL_FINISHED, Stopped.judge, "R32.4")
        table.rows(NOT_FINISHED, Stopped.judge, "R32.8")
