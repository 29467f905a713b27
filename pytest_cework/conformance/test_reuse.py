"""A large checkout, where a controller may save time by using a workspace's files again."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from pytest_cework import Lab, Repo, Script
from pytest_cework.conformance.planning import Host, expect, unit
from pytest_cework.conformance.thresholds import shell
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.snapshot import describe
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

# Long names give a few hundred files the index of some thousands.
BULK = {f"bulk/{'d' * 250}/{'e' * 200}/{number:0250}": "" for number in range(290)}
LITTER = (
    Script()
    .write(".env", "LEFT=behind\n")
    .write("build/old.o")
    .sh("touch -t 200101010000 build/old.o src/.env; mkdir -p empty/folder")
    .chmod("README.md", 0o600)
    .chmod("docs", 0o700)
    .git("update-index", "--skip-worktree", "run.sh")
)
STEPS: dict[str, tuple[Script, Callable[[Repo], object]]] = {
    "at first": (LITTER, shell("git rm -q run.sh; echo mine >>src/app.py; git commit -qam Mine")),
    "after litter and the user's commit": (
        Script().write("src/.gitattributes", "*.py text eol=crlf\n"),
        shell(""),
    ),
    "after new attributes": (Script(), shell("git config core.autocrlf true")),
    "after a new setting": (Script(), shell("")),
}
"""What each unit's worker leaves, and what the user does once that unit has landed."""


def assert_as_git_makes_it(repo: Repo, workspace: Repo) -> None:
    __tracebackhide__ = True
    fresh = Repo(repo.sandbox, repo.sandbox.root / "fresh")
    repo.git("worktree", "add", "--quiet", "--detach", fresh.path)
    differences = fresh.snapshot().diff(workspace.snapshot())
    repo.git("worktree", "remove", "--force", fresh.path)
    assert not differences, f"expected a new checkout of the base; saw:{describe(differences)}"


@pytest.mark.clause("R13.6@prepare", "R18.2")
def test_unit_after_unit(lab: Lab, parts: Parts) -> None:
    """Each worker finds just what git would check out, and at the end no copy is left."""
    plan = unit("U1") + unit("U2", "U1", "U2.txt, src/") + unit("U3", "U2") + unit("U4", "U3")
    host = Host.routing(lab, plan)
    host.repo.commit(BULK)
    for number, (label, (script, then)) in enumerate(STEPS.items(), 1):
        gate = lab.sandbox.gate()
        host.script(f"U{number}", Script().wait(gate).write(f"U{number}.txt") + script)
        reply = host.dispatch(use="codex").expect("AUTHORING")
        gate.wait()
        with parts.judge(label, "R13.6@prepare"):
            workspace = lab.sandbox.inside(lab.agents.calls[-1].cwd)
            assert_as_git_makes_it(host.repo, Repo(lab.sandbox, workspace))
        gate.open()
        if parts.ended[-1].error:
            return
        host.land(reply)
        then(host.repo)
    settle(lab)
    with parts.judge("at the end", "R18.2"):
        expect("the copies of a file", list(lab.sandbox.runs.rglob("util.py")), [])
