"""Google's Gemini CLI."""

import json
import time

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.dialect import TOKENS, Cli, joined
from pytest_cework.harness.fakes.tools import Tool
from pytest_cework.harness.fakes.wire import Event, at

_USED = TOKENS | {"total_tokens": 15, "cached": 0, "input": 10}


class Gemini(Cli):
    version = "0.72.0"
    default_model = "gemini-2.5-pro"
    flags = """
        --accept-raw-output-risk --acp --admin-policy= --allowed-mcp-server-names= --allowed-tools=
        --approval-mode= -d --debug --delete-session= --experimental-acp -e= --extensions= -h --help
        --include-directories= -l --list-extensions --list-models --list-sessions -m= --model= -o=
        --output-format= --policy= -p= --prompt= -i= --prompt-interactive= --raw-output -r?
        --resume? -s --sandbox --screen-reader --session-file= --session-id= --skip-trust -v
        --version -w? --worktree? -y --yolo
    """
    idle_commands = "extension extensions gemma hook hooks mcp models skill skills"
    servers = "--acp --experimental-acp"
    format_flags = ("--output-format", "-o")
    headless_flags = ("-p", "--prompt")
    patience = 0.5
    _prompt = ""
    _text = ""
    _tools = 0

    def probe(self) -> bool:
        return super().probe() or self.args.has("-l", "--list-extensions", "--list-sessions")

    def prompt(self) -> str:
        flagged = self.args.value("-p", "--prompt", "-i", "--prompt-interactive")
        argument = flagged or " ".join(self.args.operands)
        self._prompt = joined("\n\n", self.read_stdin(argument), argument)
        return self._prompt

    def resumed(self) -> str:
        earlier = self.args.value("--resume", "-r")
        # It may also be "latest", or a place in the list of sessions.
        return self.args.value("--session-id") or (earlier if "-" in earlier else "")

    def show(self, event: Event) -> None:
        if event.get("role") == "assistant":
            self._text = str(event["content"])
        elif event["type"] == "result" and self.format == "json":
            self._show_json(event.get("error"))
        elif event.get("status") == "error" and event["type"] == "result":
            wire.err(str(at(event, "error", "message")))
        elif event["type"] == "result":
            wire.out(self._text)

    def opening(self) -> list[Event]:
        init = _event("init", session_id=self.session, model=self.requested)
        return [init, _event("message", role="user", content=self._prompt)]

    def progress(self, text: str) -> list[Event]:
        return [_event("message", role="assistant", content=text, delta=True)]

    def tool_started(self, tool: Tool) -> list[Event]:
        self._tools += 1
        name, given = "run_shell_command", {"command": tool.command}
        if tool.writes:
            name, given = "write_file", {"file_path": tool.path, "content": tool.content}
        return [_event("tool_use", tool_name=name, tool_id=f"call_{tool.number}", parameters=given)]

    def tool_ended(self, tool: Tool) -> list[Event]:
        event = _event("tool_result", tool_id=f"call_{tool.number}", status="success")
        if tool.denied:
            error = {"type": "TOOL_EXECUTION_ERROR", "message": tool.output}
            event |= {"status": "error", "error": error}
        return [event if tool.writes else event | {"output": tool.output}]

    def closing(self, text: str) -> list[Event]:
        return [*self.progress(text), _event("result", status="success", stats=self._stats())]

    def failure(self, message: str) -> list[Event]:
        error = {"type": "Error", "message": message}
        return [_event("result", status="error", error=error, stats=self._stats() | {"models": {}})]

    def _stats(self) -> Event:
        models = {self.served: _USED} if self.served else {}
        return _USED | {"duration_ms": 1, "tool_calls": self._tools, "models": models}

    def _show_json(self, error: object) -> None:
        if error:
            wire.err(json.dumps({"session_id": self.session, "error": error}, indent=2))
            return
        tokens = {"input": 10, "prompt": 10, "candidates": 5, "total": 15, "cached": 0}
        models = {self.served: {"tokens": tokens}} if self.served else {}
        stats = {"models": models, "tools": {"totalCalls": self._tools}}
        report = {"session_id": self.session, "response": self._text, "stats": stats}
        wire.out(json.dumps(report, indent=2))


def _event(kind: str, **fields: object) -> Event:
    now = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
    return {"type": kind, "timestamp": now, **fields}
