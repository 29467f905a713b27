"""Every way in which a verb says no."""

from __future__ import annotations

from typing import NamedTuple, Self

from cework.protocol.codes import Code
from cework.protocol.records import Notice


class Remedy(NamedTuple):
    """What gets past a refused fold-in. A host and a person each hear it in their own terms."""

    first: str | None = None
    """A command to run beforehand."""
    accept_path: tuple[str, ...] = ()
    take_up: tuple[str, ...] = ()
    take_up_as: str | None = None
    accept_head: str | None = None


class Refusal(Exception):
    """An expected failure: a stable code, a reason for people, and the command to run next.

    ``detail`` is further keys for its JSON. Its ``run_id`` says whose notices go with it.
    """

    word = "REFUSED"
    exit_code = 1

    def __init__(
        self,
        code: Code,
        reason: str,
        next: str | None = None,
        remedy: Remedy | None = None,
        **detail: object,
    ) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason
        self.next = next
        self.remedy = remedy
        self.detail = detail
        self.choices: dict[str, str] = {}
        """The other ways on, each with its command."""
        self.notices: list[Notice] = []

    def offering(self, choices: dict[str, str]) -> Self:
        self.choices |= choices
        return self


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
