"""The process behind every fake: it writes the ledger and acts out a script.

Runs under ``python -IS`` hundreds of times in a suite, so it imports next to nothing.
"""

import json
import marshal
import os
import signal
import sys
import time

from pytest_cework.harness.fakes.dialects import DIALECTS, Dialect, Event

Steps = tuple[tuple[object, ...], ...]


class Actor:
    """One method for each step of a :class:`~pytest_cework.Script`."""

    def __init__(self, name: str, dialect: Dialect, streams: str) -> None:
        self.name = name
        self.dialect = dialect
        self.streams = streams
        self.written: dict[str, None] = {}
        self.opened = False
        self.parent: int | None = None

    def act(self, steps: Steps) -> None:
        for name, *arguments in steps:
            getattr(self, str(name))(*arguments)

    def emit(self, events: list[Event]) -> None:
        self.print("".join(json.dumps(event) + "\n" for event in events).encode(), 1)

    def open_turn(self) -> None:
        # Not at start-up: a replayed failure has its own opening, and `serve` may change it.
        if not self.opened:
            self.opened = True
            self.emit(self.dialect.opening())

    def release_parent(self) -> None:
        if self.parent is not None:
            os.close(self.parent)
            self.parent = None

    def write(self, path: str, content: bytes, mode: str) -> None:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, mode) as file:
            file.write(content)
        self.written[path] = None

    def delete(self, path: str) -> None:
        if os.path.isdir(path) and not os.path.islink(path):
            self.run(["rm", "-rf", "--", path])
        else:
            os.unlink(path)

    def rename(self, old: str, new: str) -> None:
        os.makedirs(os.path.dirname(new) or ".", exist_ok=True)
        os.rename(old, new)

    def chmod(self, path: str, mode: int) -> None:
        os.chmod(path, mode)

    def symlink(self, path: str, target: str) -> None:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        os.symlink(target, path)

    def run(self, argv: list[str]) -> None:
        quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        _, status = os.waitpid(os.posix_spawnp(argv[0], argv, os.environ, file_actions=quiet), 0)
        if status:
            sys.exit(f"{self.name}: scripted command failed: {argv}")

    def say(self, text: str) -> None:
        self.open_turn()
        self.emit(self.dialect.progress(text))

    def print(self, data: bytes, descriptor: int) -> None:
        while data:
            data = data[os.write(descriptor, data) :]

    def flood(self, megabytes: int, newlines: bool) -> None:
        block = (b"." * 1023 + (b"\n" if newlines else b".")) * 64
        for _ in range(megabytes * 16):
            self.print(block, 1)
        self.print(b"\n", 1)

    def wait(self, gate: str, chatter: float | None) -> None:
        self.open_turn()
        arrival = f"{gate}.{os.getpid()}"
        with open(arrival, "w") as file:
            file.write(str(os.getpid()))
        os.replace(arrival, f"{gate}.reached")
        self.release_parent()
        while not os.path.exists(f"{gate}.open"):
            os.stat(f"{gate}.reached")  # Ends an orphan whose sandbox has been deleted.
            if chatter:
                self.say("still working")
            time.sleep(chatter or 0.01)

    def sleep(self, seconds: float) -> None:
        self.open_turn()
        self.release_parent()
        time.sleep(seconds)

    def ignore_signals(self) -> None:
        for signum in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(signum, signal.SIG_IGN)

    def fork(self, steps: Steps, detach: bool) -> None:
        ready, done = os.pipe()
        if os.fork():
            os.close(done)
            os.read(ready, 1)
            os.close(ready)
            return
        if detach:
            os.setsid()
            if os.fork():
                os._exit(0)
            for descriptor in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        self.opened, self.parent = True, done
        self.act(steps)
        os._exit(0)

    def serve(self, model: str | None) -> None:
        self.dialect.served = model

    def finish(
        self,
        status: str,
        summary: str,
        files: list[str] | None,
        evidence: list[str],
        paths: list[str],
    ) -> None:
        expansion = {"requested_paths": paths, "reason": summary}
        result: Event = {
            "terminal_status": status,
            "summary": summary,
            "changed_files": list(self.written) if files is None else files,
            "evidence": evidence,
            "scope_expansion": expansion if status == "scope_expansion" else None,
        }
        self.reply(json.dumps(result), result)

    def answer(self, text: str, result: Event | None = None) -> None:
        self.open_turn()
        self.emit(self.dialect.closing(text, result))

    def reply(self, text: str, result: Event | None = None) -> None:
        self.answer(text, result)
        self.exit(0)

    def fail(self, kind: str, code: int | None) -> None:
        recording = f"{self.streams}-{kind}.jsonl"
        if os.path.exists(recording):
            with open(recording, "rb") as file:
                self.print(file.read(), 1)
        else:
            self.emit(self.dialect.failure(kind))
        # Every real CLI exits 0 after a denied tool call.
        self.exit(int(kind != "tool-denied") if code is None else code)

    def exit(self, code: int) -> None:
        os._exit(code)

    def crash(self) -> None:
        os.kill(os.getpid(), signal.SIGKILL)


def main(name: str, like: str, state: str, streams: str) -> None:
    """Be the program called *name*, whose scripts and ledger are in the directory *state*."""
    dialect = DIALECTS.get(like, Dialect)(sys.argv[1:])
    actor = Actor(name, dialect, os.path.join(streams, like))
    answer = dialect.probe()
    stdin = os.fsdecode(sys.stdin.buffer.read()) if answer is None and dialect.reads_stdin() else ""
    prompt = dialect.prompt(stdin) if answer is None else ""
    os.chdir(dialect.directory() or ".")
    call = {
        "cli": name,
        "argv": sys.argv[1:],
        "env": dict(os.environ),
        "cwd": os.getcwd(),
        "stdin": stdin,
        "prompt": prompt,
        "pid": os.getpid(),
        "probe": answer is not None,
    }
    ledger = os.open(os.path.join(state, "ledger.jsonl"), os.O_WRONLY | os.O_APPEND)
    actor.print(json.dumps(call).encode() + b"\n", ledger)
    os.close(ledger)
    if answer is not None:
        print(answer)
        return
    with open(os.path.join(state, "scripts"), "rb") as file:
        rules = marshal.load(file)
    names = (name, "") if like else (name,)
    matching = (steps for cli, when, steps in reversed(rules) if cli in names and when in prompt)
    actor.act(next(matching, ()))
    actor.finish("completed", "Implemented the unit.", None, ["scripted"], [])
