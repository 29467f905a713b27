"""Run one command under caps, and end everything it started (R43, S7, S10).

Workers, checks and commit hooks all run here. A forked keeper stands between the caller and the
command, and the two watch each other: whichever is killed, the other ends the command.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cework.protocol.errors import Refusal
from cework.system import private, secrets

HARD_CAP = 7200
IDLE_CAP = 600
LOG_LIMIT = 8 << 20
TAIL = 2000
_PR_SET_CHILD_SUBREAPER = 36
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _cap(variable: str, default: int, *, zero_disables: bool = False) -> float:
    text = os.environ.get(variable) or str(default)
    with contextlib.suppress(ValueError):
        if 0 < float(text) < 1e9 or (zero_disables and float(text) == 0):
            return float(text)
    raise Refusal("bad-cap", f"{variable} must be a positive number of seconds, not {text!r}")


def hard_cap() -> float:
    return _cap("CE_PEER_HARD_SECS", HARD_CAP)


def idle_cap() -> float | None:
    return _cap("CE_PEER_IDLE_SECS", IDLE_CAP, zero_disables=True) or None


def mark(token: str) -> str:
    """The environment variable by which a later process can find what ``token`` started."""
    return f"CEWORK_OWNER_{token}"


def stop(token: str, *, descendants: bool = False) -> None:
    from cework.system import processes

    processes.stop(mark(token), descendants=descendants)


def close_all_but(*keep: int) -> None:
    """In a forked child, let go of the parent's locks and terminal."""
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(null, fd)
    for fd in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, *keep}:
        with contextlib.suppress(OSError):  # the listing names its own descriptor
            os.close(fd)


@contextlib.contextmanager
def forked_child() -> Iterator[None]:
    """Keep a forked child from ever returning into its parent's stack."""
    try:
        yield
    finally:
        os._exit(0)


class Log:
    """A redacted log that keeps the head and the tail of any amount of output."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.tail = b""
        self._size = 0
        self._redactor = secrets.Redactor()
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        self._file = open(private.open_file(path, flags), "wb", buffering=0)  # noqa: SIM115

    def write(self, chunk: bytes) -> bytes:
        """Log ``chunk`` and return its redacted form. An empty chunk ends the log."""
        safe = self._redactor.feed(chunk)
        if safe and self._size < LOG_LIMIT:
            self._file.write(safe[: LOG_LIMIT - self._size])
        else:
            os.utime(self._file.fileno())  # the log's time is the latest activity
        self._size += len(safe)
        self.tail = (self.tail + safe[-TAIL:])[-TAIL:]
        if not chunk:
            if self._size > LOG_LIMIT:
                self._file.write(b"\n[cut: %d bytes in all, ending]\n" % self._size + self.tail)
            self._file.close()
        return safe


class Exit(NamedTuple):
    """How a command ended. ``code`` is None unless it ended by itself."""

    code: int | None
    reason: str
    timed_out: bool = False


class Command(NamedTuple):
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    token: str
    hold: private.Lock
    """A lock to keep until the last process is gone, even if the caller dies."""
    stdin: Path | None = None
    idle: float | None = None
    is_commit: bool = False
    """A commit may ask for a passphrase on the terminal, and leave a signing agent running."""

    def run(
        self,
        output: Callable[[bytes], object],
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Exit:
        """Run to the end, handing over stdout and stderr in chunks and then one empty chunk."""
        hard = hard_cap()
        (out, out_w), (verdict, verdict_w), (lifeline_r, lifeline) = os.pipe(), os.pipe(), os.pipe()
        # A signal waits until we can end the keeper, or the command would run beside the rollback.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
        keeper = os.fork()
        if not keeper:
            with forked_child():
                close_all_but(out_w, verdict_w, lifeline_r, self.hold.fd)
                os.write(verdict_w, self._keep(out_w, lifeline_r, hard).encode())
        try:
            for fd in (out_w, verdict_w, lifeline_r):
                os.close(fd)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
            meanwhile()
            idle = not self._relay(out, verdict, output)
        finally:
            os.close(lifeline)
            said = os.read(verdict, 64).decode()
            os.waitpid(keeper, 0)
            if not said:
                stop(self.token)
            os.close(out)
            os.close(verdict)
        output(b"")
        if idle:
            return Exit(None, f"was silent for its idle cap of {self.idle:g} s", timed_out=True)
        if said == "cap":
            return Exit(None, f"ran past its hard cap of {hard:g} s", timed_out=True)
        if said in ("", "stopped"):
            return Exit(None, "lost its supervisor and was stopped")
        return Exit(int(said), f"exited with status {said}")

    def _relay(self, out: int, verdict: int, output: Callable[[bytes], object]) -> bool:
        """Pass output on until the keeper has a verdict. False if the command fell idle first."""
        watched = [out, verdict]
        while ready := select.select(watched, [], [], self.idle)[0]:
            if out in ready:
                # One read empties a pipe, so nothing written before the verdict is lost.
                if chunk := os.read(out, 1 << 20):
                    output(chunk)
                else:
                    watched.remove(out)
            if verdict in ready:
                return True
        return False

    def _keep(self, out: int, lifeline: int, hard: float) -> str:
        """Be the keeper: start the command, outlive it, and say how it ended."""
        group = os.getpgrp()
        os.setpgid(0, 0)  # a signal to the caller's group must leave us to tidy up
        if sys.platform == "linux":
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        for signum in (signal.SIGCHLD, *STOPS):
            signal.signal(signum, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
        try:
            child = subprocess.Popen(
                self.argv,
                cwd=self.cwd,
                env={**self.env, mark(self.token): "1"},
                stdin=private.open_file(self.stdin, os.O_RDONLY) if self.stdin else None,
                stdout=out,
                stderr=out,
                start_new_session=not self.is_commit,
                process_group=group if self.is_commit else None,
            )
        except OSError as error:
            os.write(out, f"cannot start {self.argv[0]}: {error}\n".encode(errors="replace"))
            return "127"
        verdict = _outlive(child, lifeline, woken, time.monotonic() + hard)
        if not (self.is_commit and verdict == "0") and _has_descendants():
            stop(self.token, descendants=True)
            _has_descendants()
        return verdict


def _outlive(child: subprocess.Popen[bytes], lifeline: int, woken: int, deadline: float) -> str:
    while child.poll() is None:
        ready = select.select([lifeline, woken], [], [], max(deadline - time.monotonic(), 0))[0]
        if not ready:
            return "cap"
        if lifeline in ready or set(os.read(woken, 256)) != {signal.SIGCHLD}:
            return "stopped"
    return str(child.returncode)


def _has_descendants() -> bool:
    """Collect the dead, and say whether any may live. On Linux, orphans become our children."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return sys.platform != "linux"
    return True
