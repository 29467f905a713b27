"""Cursor's CLI, written from its documentation and not from a recording."""

import os
import time

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.dialect import Cli, joined
from pytest_cework.harness.fakes.tools import Tool
from pytest_cework.harness.fakes.wire import Event


class Cursor(Cli):
    version = "2026.08.11-0000000"
    default_model = "Auto"
    flags = """
        --api-key= --approve-mcps -c --cloud --continue -f --force -H= --header= -h --help
        --list-models --mode= --model= --output-format= --plan -p --print --resume? --sandbox=
        --stream-partial-output --trust -v --version --workspace= --yolo
    """
    unlisted = "-m="
    work_commands = "agent"
    idle_commands = "about create-chat help login logout mcp models status update whoami"
    servers = "acp"
    headless_flags = ("-p", "--print")
    patience = 3
    _prompt = ""

    def answer(self, command: str) -> None:
        if command in ("status", "whoami"):
            wire.out("Logged in")
        elif command == "models":
            wire.out("Available models\n\nauto - Auto")
        elif command == "create-chat":
            wire.out(f"00000000-0000-4000-8000-{os.getpid():012x}")

    def prompt(self) -> str:
        argument = " ".join(self.args.operands[1:] if self.command else self.args.operands)
        self._prompt = joined("\n", argument, self.read_stdin(argument))
        return self._prompt

    def directory(self) -> str:
        return self.args.value("--workspace")

    def resumed(self) -> str:
        return self.args.value("--resume")

    def show(self, event: Event) -> None:
        if event["type"] == "result":
            wire.out(wire.compact(event) if self.format == "json" else str(event["result"]))

    def opening(self) -> list[Event]:
        init = self._event("system", subtype="init", apiKeySource="login", cwd=os.getcwd())
        init["permissionMode"] = "default"
        if self.served:
            init["model"] = self.served
        return [init, self._message("user", self._prompt)]

    def progress(self, text: str) -> list[Event]:
        whole = self._message("assistant", text)
        if not self.args.has("--stream-partial-output"):
            return [whole]
        return [whole | {"timestamp_ms": time.time_ns() // 10**6}, whole]

    def tool_started(self, tool: Tool) -> list[Event]:
        name, given, _ = _call(tool)
        return [self._tool(tool, "started", {name: {"args": given}})]

    def tool_ended(self, tool: Tool) -> list[Event]:
        name, given, outcome = _call(tool)
        result: Event = {"failure" if tool.exit_code else "success": outcome}
        if tool.denied:
            result = {"rejected": {"reason": tool.output}}
        return [self._tool(tool, "completed", {name: {"args": given, "result": result}})]

    def closing(self, text: str) -> list[Event]:
        spent = {"duration_ms": 1, "duration_api_ms": 1}
        end = self._event("result", subtype="success", is_error=False, **spent, result=text)
        return [*self.progress(text), end]

    def failure(self, message: str) -> list[Event]:
        wire.err(f"Error: {message}")
        return []

    def _event(self, kind: str, **fields: object) -> Event:
        return {"type": kind, **fields, "session_id": self.session}

    def _message(self, role: str, text: str) -> Event:
        return self._event(
            role, message={"role": role, "content": [{"type": "text", "text": text}]}
        )

    def _tool(self, tool: Tool, stage: str, call: Event) -> Event:
        return self._event(
            "tool_call", subtype=stage, call_id=f"call_{tool.number}", tool_call=call
        )


def _call(tool: Tool) -> tuple[str, Event, Event]:
    """A tool's name, its arguments and its outcome."""
    if tool.writes:
        size = {"linesCreated": tool.content.count("\n"), "fileSize": len(tool.content.encode())}
        given: Event = {"path": tool.path, "fileText": tool.content}
        return "writeToolCall", given, {"path": tool.path, **size}
    if tool.change == "delete":
        return "deleteToolCall", {"path": tool.path}, {"path": tool.path}
    outcome = {"exitCode": tool.exit_code, "stdout": tool.output, "stderr": ""}
    return "shellToolCall", {"command": tool.command}, outcome
