"""Keep other people's text inert, whether it comes from a model, a CLI or a file name."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

# Control characters (but not tab or newline), direction overrides, and what is not valid in XML.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")


class Prose(str):
    """A sentence of our own, in which backticks mark code. In any other text they are backticks."""


def runs(text: str) -> list[tuple[str, bool]]:
    """A text in pieces, each with whether it is code."""
    pieces = _CODE.split(text) if isinstance(text, Prose) else [text]
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]


def natural(text: str) -> list[str]:
    """A sort key that puts C2 before C12."""
    return [piece.zfill(12) if piece.isdigit() else piece for piece in re.split(r"(\d+)", text)]


def visible(text: str) -> str:
    """Spell out, as Python escapes, the characters that would act instead of being shown."""
    return _HIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)


def throughout(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of plain data with ``change`` applied to every string in it."""
    if isinstance(value, dict):
        return {throughout(key, change): throughout(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(throughout(each, change) for each in value)
    return change(value) if isinstance(value, str) else value


def clip(text: str, lines: int, width: int = 240) -> str:
    """The start of a long text, with a mark where something is missing."""
    kept = text.strip().splitlines()
    shown = [line if len(line) <= width else line[:width] + "..." for line in kept[:lines]]
    if len(kept) > lines:
        shown.append("...")
    return "\n".join(shown)


def listing(words: list[str]) -> str:
    """``a, b and c``."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else "".join(words)


def count(number: int, noun: str) -> str:
    """``1 check``, ``2 checks``."""
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
