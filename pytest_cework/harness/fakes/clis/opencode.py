"""The opencode CLI."""

import os
import time

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.dialect import Cli, joined
from pytest_cework.harness.fakes.tools import Tool
from pytest_cework.harness.fakes.wire import Event, at


class Opencode(Cli):
    version = "1.19.5"
    default_model = "anthropic/claude-opus-5-6"
    flags = """
        --agent= --attach= --auto --command= -c --continue --dir= -f* --file* --fork --format= -h
        --help -i --interactive --log-level= -m= --model= -p= --password= --port= --print-logs
        --pure -s= --session= --thinking --title= -u= --username= --variant= -v --version
    """
    work_commands = "run"
    idle_commands = "agent auth completion debug mcp models providers session stats upgrade"
    servers = "acp serve web"
    format_flags = ("--format",)
    formats = ("default", "json")
    _parts = 0
    _steps = 0

    def check(self) -> None:
        super().check()
        if not self.command:
            self.require_terminal("`opencode run`")

    def prompt(self) -> str:
        argument = " ".join(self.args.operands[1:] if self.command else self.args.operands)
        return joined("\n", argument, self.read_stdin(argument)) or self.args.value("--command")

    def directory(self) -> str:
        return self.args.value("--dir")

    def resumed(self) -> str:
        return "" if self.args.has("--fork") else self.args.value("--session", "-s")

    def begin(self, session: str) -> None:
        super().begin(f"ses_{session.replace('-', '')[-26:]}")

    def show(self, event: Event) -> None:
        if event["type"] == "text":
            wire.out(str(at(event, "part", "text")))
        elif event["type"] == "tool_use":
            wire.err(str(at(event, "part", "state", "title")))
        elif event["type"] == "error":
            wire.err(f"Error: {at(event, 'error', 'data', 'message')}")

    def opening(self) -> list[Event]:
        self._steps += 1
        return [self._part("step_start", type="step-start")]

    def progress(self, text: str) -> list[Event]:
        return [self._part("text", type="text", text=text, time=_span())]

    def tool_ended(self, tool: Tool) -> list[Event]:
        state: Event = {"status": "completed", "time": _span()}
        if tool.writes:
            state["input"] = {"filePath": tool.path, "content": tool.content}
            state["metadata"] = {"filepath": tool.path, "exists": tool.change == "update"}
            state |= {"output": "Wrote file successfully.", "title": os.path.relpath(tool.path)}
        else:
            state["input"] = {"command": tool.command}
            state["metadata"] = {"output": tool.output, "exit": tool.exit_code}
            state |= {"output": tool.output, "title": tool.command}
        if tool.denied:
            state |= {"status": "error", "error": tool.output}
        name, call = "write" if tool.writes else "bash", f"call_{tool.number}"
        used = self._part("tool_use", type="tool", tool=name, callID=call, state=state)
        return [used, self._finish("tool-calls"), *self.opening()]

    def closing(self, text: str) -> list[Event]:
        return [*self.progress(text), self._finish("stop")]

    def failure(self, message: str) -> list[Event]:
        error = {"name": "APIError", "data": {"message": message, "isRetryable": False}}
        return [self._event("error") | {"error": error}]

    def _finish(self, reason: str) -> Event:
        cache = {"write": 0, "read": 0}
        tokens = {"total": 15, "input": 10, "output": 5, "reasoning": 0, "cache": cache}
        return self._part("step_finish", type="step-finish", reason=reason, tokens=tokens, cost=0)

    def _event(self, kind: str) -> Event:
        return {"type": kind, "timestamp": _now(), "sessionID": self.session}

    def _part(self, kind: str, **part: object) -> Event:
        self._parts += 1
        ids = {"id": f"prt_{self._parts}", "messageID": f"msg_{self._steps}"}
        return self._event(kind) | {"part": {**ids, "sessionID": self.session, **part}}


def _now() -> int:
    return time.time_ns() // 10**6


def _span() -> Event:
    return dict.fromkeys(("start", "end"), _now())
