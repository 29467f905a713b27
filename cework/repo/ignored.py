"""Count what a check does to ignored files, without ever copying or restoring one (E41)."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from cework.protocol.records import IgnoredState
from cework.protocol.text import SAMPLE, sample
from cework.system import secrets, trees


def _files(top: bytes, roots: list[bytes]) -> Iterator[bytes]:
    """Every file at or below ``roots``, where git ends a directory's name with a slash."""
    for root in roots:
        if root.endswith(b"/"):
            entries = trees.walk(top + root)
            yield from (entry.path for entry in entries if not entry.is_dir(follow_symlinks=False))
        else:
            yield top + root


class Inventory:
    """The names of the ignored files. Change times tell the rest, so each is examined once."""

    def __init__(self, top: Path, roots: list[bytes]) -> None:
        self._top = bytes(top) + b"/"
        self._before = set(_files(self._top, roots))

    def compare(self, roots: list[bytes], since_ns: int) -> IgnoredState:
        after = set(_files(self._top, roots))
        written = {file for file in after if _is_written(file, since_ns)}
        removed = {file for file in self._before - after if not os.path.lexists(file)}
        first = sorted(written | removed)[:SAMPLE]
        return IgnoredState(
            before=len(self._before),
            after=len(after),
            changed=len(written & self._before),
            created=len(written - self._before),
            removed=len(removed),
            sample=sample(secrets.redact(file.removeprefix(self._top)) for file in first),
        )


def _is_written(file: bytes, since_ns: int) -> bool:
    try:
        return os.lstat(file).st_ctime_ns >= since_ns
    except OSError:
        return False
