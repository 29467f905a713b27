"""Text for people. Whatever a plan or a worker wrote is shown, never interpreted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from textwrap import TextWrapper

from rich.console import Console
from rich.live import Live
from rich.text import Text

from cework.protocol.errors import printable
from cework.system import secrets

_GUTTER = 11
_COLOURS = {
    "green": ("committed", "verified", "usable"),
    "yellow": ("warning", "collided", "unusable"),
    "red": ("stopped", "failed"),
}


def _shown(text: str) -> str:
    return printable(secrets.redact_text(text))


class Terminal:
    """Labelled lines, wrapped on a terminal and left whole in a pipe."""

    def __init__(self, *, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr)
        if isinstance(self.console.file, TextIOWrapper):
            self.console.file.reconfigure(errors="backslashreplace")

    def say(self, label: str, text: str, *, wrap: bool = True) -> None:
        """Print one event. A command is not wrapped, so that it can be copied."""
        colour = next((name for name, labels in _COLOURS.items() if label in labels), "")
        head = Text(f"{label:>{_GUTTER - 2}}", f"bold {colour}")
        lines = _shown(text).split("\n")
        if wrap and self.console.is_terminal:
            width = max(self.console.width - _GUTTER, 20)
            wrapper = TextWrapper(width, break_long_words=False, break_on_hyphens=False)
            lines = [part for line in lines for part in wrapper.wrap(line)]
        body = ("\n" + " " * _GUTTER * wrap).join(lines)
        self.console.print(Text.assemble(head, "  ", body), soft_wrap=True)

    @contextmanager
    def live(self) -> Iterator[Callable[[list[str]], None]]:
        """Lines that are redrawn in place. There is no thread, because our caller forks."""
        with Live(console=self.console, auto_refresh=False, transient=True) as live:

            def draw(lines: list[str]) -> None:
                text = Text(_shown("\n".join(" " * _GUTTER + line for line in lines)))
                text.no_wrap, text.overflow = True, "ellipsis"
                live.update(text, refresh=True)

            yield draw
