"""Keep other people's text inert, whether it comes from a model, a CLI or a file name."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

# Control characters (but not tab or newline), direction overrides, and what is not valid in XML.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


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


def count(number: int, noun: str) -> str:
    """``1 check``, ``2 checks``."""
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
