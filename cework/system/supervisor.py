"""Run one command under caps, and end everything it started (R43, S7).

Workers, checks and commit hooks all run here. A forked keeper stands between the caller and the
command, and the two watch each other: whichever is killed, the other ends the command.
"""

from __future__ import annotations

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cework.system import caps, private, processes, signals

_PR_SET_CHILD_SUBREAPER = 36


class Command(NamedTuple):
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    token: str
    hold: int
    """A lock to keep until the last process is gone, even if the caller dies."""
    stdin: Path | None = None
    idle: float | None = None
    is_commit: bool = False
    """A commit may ask for a passphrase on the terminal, and leave a signing agent running."""


class Exit(NamedTuple):
    """How a command ended. ``code`` is None unless it ended by itself."""

    code: int | None
    reason: str
    timed_out: bool = False


class _Ends(NamedTuple):
    """One side's ends of the pipes between the caller and the keeper."""

    output: int
    session: int
    verdict: int
    lifeline: int
    """Nothing is written to it. The keeper stops the command when the caller's end closes."""


def run(command: Command, output: Callable[[bytes], object]) -> Exit:
    """Run to the end, handing over stdout and stderr in chunks and then one empty chunk."""
    hard = caps.hard_cap()
    ours, keepers = _pipes()
    try:
        with signals.forked(
            lambda: _keep(command, keepers, hard),
            keep=[*keepers, command.hold],
            dismiss=lambda: os.close(ours.lifeline),
        ):
            _close(*keepers)
            fell_idle = not _relay(ours, output, command.idle)
    finally:
        verdict = _read(ours.verdict)
        if not verdict:
            session = _read(ours.session)
            processes.stop(command.token, session=int(session) if session else None)
        _close(ours.output, ours.session, ours.verdict)
    output(b"")
    if fell_idle:
        return Exit(None, f"was silent for its idle cap of {command.idle:g} s", timed_out=True)
    if verdict == "cap":
        return Exit(None, f"ran past its hard cap of {hard:g} s", timed_out=True)
    if verdict in ("", "stopped"):
        return Exit(None, "lost its supervisor and was stopped")
    return Exit(int(verdict), f"exited with status {verdict}")


def _pipes() -> tuple[_Ends, _Ends]:
    output, session, verdict, lifeline = (os.pipe() for _ in range(4))
    ours = _Ends(output[0], session[0], verdict[0], lifeline[1])
    keepers = _Ends(output[1], session[1], verdict[1], lifeline[0])
    return ours, keepers


def _close(*fds: int) -> None:
    for fd in fds:
        os.close(fd)


def _read(fd: int) -> str:
    """What the keeper wrote before it ended, if anything."""
    if select.select([fd], [], [], 0)[0]:
        return os.read(fd, 64).decode()
    return ""


def _relay(ends: _Ends, output: Callable[[bytes], object], idle: float | None) -> bool:
    """Pass output on until the keeper has a verdict. False if the command fell idle first."""
    watched = [ends.output, ends.verdict]
    while ready := select.select(watched, [], [], idle)[0]:
        if ends.output in ready:
            # One read empties a pipe, so nothing written before the verdict is lost.
            if chunk := os.read(ends.output, 1 << 20):
                output(chunk)
            else:
                watched.remove(ends.output)
        if ends.verdict in ready:
            return True
    return False


def _keep(command: Command, ends: _Ends, hard: float) -> None:
    """Be the keeper: start the command, outlive it, and say how it ended."""
    os.dup2(ends.output, 2)  # a crash of the keeper's own goes to the command's log
    callers_group = os.getpgrp()
    os.setpgid(0, 0)  # a signal to the caller's group must leave us to tidy up
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    woken = _signals_as_pipe()
    try:
        child = _start(command, ends.output, callers_group)
    except OSError as error:
        os.write(2, f"cannot start {command.argv[0]}: {error}\n".encode(errors="replace"))
        os.write(ends.verdict, b"127")
        return
    try:
        os.write(ends.session, b"%d" % child.pid)
        verdict = _outlive(child, ends.lifeline, woken, time.monotonic() + hard)
    except BrokenPipeError:  # the caller is dead already
        verdict = "stopped"
    is_spared = command.is_commit and verdict == "0"
    # On Linux orphans become our children, so with no child left there is nothing to look for.
    if not is_spared and (_reap() or sys.platform != "linux"):
        processes.stop(command.token, session=child.pid, descendants=True)
        _reap()
    os.write(ends.verdict, verdict.encode())


def _signals_as_pipe() -> int:
    """A descriptor from which the number of each signal can be read."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for signum in (signal.SIGCHLD, *signals.STOPS):
        signal.signal(signum, lambda *_: None)
    signals.hear()
    return woken


def _start(command: Command, output: int, callers_group: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command.argv,
        cwd=command.cwd,
        env={**command.env, **processes.mark(command.token)},
        stdin=private.open_file(command.stdin, os.O_RDONLY) if command.stdin else None,
        stdout=output,
        stderr=output,
        start_new_session=not command.is_commit,
        process_group=callers_group if command.is_commit else None,
    )


def _outlive(child: subprocess.Popen[bytes], lifeline: int, woken: int, deadline: float) -> str:
    while child.poll() is None:
        ready = select.select([lifeline, woken], [], [], max(deadline - time.monotonic(), 0))[0]
        if not ready:
            return "cap"
        if lifeline in ready or set(os.read(woken, 256)) != {signal.SIGCHLD}:
            return "stopped"
    return str(child.returncode)


def _reap() -> bool:
    """Collect our dead children. Returns whether any still lives."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
