"""Every way in which a verb says no."""

from __future__ import annotations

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
    named = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return shlex.join(["cework", verb, *named, *flags])


def sample(paths: Iterable[str]) -> list[str]:
    """The first few paths, so that a reply stays small whatever the size of the change."""
    return sorted(paths)[:SAMPLE]
