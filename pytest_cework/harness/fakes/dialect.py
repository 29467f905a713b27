"""What all fakes share in how they are called and how they answer."""

import json
import os
import sys
import time

from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.flags import Arguments, arities
from pytest_cework.harness.fakes.tools import Tool
from pytest_cework.harness.fakes.wire import Event, Misuse

TOKENS: Event = {"input_tokens": 10, "output_tokens": 5}


class Interrupted(Exception):
    """The caller has asked for the turn to end."""


class Dialect:
    """A program with no event format: a verification command or a hook."""

    is_agent = False
    version = ""

    def __init__(self, argv: list[str], *, strict: bool) -> None:
        self.argv = argv
        self.strict = strict
        """False for a fake that is only like this CLI, and so may take what this one refuses."""
        self.stdin = ""
        """What was read for the latest prompt."""
        self.served: str | None = None
        self.session = ""
        self.streams = True
        """Whether events are printed as they are."""
        self.converses = False
        """Whether prompts arrive one by one, and perhaps never."""
        self._asked = False

    def probe(self) -> bool:
        """Answer an invocation that starts no work, and say whether this is one."""
        return False

    def next_prompt(self) -> str | None:
        """All that the model is told for a turn, or None if no turn is left."""
        if self._asked:
            return None
        self._asked = True
        return self.prompt()

    def prompt(self) -> str:
        """The only prompt."""
        return self.argv[-1] if self.argv else ""

    def directory(self) -> str:
        """The directory that a flag tells the CLI to work in, if any."""
        return ""

    def resumed(self) -> str:
        """The session that the command line names, if any."""
        return ""

    def begin(self, session: str) -> None:
        """Start the first turn. *session* is the id for a session that is new."""
        self.session = self.resumed() or session

    def receive(self, prompt: str) -> None:
        """Start a turn."""

    def pause(self, seconds: float) -> None:
        """Let time pass."""
        time.sleep(seconds)

    def emit(self, events: list[Event]) -> None:
        """Print events in the format that was asked for."""
        if self.streams:
            wire.send(events)
            return
        for event in events:
            self.show(event)

    def show(self, event: Event) -> None:
        """Print what another format than the stream makes of an event."""

    def opening(self) -> list[Event]:
        """The events that start a turn."""
        return []

    def progress(self, text: str) -> list[Event]:
        """The events that show activity."""
        return [{"progress": text}]

    def tool_started(self, tool: Tool) -> list[Event]:
        """The events before a tool runs."""
        return []

    def ask_leave(self, tool: Tool) -> None:
        """Let the caller deny a tool, where it has asked for a say."""

    def tool_ended(self, tool: Tool) -> list[Event]:
        """The events after a tool has run, or has been denied."""
        return []

    def closing(self, text: str) -> list[Event]:
        """The events that end a turn."""
        return []

    def failure(self, message: str) -> list[Event]:
        """The events of a failure for which there is no recording."""
        return [{"type": "error", "message": message}]


class Cli(Dialect):
    """An agent CLI. A subclass gives its tables and its events."""

    is_agent = True
    default_model = ""
    flags = ""
    """Those that ``--help`` lists, each with the mark of its arity; see :mod:`flags`."""
    unlisted = ""
    """Those that the real CLI takes without listing them."""
    work_commands = ""
    idle_commands = ""
    """The subcommands that start no work."""
    servers = ""
    """The subcommands and flags for a protocol that the fake does not speak."""
    headless_flags: tuple[str, ...] = ()
    """With one of these, a word such as ``update`` is the prompt and no subcommand."""
    format_flags: tuple[str, ...] = ("--output-format",)
    formats: tuple[str, ...] = ("text", "json", "stream-json")
    """The default comes first, and the stream of events last."""
    patience: float | None = None
    """With a prompt among the arguments, the seconds for which it waits for more on stdin."""

    def __init__(self, argv: list[str], *, strict: bool) -> None:
        super().__init__(argv, strict=strict)
        commands = f"{self.work_commands} {self.idle_commands} {self.servers}".split()
        self.args = Arguments(argv, self.table(), commands)
        first = self.args.operands[0] if self.args.operands else ""
        self.command = first if first in commands else ""
        if first in self.idle_commands.split() and self.args.has(*self.headless_flags):
            self.command = ""
        self.requested = self.model() or self.default_model
        self.served = self.requested
        self.format = self.args.value(*self.format_flags) or self.default_format()
        self.streams = self.format == self.formats[-1]

    def table(self) -> str:
        """Every flag. Of two entries for one name, the later counts."""
        return f"{self.flags} {self.unlisted}"

    def model(self) -> str:
        """The model that the command line names, if any."""
        return self.args.value("--model", "-m")

    def default_format(self) -> str:
        """The format where no flag names one."""
        return self.formats[0]

    def probe(self) -> bool:
        if self.args.has("--help", "-h") or self.command == "help":
            names = "\n".join(f"  {name}" for name in arities(self.flags))
            wire.out(f"{self.version}\n\nOptions:\n{names}")
        elif self.args.has("--version", "-V", "-v"):
            wire.out(self.version)
        elif self.command in self.idle_commands.split():
            self.answer(self.command)
        elif self.args.has("--list-models"):
            self.answer("models")
        else:
            return False
        return True

    def answer(self, command: str) -> None:
        """Print what one of :attr:`idle_commands` does, for a user who is logged in."""
        if command == "models":
            wire.out(self.default_model)

    def next_prompt(self) -> str | None:
        if self._asked:
            return None
        self.check()
        prompt = super().next_prompt()
        if not prompt and self.args.doubtful:
            prompt = self.args.doubtful[-1]
        if not prompt:
            self.refuse("no prompt was given, as an argument or on stdin")
        return prompt

    def check(self) -> None:
        """Refuse a command line that the real CLI would."""
        for name in self.servers.split():
            if name == self.command or self.args.has(name):
                raise Misuse(f"a fake does not speak the protocol of `{name}`")
        for mistake in self.args.mistakes:
            self.refuse(mistake)
        if self.format not in self.formats:
            self.refuse(f"no format {self.format!r}; choose from {', '.join(self.formats)}")

    def refuse(self, reason: str) -> None:
        """End as the real CLI would. A fake that is only like it goes on."""
        if self.strict:
            raise Misuse(reason)

    def require_terminal(self, headless: str) -> None:
        """Refuse an interactive session with no terminal. *headless* is what was left out."""
        if not os.isatty(0):
            self.refuse(f"stdin is not a terminal; use {headless}")

    def read_stdin(self, argument: str) -> str:
        """What is piped in beside *argument*, the prompt on the command line."""
        is_piped = sys.stdin is not None and not os.isatty(0)
        if is_piped and wire.has_input(self.patience if argument else None):
            self.stdin = wire.read_all(0)
        return self.stdin


def joined(separator: str, *parts: str) -> str:
    """The parts that are not empty."""
    return separator.join(part for part in parts if part)


def as_object(text: str) -> Event | None:
    """*text* parsed, if it is a JSON object."""
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
