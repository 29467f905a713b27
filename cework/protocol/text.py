"""File names and lists as a reply gives them: short, and text whatever they hold."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable

SAMPLE = 20


def printable(text: str) -> str:
    """Text that a terminal will show rather than obey."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def shown(path: bytes | str) -> str:
    """A file name as text, whatever its encoding."""
    return os.fsencode(path).decode(errors="backslashreplace")


def sample(paths: Iterable[bytes | str]) -> list[str]:
    """The first few paths, so that a reply stays small whatever the size of the change."""
    return sorted(map(shown, paths))[:SAMPLE]


def listing(paths: Collection[bytes | str], total: int = 0) -> str:
    """A sample in words. Give ``total`` if ``paths`` is a sample already."""
    named = sample(paths)
    text = ", ".join(named).replace("\n", "\\n")
    more = max(total, len(paths)) - len(named)
    if more:
        return f"{text} and {more} more"
    return text


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
