"""The files that a caller hands us, refused at once if they are missing or too large."""

from __future__ import annotations

from pathlib import Path

from cework.protocol.codes import Code
from cework.protocol.errors import Refusal


def read(path: Path, limit: int, code: Code = "no-such-file") -> bytes:
    try:
        if not path.is_file():
            raise Refusal(code, f"{path}: no such file")
        if path.stat().st_size > limit:
            raise Refusal("too-large", f"{path} is over the limit of {limit:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise Refusal(code, f"{path}: {error.strerror}") from None
