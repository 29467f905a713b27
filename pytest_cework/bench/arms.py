"""Who does the work: each controller as its own instructions say, and bare git as the floor."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pytest_cework.drivers import choice
from pytest_cework.drivers.base import Driver
from pytest_cework.drivers.peer import PeerDriver
from pytest_cework.drivers.reply import Reply
from pytest_cework.drivers.runs import PASS, Run, Unit
from pytest_cework.harness.fakes.script import Script
from pytest_cework.harness.sandbox import PATIENCE


class Addition(NamedTuple):
    """A unit of the benchmark's plan: a worker adds one file."""

    id: str
    goal: str
    path: str

    @property
    def script(self) -> Script:
        """What the fake worker does."""
        return Script().write(self.path)


class Arm(NamedTuple):
    """One way to take additions to verified commits."""

    driver: Driver
    implement: Callable[[Run, list[Addition]], None]


def by_verbs(run: Run, additions: list[Addition]) -> None:
    """The protocol's steps, one call each."""
    run.init().expect("READY")
    for addition in additions:
        run.authored(addition.script, addition.id).integrate().expect("UNIT_COMMITTED")
    run.verify().expect("RUN_VERIFIED")


def by_dispatch(run: Run, additions: list[Addition]) -> None:
    """The reference: a host's four calls for one unit, and ``cework run`` for a chain."""
    plan = run.repo / run.plan
    if len(additions) > 1:
        chain = run.spawn("run", str(plan), use="codex", verify="true", json=True)
        chain.result(PATIENCE * len(additions)).expect("RUN_VERIFIED")
        return
    unit = run.unit(additions[0].id)
    unit.call("dispatch", plan=plan, use="codex").expect("AUTHORING")
    unit.wait().expect("INTEGRATION_PENDING")
    unit.integrate().expect("UNIT_COMMITTED")
    run.verify().expect("RUN_VERIFIED")


def by_git(run: Run, additions: list[Addition]) -> None:
    """The git commands that a unit cannot do without: no worker, state, fsync or safety check."""
    repo, workspace = run.repo.path, run.controller.lab.sandbox.root / "workspace"

    def call(cwd: Path, *argv: str) -> str:
        reply = run.controller.execute(argv, cwd=cwd).result()
        if not reply.ok:
            raise AssertionError(f"`{reply.command}` failed: {reply}")
        return reply.word

    for addition in additions:
        call(repo, "git", "status", "--porcelain")
        call(repo, "git", "worktree", "add", "--quiet", "--detach", str(workspace))
        (workspace / addition.path).write_text("written\n")
        call(workspace, "git", "add", "--all")
        tree = call(workspace, "git", "write-tree")
        transport = call(workspace, "git", "commit-tree", "-p", "HEAD", "-m", addition.id, tree)
        call(repo, "git", "status", "--porcelain")
        call(repo, "git", "cherry-pick", "--no-commit", transport)
        call(repo, *PASS)
        call(repo, "git", "commit", "--quiet", "--message", addition.id)
        call(repo, "git", "worktree", "remove", "--force", str(workspace))
    call(repo, *PASS)


class DefaultPeer(PeerDriver):
    """The peer without the suite's short polls, waiting through its own runner."""

    def environment(self) -> dict[str, str]:
        tuned = super().environment().items()
        return {
            name: value for name, value in tuned if not name.endswith(("_POLL_SECS", "_GRACE_SECS"))
        }

    def wait(self, unit: Unit, max_secs: float) -> Reply:
        argv = [*self._runner, "wait", "--skill", "ce-work", f"--max-secs={max_secs}"]
        unit.controller.execute([*argv, str(unit.job_id)], cwd=unit.run.repo.path).result()
        return super().wait(unit, 0)


def available(checkout: Path | None, command: str | None) -> dict[str, Arm]:
    """The arms that these options make possible, the reference first."""
    reference = choice.reference(None)
    arms = {"reference": Arm(reference, by_dispatch)}
    if command:
        arms["command"] = Arm(choice.from_command(command, None), by_verbs)
    if checkout:
        arms["peer"] = Arm(DefaultPeer(checkout), by_verbs)
        arms["peer-short-poll"] = Arm(PeerDriver(checkout), by_verbs)
    return arms | {"git": Arm(reference, by_git)}
