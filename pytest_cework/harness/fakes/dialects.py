"""The flags that each agent CLI takes and the events that it prints.

Runs under ``python -IS`` inside every fake, so it imports next to nothing.
"""

import json
import os

Event = dict[str, object]

SESSION = "00000000-0000-4000-8000-000000000000"


class Dialect:
    """A program with no event format: a verification command or a hook."""

    version = ""
    default_model = ""
    probes: tuple[str, ...] = ()
    """First arguments that ask about the CLI and start no work."""

    def __init__(self, argv: list[str]) -> None:
        self.argv = argv
        self.requested = self.flag("--model", "-m") or self.default_model
        self.served: str | None = self.requested

    def flag(self, *names: str) -> str | None:
        """The value of the first of these flags, in either spelling."""
        for word, following in zip(self.argv, [*self.argv[1:], None], strict=False):
            name, equals, value = word.partition("=")
            if name in names:
                return value if equals else following
        return None

    def probe(self) -> str | None:
        """The answer to an invocation that starts no work, else None."""
        if self.version and {"--version", "-V", "--help"} & set(self.argv):
            return self.version
        return self.answer() if self.argv and self.argv[0] in self.probes else None

    def answer(self) -> str:
        """What one of :attr:`probes` prints."""
        return "Logged in"

    def directory(self) -> str | None:
        """The directory that a flag tells the CLI to work in."""
        return None

    def reads_stdin(self) -> bool:
        """Whether the CLI reads stdin to its end before it starts."""
        return bool(self.version)

    def prompt(self, stdin: str) -> str:
        """All that the model is told."""
        return stdin or (self.argv[-1] if self.argv else "")

    def opening(self) -> list[Event]:
        """The events that start a turn."""
        return []

    def progress(self, text: str) -> list[Event]:
        """The events that show activity."""
        return [{"progress": text}]

    def closing(self, text: str, result: Event | None) -> list[Event]:
        """The events that end a turn; *result* is *text* parsed, if it is a structured result."""
        return []

    def failure(self, kind: str) -> list[Event]:
        """A failure for which there is no recording."""
        return [{"type": "error", "message": kind}]


class Codex(Dialect):
    version = "codex-cli 0.177.4"
    default_model = "gpt-5.5"
    probes = ("login",)

    def directory(self) -> str | None:
        return self.flag("-C", "--cd")

    def opening(self) -> list[Event]:
        return [{"type": "thread.started", "thread_id": SESSION}, {"type": "turn.started"}]

    def progress(self, text: str) -> list[Event]:
        return [self._item(type="reasoning", text=text)]

    def closing(self, text: str, result: Event | None) -> list[Event]:
        if path := self.flag("-o", "--output-last-message"):
            with open(path, "w", encoding="utf-8") as file:
                file.write(text)
        events = []
        # Codex names the served model only when it is not the requested one.
        if self.served not in (None, self.requested):
            rerouted = f"model rerouted: {self.requested} -> {self.served} (HighRiskCyberActivity)"
            events.append(self._item(type="error", message=rerouted))
        events.append(self._item(type="agent_message", text=text))
        return [
            *events,
            {"type": "turn.completed", "usage": {"input_tokens": 10, "output_tokens": 5}},
        ]

    def _item(self, **item: object) -> Event:
        return {"type": "item.completed", "item": {"id": "item_0", **item}}


class Claude(Dialect):
    version = "2.1.358 (Claude Code)"
    default_model = "claude-opus-5-6"
    probes = ("auth",)

    def __init__(self, argv: list[str]) -> None:
        super().__init__(argv)
        if self.requested in ("fable", "opus", "sonnet", "haiku"):
            self.requested = self.served = f"claude-{self.requested}-5-6"

    def answer(self) -> str:
        return json.dumps({"loggedIn": True})

    def opening(self) -> list[Event]:
        # As in the real CLI, this echoes the request; only assistant messages name the server.
        init = {"cwd": os.getcwd(), "session_id": SESSION, "model": self.requested}
        return [{"type": "system", "subtype": "init", **init}]

    def progress(self, text: str) -> list[Event]:
        message: Event = {"role": "assistant", "content": [{"type": "text", "text": text}]}
        if self.served:
            message["model"] = self.served
        return [{"type": "assistant", "message": message, "session_id": SESSION}]

    def closing(self, text: str, result: Event | None) -> list[Event]:
        end: Event = {"type": "result", "subtype": "success", "is_error": False, "result": text}
        if result and self.flag("--json-schema"):
            end["structured_output"] = result
        return [*self.progress(text), {**end, "permission_denials": [], "session_id": SESSION}]


class Grok(Dialect):
    version = "grok 1.0.41"
    default_model = "grok-4.6"
    probes = ("models",)

    def directory(self) -> str | None:
        return self.flag("--cwd")

    def reads_stdin(self) -> bool:
        return False

    def prompt(self, stdin: str) -> str:
        if path := self.flag("--prompt-file"):
            with open(path, encoding="utf-8", errors="surrogateescape") as file:
                return file.read()
        return self.flag("-p", "--single") or ""

    def opening(self) -> list[Event]:
        return [{"type": "available_commands", "tools": ["read_file", "write"], "commands": []}]

    def progress(self, text: str) -> list[Event]:
        return [{"type": "tool_call", "toolCallId": "call_0", "title": text, "status": "pending"}]

    def closing(self, text: str, result: Event | None) -> list[Event]:
        end: Event = {"type": "end", "stopReason": "end_turn", "sessionId": SESSION}
        if self.served:
            end["modelUsage"] = {self.served: {"inputTokens": 10, "outputTokens": 5}}
        if result and self.flag("--json-schema"):
            end["structuredOutput"] = result
        return [{"type": "text", "data": text}, end]


class Cursor(Dialect):
    """Written from Cursor's documentation, not from a recording."""

    version = "2026.08.11-0000000"
    default_model = "Auto"
    probes = ("status", "models", "--list-models")

    def directory(self) -> str | None:
        return self.flag("--workspace")

    def opening(self) -> list[Event]:
        init: Event = {
            "type": "system",
            "subtype": "init",
            "cwd": os.getcwd(),
            "session_id": SESSION,
        }
        return [{**init, "model": self.served} if self.served else init]

    def progress(self, text: str) -> list[Event]:
        message = {"role": "assistant", "content": [{"type": "text", "text": text}]}
        return [{"type": "assistant", "message": message, "session_id": SESSION}]

    def closing(self, text: str, result: Event | None) -> list[Event]:
        return [{"type": "result", "subtype": "success", "is_error": False, "result": text}]


class Opencode(Dialect):
    version = "1.19.5"
    default_model = "opencode/big-pickle"
    probes = ("auth", "models")

    def directory(self) -> str | None:
        return self.flag("--dir")

    def opening(self) -> list[Event]:
        return [self._part("step_start", type="step-start")]

    def progress(self, text: str) -> list[Event]:
        return [self._part("text", type="text", text=text)]

    def closing(self, text: str, result: Event | None) -> list[Event]:
        return [*self.progress(text), self._part("step_finish", type="step-finish", reason="stop")]

    def _part(self, kind: str, **part: object) -> Event:
        return {"type": kind, "sessionID": SESSION, "part": part}


class Gemini(Dialect):
    version = "0.72.0"
    default_model = "gemini-2.5-pro"

    def prompt(self, stdin: str) -> str:
        return stdin + (self.flag("-p", "--prompt") or "")

    def opening(self) -> list[Event]:
        return [{"type": "init", "session_id": SESSION, "model": self.requested}]

    def progress(self, text: str) -> list[Event]:
        return [{"type": "message", "role": "assistant", "content": text, "delta": True}]

    def closing(self, text: str, result: Event | None) -> list[Event]:
        stats: Event = {"models": {self.served: {}} if self.served else {}}
        return [*self.progress(text), {"type": "result", "status": "success", "stats": stats}]


DIALECTS: dict[str, type[Dialect]] = {
    "codex": Codex,
    "claude": Claude,
    "grok": Grok,
    "cursor-agent": Cursor,
    "opencode": Opencode,
    "gemini": Gemini,
}
