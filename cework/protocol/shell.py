"""Commands for a POSIX shell, each on one printable line whatever its words hold."""

from __future__ import annotations

import os
import shlex


def line(*words: str | os.PathLike[str]) -> str:
    return " ".join(_quote(os.fspath(word)) for word in words)


def chain(*commands: str | None) -> str:
    """Those commands that are given, each to run once the one before has succeeded."""
    return " && ".join(command for command in commands if command)


def quietly(command: str) -> str:
    """A step on the way, whose reply would otherwise be taken for that of the last command."""
    return f"{command} >/dev/null"


def _quote(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    escaped = "".join(map(_for_printf, word))
    return f"\"$(printf -- '{escaped}')\""


def _for_printf(character: str) -> str:
    if character == "\n":
        return "\\n"
    if character.isprintable() and character not in "%'\\":
        return character
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
