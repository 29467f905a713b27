"""What a test left behind."""

from __future__ import annotations

import shlex
from collections.abc import Callable

from pytest_cework.harness.repos import Repo
from pytest_cework.harness.sandbox import Sandbox, wait_until

GRACE = 15.0
"""Seconds in which a process that is already on its way out may finish."""


def leaked_processes(sandbox: Sandbox) -> list[str]:
    """The processes that stay even when every gate is open."""
    sandbox.open_gates()
    if wait_until(lambda: not sandbox.processes(), GRACE):
        return []
    return [f"process {pid}: {shlex.join(argv)}" for pid, argv in sandbox.command_lines().items()]


def leaked_holdings(repo: Repo, excused: Callable[[str], bool]) -> list[str]:
    """The worktrees and refs that the test did not make and that nothing excuses."""
    if not (repo / ".git").exists():
        return []
    return [
        f"{'ref' if name.startswith('refs/') else 'worktree'} {name}"
        for name in sorted(repo.holdings() - repo.own)
        if not excused(name)
    ]
