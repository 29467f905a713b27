"""Being asked to stop, and forking without losing such a request."""

from __future__ import annotations

import contextlib
import os
import signal
import traceback
from collections.abc import Callable, Collection, Iterator
from typing import NoReturn

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def interrupt_once() -> None:
    """Make the first request to stop a KeyboardInterrupt, and ignore the rest.

    What follows the first is a rollback, which a second Ctrl-C must not cut short (S5). The gits
    that it runs inherit the deafness.
    """
    for signum in STOPS:
        if signal.getsignal(signum) != signal.SIG_IGN:  # as under nohup
            signal.signal(signum, interrupt)


def interrupt(*_: object) -> NoReturn:
    for signum in STOPS:
        signal.signal(signum, signal.SIG_IGN)
    raise KeyboardInterrupt


def hear() -> None:
    """Let held signals in. A forked child calls this once it is ready for them."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)


@contextlib.contextmanager
def forked(
    child: Callable[[], None], keep: Collection[int], dismiss: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Run ``child`` beside the block, with only the descriptors ``keep``.

    However the block ends, ``dismiss`` is called and the child is waited for. Signals are held
    across the fork: the child would unwind into our stack, or we would leave it running.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
    try:
        pid = os.fork()
    except OSError:
        hear()
        raise
    if pid == 0:
        _be(child, keep)
    try:
        hear()
        yield
    finally:
        dismiss()
        os.waitpid(pid, 0)


def _be(child: Callable[[], None], keep: Collection[int]) -> NoReturn:
    try:
        _close_all_but(keep)
        child()
    except Exception:
        os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(0)


def _close_all_but(keep: Collection[int]) -> None:
    """Let go of the parent's locks and terminal."""
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(null, fd)
    for fd in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, *keep}:
        with contextlib.suppress(OSError):  # the listing names its own descriptor
            os.close(fd)
