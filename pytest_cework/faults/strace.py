"""The Linux injector: its points are the system calls that change the file system."""

import contextlib
import ctypes
import errno
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from pytest_cework.faults.injection import Fault, Injection, Point, as_group_leader

_OPENS = {"open", "openat"}
_WRITES = {"write", "writev", "pwrite64", "sendfile", "ftruncate", "fchmod"}
_SYNCS = {"fsync", "fdatasync"}  # can fail, but change nothing that a later process sees
_REMOVES = {"unlink", "unlinkat", "rmdir"}  # need no space
_NAMES = {"rename", "renameat", "renameat2", "link", "linkat", "symlink", "symlinkat"}
_CHANGES = _OPENS | _WRITES | _REMOVES | _NAMES | {"mkdir", "mkdirat", "chmod", "fchmodat"}
_CALLS = {Fault.ENOSPC: (_CHANGES | _SYNCS) - _REMOVES, Fault.EIO: _CHANGES | _SYNCS}

_LINE = re.compile(r"(?:\[pid +)?(?P<pid>\d*)\]? *(?P<call>\w+)\((?P<rest>.*)")
_NOT_STATE = re.compile(r"[<\"]/(dev/(null|tty|pts)|proc/)|__pycache__|\(deleted\)")
_CWD = re.compile(r"AT_FDCWD<[^>]*>, ")
STRACE = shutil.which("strace") or "strace"

# strace's stderr becomes a packet pipe of one page, and the command's own waits as descriptor 9.
_INTO_PIPE = """\
import fcntl
pipe = os.open({fifo!r}, os.O_WRONLY)
fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_DIRECT)
fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1)
os.write(pipe, b"%d" % os.getpid())
os.dup2(2, 9)
os.dup2(pipe, 2)
"""


def usable() -> bool:
    """Whether strace is installed and may trace here, which some containers forbid."""
    if sys.platform != "linux" or not shutil.which("strace"):
        return False
    tried = subprocess.run([STRACE, "-qqo", os.devnull, "true"], capture_output=True)
    return tried.returncode == 0


def injection(scratch: Path, fault: Fault, point: Point | None) -> Injection:
    """An injection of the kind that ``fault`` needs."""
    return (Errors if fault.errno else Signals)(scratch, fault, point)


def _options(fault: Fault) -> list[str]:
    calls = ",".join(f"?{call}" for call in sorted(_CALLS.get(fault, _CHANGES)))
    return ["-qq", "-y", "-s0", "--signal=none", f"--trace={calls}"]


def _mutation(line: str, ours: Path) -> str | None:
    """Describe a traced call if it changes a file that is neither a device nor the injector's."""
    match = _LINE.match(line)
    if not match or _NOT_STATE.search(line) or str(ours) in line:
        return None
    call, rest = match["call"], match["rest"]
    if " = -1 " in rest and "(INJECTED)" not in rest:
        return None
    if call in _OPENS and not re.search("O_CREAT|O_TRUNC", rest):
        return None
    if call in _WRITES | _SYNCS and not re.match(r"\d+</", rest):
        return None
    return f"{call}({_CWD.sub('', re.split(r'[)] += | <unfinished', rest)[0])})"


class Signals(Injection):
    """Signals the command just after the Nth mutation by any process of its tree.

    strace writes once as a call begins and once as it ends, into a pipe with room for one write.
    While the end of a call lies unread there, no other traced call can begin, so the signal
    arrives at exactly that point whatever the load.
    """

    def __init__(self, scratch: Path, fault: Fault, point: Point | None) -> None:
        super().__init__(scratch, fault, point)
        self._followers: list[threading.Thread] = []
        self._occurrences = 0
        self._killer: threading.Thread | None = None

    def wrap(self, argv: Sequence[str]) -> list[str]:
        fifo = self.directory / f"trace-{len(self._followers)}"
        os.mkfifo(fifo)
        # The thread lasts as long as the tree does: a detached job cannot outlive its tracer.
        self._followers.append(threading.Thread(target=self._follow, args=[fifo], daemon=True))
        self._followers[-1].start()
        # -DDD keeps the tracer out of the way: the command keeps its pid and its exit status.
        tracer = [STRACE, "-DDD", "-f", "--seccomp-bpf", *_options(self.fault)]
        own_stderr = ["/bin/sh", "-c", 'exec "$@" 2>&9 9>&-', "sh"]
        return [*as_group_leader(_INTO_PIPE.format(fifo=str(fifo))), *tracer, *own_stderr, *argv]

    def _follow(self, fifo: Path) -> None:
        writes = _peek_each(os.open(fifo, os.O_RDONLY))
        leader, tracer, line = int(next(writes)), None, ""
        for write in writes:
            tracer = tracer or _tracer_of(leader)
            line += os.fsdecode(write)
            if not line.endswith("\n"):
                continue
            what, line = _mutation(line, self.directory), ""
            # Once the command has ended, only a kill of the tree can reach the job that it left.
            if what and self.steps.exists() and (self.fault is Fault.KILL or _tracer_of(leader)):
                self.points.append(Point(len(self.points) + 1, what))
                if self._is_the_point(what):
                    self._strike(leader, tracer, what)

    def _is_the_point(self, what: str) -> bool:
        if not self.point:
            return False
        if not (self.point.effect and self.effect_of):
            return self.point.number == len(self.points)
        if self.effect_of(what) != self.point.effect:
            return False
        self._occurrences += 1
        return self._occurrences == self.point.occurrence

    def _strike(self, leader: int, tracer: int | None, what: str) -> None:
        self.fired = what
        try:
            if self.fault is Fault.CTRL_C:
                os.killpg(leader, signal.SIGINT)
            elif self.fault is Fault.TERM:
                os.kill(leader, signal.SIGTERM)
            else:
                self._killer = threading.current_thread()
                _kill_tracees(tracer)
        except ProcessLookupError:
            self.fired = None

    def _finish(self, steps: list[Path]) -> None:
        if self._killer:
            self._killer.join()  # It ends when the tracer does, which is when the tree is dead.


def _peek_each(pipe: int) -> Iterator[bytes]:
    """Yield each write to ``pipe`` while it still fills the pipe; close the pipe at the end."""
    tee = ctypes.CDLL(None, use_errno=True).tee
    copy_out, copy_in = os.pipe()
    while size := tee(pipe, copy_in, ctypes.c_size_t(65536), 0):
        if size > 0:
            yield os.read(copy_out, size)
            os.read(pipe, size)
        elif (code := ctypes.get_errno()) != errno.EINTR:
            raise OSError(code, os.strerror(code))
    for descriptor in (pipe, copy_out, copy_in):
        os.close(descriptor)


def _tracer_of(pid: int) -> int | None:
    try:
        status = Path(f"/proc/{pid}/status").read_bytes()
    except OSError:
        return None
    return int(status.partition(b"TracerPid:")[2].split()[0]) or None


def _kill_tracees(tracer: int | None) -> None:
    """Kill all that ``tracer`` traces: the whole tree, those that left their session included."""
    killed: set[int] = set()
    while tracer and (found := {p for p in psutil.pids() if _tracer_of(p) == tracer} - killed):
        for pid in found:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        killed |= found


class Errors(Injection):
    """Fails one mutation by the command itself or by one of the git commands that it runs.

    strace counts calls for each process apart, so tracing the whole tree could only ever reach
    the first git that makes a given call. Instead a shim numbers the programs and traces one.
    """

    def wrap(self, argv: Sequence[str]) -> list[str]:
        return [*self._shimming_git(self._action("-f")), self._shim("self", self._action()), *argv]

    def _action(self, *follow: str) -> str:
        # Filtering by status makes strace print whole lines, even for concurrent calls.
        tracer = [STRACE, *follow, *_options(self.fault), "--status=successful,failed"]
        if not self.point:
            return f'exec {shlex.join(tracer)} -o "$step" "$@"'
        number, call, nth = self.point.number, self.point.call, self.point.nth
        tracer.append(f"--inject={call}:error={self.fault.name}:when={nth}")
        return f'[ $n != {number} ] || exec {shlex.join(tracer)} -o "$step" "$@"'

    def _finish(self, steps: list[Path]) -> None:
        for step in steps:
            uses: Counter[tuple[str, str]] = Counter()
            found: dict[tuple[str, int], str] = {}
            for line in os.fsdecode(step.read_bytes()).splitlines():
                if not (match := _LINE.match(line)):
                    continue
                uses[match["pid"], match["call"]] += 1
                if what := _mutation(line, self.directory):
                    found.setdefault((match["call"], uses[match["pid"], match["call"]]), what)
                    if "(INJECTED)" in line:
                        self.fired = self.fired or what
            self.points += [Point(int(step.name), what, *use) for use, what in found.items()]
