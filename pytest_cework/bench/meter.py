"""Measure a piece of work with every process that it starts, detached ones included."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import resource
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn

import msgspec

from pytest_cework.lab import Lab

Work = Callable[[], float | None]
"""Does the work. It may return the seconds that count, if those are not the whole of it."""

LINGER = 120.0
"""How long detached processes may outlive the work, in seconds."""

_SET_CHILD_SUBREAPER = 36

# A child's peak memory starts from its parent's, so each command gets a small parent.
_PEAK = """\
import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
print(usage.ru_maxrss, file=open(sys.argv[1], "a"))
sys.exit(os.waitstatus_to_exitcode(status))
"""
# -DD keeps the tracer out of the way: a verb returns while its detached job is still traced.
_STRACE = ("strace", "-DD", "-fzqqA", "--seccomp-bpf", "--trace=clone,clone3,fork,vfork")
_NEW_PROCESS = re.compile(r"\b(?:clone3?|v?fork)\((?!.*CLONE_THREAD)")


class WorkFailed(Exception):
    """The work did not do what it should, so its cost means nothing."""


class Cost(NamedTuple):
    """Seconds of wall and CPU time, and the peak memory of the largest detached process."""

    wall: float
    cpu: float
    detached_kb: int


def timed(lab: Lab, work: Work) -> Cost:
    """Do the work in a fork, while this process adopts and reaps whatever detaches from it."""
    outcome = lab.sandbox.private / "outcome.json"
    cpu, peak = 0.0, 0
    with _adopting():
        if not (child := os.fork()):
            _do(work, outcome.write_bytes)
        watchdog = threading.Timer(LINGER, lab.sandbox.kill_all)
        try:
            with contextlib.suppress(ChildProcessError):
                while True:
                    pid, _, usage = os.wait4(-1, 0)
                    if pid == child:
                        watchdog.start()
                    else:
                        cpu, peak = cpu + _cpu(usage), max(peak, usage.ru_maxrss)
        finally:
            watchdog.cancel()
    result = msgspec.json.decode(outcome.read_bytes())
    if isinstance(result, str):
        raise WorkFailed(result)
    return Cost(result[0], result[1] + cpu, peak)


def traced(lab: Lab, work: Work) -> tuple[float, int | None]:
    """The largest process in MB, and with strace how many started. Too intrusive to be timed."""
    peaks, trace = lab.sandbox.private / "peaks", lab.sandbox.private / "trace"
    tracer = [*_STRACE, f"--output={trace}"] if shutil.which("strace") else []
    wrapper = [sys.executable, "-ISc", _PEAK, str(peaks), *tracer]
    with lab.controller.wrapped(lambda argv: [*wrapper, *argv]):
        cost = timed(lab, work)
    commands = [int(line) for line in peaks.read_text().split()]
    processes = len(commands) + len(_NEW_PROCESS.findall(trace.read_text())) if tracer else None
    return max(cost.detached_kb, *commands) / 1024, processes


def _do(work: Work, deliver: Callable[[bytes], object]) -> NoReturn:
    try:
        started = time.perf_counter()
        wall = work() or time.perf_counter() - started
        deliver(msgspec.json.encode([wall, _cpu(resource.getrusage(resource.RUSAGE_CHILDREN))]))
    except BaseException as error:
        deliver(msgspec.json.encode(str(error) or repr(error)))
    finally:
        os._exit(0)


def _cpu(usage: resource.struct_rusage) -> float:
    return usage.ru_utime + usage.ru_stime


@contextlib.contextmanager
def _adopting() -> Iterator[None]:
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
