"""Every way in which a verb says no."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable

SAMPLE = 20


class Refusal(Exception):
    """An expected failure: a stable code, a reason for people, and the command to run next."""

    word = "REFUSED"
    exit_code = 1

    def __init__(self, code: str, reason: str, next: str | None = None, **detail: object) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason
        self.next = next
        self.detail = detail


class Blocked(Refusal):
    """The request is sound, but the repository or the run does not allow it now."""

    word = "BLOCKED"


class NotFound(Refusal):
    word = "NOT_FOUND"


class Ambiguous(Refusal):
    word = "AMBIGUOUS"


class Unreadable(Refusal):
    """Stored state is missing, or cannot be trusted."""

    word = "UNREADABLE"
    exit_code = 4


def command(verb: str, *flags: str, **options: object) -> str:
    """Spell a cework command for a shell: ``command("reap", run_id="r")``."""
    words = ["cework", verb]
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return shlex.join([*words, *flags])


def shown(path: bytes | str) -> str:
    """A file name as text, whatever its encoding."""
    return os.fsencode(path).decode(errors="backslashreplace")


def printable(text: str) -> str:
    """Text that a terminal will show rather than obey."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def sample(paths: Iterable[bytes | str]) -> list[str]:
    """The first few paths, so that a reply stays small whatever the size of the change."""
    return sorted(map(shown, paths))[:SAMPLE]
