"""One run of an agent CLI, on pipes or on a terminal, with nobody there to answer it."""

from __future__ import annotations

import os
import select
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import pexpect
import psutil

OUTPUT_LIMIT = 10 * 2**20

Poll = Callable[[], int | None]


class Session:
    """What a CLI printed and left running. ``output`` grows while it runs."""

    def __init__(self) -> None:
        self.output = b""
        self.exit_code: int | None = None
        """None if it had to be stopped."""
        self.survivors: list[str] = []
        self._strangers = set(psutil.pids())

    def run(
        self,
        argv: list[str],
        env: Mapping[str, str],
        cwd: Path,
        *,
        root: Path,
        terminal: bool,
        patience: float,
    ) -> None:
        """Run to the end, then stop every process whose TMPDIR is under ``root``."""
        deadline = time.monotonic() + patience
        with (_on_terminal if terminal else _on_pipes)(argv, env, cwd) as (fd, poll):
            try:
                while time.monotonic() < deadline and len(self.output) < OUTPUT_LIMIT:
                    self.exit_code = poll()
                    if not self._read(fd) and self.exit_code is not None:
                        break
                # A helper may take a moment to notice that its parent has gone.
                grace = min(2, max(0, deadline - time.monotonic()))
                psutil.wait_procs(self._processes(root), grace if self.exit_code is not None else 0)
            finally:
                self._stop(root)

    def _read(self, fd: int) -> bool:
        chunk = b""
        if select.select([fd], [], [], 0.02)[0]:
            with suppress(OSError):  # A terminal's end of file is EIO.
                chunk = os.read(fd, 2**20)
            if not chunk:
                time.sleep(0.005)
        self.output += chunk
        return bool(chunk)

    def _stop(self, root: Path) -> None:
        while processes := self._processes(root):
            for process in processes:
                with suppress(psutil.Error):
                    self.survivors.append(process.name())
                    process.kill()
            time.sleep(0.01)

    def _processes(self, root: Path) -> list[psutil.Process]:
        found = []
        for pid in set(psutil.pids()) - self._strangers:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                # The variable outlives a double fork, and the directory is this trial's alone.
                if Path(process.environ().get("TMPDIR", "")).is_relative_to(root):
                    found.append(process)
        return found


@contextmanager
def _on_pipes(argv: list[str], env: Mapping[str, str], cwd: Path) -> Iterator[tuple[int, Poll]]:
    with subprocess.Popen(
        argv,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as child:
        assert child.stdout
        try:
            yield child.stdout.fileno(), child.poll
        finally:
            child.kill()


@contextmanager
def _on_terminal(argv: list[str], env: Mapping[str, str], cwd: Path) -> Iterator[tuple[int, Poll]]:
    env = {**env, "TERM": "xterm"}
    with pexpect.spawn(argv[0], argv[1:], env=env, cwd=str(cwd)) as child:

        def poll() -> int | None:
            return None if child.isalive() else os.waitstatus_to_exitcode(child.status or 0)

        yield child.child_fd, poll
