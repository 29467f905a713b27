"""A person's machine: a repository, a shell, and a fake `codex` that does as the test says.

Every worker stops at a gate, and so does any script that calls `gate KIND`. Arrivals and the end
of the typed command come down one pipe, so a test acts at an exact moment and never sleeps.
"""

import contextlib
import json
import os
import re
import select
import shlex
import signal
import subprocess
import threading
from dataclasses import dataclass

import psutil

from pytest_cework.harness.sandbox import PATIENCE, alive, wait_until

from .output import Result

GATE = """\
#!/bin/sh
mkfifo {private}/$$.gate
exec 3<> {private}/$$.gate
trap 'echo signalled $$ > {private}/events; exit 143' TERM
echo "${{1:-check}} $$ $2" > {private}/events
read -r go <&3
exec 3<&-
trap - TERM
. {private}/$$.order
"""
CODEX = """\
#!/bin/sh
case $1 in
--version) echo codex-cli 0.177.4; exit;;
login) echo Logged in; exit;;
sandbox) exit;;
esac
cat > {private}/$$.prompt
set -- worker
STATUS=completed
. {bin}/gate > {private}/$$.output 2>&1
. {private}/$STATUS.report
"""
STUB = """\
#!/bin/sh
[ "$1" = run ] || exec {real} "$@"
set -- cework
. {bin}/gate
"""
BY_HAND = {"GIT_AUTHOR_NAME": "Pat", "GIT_COMMITTER_NAME": "Pat"}
"""Tells the user's own commits from cework's, which have the configured name."""


def unit(name, *files, needs="None", goal="Do it."):
    """One unit of a plan."""
    listed = ", ".join(f"`{path}`" for path in files)
    fields = f"- **Goal:** {goal}\n- **Dependencies:** {needs}\n- **Files:** {listed}\n"
    return f"### {name}. Step {name}\n\n{fields}\n"


def command(*flags, verify="true", plan="plan.md"):
    """The line that runs a plan."""
    return shlex.join(["cework", "run", plan, "--use", "codex", "--verify", verify, *flags])


def _report(status):
    report = {
        "terminal_status": status,
        "summary": "as told",
        "changed_files": [],
        "evidence": [],
        "scope_expansion": None,
    }
    message = {"type": "agent_message", "text": json.dumps(report)}
    events = [{"type": "item.completed", "item": message}, {"type": "turn.completed"}]
    return shlex.join(["printf", r"%s\n", *map(json.dumps, events)])


@dataclass
class Arrival:
    """A process at a gate. A worker's name is its unit."""

    kind: str
    pid: int
    name: str = ""
    prompt: str = ""


class World:
    def __init__(self, sandbox, server=None):
        """With a fork *server*, that starts each `cework run` in place of the executable."""
        self.sandbox = sandbox
        self.env = sandbox.env
        self.repo = sandbox.root / "repo"
        self.worker = 'echo "$UNIT" >> "$UNIT.txt"'
        """The script that a worker runs in its workspace."""
        self.orders = {"worker": lambda arrival: self.worker}
        """For each kind of gate, what gives the script to run on leaving it."""
        self.calls = []
        self.held = []
        self.transcript = []
        self.running = False
        self.extra_flags = []
        """Added to each cework that the fork server starts."""
        self._server = server
        self._private = sandbox.private
        self._unread = b""
        self._install()
        os.mkfifo(self._private / "events")
        self._events = os.open(self._private / "events", os.O_RDWR)

    def _install(self):
        places = {"private": shlex.quote(str(self._private))}
        places["bin"] = shlex.quote(str(self.sandbox.bin))
        self.write(self.sandbox.bin / "gate", GATE.format(**places))
        self.write(self.sandbox.bin / "codex", CODEX.format(**places))
        for status in ("completed", "blocked"):
            self.write(self._private / f"{status}.report", _report(status))
        if self._server:
            stub = STUB.format(real=shlex.quote(str(self._server.executable)), **places)
            self.write(self.sandbox.bin / "cework", stub)

    def close(self):
        self.sandbox.kill_all()
        if self.running:
            self._waiter.join()
        self.sandbox.close()
        os.close(self._events)

    # Files and Git

    def write(self, path, text):
        """Write a file, by default in the repository. One that starts with #! is executable."""
        file = self.repo / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        if text.startswith("#!"):
            file.chmod(0o755)

    def read(self, path):
        """The text of a file, which is empty if there is none."""
        file = self.repo / path
        return file.read_text(errors="replace") if file.is_file() else ""

    def attempt(self, script):
        """Run a script of the user's own, which may fail."""
        return subprocess.run(
            ["sh", "-ec", script],
            cwd=self.repo,
            env=self.env | BY_HAND,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )

    def sh(self, script):
        """Run a script that sets the scene or inspects it, and so must succeed."""
        done = self.attempt(script)
        assert done.returncode == 0, f"`{script}` failed: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    def seed(self, files):
        """Make the repository, with *files* in its first commit."""
        for path, text in files.items():
            self.write(path, text)
        self.sh("git init -q --template=; git add -A; git commit -qm Begin")

    def committed(self, path, revision="HEAD"):
        """The text of a path in a commit, which is empty if there is none."""
        return self.attempt(shlex.join(["git", "show", f"{revision}:{path}"])).stdout

    def hook(self, name, script):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")

    def move_repository(self, name):
        self.repo = self.repo.rename(self.sandbox.root / name)

    # The typed command

    def start(self, line):
        """Type a line at the shell, and do not wait for it."""
        assert not self.running, "the last command has not ended"
        self.transcript.append(f"$ {line}")
        self._printed = self._private / f"printed-{len(self.transcript)}"
        # Like an interactive shell, this one outlives a signal to the command.
        script = f"trap : INT TERM HUP; exec >> {shlex.quote(str(self._printed))} 2>&1\n{line}"
        self._shell = self.sandbox.spawn(["sh", "-c", script], cwd=self.repo)
        self._group = self._shell.pid
        self._argv = []
        self.running = True
        self._waiter = threading.Thread(target=self._announce_end, args=[self._shell.popen])
        self._waiter.start()

    def _announce_end(self, shell):
        shell.wait()
        os.write(self._events, b"ended 0\n")

    def until(self, kind, name=None):
        """Let everything go on until one of *kind* is at its gate. None if the command ends."""
        self.release_all()
        while self.running:
            self._hear(PATIENCE)
            if self._find(kind, name):
                self.settle()
                return self._find(kind, name)
            self.release_all()
        return None

    def reach(self, kind, name=None):
        """As `until`, for a test that cannot go on without it."""
        arrival = self.until(kind, name)
        assert arrival, f"no {kind} arrived:\n{self._printed.read_text()}"
        return arrival

    def _find(self, kind, name):
        found = [each for each in self.held if each.kind == kind and name in (None, each.name)]
        return min(found, key=lambda arrival: arrival.name, default=None)

    def send(self, signum=signal.SIGINT):
        """Signal the command's process group, as a terminal does."""
        self.transcript.append(f"[{signal.Signals(signum).name}]")
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._group, signum)

    def await_event(self):
        """Wait until anything happens, such as a held process being told to stop."""
        if self.running:
            self._hear(PATIENCE)

    def finish(self, *, release=True):
        """Wait for the command's end. Without *release*, workers stay at their gates."""
        while self.running:
            if release:
                self.release_all()
            self._hear(PATIENCE)
        text = self._printed.read_text(errors="replace")
        status = self._shell.popen.returncode
        result = Result(status if status >= 0 else 128 - status, text, self._argv)
        self.transcript.append(str(result))
        return result

    def interrupt(self, signum=signal.SIGINT):
        self.send(signum)
        return self.finish(release=False)

    def type(self, line):
        self.start(line)
        return self.finish()

    def run(self, *flags, **options):
        return self.type(command(*flags, **options))

    def follow(self, result, times=1):
        """While the run is stopped, type what it offers as `next`."""
        for _ in range(times):
            if result.status:
                assert result.next, f"there is no `next` to follow:\n{result}"
                result = self.type(result.next)
        return result

    @property
    def authored(self):
        """The unit of each worker so far, sorted."""
        return sorted(call.name for call in self.calls)

    # Gates

    def release_all(self):
        while self.held:
            self.release(self.held[0])

    def release(self, arrival):
        if arrival in self.held:
            self.held.remove(arrival)
        if alive(arrival.pid):
            order = self.orders.get(arrival.kind, lambda arrival: ":")(arrival)
            self._open(arrival.pid, f"UNIT={arrival.name}\n{order}\n")

    def _open(self, pid, order):
        (self._private / f"{pid}.order").write_text(order)
        with contextlib.suppress(OSError):  # it has just been killed
            gate = os.open(self._private / f"{pid}.gate", os.O_WRONLY | os.O_NONBLOCK)
            with open(gate, "wb", buffering=0) as pipe:
                pipe.write(b"\n")

    def settle(self):
        """Wait until every process is blocked, so that what the user does next races with none."""
        seen = [None]

        def is_still():
            self._hear(0)
            seen.append(self._blocked_processes())
            return seen[-1] is not None and seen[-1] == seen[-2]

        assert wait_until(is_still), "the processes never came to rest"
        self.held = [arrival for arrival in self.held if alive(arrival.pid)]

    def _blocked_processes(self):
        processes = self.sandbox.processes()
        with contextlib.suppress(psutil.Error):
            if all(process.status() == psutil.STATUS_SLEEPING for process in processes):
                return {process.pid for process in processes}
        return None

    def _hear(self, patience):
        """Take in the events that have come, waiting up to *patience* seconds for the first."""
        if not select.select([self._events], [], [], patience)[0]:
            assert not patience, f"the command hangs:\n{self._printed.read_text()}"
            return
        *lines, self._unread = (self._unread + os.read(self._events, 65536)).split(b"\n")
        for line in lines:
            kind, number, *name = line.decode().split()
            self._note(Arrival(kind, int(number), *name))

    def _note(self, arrival):
        if arrival.kind == "ended":
            self._waiter.join()
            self.running = False
        elif arrival.kind == "cework":
            self._stand_in(psutil.Process(arrival.pid))
        elif arrival.kind == "exited":
            self._open(self._stub, f"exit {arrival.name}\n")
        elif arrival.kind == "worker":
            arrival.prompt = (self._private / f"{arrival.pid}.prompt").read_text()
            arrival.name = re.search(r"(?m)^# Unit (\w+)", arrival.prompt)[1]
            self.calls.append(arrival)
            self.held.append(arrival)
        elif arrival.kind != "signalled":
            self.held.append(arrival)

    def _stand_in(self, stub):
        """Have the fork server run what the shell asked of the stub."""
        self.orders.get("cework", lambda: None)()
        self._stub = stub.pid
        self._argv = stub.cmdline()[2:]
        self._argv += [flag for flag in self.extra_flags if flag not in self._argv]
        self._group = self._server.start(
            argv=["cework", *self._argv],
            cwd=stub.cwd(),
            env=stub.environ(),
            output=str(self._printed),
            events=str(self._private / "events"),
        )
