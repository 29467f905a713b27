"""What every injector shares: the faults, the points where they strike, and one trial."""

import enum
import errno
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

PATIENCE = 120  # seconds after which a command counts as wedged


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


class Trial(ABC):
    """Runs commands and strikes once, at ``point``; with no point it surveys them instead.

    Counting goes on from one ``launch`` to the next. On leaving the ``with`` block, ``points``
    holds what a survey found and ``fired`` says where the fault really struck, if it did.
    """

    def __init__(self, scratch: Path, fault: Fault, point: Point | None) -> None:
        self.fault = fault
        self.point = point
        self.points: list[Point] = []
        self.fired: str | None = None
        self.directory = Path(tempfile.mkdtemp(dir=scratch))
        self.steps = self.directory / "steps"
        self.steps.mkdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        # Shims stay behind for a job that outlives the trial; without ``steps`` they do nothing.
        closed = self.steps.rename(self.directory / "closed")
        self._finish(sorted(closed.iterdir(), key=lambda step: int(step.name)))
        shutil.rmtree(closed)

    @abstractmethod
    def launch(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path
    ) -> subprocess.CompletedProcess[bytes]:
        """Run one command to its end, or to the fault."""

    @abstractmethod
    def _finish(self, steps: list[Path]) -> None:
        """Stop striking, and read the files of the steps that shims claimed."""

    def _start(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, stderr: int | None = None
    ) -> subprocess.Popen[bytes]:
        # Files, not pipes: a tracer or an orphan may hold them open long after the command ends.
        with (
            (self.directory / "stdout").open("wb") as out,
            (self.directory / "stderr").open("wb") as err,
        ):
            return subprocess.Popen(
                argv,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=stderr or err,
                start_new_session=True,
                # A shell makes its background jobs ignore Ctrl-C, and children inherit that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def _wait(self, process: subprocess.Popen[bytes]) -> subprocess.CompletedProcess[bytes]:
        try:
            code = process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise AssertionError(f"no answer {PATIENCE} s after {self.fault}") from None
        out, err = ((self.directory / name).read_bytes() for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(process.args, code, out, err)

    def _shim(self, name: str, action: str, program: str = "") -> Path:
        """Write a script that claims the next step as ``$step``, does ``action``, and goes on."""
        path = self.directory / "bin" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            steps = shlex.quote(str(self.steps))
            path.write_text(_SHIM.format(steps=steps, action=action, program=program))
            path.chmod(0o755)
        return path

    def _with_git_shim(self, env: Mapping[str, str], action: str) -> dict[str, str]:
        git = shutil.which("git", path=env["PATH"]) or "git"
        shim = self._shim("git", action, shlex.quote(git))
        return {**env, "PATH": f"{shim.parent}{os.pathsep}{env['PATH']}"}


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
