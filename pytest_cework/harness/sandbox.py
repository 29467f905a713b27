"""A throwaway HOME, Git configuration, run root and PATH, and the processes that live in them."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import psutil

from pytest_cework.harness import accounts
from pytest_cework.harness.floods import Limits
from pytest_cework.harness.warm import Fork, Preload, WarmPython

Argv = Sequence[str | Path]
Launch = Callable[[list[str], int, int], subprocess.Popen[bytes] | Fork]
"""Starts a command line, with descriptors for its stdout and stderr."""

PATIENCE = 60.0
"""Seconds after which a wait counts as a hang. No passing test waits this out."""

AGENT_CLIS = frozenset(
    {"agent", "claude", "codex", "cursor", "cursor-agent", "gemini", "grok", "opencode"}
)

GIT_CONFIG = """\
[user]
\tname = Test User
\temail = user@example.invalid
[init]
\tdefaultBranch = main
[gc]
\tauto = 0
[maintenance]
\tauto = false
"""


def wait_until(condition: Callable[[], object], timeout: float = PATIENCE) -> bool:
    """Poll until *condition* is true; return False if *timeout* seconds pass first."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.5, 0.025)
    return True


def alive(pid: int) -> bool:
    """Whether *pid* can still run. A zombie cannot, and containers often keep them."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def let_children_hear_signals() -> None:
    """Undo ``nohup`` and a shell's ``&`` for children, which inherit ignored signals.

    A handler that does nothing leaves this process as deaf as it was, and is not inherited.
    """
    if threading.current_thread() is threading.main_thread():
        for signum in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
            if signal.getsignal(signum) == signal.SIG_IGN:
                signal.signal(signum, lambda *_: None)


def processes_under(root: Path, strangers: Set[int] = frozenset()) -> list[psutil.Process]:
    """Every live process of the sandboxes at or under *root*, however it detached itself."""
    found = []
    for pid in set(psutil.pids()) - strangers:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            # HOME tells ours from a person's shell that came here to look around.
            anchor = process.environ().get("HOME") or process.cwd()
            if Path(anchor).is_relative_to(root) and alive(pid):
                found.append(process)
    return found


def kill_under(root: Path, strangers: Set[int] = frozenset()) -> None:
    """SIGKILL those processes, and wait until none is left."""
    while processes := processes_under(root, strangers):
        # Frozen first, so that none can react to the death of another.
        for signum in (signal.SIGSTOP, signal.SIGKILL):
            for process in processes:
                with contextlib.suppress(psutil.Error):
                    process.send_signal(signum)
        wait_until(lambda: not any(alive(process.pid) for process in processes))


def path_without_agents(mirrors: Path) -> str:
    """This process's PATH with every agent CLI hidden, and on macOS the keychain's program."""
    entries = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    if sys.platform == "darwin":
        accounts.hide_keychain(mirrors / "keychain")
        entries.insert(0, str(mirrors / "keychain"))
    return _path_without(AGENT_CLIS, entries, mirrors)


def _path_without(names: Set[str], entries: Sequence[str], mirrors: Path) -> str:
    """A directory that holds one of *names* is replaced by links, under *mirrors*, to the rest."""
    directories = []
    for entry in dict.fromkeys(entries):
        if not os.path.isabs(entry):
            continue
        if not any(os.path.lexists(os.path.join(entry, name)) for name in names):
            directories.append(entry)
            continue
        mirror = mirrors / str(len(directories))
        mirror.mkdir(parents=True)
        for name in set(os.listdir(entry)) - names:
            (mirror / name).symlink_to(os.path.join(entry, name))
        directories.append(str(mirror))
    return os.pathsep.join(directories)


@dataclass(frozen=True)
class Gate:
    """A meeting point: a scripted program stops here until the test opens it."""

    path: Path

    @property
    def reached(self) -> bool:
        """Whether a program has arrived."""
        return self.path.with_suffix(".reached").exists()

    def wait(self, unless: Process | None = None) -> int:
        """Block until a program arrives, and return its pid. Fail early if *unless* ends first."""
        __tracebackhide__ = True
        wait_until(lambda: self.reached or (unless and not unless.running))
        if not self.reached:
            seen = "none came"
            if unless and not unless.running:
                done = unless.wait()
                seen = f"{unless} ended: {(done.stdout[-2000:], done.stderr[-2000:])}"
            raise AssertionError(f"expected a program to reach gate {self.path.name!r}; {seen}")
        return int(self.path.with_suffix(".reached").read_text())

    def open(self) -> None:
        """Let every program through, now and later."""
        self.path.with_suffix(".open").touch()


class Process:
    """A child in a session of its own.

    Its output goes to files, not pipes, so that a stray descendant cannot hang the test.
    """

    def __init__(self, argv: Argv, launch: Launch, limits: Limits) -> None:
        self.argv = [os.fspath(word) for word in argv]
        self._limits = limits
        self._streams = [limits.capture(os.path.basename(self.argv[0])) for _ in range(2)]
        self._output: tuple[str, ...] | None = None
        try:
            self.popen = launch(self.argv, self._streams[0].writer, self._streams[1].writer)
        finally:
            for stream in self._streams:
                os.close(stream.writer)
        self.pid = self.popen.pid

    def __str__(self) -> str:
        return shlex.join(self.argv)

    @property
    def running(self) -> bool:
        """Whether the process has yet to exit."""
        return self.popen.poll() is None

    def kill(self, signum: int = signal.SIGKILL, *, group: bool = True) -> None:
        """Signal the whole process group, as a terminal does, or the process alone."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            (os.killpg if group else os.kill)(self.pid, signum)

    def output(self) -> tuple[str, ...]:
        """Stdout and stderr of a process that has ended."""
        if self._output is None:
            self._output = tuple(self._limits.read(stream) for stream in self._streams)
        return self._output

    def wait(self, timeout: float = PATIENCE) -> subprocess.CompletedProcess[str]:
        """Wait for the exit. After *timeout*, or a flood, it is killed and the test fails."""
        __tracebackhide__ = True
        # Popen.wait(timeout) polls, which would add up to 50 ms to every command.
        watchdog = threading.Timer(timeout, self.kill)
        watchdog.daemon = True  # An interrupt as it starts must not hold up Python's exit.
        deadline = time.monotonic() + timeout
        watchdog.start()
        try:
            code = self.popen.wait()
        finally:
            watchdog.cancel()
        if time.monotonic() >= deadline:
            raise AssertionError(f"expected `{self}` to return within {timeout:g} s; it hung")
        stdout, stderr = self.output()
        self._limits.check()
        return subprocess.CompletedProcess(self.argv, code, stdout, stderr)


class Sandbox:
    """A directory and an environment from which no real agent CLI or account is in reach.

    Change :attr:`env` or :attr:`umask` to affect every later child. This is isolation from
    accidents, not a security boundary: children run as the same user.
    """

    def __init__(self, root: Path, path: str) -> None:
        self.root = root.resolve()
        self.home = self.root / "home"
        self.bin = self.root / "bin"
        self.tmp = self.root / "tmp"
        self.runs = self.root / "runs"
        self.private = self.root / "harness"
        """The harness's own files: scripts, gates, the ledger. No oracle looks here."""
        for directory in (self.home, self.bin, self.tmp, self.private):
            directory.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        self.umask = 0o022
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}{os.pathsep}{path}",
            "TMPDIR": str(self.tmp),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.root),
            "CE_WORK_RUNS_ROOT": str(self.runs),
            **accounts.variables(self.home),
        }
        self.limits = Limits(self.root, self.kill_all)
        """Set its ``output`` or ``disk`` to let programs print or store more bytes."""
        let_children_hear_signals()
        self._gates: list[Gate] = []
        self._children: list[Process] = []
        self._preload: Preload | None = None
        self._warm: WarmPython | None = None
        self._strangers = set(psutil.pids())

    def spawn(
        self,
        argv: Argv,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: int = subprocess.DEVNULL,
    ) -> Process:
        """Start *argv* in the background; *env* adds to the sandbox's environment."""
        place, variables = cwd or self.root, {**self.env, **(env or {})}

        def launch(argv: list[str], stdout: int, stderr: int) -> subprocess.Popen[bytes] | Fork:
            if stdin == subprocess.DEVNULL and (warm := self._warm_for(argv, variables)):
                return warm.fork(argv, place, self.umask, stdout, stderr)
            return subprocess.Popen(
                argv,
                cwd=place,
                env=variables,
                umask=self.umask,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

        self._children.append(Process(argv, launch, self.limits))
        return self._children[-1]

    def preload(self, preload: Preload) -> None:
        """From now on fork those Python scripts, from a process that has done their imports."""
        self._preload = preload

    def _warm_for(self, argv: list[str], env: dict[str, str]) -> WarmPython | None:
        """Imports may read the environment, so only calls with that of the first are forked."""
        if not self._preload or not self._preload.script_and_arguments(argv):
            return None
        if self._warm is None:
            self._warm = WarmPython(self._preload, self.root, env)
            self._strangers.add(self._warm.pid)
        return self._warm if self._warm.env == env else None

    def run(
        self, argv: Argv, *, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run *argv* to its end, whatever its exit code."""
        __tracebackhide__ = True
        return self.spawn(argv, cwd=cwd, env=env).wait()

    def hide(self, program: str) -> None:
        """Take this machine's *program* off the sandbox's PATH."""
        others = [entry for entry in self.env["PATH"].split(os.pathsep) if entry != str(self.bin)]
        mirrors = Path(tempfile.mkdtemp(prefix="path-", dir=self.private))
        self.env["PATH"] = f"{self.bin}{os.pathsep}{_path_without({program}, others, mirrors)}"

    def inside(self, reported: object) -> Path:
        """A path that a program reported. One outside the sandbox fails, so no test acts on it."""
        __tracebackhide__ = True
        path = Path(str(reported))
        if not (path.is_absolute() and self.root in path.resolve().parents):
            raise AssertionError(f"expected an absolute path in {self.root}; saw {reported!r}")
        return path

    def gate(self, name: str = "gate") -> Gate:
        """A new closed gate."""
        self._gates.append(Gate(self.private / f"{name}-{len(self._gates)}"))
        return self._gates[-1]

    def open_gates(self) -> None:
        """Release every program that waits at a gate."""
        for gate in self._gates:
            gate.open()

    def processes(self) -> list[psutil.Process]:
        """Every live process of this sandbox, however it detached itself."""
        self._strangers.intersection_update(psutil.pids())  # The id of one that ends may be ours.
        return processes_under(self.root, self._strangers)

    def command_lines(self) -> dict[int, list[str]]:
        """The argv of every live process of this sandbox, by pid."""
        found = {}
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                found[process.pid] = process.cmdline()
        return found

    def kill_all(self) -> None:
        """SIGKILL every process of this sandbox, and wait until none is left."""
        kill_under(self.root, self._strangers)

    def close(self) -> None:
        """Stop everything and release the children's output files."""
        self.kill_all()
        for child in self._children:
            child.popen.kill()
            child.popen.wait()
            child.output()
        self.limits.close()
        if self._warm:
            self._warm.close()
