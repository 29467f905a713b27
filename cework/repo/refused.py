"""Lines that were once refused for holding a secret (S9).

A secret is known only while its variable is set or its dotenv file is there. The same line must
still be refused from another shell, so a digest of it is kept in the Git directory.
"""

from __future__ import annotations

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Literal

from msgspec import Struct

from cework.repo.checkout import Checkout
from cework.system import private, secrets
from cework.system.secrets import Secret

_LINE_LIMIT = 1 << 20


class RefusedLine(Struct):
    """The file's name is the line's digest."""

    name: str
    format: Literal[1] = 1


def remember(checkout: Checkout, file: Path, found: set[Secret]) -> None:
    for line in _lines(file):
        if inside := secrets.found_in(line) & found:
            private.store(
                checkout.store("refused") / _digest(line), RefusedLine(secrets.names(inside))
            )


def found_in(checkout: Checkout, file: Path) -> set[Secret]:
    """Each refused line of the file, as a secret."""
    folder = checkout.common_dir / "cework" / "refused"
    digests = {path.name for path in folder.glob("*")}
    found = set()
    for line in _lines(file) if digests else ():
        if _digest(line) in digests and (
            record := private.load(folder / _digest(line), RefusedLine)
        ):
            found.add(Secret(record.name, line))
    return found


def _lines(file: Path) -> Iterator[bytes]:
    if file.is_symlink():
        return
    with file.open("rb") as stream:
        while line := stream.readline(_LINE_LIMIT):
            yield line.strip()


def _digest(line: bytes) -> str:
    return sha256(line).hexdigest()
