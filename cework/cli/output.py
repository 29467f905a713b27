"""What a host reads: a word, and a line of JSON."""

from __future__ import annotations

import os
import sys

import msgspec

from cework.protocol.errors import Refusal
from cework.protocol.replies import Reply
from cework.protocol.text import printable
from cework.system import secrets


def reply(reply: Reply) -> None:
    _print(reply.word, reply)


def refusal(refusal: Refusal) -> None:
    said = refusal.detail | {"choices": refusal.choices, "notices": refusal.notices}
    said |= {"reason": refusal.reason, "next": refusal.next}
    safe = {key: secrets.redact_plain(msgspec.to_builtins(value)) for key, value in said.items()}
    _print(refusal.word, safe | {"code": refusal.code})
    tell(f"cework: {refusal.reason}")


def _print(word: str, body: object) -> None:
    print(word, msgspec.json.encode(body).decode(), sep="\n")


def tell(text: str, end: str = "\n") -> None:
    print(printable(secrets.redact_text(text)), end=end, file=sys.stderr, flush=True)


class HostsUser:
    """The person behind a host, who sees stderr and may be at a terminal."""

    def tell(self, text: str) -> None:
        tell(text)

    def ask(self, question: str) -> bool | None:
        if not (os.isatty(0) and os.isatty(2)):
            return None
        tell(f"cework: {question} [y/N] ", end="")
        return sys.stdin.readline().strip().lower() in ("y", "yes")
