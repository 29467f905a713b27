"""Count what a check does to ignored files, without ever copying or restoring one (E41)."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from cework.protocol.errors import sample
from cework.run.state import IgnoredState


def _files(top: bytes, roots: list[bytes]) -> Iterator[bytes]:
    """Every file at or below ``roots``, where git ends a directory's name with a slash."""
    yield from (top + root for root in roots if not root.endswith(b"/"))
    pending = [top + root for root in roots if root.endswith(b"/")]
    while pending:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                else:
                    yield entry.path


class Inventory:
    """The names of the ignored files. Change times tell the rest, so each is examined once."""

    def __init__(self, top: Path, roots: list[bytes]) -> None:
        self._top = bytes(top) + b"/"
        self._before = set(_files(self._top, roots))

    def compare(self, roots: list[bytes], since_ns: int) -> IgnoredState:
        created: list[bytes] = []
        changed: list[bytes] = []
        unseen, after = set(self._before), 0
        for file in _files(self._top, roots):
            after += 1
            unseen.discard(file)
            try:
                if os.lstat(file).st_ctime_ns >= since_ns:
                    (changed if file in self._before else created).append(file)
            except OSError:
                continue
        removed = [file for file in unseen if not os.path.lexists(file)]
        names = sample(file.removeprefix(self._top) for file in (*changed, *created, *removed))
        counts = (len(changed), len(created), len(removed))
        return IgnoredState(len(self._before), after, *counts, names)
