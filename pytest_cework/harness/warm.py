"""Start a Python controller many times in one lab, and pay for its imports once."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_SERVER = Path(__file__).with_name("warm_server.py")


class Preload(NamedTuple):
    """A controller's Python scripts, which lie in one directory, and the modules that they use.

    Importing those must have no effect that depends on the call's arguments, directory or time.
    """

    scripts: Sequence[str]
    modules: Sequence[str]

    def script_and_arguments(self, argv: Sequence[str]) -> list[str] | None:
        """None if a command is not one of the scripts."""
        words = list(argv[1:] if argv[0] == sys.executable else argv)
        return words if words and words[0] in self.scripts else None


class Fork:
    """As much of a ``Popen`` as the harness uses."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._said = line.makefile("rb", buffering=0)
        self.pid = int(self._said.readline())
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None and select.select([self._line], [], [], 0)[0]:
            self.wait()
        return self.returncode

    def wait(self) -> int:
        if self.returncode is None:
            with self._line, self._said:
                # A kill of the whole lab takes the process that would have told.
                self.returncode = int(self._said.readline() or -signal.SIGKILL)
        return self.returncode

    def kill(self) -> None:
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class WarmPython:
    """Its forks have its ``env``, so a sandbox finds them as it does any other process."""

    def __init__(self, preload: Preload, cwd: Path, env: Mapping[str, str]) -> None:
        self._preload, self.env = preload, env
        self._requests, theirs = socket.socketpair()
        directory = os.path.dirname(preload.scripts[0])
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, _SERVER, str(theirs.fileno()), directory, *preload.modules],
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.pid = self._server.pid

    def fork(self, argv: Sequence[str], cwd: Path, umask: int, *outputs: int) -> Fork:
        """Run a script with no stdin, and with *outputs* for its stdout and stderr."""
        line, theirs = socket.socketpair()
        with theirs, open(os.devnull) as stdin:
            socket.send_fds(self._requests, [b"."], [stdin.fileno(), *outputs, theirs.fileno()])
        script = self._preload.script_and_arguments(argv)
        request = {"argv": script, "cwd": str(cwd), "umask": umask}
        line.sendall(json.dumps(request).encode() + b"\n")
        return Fork(line)

    def close(self) -> None:
        self._requests.close()
        self._server.wait()
