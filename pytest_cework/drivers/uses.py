"""Which verbs, flags and refusals passed between a lab and its controller."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pytest_cework.drivers.pending import Pending


class Use(NamedTuple):
    verb: str
    kind: Literal["verb", "flag", "code"]
    name: str


def seen_in(history: Iterable[Pending]) -> set[Use]:
    return {use for pending in history for use in _of_call(pending)}


def _of_call(pending: Pending) -> Iterator[Use]:
    """A call counts once it is answered. A usage error is no answer: it exits 2 with no JSON."""
    verb, reply = pending.verb, pending.reply
    if reply is None or verb not in reply.argv or "--help" in reply.argv:
        return
    if reply.is_usage_error:
        return
    yield Use(verb, "verb", verb)
    arguments = reply.argv[reply.argv.index(verb) + 1 :]
    for word in itertools.takewhile(lambda word: word != "--", arguments):
        if word.startswith("--"):
            yield Use(verb, "flag", word.partition("=")[0])
    if not reply.ok:
        yield from (Use(verb, "code", str(code)) for code in reply.values("code") if code)
