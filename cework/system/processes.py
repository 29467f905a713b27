"""Find and stop processes by evidence that they are ours (S6, S7)."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Collection
from pathlib import Path

import psutil

GRACE = 2.0


def mark(token: str) -> dict[str, str]:
    """The environment variable by which a later process can find what ``token`` started."""
    return {f"CEWORK_OWNER_{token}": "1"}


def stop(token: str, *, session: int | None = None, descendants: bool = False) -> None:
    """End each process that is marked with ``token`` or is in ``session``, and all they started.

    They get a moment to tidy up first, since a killed git leaves its locks behind.
    """
    deadline = time.monotonic() + GRACE
    asked: set[psutil.Process] = set()
    while time.monotonic() < deadline + 10 * GRACE:
        alive = False
        for process in _owned(token, session, descendants) | asked:
            with contextlib.suppress(psutil.Error):
                if process.status() == psutil.STATUS_ZOMBIE:
                    continue
                if time.monotonic() > deadline:
                    process.kill()
                elif process not in asked:
                    process.send_signal(signal.SIGTERM)
                    asked.add(process)
                alive = True
        if not alive:
            return
        time.sleep(0.005)


def _owned(token: str, session: int | None, descendants: bool) -> set[psutil.Process]:
    me = psutil.Process()
    others = set(psutil.process_iter(["environ"])) - {me, *me.parents()}
    (variable,) = mark(token)
    marked = {process for process in others if variable in (process.info["environ"] or ())}
    # macOS hides the environment of its own programs, /bin/sh among them. Their session, which
    # holds their process group, still shows whose they are.
    sessions = {process.pid for process in marked} | {session}
    found = marked | {process for process in others if _session_of(process) in sessions}
    roots = {*found, me} if descendants else set(found)
    for root in roots:
        with contextlib.suppress(psutil.Error):
            found.update(root.children(recursive=True))
    return found


def _session_of(process: psutil.Process) -> int:
    try:
        return os.getsid(process.pid)
    except OSError:
        return -1


def may_own(locks: Collection[Path], places: Collection[Path]) -> bool:
    """Whether a live process has one of ``locks`` open, or is a git at work in ``places``."""
    names = set(map(str, locks))
    me = psutil.Process()
    for process in set(psutil.process_iter()) - {me, *me.parents()}:
        with contextlib.suppress(psutil.Error):
            # git closes a lock file, yet keeps it, while an editor or a hook runs.
            if process.name() == "git" and process.status() != psutil.STATUS_ZOMBIE:
                cwd = Path(process.cwd())
                if any(cwd.is_relative_to(place) for place in places):
                    return True
            is_the_users = process.uids().real == os.getuid()
            if is_the_users and any(file.path in names for file in process.open_files()):
                return True
    return False
