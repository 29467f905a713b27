"""Kernel locks. One ends with the last process that holds it, so it is never stale (S6)."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
from collections.abc import Callable, Iterator
from pathlib import Path

from cework.system import private

_TURN = 0.25


@contextlib.contextmanager
def holding(path: Path, impatient: Callable[[], None] = lambda: None) -> Iterator[int]:
    """Hold the lock for the block, and give its descriptor. The block never runs without it.

    ``impatient`` is called again and again while somebody else has it, and may raise to give up.
    """
    with _opened(path) as fd:
        while not _take(fd, fcntl.LOCK_EX, _TURN):
            impatient()
        yield fd


def is_held(path: Path, patience: float = 0) -> bool:
    """Whether a live process still holds the lock after ``patience`` seconds."""
    if not path.exists():
        return False
    with _opened(path) as fd:
        return not _take(fd, fcntl.LOCK_SH, patience)


def await_release(path: Path, at_most: float) -> None:
    is_held(path, at_most)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[int]:
    fd = private.open_file(path, os.O_RDWR | os.O_CREAT)
    try:
        yield fd
    finally:
        os.close(fd)


def _take(fd: int, mode: int, within: float) -> bool:
    """Take the lock the moment it is free, or give up after ``within`` seconds."""
    previous = signal.signal(signal.SIGALRM, _time_is_up)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, within, within)
            fcntl.flock(fd, mode if within else mode | fcntl.LOCK_NB)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except BlockingIOError:
        return False
    finally:
        signal.signal(signal.SIGALRM, previous)
    return True


def _time_is_up(*_: object) -> None:
    raise BlockingIOError
