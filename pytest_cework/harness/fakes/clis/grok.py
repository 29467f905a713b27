"""xAI's Grok CLI."""

import json

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.clis.messages import USAGE, Messages, text_of
from pytest_cework.harness.fakes.dialect import Cli, as_object
from pytest_cework.harness.fakes.tools import Tool
from pytest_cework.harness.fakes.wire import Event, Misuse

_TOOLS = ["read_file", "run_terminal_command", "write"]


class Grok(Cli):
    version = "grok 1.0.41"
    default_model = "grok-4.6"
    flags = """
        --agent= --agents= --allow= --always-approve -c --continue --cwd= --debug --debug-file=
        --deny= --disable-web-search --disallowed-tools= --fork-session --fullscreen -h --help
        --include-partial-messages --json-schema= --leader-socket= -m= --model= --max-turns=
        --minimal --no-alt-screen --no-plan --no-subagents --oauth --output-format= -p= --single=
        --permission-mode= --prompt-file= --prompt-json= -r? --resume? --reasoning-effort=
        --restore-code --rules= -s= --session-id= --sandbox= --system-prompt-override= --tools= -v
        --version --verbatim -w? --worktree? --worktree-ref=
    """
    unlisted = "--allowedTools= --disallowedTools= --effort= --no-memory --ref= --system-prompt="
    idle_commands = "doctor help inspect login logout mcp models plugin sessions update version"
    servers = "agent"
    formats = ("plain", "json", "streaming-messages-json", "streaming-json")

    def __init__(self, argv: list[str], *, strict: bool) -> None:
        super().__init__(argv, strict=strict)
        self._messages = Messages("")
        self._text = ""

    def default_format(self) -> str:
        return "json" if self.args.has("--json-schema") else "plain"

    def answer(self, command: str) -> None:
        if command == "version":
            wire.out(self.version)
        elif command == "models":
            wire.out(f"You are using XAI_API_KEY.\n\nDefault model: {self.default_model}\n")
            wire.out(f"Available models:\n  * {self.default_model} (default)")

    def prompt(self) -> str:
        if self.args.has("--prompt-file"):
            with open(self.args.value("--prompt-file"), "rb") as file:
                return wire.read_all(file.fileno())
        if self.args.has("--prompt-json"):
            return _text_of_blocks(self.args.value("--prompt-json"))
        if not self.args.has("-p", "--single"):
            self.require_terminal("-p")
        return self.args.value("-p", "--single") or " ".join(self.args.operands)

    def directory(self) -> str:
        return self.args.value("--cwd")

    def resumed(self) -> str:
        earlier = "" if self.args.has("--fork-session") else self.args.value("--resume", "-r")
        return self.args.value("--session-id", "-s") or earlier

    def begin(self, session: str) -> None:
        super().begin(session)
        self._messages = Messages(self.session)

    def show(self, event: Event) -> None:
        kind = event["type"]
        if kind == "text":
            self._text += str(event["data"])
        elif kind == "error":
            wire.err(f"Error: {event['message']}")
        if self.format == "streaming-messages-json":
            wire.send(self._as_messages(event))
        elif self.format == "json" and kind == "error":
            wire.send([event])
        elif self.format == "json" and kind == "end":
            rest = {key: value for key, value in event.items() if key != "type"}
            wire.out(json.dumps({"text": self._text, **rest}, indent=2))
        elif kind == "end":
            wire.out(self._text)

    def opening(self) -> list[Event]:
        return [{"type": "available_commands", "tools": _TOOLS, "commands": []}]

    def progress(self, text: str) -> list[Event]:
        # Not as text, all of which Grok's callers join into the answer.
        return [{"type": "tool_call", "toolCallId": "progress", "title": text, "status": "pending"}]

    def tool_started(self, tool: Tool) -> list[Event]:
        name, kind = "run_terminal_command", "execute"
        given = {"command": tool.command, "description": "scripted"}
        if tool.writes:
            name, kind = "write", "write"
            given = {"file_path": tool.path, "content": tool.content}
        call: Event = {"type": "tool_call", "toolCallId": f"call_{tool.number}", "title": name}
        call |= {"kind": kind, "status": "pending", "toolName": name, "rawInput": given}
        return [call | {"content": [], "locations": []}]

    def tool_ended(self, tool: Tool) -> list[Event]:
        content: Event = {"type": "content", "content": {"type": "text", "text": tool.output}}
        raw: Event = {"type": "Bash", "exit_code": tool.exit_code, "command": tool.command}
        raw["output_for_prompt"] = f"exit: {tool.exit_code}\n{tool.output}"
        if tool.writes:
            content = {"type": "diff", "path": tool.path, "oldText": "", "newText": tool.content}
            raw = {"type": "SearchReplace", "EditsApplied": {"absolute_path": tool.path}}
        update: Event = {"type": "tool_call_update", "toolCallId": f"call_{tool.number}"}
        update["status"] = "failed" if tool.denied else "completed"
        return [update | {"content": [content], "rawOutput": raw, "locations": []}]

    def closing(self, text: str) -> list[Event]:
        end: Event = {"type": "end", "stopReason": "end_turn", "sessionId": self.session}
        end |= {"requestId": self.session, "usage": USAGE | {"total_tokens": 15}, "num_turns": 1}
        if self.served:
            end["modelUsage"] = {self.served: {"inputTokens": 10, "outputTokens": 5}}
        structured = as_object(text) if self.args.has("--json-schema") else None
        if structured is not None:
            end["structuredOutput"] = structured
        return [{"type": "text", "data": text}, end]

    def _as_messages(self, event: Event) -> list[Event]:
        messages, kind, call = self._messages, event["type"], event.get("toolCallId")
        if kind == "available_commands":
            mode = self.args.value("--permission-mode") or "default"
            return [messages.init(self.requested, mode, _TOOLS)]
        if kind == "tool_call" and "toolName" in event:
            use = {"type": "tool_use", "id": call, "name": event["toolName"]}
            return [self._assistant(use | {"input": event["rawInput"]})]
        if kind == "tool_call":
            return [self._assistant({"type": "text", "text": event["title"]})]
        if kind == "tool_call_update" and event["status"] in ("completed", "failed"):
            output = wire.compact(event["rawOutput"])
            return [messages.tool_result(call, output, failed=event["status"] == "failed")]
        if kind == "end":
            said = self._assistant({"type": "text", "text": self._text})
            return [said, messages.result(self._text, self.served)]
        return [messages.error(str(event["message"]))] if kind == "error" else []

    def _assistant(self, block: Event) -> Event:
        return self._messages.assistant(self._messages.message(self.served, [block]))


def _text_of_blocks(text: str) -> str:
    try:
        return text_of(json.loads(text))
    except ValueError:
        raise Misuse("--prompt-json takes a JSON list of content blocks") from None
