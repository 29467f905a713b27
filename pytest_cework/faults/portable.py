"""The injector for machines without strace.

Its points lie just before each git command and, in a Python program, just before each mutation
that raises an audit event. It cannot stop git halfway, as strace can.
"""

import contextlib
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import psutil

from pytest_cework.faults.injection import Fault, Injection, Point, as_group_leader

_STRIKES = {
    Fault.KILL: "kill -s KILL -- -$leader 0",
    Fault.CTRL_C: "kill -s INT -- -$leader",
    Fault.TERM: "kill -s TERM $leader",
}

# Python imports this at start-up, in any version that a controller may run on.
_SITECUSTOMIZE = """\
import os, sys

STEPS, STRIKE, TARGET, ERRNO = {settings!r}
CHANGES = "os.rename os.remove os.rmdir os.mkdir os.link os.symlink os.chmod os.truncate".split()

def hook(event, args):
    if event not in CHANGES and not (event == "open" and args[2] & (os.O_CREAT | os.O_TRUNC)):
        return
    path = str(args[0])
    if STEPS in path or "__pycache__" in path or path == os.devnull:
        return
    if event == "open" and isinstance(args[0], int):
        return
    n = 1
    while os.path.isdir(STEPS):
        try:
            step = os.open(os.path.join(STEPS, str(n)), os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        except OSError:
            n += 1
            continue
        os.write(step, os.fsencode(event + " " + path))
        os.close(step)
        if n == TARGET and ERRNO:
            raise OSError(ERRNO, os.strerror(ERRNO), path)
        if n == TARGET:
            os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", STRIKE], {{}}), 0)
        return

sys.addaudithook(hook)
"""


class Portable(Injection):
    """Strikes from a git shim on PATH and from a ``sitecustomize`` module on PYTHONPATH."""

    def wrap(self, argv: Sequence[str]) -> list[str]:
        target = self.point.number if self.point else 0
        if code := self.fault.errno:
            strike = f"echo {shlex.quote(f'fatal: {os.strerror(code)}')} >&2; exit 128"
        else:
            leader = shlex.quote(str(self.directory / "leader"))
            strike = f"read leader <{leader}; {_STRIKES[self.fault]}"
        settings = (str(self.steps), strike, target, code)
        (self.directory / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(settings=settings))
        shimmed = self._shimming_git(
            f'printf %s "$*" >>"$step"; [ $n != {target} ] || {{ {strike}; }}',
            setup='echo $$ >"$0/leader"; export PYTHONPATH="$0${PYTHONPATH:+:$PYTHONPATH}";',
        )
        return [*as_group_leader(), *shimmed, *argv]

    def _kill_descendants(self) -> None:
        """Kill those that left the process group; the shim on their PATH shows they are ours."""
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if str(self.directory) in process.environ().get("PATH", ""):
                    process.kill()

    def _finish(self, steps: list[Path]) -> None:
        self.points = [Point(int(step.name), os.fsdecode(step.read_bytes())) for step in steps]
        if self.point and self.point.number <= len(self.points):
            self.fired = self.points[self.point.number - 1].what
            if self.fault is Fault.KILL:
                self._kill_descendants()
