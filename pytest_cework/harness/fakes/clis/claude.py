"""Anthropic's Claude Code."""

import json
import os

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.clis.control import Host
from pytest_cework.harness.fakes.clis.messages import Messages, text_of
from pytest_cework.harness.fakes.dialect import TOKENS, Cli, Interrupted, as_object, joined
from pytest_cework.harness.fakes.tools import Tool
from pytest_cework.harness.fakes.wire import Event, at

_ALIASES = ("fable", "opus", "sonnet", "haiku")


class Claude(Cli):
    version = "2.1.358 (Claude Code)"
    default_model = "claude-opus-5-6"
    flags = """
        --add-dir* --agent= --agents= --allow-account-switch --allow-dangerously-skip-permissions
        --allowedTools* --allowed-tools* --append-system-prompt= --autocompact= --ax-screen-reader
        --bg --background --bare --betas* --brief --chrome --cloud? -c --continue
        --dangerously-skip-permissions -d? --debug? --debug-file= --desktop
        --disable-slash-commands --disallowedTools* --disallowed-tools* --effort= --environment=
        --exclude-dynamic-system-prompt-sections --fallback-model= --file* --fork-session
        --forward-subagent-text --from-pr? -h --help --ide --include-hook-events
        --include-partial-messages --input-format= --json-schema= --max-budget-usd= --mcp-config*
        --model= -n= --name= --no-chrome --no-session-persistence --output-format=
        --permission-mode= --permission-prompts= --plugin-dir= --plugin-url= -p --print
        --prompt-suggestions? --remote-control? --remote-control-session-name-prefix=
        --replay-user-messages --restricted -r? --resume? --safe-mode --session-id=
        --setting-sources= --settings= --strict-mcp-config --system-prompt=
        --system-prompt-snapshot= --teleport? --tmux --tools* --verbose -v --version -w?
        --worktree?
    """
    unlisted = """
        --append-system-prompt-file= --max-thinking-tokens= --max-turns= --permission-prompt-tool=
        --resume-session-at= --system-prompt-file= --task-budget= --thinking= --thinking-display=
    """
    idle_commands = "agents auth doctor install mcp plugin plugins setup-token update upgrade"
    headless_flags = ("-p", "--print")
    patience = 3

    def __init__(self, argv: list[str], *, strict: bool) -> None:
        super().__init__(argv, strict=strict)
        mode = self.args.value("--permission-mode") or "default"
        if self.args.has("--dangerously-skip-permissions"):
            mode = "bypassPermissions"
        self.converses = self.args.value("--input-format") == "stream-json"
        self._host = Host(self.model(), mode)
        self._messages = Messages("")
        self._replay: object = None
        self._held: list[Event] = []
        self._denials: list[Event] = []
        self._choose_model()

    def probe(self) -> bool:
        return self.args.operands[:2] != ["mcp", "serve"] and super().probe()

    def answer(self, command: str) -> None:
        if command == "auth":
            status = {"loggedIn": True, "authMethod": "api_key", "apiProvider": "firstParty"}
            wire.out(json.dumps(status, indent=2))

    def check(self) -> None:
        super().check()
        if self.command == "mcp":
            raise wire.Misuse("a fake does not speak the protocol of `mcp serve`")
        if self.streams and not self.args.has("--verbose"):
            self.refuse("When using --print, --output-format=stream-json requires --verbose")
        if self.converses and not self.streams:
            self.refuse("--input-format=stream-json requires output-format=stream-json")

    def prompt(self) -> str:
        argument = self.args.operands[0] if self.args.operands else ""
        return joined("\n", argument, self.read_stdin(argument))

    def next_prompt(self) -> str | None:
        if not self.converses:
            return super().next_prompt()
        self.check()
        event = self._host.next_message()
        self.stdin = self._host.take_heard()
        if event is None:
            return None
        self._choose_model()
        self._denials = []
        if self.args.has("--replay-user-messages"):
            self._replay = event.get("message")
        content = at(event, "message", "content")
        return content if isinstance(content, str) else text_of(content)

    def resumed(self) -> str:
        earlier = "" if self.args.has("--fork-session") else self.args.value("--resume", "-r")
        return self.args.value("--session-id") or earlier

    def begin(self, session: str) -> None:
        super().begin(session)
        self._messages = Messages(self.session)

    def receive(self, prompt: str) -> None:
        self._run_hooks("UserPromptSubmit", {"prompt": prompt})

    def pause(self, seconds: float) -> None:
        if not self.converses:
            super().pause(seconds)
            return
        self._host.listen(seconds)
        if self._host.interrupted:
            raise Interrupted

    def show(self, event: Event) -> None:
        self._held.append(event)
        if event["type"] != "result":
            return
        if self.format == "json":
            wire.out(wire.compact(self._held if self.args.has("--verbose") else event))
        else:
            wire.out(str(event.get("result", "Execution error")))

    def opening(self) -> list[Event]:
        # As in the real CLI, this echoes the request; only assistant messages name the server.
        init = self._messages.init(
            self.requested, self._host.mode, ["Bash", "Edit", "Read", "Write"]
        )
        release = self.version.split()[0]
        events = [init | {"claude_code_version": release, "output_style": "default", "plugins": []}]
        if self._replay:
            echo = self._messages.event("user", message=self._replay, parent_tool_use_id=None)
            events.append(echo | {"isReplay": True})
        return events

    def progress(self, text: str) -> list[Event]:
        empty: Event = {"type": "text", "text": ""}
        return self._say(empty, {"type": "text_delta", "text": text}, empty | {"text": text})

    def tool_started(self, tool: Tool) -> list[Event]:
        name, given = _call(tool)
        empty: Event = {"type": "tool_use", "id": _id(tool), "name": name, "input": {}}
        delta: Event = {"type": "input_json_delta", "partial_json": wire.compact(given)}
        return self._say(empty, delta, empty | {"input": given})

    def ask_leave(self, tool: Tool) -> None:
        verdicts = [_verdict(answer) for answer in self._run_hooks("PreToolUse", _use(tool))]
        for decision, reason in verdicts:
            if decision in ("deny", "block"):
                tool.deny(reason or "A hook denied the call.")
                return
        decisions = {decision for decision, _ in verdicts}
        needs_leave = "ask" in decisions or not ("allow" in decisions or self._allows(tool))
        if (
            self.converses
            and self.args.value("--permission-prompt-tool") == "stdio"
            and needs_leave
        ):
            name, given = _call(tool)
            answer = self._host.ask(
                subtype="can_use_tool", tool_name=name, input=given, tool_use_id=_id(tool)
            )
            if at(answer, "behavior") != "allow":
                tool.deny(str(at(answer, "message") or "Permission was not given."))

    def tool_ended(self, tool: Tool) -> list[Event]:
        output = tool.output.removesuffix("\n")
        if tool.denied:
            self._denials.append(_use(tool))
        elif tool.exit_code:
            output = joined("\n", f"Exit code {tool.exit_code}", output)
        else:
            self._run_hooks("PostToolUse", _use(tool) | {"tool_response": _response(tool)})
            output = f"File created successfully at: {tool.path}" if tool.writes else output
        event = self._messages.tool_result(_id(tool), output, failed=bool(tool.exit_code))
        response = f"Error: {output}" if tool.exit_code else _response(tool)
        return [event | {"tool_use_result": response}]

    def closing(self, text: str) -> list[Event]:
        self._run_hooks("Stop", {"stop_hook_active": False, "last_assistant_message": text})
        events = self.progress(text)
        end = self._messages.result(text, self.requested) | {"permission_denials": self._denials}
        structured = as_object(text) if self.args.has("--json-schema") else None
        if structured is not None:
            end |= {"structured_output": structured, "stop_reason": "tool_use"}
        return [*events, end]

    def failure(self, message: str) -> list[Event]:
        return [self._messages.error(message) | {"permission_denials": self._denials}]

    def _choose_model(self) -> None:
        name = self._host.model.removesuffix("[1m]") or self.default_model
        self.requested = self.served = f"claude-{name}-5-6" if name in _ALIASES else name

    def _say(self, empty: Event, delta: Event, block: Event) -> list[Event]:
        """A message of one block, which *delta* makes of *empty*."""
        message = self._messages.message(self.served, [block])
        if not self.args.has("--include-partial-messages"):
            return [self._messages.assistant(message)]
        reason = "tool_use" if block["type"] == "tool_use" else "end_turn"
        stop = {"stop_reason": reason, "stop_sequence": None}
        return [
            self._partial(type="message_start", message=message | {"content": []}),
            self._partial(type="content_block_start", index=0, content_block=empty),
            self._partial(type="content_block_delta", index=0, delta=delta),
            self._messages.assistant(message),
            self._partial(type="content_block_stop", index=0),
            self._partial(type="message_delta", delta=stop, usage=TOKENS),
            self._partial(type="message_stop"),
        ]

    def _partial(self, **event: object) -> Event:
        return self._messages.event("stream_event", event=event, parent_tool_use_id=None)

    def _allows(self, tool: Tool) -> bool:
        """Whether the mode, or a rule that names the whole tool, allows it unasked."""
        mode = self._host.mode
        if mode == "bypassPermissions" or (mode == "acceptEdits" and tool.writes):
            return True
        rules = " ".join(self.args.values("--allowedTools", "--allowed-tools"))
        return _call(tool)[0] in rules.replace(",", " ").split()

    def _run_hooks(self, event: str, given: Event) -> list[object]:
        if not self.converses:
            return []
        place = {"session_id": self.session, "transcript_path": os.devnull, "cwd": os.getcwd()}
        return self._host.run_hooks(event, given | place | {"permission_mode": self._host.mode})


def _id(tool: Tool) -> str:
    return f"toolu_{tool.number}"


def _call(tool: Tool) -> tuple[str, Event]:
    if tool.writes:
        return "Write", {"file_path": tool.path, "content": tool.content}
    return "Bash", {"command": tool.command}


def _use(tool: Tool) -> Event:
    name, given = _call(tool)
    return {"tool_name": name, "tool_use_id": _id(tool), "tool_input": given}


def _response(tool: Tool) -> Event:
    if tool.writes:
        kind = "create" if tool.change == "add" else "update"
        return {"type": kind, "filePath": tool.path, "content": tool.content}
    return {"stdout": tool.output.removesuffix("\n"), "stderr": "", "interrupted": False}


def _verdict(answer: object) -> tuple[object, str]:
    """A hook's decision and its reason, in the present spelling or the older one."""
    specific = at(answer, "hookSpecificOutput")
    decision = at(specific, "permissionDecision") or at(answer, "decision")
    return decision, str(at(specific, "permissionDecisionReason") or at(answer, "reason") or "")
