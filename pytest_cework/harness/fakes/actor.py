"""Act out a script, and tell of it as the CLI would."""

import json
import os
import re
import shlex
import signal
import sys
import time

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.dialect import Dialect, Interrupted
from pytest_cework.harness.fakes.tools import SHOWN, Tool, clipped
from pytest_cework.harness.fakes.wire import Event

Steps = tuple[tuple[object, ...], ...]

_SESSION = rb'("(?:session_id|sessionId|thread_id)":)"[^"]*"'
_FAILURES = {
    "no-auth": "Authentication required: not logged in.",
    "auth-failure": "Authentication failed (401).",
    "rate-limit": "You have hit your rate limit (429).",
    "refused": "The connection was refused.",
    "server-error": "The server failed (500).",
}


class _TurnEnded(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class Actor:
    """One method for each step of a :class:`~pytest_cework.Script`."""

    def __init__(self, name: str, dialect: Dialect, state: str, recordings: str) -> None:
        self.name = name
        self.dialect = dialect
        self.state = state
        self.recordings = recordings
        self.written: dict[str, None] = {}
        self.tools = 0
        self.opened = False
        self.is_child = False
        self.parent: int | None = None

    def turn(self, steps: Steps) -> int:
        """Act out *steps*, and return the exit status that they call for."""
        self.written, self.opened = {}, False
        self.serve_early(steps)
        try:
            self.act(steps)
            self.finish("completed", "Implemented the unit.", None, ["scripted"], [])
        except _TurnEnded as ended:
            return ended.status
        except Interrupted:
            self.dialect.emit(self.dialect.failure("The turn was interrupted."))
        except (wire.Misuse, OSError) as error:
            sys.exit(f"{self.name}: {error}")
        return 1

    def act(self, steps: Steps) -> None:
        for name, *arguments in steps:
            getattr(self, str(name))(*arguments)

    def serve_early(self, steps: Steps) -> None:
        """A model that is named before anything is said has made the tool calls too."""
        for step in steps:
            if step[0] == "serve":
                self.act((step,))
            if step[0] in ("serve", "say", "answer"):
                return

    def open_turn(self) -> None:
        # Not at start-up: a replayed failure has its own opening.
        if not self.opened:
            self.opened = True
            self.dialect.emit(self.dialect.opening())

    def release_parent(self) -> None:
        if self.parent is not None:
            os.close(self.parent)
            self.parent = None

    def pause(self, seconds: float) -> None:
        if self.is_child:
            time.sleep(seconds)
        else:
            self.dialect.pause(seconds)

    @property
    def shows_tools(self) -> bool:
        """What a child does behind the agent's back has no event."""
        return self.dialect.is_agent and not self.is_child

    def start_tool(self, tool: Tool) -> bool:
        """Announce a tool call, and say whether it may go ahead."""
        if not self.shows_tools:
            return True
        tool.number, self.tools = self.tools, self.tools + 1
        opening = [] if self.opened else self.dialect.opening()
        self.opened = True
        self.mention(opening + self.dialect.tool_started(tool))
        self.dialect.ask_leave(tool)
        if tool.denied:
            self.end_tool(tool)
        return not tool.denied

    def end_tool(self, tool: Tool) -> None:
        if self.shows_tools:
            self.mention(self.dialect.tool_ended(tool))

    def mention(self, events: list[Event]) -> None:
        """A worker whose reader has died goes on with its edits, as a test of orphans needs."""
        try:
            self.dialect.emit(events)
        except BrokenPipeError:
            return

    def write(self, path: str, content: bytes, mode: str) -> None:
        change = "update" if os.path.lexists(path) else "add"
        command = f"printf %s {shlex.quote(clipped(content))} >>{shlex.quote(path)}"
        tool = Tool(command, change, path, content if mode == "wb" else None)
        if self.start_tool(tool):
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            with open(path, mode) as file:
                file.write(content)
            self.written[path] = None
            self.end_tool(tool)

    def delete(self, path: str) -> None:
        if os.path.isdir(path) and not os.path.islink(path):
            self.run(["rm", "-rf", "--", path])
            return
        tool = Tool(shlex.join(["rm", "--", path]), "delete", path)
        if self.start_tool(tool):
            os.unlink(path)
            self.end_tool(tool)

    def rename(self, old: str, new: str) -> None:
        tool = Tool(shlex.join(["mv", "--", old, new]))
        if self.start_tool(tool):
            os.makedirs(os.path.dirname(new) or ".", exist_ok=True)
            os.rename(old, new)
            self.end_tool(tool)

    def chmod(self, path: str, mode: int) -> None:
        tool = Tool(shlex.join(["chmod", "--", f"{mode:o}", path]))
        if self.start_tool(tool):
            os.chmod(path, mode)
            self.end_tool(tool)

    def symlink(self, path: str, target: str) -> None:
        tool = Tool(shlex.join(["ln", "-s", "--", target, path]))
        if self.start_tool(tool):
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            os.symlink(target, path)
            self.end_tool(tool)

    def run(self, argv: list[str]) -> None:
        tool = Tool(argv[-1] if argv[:2] == ["sh", "-ec"] else shlex.join(argv))
        if not self.start_tool(tool):
            return
        if self.shows_tools:
            # A file, since a pipe would be held open by what the command leaves running.
            path = os.path.join(self.state, f"output-{os.getpid()}")
            tool.exit_code = self.execute(argv, path)
            with open(path, "rb") as file:
                tool.output = clipped(file.read(SHOWN + 1))
            os.unlink(path)
        else:
            tool.exit_code = self.execute(argv, os.devnull)
        self.end_tool(tool)
        if tool.exit_code:
            sys.exit(f"{self.name}: scripted command failed: {argv}")

    def execute(self, argv: list[str], stdout: str) -> int:
        actions = [(os.POSIX_SPAWN_OPEN, 1, stdout, os.O_WRONLY | os.O_CREAT, 0o600)]
        if self.dialect.converses:  # What is on stdin is meant for the agent.
            actions.append((os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0))
        _, status = os.waitpid(os.posix_spawnp(argv[0], argv, os.environ, file_actions=actions), 0)
        return os.waitstatus_to_exitcode(status)

    def say(self, text: str) -> None:
        self.open_turn()
        self.dialect.emit(self.dialect.progress(text))

    def print(self, data: bytes, descriptor: int) -> None:
        wire.write(descriptor, data)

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
            self.pause(chatter or 0.01)

    def sleep(self, seconds: float) -> None:
        self.open_turn()
        self.release_parent()
        self.pause(seconds)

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
        self.opened, self.parent, self.is_child = True, done, True
        try:
            self.act(steps)
        except _TurnEnded as ended:
            os._exit(ended.status)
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
        self.reply(json.dumps(result))

    def answer(self, text: str) -> None:
        self.open_turn()
        self.dialect.emit(self.dialect.closing(text))

    def reply(self, text: str) -> None:
        self.answer(text)
        raise _TurnEnded(0)

    def fail(self, kind: str, code: int | None) -> None:
        recording = f"{self.recordings}-{kind}.jsonl"
        if os.path.exists(recording):
            self.replay(recording)
        elif kind in _FAILURES:
            self.dialect.emit(self.dialect.failure(_FAILURES[kind]))
        else:
            tool = Tool("touch /outside")
            self.start_tool(tool)
            tool.deny("Permission was not given.")
            self.end_tool(tool)
            self.answer("I was not allowed to run the command.")
        # Every real CLI exits 0 after a denied tool call.
        raise _TurnEnded(int(kind != "tool-denied") if code is None else code)

    def replay(self, recording: str) -> None:
        """Print a recording as it is, or as the rest of a session that has begun."""
        dialect = self.dialect
        with open(recording, "rb") as file:
            lines = list(file)
        if self.opened:
            repeated = [_kind(event) for event in dialect.opening()]
            lines = [line for line in lines if _kind(json.loads(line)) not in repeated]
        if self.opened or dialect.converses or dialect.resumed():
            session = json.dumps(dialect.session).encode()
            lines = [re.sub(_SESSION, lambda named: named[1] + session, line) for line in lines]
        if dialect.streams:
            self.print(b"".join(lines), 1)
        else:
            dialect.emit([json.loads(line) for line in lines])

    def exit(self, code: int) -> None:
        os._exit(code)

    def crash(self) -> None:
        os.kill(os.getpid(), signal.SIGKILL)


def _kind(event: Event) -> tuple[object, object, object]:
    return event.get("type"), event.get("subtype"), event.get("isReplay")
