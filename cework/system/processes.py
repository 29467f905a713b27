"""Find and stop processes by evidence that they are ours (S6, S7).

psutil is slow to import, so callers import this module only when something is left to find.
"""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Collection
from pathlib import Path

import psutil

GRACE = 2.0


def _owned(mark: str, descendants: bool) -> set[psutil.Process]:
    me = psutil.Process()
    marked = {p for p in psutil.process_iter(["environ"]) if mark in (p.info["environ"] or ())}
    found = marked - {me, *me.parents()}
    for root in [*found, *([me] if descendants else [])]:
        with contextlib.suppress(psutil.Error):
            found.update(root.children(recursive=True))
    return found


def stop(mark: str, *, descendants: bool = False) -> None:
    """End each process that has the variable ``mark``, and all that those started.

    They get a moment to tidy up first, since a killed git leaves its locks behind.
    """
    deadline = time.monotonic() + GRACE
    asked: set[psutil.Process] = set()
    while time.monotonic() < deadline + 10 * GRACE:
        alive = False
        for process in _owned(mark, descendants) | asked:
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
            if process.uids().real == os.getuid() and any(
                file.path in names for file in process.open_files()
            ):
                return True
    return False
