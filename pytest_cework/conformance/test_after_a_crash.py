"""A fold-in is killed, and the user goes on working before anybody resumes."""

from __future__ import annotations

import signal

import pytest

from pytest_cework import Lab, Labs, Repo, Script
from pytest_cework.conformance.folding import Waiting, own_table
from pytest_cework.conformance.planning import (
    BRIEF,
    expect,
    expect_keys,
    expect_notice,
    expect_stop,
)
from pytest_cework.conformance.steps import EDIT, assert_calls, during_check
from pytest_cework.conformance.thresholds import shell
from pytest_cework.faults.survival import assert_survives
from pytest_cework.harness.sandbox import wait_until
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.cold

UNLOCK = """
    own=$(git rev-parse --git-dir) branch=$(git rev-parse --git-path "$(git symbolic-ref HEAD)")
    rm -f "$own/index.lock" "$own/HEAD.lock" "$branch.lock"
"""
"""What git's own message advises after a crash."""


@pytest.mark.clause("KTD7.4", "KTD7.5", "S6.2")
def test_in_a_linked_checkout(lab: Lab, repo: Repo, parts: Parts) -> None:
    """Recovery keeps to its own worktree, and finds its commit under those of the user."""
    linked = repo.linked()
    linked.git("switch", "--quiet", "--create", "topic/one")
    run = lab.controller.init(repo=linked)
    unit, before = run.authored(EDIT), linked.snapshot()
    lab.allow()
    with during_check(lab, unit.integrating):
        locks = [repo.write(f".git/{name}.lock", "") for name in ("HEAD", "index", "refs/tags/v1")]
        lab.sandbox.kill_all()
    resumed = run.recover()
    with parts.judge("other programs' locks", "S6.2"):
        expect("the locks that were removed", [lock for lock in locks if not lock.exists()], [])
    with parts.judge("in the check", "KTD7.4"):
        resumed.expect("RESUMED")
        linked.assert_unchanged(before, modes=False)
    with parts.judge("after the commit", "KTD7.5"):
        # The hook holds the moment open. A controller that skips hooks is killed as soon as can be.
        repo.hook("post-commit", lab.agents.program(Script().wait(lab.sandbox.gate())))
        pending = unit.integrating()
        wait_until(lambda: linked.head != before.head or not pending.process.running)
        lab.sandbox.kill_all()
        landed = linked.head
        assert landed != before.head, f"expected a commit; saw {pending.result()}"
        shell(f"{UNLOCK}\nrm '{repo / '.git/hooks/post-commit'}'")(linked)
        mine = [linked.commit({path: "mine\n"}) for path in ("src/app.py", "notes.txt")]
        if run.resume().ok:  # A controller may instead stop at the commits that it does not know.
            shown = unit.status()
            assert landed in shown.text, f"expected {landed} on the unit's record; saw {shown}"
        unit.claim_fallback().expect_refusal("the unit's commit is on the branch")
        expect("the commits", linked.commits_since(before.head), [landed, *mine])
        expect("the checkout's changes", linked.status(), [])


class Crashing(Waiting):
    def crash(self, then: str = "", hook: str = "") -> None:
        """Kill a fold-in in its check or in a hook. The user then types a command."""
        gate = self.lab.sandbox.gate()
        held = self.lab.agents.program(Script().wait(gate))
        if hook:
            self.repo.hook(hook, held)
        gate.wait(unless=self.unit.integrating(["true"] if hook else held).process)
        self.lab.sandbox.kill_all()
        if then:
            self.type(f"{UNLOCK}\nrm -rf .git/hooks; {then}")


def is_undone_at_once(story: Crashing) -> None:
    before = story.repo.snapshot()
    with during_check(story.lab, story.unit.integrating) as pending:
        pending.kill(signal.SIGINT)
    story.repo.assert_unchanged(before)


def is_undone_by_reap(story: Crashing) -> None:
    before = story.repo.snapshot()
    story.crash()
    story.unit.reap().expect("REAPED")
    story.repo.assert_unchanged(before)


def is_undone_for_other_work(story: Crashing) -> None:
    before = story.repo.snapshot()
    story.crash()
    story.host.dispatch(brief=story.host.private("brief.md", BRIEF)).expect("NATIVE")
    story.repo.assert_unchanged(before)


def names_the_stash(story: Crashing) -> None:
    story.crash("git stash -q; echo mine >README.md; git stash -q")
    expect_notice(story.run.resume(), "unverified", "stash@{1}")


def takes_no_other_commit(story: Crashing) -> None:
    """The check had passed, and the user's commit has the unit's parent, paths and message."""
    story.crash("echo mine >>src/app.py; git commit -qam 'Implement U1'", hook="commit-msg")
    before = story.repo.snapshot()
    expect_keys("the run", story.run.resume(), unit_states={"U1": "preserved"})
    story.repo.assert_unchanged(before)


def goes_on_with_run(story: Crashing) -> None:
    story.crash("echo my afternoon >>src/app.py")
    story.is_spent = True
    story.host.run().expect("RUN_VERIFIED")
    expect("the committed file", story.repo.git("show", "HEAD:src/app.py"), "VALUE = 2")
    assert_survives(story.lab, "my afternoon")
    assert_calls(story.lab, 1)


def checks_the_users_commit(story: Crashing) -> None:
    story.crash("git commit -qm Everything")
    before, mine = story.repo.snapshot(), story.repo.head
    expect_notice(story.run.resume(), "unverified", mine[:7])
    expect_stop(story.fold("false", accept_head=mine), "verification-failed")
    expect_keys("the unit", story.fold(accept_head=mine), canonical_commit=mine, resumed=False)
    story.repo.assert_unchanged(before)


@pytest.mark.own
@pytest.mark.clause("R38.6", "KTD7.4", "KTD7.5", "S4.31", "S5.1")
def test_then_the_user(cework_labs: Labs, parts: Parts) -> None:
    """What the user takes from a half-done fold-in is named, and is done only once it passes."""
    with own_table(cework_labs, parts, Crashing) as table:
        table.row("ctrl-c", is_undone_at_once, "S4.31")
        table.row("reap", is_undone_by_reap, "KTD7.4")
        table.row("native work on a brief", is_undone_for_other_work, "R38.6")
        table.row("a stash", names_the_stash, "S4.31")
        table.row("a commit that is nearly the unit's", takes_no_other_commit, "KTD7.5")
        table.row("a commit of the change", checks_the_users_commit, "S4.31")
        table.row("an edit, and `run`", goes_on_with_run, "S5.1")
