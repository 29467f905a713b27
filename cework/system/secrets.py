"""Keep the secrets that the caller holds out of everything we store, send or commit (S9)."""

from __future__ import annotations

import binascii
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

Record = TypeVar("Record", bound=msgspec.Struct)
MASK = b"[redacted]"
_SECRET_NAME = r"KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(^|_)(PAT|PASS|PWD|AUTH)(_|$)"
_NAMES_A_THING = (
    r"^PWD$|^GIT_CONFIG_KEY_|_(DIR|FILE|HOST|ID|NAME|PATH|SOCK|TYPE|UR[IL]|USER)$|KEY(MAP|RING)"
)


def _values() -> Iterator[bytes]:
    for name, value in os.environ.items():
        guesses = re.findall(r"://[^/\s:@]*:([^/\s@]+)@", value) if "@" in value else []
        if re.search(_SECRET_NAME, name.upper()) and not re.search(_NAMES_A_THING, name.upper()):
            guesses.append(value.strip())
        for guess in guesses:
            # A plain word such as "postgres" would turn up in honest source code.
            distinctive = len(guess) >= 16 or (len(guess) >= 8 and not guess.isalpha())
            if distinctive and not os.path.exists(guess):
                yield os.fsencode(guess)
    if listed := os.environ.get("CE_WORK_REDACT_FILE"):
        lines = Path(listed).read_text("utf-8-sig", "surrogateescape").splitlines()
        yield from (os.fsencode(line.strip()) for line in lines if line.strip())


def _spellings(secret: bytes) -> Iterator[bytes]:
    yield secret.translate(None, b"\r\n")
    yield secret.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
    # Base64 spells a value in three ways, by its offset; the ends depend on its neighbours.
    for offset, skip in enumerate((0, 2, 3)):
        encoded = binascii.b2a_base64(bytes(offset) + secret)
        core = encoded[skip : (offset + len(secret)) * 8 // 6]
        if len(core) >= 8:
            yield core
            yield core.replace(b"+", b"-").replace(b"/", b"_")


@functools.cache
def _needles() -> list[bytes]:
    spellings = {spelling for secret in _values() for spelling in _spellings(secret)}
    return sorted(spellings, key=len, reverse=True)


def _reach() -> int:
    """How many bytes of one read could be the start of a secret that ends in the next."""
    return 2 * max(map(len, _needles()), default=0)


def found_in(data: bytes) -> list[bytes]:
    """The secrets in ``data``, even if it wraps them across lines."""
    unwrapped = data.translate(None, b"\r\n") if _needles() else b""
    return [needle for needle in _needles() if needle in unwrapped]


def found_in_file(path: Path) -> set[bytes]:
    if path.is_symlink():
        return set(found_in(bytes(path.readlink())))
    found: set[bytes] = set()
    with path.open("rb") as file:
        tail = b""
        while _needles() and (chunk := file.read(1 << 20)):
            found.update(found_in(tail + chunk))
            tail = chunk[-_reach() :]
    return found


def redact(data: bytes) -> bytes:
    for needle in found_in(data):
        data = re.sub(rb"[\r\n]*".join(re.escape(bytes([byte])) for byte in needle), MASK, data)
    return data


def redact_text(text: str) -> str:
    return redact(os.fsencode(text)).decode(errors="backslashreplace")


def redact_plain(value: object) -> object:
    """Redact every string in JSON-like data."""
    match value:
        case str():
            return redact_text(value)
        case list() | tuple():
            return [redact_plain(item) for item in value]
        case dict():
            return {key: redact_plain(item) for key, item in value.items()}
    return value


def redact_record(record: Record) -> Record:
    return msgspec.convert(redact_plain(msgspec.to_builtins(record)), type(record))


class Redactor:
    """Redact a stream, holding back what could be the first half of a secret."""

    def __init__(self) -> None:
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """The bytes that are now safe to keep. An empty chunk ends the stream."""
        data = redact(self._held + chunk)
        cut = max(len(data) - _reach(), 0) if chunk else len(data)
        self._held = data[cut:]
        return data[:cut]
