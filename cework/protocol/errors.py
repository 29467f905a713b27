"""Every way in which a verb says no."""

from __future__ import annotations

from cework.protocol.codes import Code


class Refusal(Exception):
    """An expected failure: a stable code, a reason for people, and the command to run next."""

    word = "REFUSED"
    exit_code = 1

    def __init__(self, code: Code, reason: str, next: str | None = None, **detail: object) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason
        self.next = next
        self.detail = detail


class Blocked(Refusal):
    """The request is sound, but the repository or the run does not allow it now."""

    word = "BLOCKED"


class Interrupted(Blocked):
    exit_code = 130


class Ask(Refusal):
    """The reason is a question for the user, and ``next`` is what to run on a yes."""

    word = "ASK"


class NotFound(Refusal):
    word = "NOT_FOUND"


class Ambiguous(Refusal):
    word = "AMBIGUOUS"


class Unreadable(Refusal):
    """Stored state is missing, or cannot be trusted."""

    word = "UNREADABLE"
    exit_code = 4
