"""The checkpoint that `dispatch` and `run` make, in whichever way the plan is uncommitted."""

from __future__ import annotations

import shlex

import pytest

from pytest_cework import Lab, Reply
from pytest_cework.conformance.planning import Host, expect, expect_stop, unit
from pytest_cework.conformance.thresholds import shell
from pytest_cework.faults.survival import assert_survives
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

NEW = "plans/new [1].md"


def expect_checkpoint(host: Host, path: str) -> None:
    __tracebackhide__ = True
    commits = host.repo.commits_since(host.base)
    assert commits, "expected a checkpoint; saw no commit"
    expect("the first commit's files", host.repo.changed(host.base, commits[0]), {path})
    expect("the checkout's changes", host.repo.status(), [])


@pytest.mark.clause("R39.1@dispatch", "R39.6", "S9.4")
def test_new_plan(lab: Lab, parts: Parts) -> None:
    """A new plan with a secret, or one that a hook refuses, stays dirt. Staged, it is committed."""
    host = Host.routing(lab)
    repo = host.repo
    repo.git("config", "status.showUntrackedFiles", "no")

    def dispatch(plan: str) -> Reply:
        return host.dispatch(use="codex", plan=f"../{plan}", cwd=repo / "src")

    leaking = repo.write("leaking.md", unit("U1", more=lab.sentinels.plant()))
    with parts.judge("a secret", "S9.4"):
        expect_stop(dispatch("leaking.md"), "secret-in-input")
        expect("HEAD", repo.head, host.base)
    leaking.unlink()
    repo.git("reset", "--quiet", "--hard", host.base)
    repo.write(NEW, unit("U1"))
    repo.hook("commit-msg", ["false"])
    with parts.judge("untracked, and refused by a hook", "R39.6"):
        before = repo.snapshot()
        for _ in range(2):  # The first try must not excuse it.
            expect_stop(dispatch(NEW), "commit-failed")
        repo.assert_unchanged(before)
    shell("rm .git/hooks/commit-msg; git add plans")(repo)
    with parts.judge("staged", "R39.1@dispatch"):
        dispatch(NEW).expect("AUTHORING")
        expect_checkpoint(host, NEW)


@pytest.mark.clause("R39.1@run", "S1.5")
def test_two_drafts(lab: Lab, parts: Parts) -> None:
    """Of two drafts the later is committed, as a hook tidies it, and the staged one is saved."""
    host = Host.routing(lab)
    shell(f"echo My first draft. >>{PLAN}; git add {PLAN}")(host.repo)
    host.repo.write(PLAN, unit("U1") + "Later.")
    tidy = f'test -z "$(tail -c 1 {shlex.quote(PLAN)})" || echo >>{shlex.quote(PLAN)}'
    host.repo.hook("pre-commit", ["sh", "-c", tidy])
    reply = host.run()
    with parts.judge("the later draft", "R39.1@run"):
        reply.expect("RUN_VERIFIED")
        expect_checkpoint(host, PLAN)
        expect("the plan", host.repo.read(PLAN), (unit("U1") + "Later.\n").encode())
    with parts.judge("the staged draft", "S1.5"):
        assert_survives(lab, "My first draft.")
