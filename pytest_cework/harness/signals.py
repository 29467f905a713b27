"""Make a cancelled job and a closed terminal end a run as Ctrl-C does."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator

_ECHO = 5.0
"""Seconds for which a further signal does not cut the clearing up short. A hang-up comes twice."""


class Stopped(KeyboardInterrupt):
    """A signal that, unlike Ctrl-C, may have reached this process and not its children."""


class _Interrupter:
    def __init__(self) -> None:
        self._owner = os.getpid()
        self._deaf_until = 0.0

    def __call__(self, signum: int, frame: object) -> None:
        if os.getpid() != self._owner:  # A test's forked child dies as it would have.
            signal.signal(signum, signal.SIG_DFL)
            signal.raise_signal(signum)
        elif time.monotonic() >= self._deaf_until:
            self._deaf_until = time.monotonic() + _ECHO
            raise Stopped(f"Interrupted by {signal.Signals(signum).name}.")


@contextlib.contextmanager
def as_ctrl_c() -> Iterator[None]:
    """Within the block, SIGTERM and SIGHUP raise ``KeyboardInterrupt``.

    A signal that is ignored, or that has a handler before or during the block, is left alone.
    """
    handler, signums = _Interrupter(), (signal.SIGTERM, signal.SIGHUP)
    if threading.current_thread() is threading.main_thread():
        for signum in signums:
            if signal.getsignal(signum) == signal.SIG_DFL:
                signal.signal(signum, handler)
    try:
        yield
    finally:
        for signum in signums:
            if signal.getsignal(signum) is handler:
                signal.signal(signum, signal.SIG_DFL)
