"""OpenAI's Codex CLI."""

import os
import shlex

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.dialect import TOKENS, Cli
from pytest_cework.harness.fakes.tools import Tool
from pytest_cework.harness.fakes.wire import Event, at


class Codex(Cli):
    version = "codex-cli 0.177.4"
    default_model = "gpt-5.5"
    flags = """
        -c= --config= --enable= --disable= --remote= --remote-auth-token-env= --strict-config
        --cloud --env= -i* --image* -m= --model= --oss --local-provider= -p= --profile= -s=
        --sandbox= --approve-for-me --dangerously-bypass-approvals-and-sandbox
        --dangerously-bypass-hook-trust -C= --cd= --worktree --add-dir= -a= --ask-for-approval=
        --search --no-alt-screen --no-daemon -h --help -V --version --thread-source=
        --cyber-access-program= --skip-git-repo-check --trust --ephemeral --ignore-user-config
        --ignore-rules --output-schema= --color= --json -o= --output-last-message= --last --all
        --uncommitted --base= --commit= --title=
    """
    unlisted = "--experimental-json --yolo"
    work_commands = "exec e review"
    idle_commands = "completion debug doctor features help login logout mcp plugin update"
    servers = "app-server exec-server mcp-server"
    format_flags = ()
    formats = ("text", "json")

    def __init__(self, argv: list[str], *, strict: bool) -> None:
        super().__init__(argv, strict=strict)
        self._words = self.args.operands[1:] if self.command else list(self.args.operands)
        self._action, self._thread = self.command, ""
        if self._words[:1] in (["resume"], ["fork"], ["review"]):
            self._action = self._words.pop(0)
        if self._action in ("resume", "fork") and self._words and not self.args.has("--last"):
            self._thread = self._words.pop(0)
        # Codex does not enter the directory that it works in.
        path = self.args.value("-o", "--output-last-message")
        self._last_message = os.path.abspath(path) if path else ""
        self._items = 0
        self._tool_id = ""

    def table(self) -> str:
        return f"{super().table()} -i= --image=" if "resume" in self.argv else super().table()

    def model(self) -> str:
        configured = ""
        for setting in self.args.values("-c", "--config"):
            key, _, value = setting.partition("=")
            if key.strip() == "model":
                configured = value.strip(" \"'")
        return super().model() or configured

    def default_format(self) -> str:
        return "json" if self.args.has("--json", "--experimental-json") else "text"

    def answer(self, command: str) -> None:
        if command == "login":
            wire.err("Logged in using an API key")

    def check(self) -> None:
        super().check()
        if not self.command:
            self.require_terminal("`codex exec`")

    def prompt(self) -> str:
        argument = self._words[-1] if self._words else ""
        if self._action == "review" and argument != "-":
            return argument or "Review the changes."
        stdin = self.read_stdin(argument)
        if argument in ("", "-"):
            return stdin
        if not stdin:
            return argument
        body = stdin.removesuffix("\n")
        return f"{argument}\n\n<stdin>\n{body}\n</stdin>"

    def directory(self) -> str:
        return self.args.value("-C", "--cd")

    def resumed(self) -> str:
        return self._thread if self._action == "resume" else ""

    def show(self, event: Event) -> None:
        """Only the last message goes to stdout."""
        kind, item = event["type"], at(event, "item")
        if kind == "thread.started":
            wire.err(f"model: {self.requested}\nsession id: {event['thread_id']}")
        elif kind in ("error", "turn.failed"):
            wire.err(f"ERROR: {at(event, 'message') or at(event, 'error', 'message')}")
        elif kind == "item.completed" and at(item, "type") == "agent_message":
            wire.out(str(at(item, "text")))
        elif kind == "item.completed":
            wire.err(str(at(item, "text") or at(item, "message") or at(item, "command") or "patch"))

    def opening(self) -> list[Event]:
        return [{"type": "thread.started", "thread_id": self.session}, {"type": "turn.started"}]

    def progress(self, text: str) -> list[Event]:
        return [self._item(type="reasoning", text=text)]

    def tool_started(self, tool: Tool) -> list[Event]:
        self._tool_id = self._new_id()
        return [{"type": "item.started", "item": self._tool(tool, "in_progress", None)}]

    def tool_ended(self, tool: Tool) -> list[Event]:
        status = "failed" if tool.exit_code else "completed"
        return [{"type": "item.completed", "item": self._tool(tool, status, tool.exit_code)}]

    def closing(self, text: str) -> list[Event]:
        if self._last_message:
            with open(self._last_message, "wb") as file:
                file.write(os.fsencode(text))
        events = []
        # Codex names the served model only when it is not the requested one.
        if self.served not in (None, self.requested):
            rerouted = f"model rerouted: {self.requested} -> {self.served} (HighRiskCyberActivity)"
            events.append(self._item(type="error", message=rerouted))
        events.append(self._item(type="agent_message", text=text))
        unused = ("cached_input_tokens", "cache_write_input_tokens", "reasoning_output_tokens")
        return [*events, {"type": "turn.completed", "usage": TOKENS | dict.fromkeys(unused, 0)}]

    def _tool(self, tool: Tool, status: str, exit_code: int | None) -> Event:
        if tool.change:
            changes = [{"path": tool.path, "kind": tool.change}]
            return {
                "id": self._tool_id,
                "type": "file_change",
                "changes": changes,
                "status": status,
            }
        return {
            "id": self._tool_id,
            "type": "command_execution",
            "command": shlex.join(["/bin/bash", "-lc", tool.command]),
            "aggregated_output": tool.output,
            "exit_code": exit_code,
            "status": status,
        }

    def _item(self, **item: object) -> Event:
        return {"type": "item.completed", "item": {"id": self._new_id(), **item}}

    def _new_id(self) -> str:
        self._items += 1
        return f"item_{self._items - 1}"
