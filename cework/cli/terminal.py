"""Text for people. Whatever a plan or a worker wrote is shown, never interpreted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from textwrap import TextWrapper

from rich.console import Console
from rich.live import Live
from rich.text import Text

from cework.protocol.errors import Refusal
from cework.protocol.records import Notice
from cework.protocol.replies import Diagnosis
from cework.protocol.text import printable
from cework.system import secrets

_GUTTER = 11
_COLOURS = {
    "green": ("committed", "verified", "usable"),
    "yellow": ("warning", "collided", "unusable", "rescued", "stashed", "kept", "unverified"),
    "red": ("stopped", "failed"),
}


def _shown(text: str) -> str:
    return printable(secrets.redact_text(text))


def _console(*, stderr: bool) -> Console:
    console = Console(stderr=stderr)
    if isinstance(console.file, TextIOWrapper):
        console.file.reconfigure(errors="backslashreplace")
    return console


class Terminal:
    """Labelled lines, wrapped on a terminal and left whole in a pipe."""

    def __init__(self, *, stderr: bool = False) -> None:
        self.console = _console(stderr=stderr)
        self.is_interactive = self.console.is_terminal
        self._warned: set[str] = set()

    def say(self, label: str, text: str, *, wrap: bool = True) -> None:
        """Print one event. A command is not wrapped, so that it can be copied."""
        colour = next((name for name, labels in _COLOURS.items() if label in labels), "")
        head = Text(label.rjust(_GUTTER - 2), f"bold {colour}")
        lines = _shown(text).split("\n")
        if wrap and self.console.is_terminal:
            width = max(self.console.width - _GUTTER, 20)
            wrapper = TextWrapper(width, break_long_words=False, break_on_hyphens=False)
            lines = [part for line in lines for part in wrapper.wrap(line)]
        body = ("\n" + " " * _GUTTER).join(lines)
        self.console.print(Text.assemble(head, "  ", body), soft_wrap=True)

    def warn(self, *warnings: str) -> None:
        """Say each that has not been said yet."""
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.say("warning", warning)

    def notify(self, notices: list[Notice]) -> None:
        for notice in notices:
            if notice.kind == "warning":
                self.warn(notice.text)
            else:
                self.say(notice.kind, notice.text)
            if notice.command:
                self.say("", notice.command, wrap=False)

    def explain(self, refusal: Refusal) -> None:
        """Say on stderr why a run stopped. The last line is the command to run next."""
        self.console = _console(stderr=True)
        detail = refusal.detail
        if tail := str(detail.get("output_tail") or "").rstrip():
            self.say("output", "\n".join(tail.splitlines()[-15:]))
        self.say("stopped", refusal.reason)
        for label, key in (
            ("", "progress"),
            ("log", "verification_log"),
            ("workspace", "workspace"),
        ):
            if detail.get(key):
                self.say(label, str(detail[key]), wrap=False)
        self.notify(refusal.notices)
        for name, command in refusal.choices.items():
            self.say("or", f"{name}: {command}", wrap=False)
        if refusal.next:
            if _shown(refusal.next) != refusal.next:
                self.say("warning", "put the secret back where the next command has [redacted]")
            self.say("next", refusal.next, wrap=False)

    def diagnose(self, diagnosis: Diagnosis) -> None:
        for route in diagnosis.routes:
            if not route.available:
                self.say("unusable", f"{route.route}: {route.reason}")
                continue
            self.say("usable", f"{route.route} {route.cli_version} ({route.executable})")
            self.say("", f"sends work to: {'; '.join(route.recipients)}")
            for line in (f"enforces: {', '.join(route.enforced) or 'nothing'}", *route.notes):
                self.say("", line)
        order = ", ".join(diagnosis.config.candidates) or "none"
        self.say("config", f"mode {diagnosis.config.mode}; order: {order}")
        self.warn(*diagnosis.warnings)

    @contextmanager
    def live(self) -> Iterator[Callable[[list[str]], None]]:
        """Lines that are redrawn in place. There is no thread, because our caller forks."""
        with Live(console=self.console, auto_refresh=False, transient=True) as live:

            def draw(lines: list[str]) -> None:
                text = Text(_shown("\n".join(" " * _GUTTER + line for line in lines)))
                text.no_wrap, text.overflow = True, "ellipsis"
                live.update(text, refresh=True)

            yield draw
