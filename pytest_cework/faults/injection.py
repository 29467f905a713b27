"""What every injector shares: the faults, the points where they strike, and one injection."""

import enum
import errno
import shlex
import shutil
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

# Under noclobber, creating a file is an atomic claim, so concurrent programs get distinct numbers.
_SHIM = """\
#!/bin/sh
set -C -- {program} "$@"
n=1
while [ -d {steps} ]; do
  step={steps}/$n
  if true 2>/dev/null >"$step"; then
    {action}
    break
  fi
  n=$((n + 1))
done
exec "$@"
"""

# Ctrl-C goes to a process group, and a shell's background jobs inherit it as ignored.
_LEAD = """\
import _signal, os, sys
if os.getpgrp() != os.getpid():
    os.setsid()
for number in _signal.SIGINT, _signal.SIGPIPE, _signal.SIGXFSZ:
    _signal.signal(number, _signal.SIG_DFL)
{more}
os.execvp(sys.argv[1], sys.argv[1:])
"""


class Fault(enum.StrEnum):
    """Something that goes wrong while a command runs."""

    KILL = "kill"  # SIGKILL of the whole process tree
    CTRL_C = "ctrl-c"  # SIGINT of the foreground process group, as a terminal sends it
    TERM = "term"  # SIGTERM of the command alone, as a host's timeout sends it
    ENOSPC = "enospc"
    EIO = "eio"

    @property
    def errno(self) -> int | None:
        """The error that one call fails with, or None if the fault is a signal."""
        return {Fault.ENOSPC: errno.ENOSPC, Fault.EIO: errno.EIO}.get(self)


class Point(NamedTuple):
    """A place to strike, as a survey found it."""

    number: int  # counted from 1; of the step, or of the program if there is a ``call``
    what: str = ""
    call: str = ""  # a system call, and which of that program's uses of it
    nth: int = 0
    name: str = ""  # the same in every run, as the rest need not be
    effect: str = ""  # the call's durable effect, and which of those it is
    occurrence: int = 0


class Injection(ABC):
    """Strikes the commands that it wraps once, at ``point``; with no point it surveys them.

    Counting goes on from one command to the next. On leaving the ``with`` block, ``points``
    holds what a survey found and ``fired`` says where the fault really struck, if it did.
    """

    def __init__(self, scratch: Path, fault: Fault, point: Point | None) -> None:
        self.fault = fault
        self.point = point
        self.points: list[Point] = []
        self.fired: str | None = None
        self.effect_of: Callable[[str], str | None] | None = None
        """Given this, an injector that can will find its point by effect, and not by number."""
        self.directory = Path(tempfile.mkdtemp(dir=scratch))
        self.steps = self.directory / "steps"
        self.steps.mkdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        # Shims stay behind for a job that outlives this block; without ``steps`` they do nothing.
        closed = self.steps.rename(self.directory / "closed")
        self._finish(sorted(closed.iterdir(), key=lambda step: int(step.name)))
        shutil.rmtree(closed)

    @abstractmethod
    def wrap(self, argv: Sequence[str]) -> list[str]:
        """The command line to run, once, in place of ``argv``."""

    @abstractmethod
    def _finish(self, steps: list[Path]) -> None:
        """Stop striking, and read the files of the steps that shims claimed."""

    def _shim(self, name: str, action: str, program: str = "") -> str:
        """Write a script that claims the next step as ``$step``, does ``action``, and goes on."""
        path = self.directory / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            steps = shlex.quote(str(self.steps))
            path.write_text(_SHIM.format(steps=steps, action=action, program=program))
            path.chmod(0o755)
        return str(path)

    def _shimming_git(self, action: str, setup: str = "") -> list[str]:
        """A prefix that puts a shim for git on PATH; ``setup`` sees ``directory`` as $0."""
        self._shim("bin/git", action, shlex.quote(str(self.directory / "real" / "git")))
        real = 'mkdir -p "$0/real"; ln -sf "$(command -v git)" "$0/real"'
        script = f'{real}; PATH=$0/bin:$PATH; {setup} exec "$@"'
        return ["/bin/sh", "-c", script, str(self.directory)]


def as_group_leader(more: str = "") -> list[str]:
    """A prefix that gives a command its own process group, then runs the Python code ``more``."""
    return [sys.executable, "-ISc", _LEAD.format(more=more)]
