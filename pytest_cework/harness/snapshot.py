"""What a checkout holds at one moment, and how two such moments differ."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

SHOWN = 20


class Entry(NamedTuple):
    """A file, link or directory: its ``st_mode``, and its bytes or target."""

    mode: int
    content: bytes

    def __str__(self) -> str:
        if stat.S_ISDIR(self.mode):
            return "a directory"
        return f"a link to {self.content!r}" if stat.S_ISLNK(self.mode) else _excerpt(self.content)


@dataclass(frozen=True)
class Snapshot:
    """HEAD, the index, unfinished Git operations, and every byte and mode, ignored or not."""

    head: str
    branch: str
    index: Mapping[str, str]
    files: Mapping[str, Entry]
    operations: frozenset[str]

    def diff(
        self, after: Snapshot, *, modes: bool = True, ignore: Collection[str] = ()
    ) -> list[str]:
        """One line for each difference.

        With ``modes=False`` only the type and the executable bit count, as in Git.
        *ignore* names files or directories to leave out.
        """
        lines = [
            f"{label}: {old} -> {new}"
            for label, old, new in (
                ("HEAD", self.head, after.head),
                ("branch", self.branch, after.branch),
                ("in progress", sorted(self.operations), sorted(after.operations)),
            )
            if old != new
        ]
        for path in _differing(self.index, after.index, ignore):
            old, new = (side.index.get(path, "absent") for side in (self, after))
            lines.append(f"index {path!r}: {old} -> {new}")
        for path in _differing(self.files, after.files, ignore):
            lines.extend(_changes(path, self.files.get(path), after.files.get(path), modes))
        return lines


def stored(directory: Path) -> bytes:
    """All the bytes under *directory*, for a search that assumes no format."""
    return b"\0".join(entry.content for entry in read_files(directory).values())


def describe(lines: Collection[str]) -> str:
    """An indented list that stays short."""
    shown = list(lines)[:SHOWN]
    if len(lines) > SHOWN:
        shown.append(f"... and {len(lines) - SHOWN} more")
    return "".join(f"\n  {line}" for line in shown)


def read_files(root: Path) -> dict[str, Entry]:
    """Everything under *root* but its own ``.git``, without following links."""
    files: dict[str, Entry] = {}
    pending = [""]
    while pending:
        directory = pending.pop()
        for name in os.listdir(root / directory):
            relative = os.path.join(directory, name)
            if name == ".git":
                continue
            path = root / relative
            mode, content = path.lstat().st_mode, b""
            if stat.S_ISDIR(mode):
                pending.append(relative)
            elif stat.S_ISLNK(mode):
                content = os.fsencode(os.readlink(path))
            elif stat.S_ISREG(mode):
                content = path.read_bytes()
            files[relative] = Entry(mode, content)
    return files


def _differing(
    old: Mapping[str, object], new: Mapping[str, object], ignore: Collection[str]
) -> list[str]:
    return [
        path
        for path in sorted(old.keys() | new.keys())
        if old.get(path) != new.get(path) and not any(map(Path(path).is_relative_to, ignore))
    ]


def _changes(path: str, old: Entry | None, new: Entry | None, modes: bool) -> Iterator[str]:
    if old is None or new is None:
        yield f"added {path!r}: {new}" if new else f"removed {path!r}: was {old}"
        return
    if (old.mode ^ new.mode) & (~0 if modes else ~0o7677):
        yield f"mode {path!r}: {stat.filemode(old.mode)} -> {stat.filemode(new.mode)}"
    if old.content != new.content:
        same = len(os.path.commonprefix([old.content, new.content]))  # noqa: RUF071 (not paths)
        start = max(0, same - 20)
        before, after = (_excerpt(entry.content[start:]) for entry in (old, new))
        yield f"bytes {path!r}{f' from offset {start}' if start else ''}: {before} -> {after}"


def _excerpt(content: bytes) -> str:
    return repr(content) if len(content) <= 60 else f"{content[:60]!r}... ({len(content)} bytes)"
