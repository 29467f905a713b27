"""Secrets that a text gives away by itself, though no variable or dotenv file has named them (S9).

Prose, source and logs are full of near misses, so this asks for more than `sensitive` does.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TypeVar

import msgspec

from cework.system import secrets, sensitive
from cework.system.secrets import Secret

Record = TypeVar("Record", bound=msgspec.Struct)

LONGEST_FILE = 32 << 20

_RUN = re.compile(rb"[A-Za-z0-9]{10,}")
_ASSIGNED = re.compile(
    r"""(?i:key|token|secret|pass|pwd)[\w-]{0,20}+(?P<sign>\\?["']?\ *[:=]\ *\\?["']?)
        (?P<value>[\w+/=.~!@#%^&*-]{12,500}+)(?![(\[])""",
    re.VERBOSE | re.ASCII,
)
# Code and prose put other things between the two: a type, a bracket, a tag, a word, a line end.
_NEARBY = re.compile(
    r"""(?i:key|token|secret|pass|pwd)[\w-]{0,20}+(?P<sign>[^\w-][^\d]{0,30}?)
        (?<![\w+/=-])(?P<value>[\w+/=-]{16,500}+)(?![(\[.]\w)""",
    re.VERBOSE | re.ASCII,
)
_FLAG = re.compile(r"""(?: -u ["']?[\w.@-]*:|mysql\w* [^\n]{0,200}? -p["']?)([^\s"']{12,200})""")
_NAME = re.compile(r"[\w-]*\Z", re.ASCII)
_LOGIN = re.compile(r"://[^\s:/@]{0,100}:([^\s/@]{12,200})@")
_WEBHOOK = re.compile(r"(?:hooks\.slack\.com/services|/api/webhooks)/(?:\w+/)+([\w-]{20,200})")
_BEARER = re.compile(r"Bearer ([\w.~+/=-]{20,4000})", re.ASCII)


def found_in(data: bytes) -> set[Secret]:
    text = data.decode("latin-1")
    return {Secret(name, value.encode("latin-1")) for name, value in _pairs(text)}


def added(before: bytes, after: bytes) -> set[Secret]:
    """Those that a file has gained. One too large for a person to have pasted into has none."""
    if len(after) > LONGEST_FILE:
        return set()
    return found_in(after) - found_in(before)


def redact(output: bytes) -> bytes:
    """Mask what a program has said: known secrets, pieces of them, and evident ones."""
    output = secrets.redact(output)
    return secrets.without(output, found_in(output) | _pieces(output))


def redact_record(record: Record) -> Record:
    def mask(text: str) -> str:
        return redact(os.fsencode(text)).decode(errors="backslashreplace")

    return msgspec.convert(secrets.redact_plain(msgspec.to_builtins(record), mask), type(record))


def _pieces(output: bytes) -> set[Secret]:
    """Test runners and loggers cut a long value short, or leave out its middle."""
    whole = b"\n".join(secrets.known_values())
    runs = set(_RUN.findall(output)) if whole else set()
    jumbled = (run for run in runs if run in whole and sensitive.looks_random(run.decode()))
    return {Secret("a piece", run) for run in jumbled}


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    nearby = (match for match in _NEARBY.finditer(text) if sensitive.is_gibberish(match["value"]))
    for match in (*_ASSIGNED.finditer(text), *nearby):
        end = match.start("sign")
        name = _NAME.findall(text, max(end - 80, 0), end)[0]
        value = match["value"].rstrip(".")
        if sensitive.is_named_a_secret(name) and _is_generated(name, value):
            yield name, value
    for pattern in (_LOGIN, _BEARER, _FLAG, _WEBHOOK):
        for password in pattern.findall(text):
            if _is_generated("PASSWORD", password):
                yield "a login", password
    for token in sensitive.marked(text):
        yield "a token or key", token


def _is_generated(name: str, value: str) -> bool:
    return sensitive.is_jumbled(value) and value in sensitive.secrets_in(name, value)
