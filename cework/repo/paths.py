"""Paths in a working tree, as git sees them: relative, and bytes."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path


def literals(paths: Iterable[bytes]) -> list[str]:
    """Pathspecs that match these paths and no others."""
    return [f":(literal){os.fsdecode(path)}" for path in paths]


def parents(path: bytes) -> list[bytes]:
    """The directories above a relative path, outermost first."""
    names = path.split(b"/")
    return [b"/".join(names[:depth]) for depth in range(1, len(names))]


def mode_of(top: Path, path: bytes) -> int:
    """The ``st_mode`` of a path in a working tree, or 0. As for git, a symlink ends a path."""
    root = bytes(top) + b"/"
    if any(os.path.islink(root + parent) for parent in parents(path)):
        return 0
    try:
        return os.lstat(root + path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0


def is_file(top: Path, path: bytes) -> bool:
    """Whether a working tree has a regular file or a symlink at ``path``."""
    mode = mode_of(top, path)
    return stat.S_ISREG(mode) or stat.S_ISLNK(mode)


def is_directory(top: Path, path: bytes) -> bool:
    return stat.S_ISDIR(mode_of(top, path))


def is_repository(top: Path, path: bytes) -> bool:
    """Whether a path that ``git status`` lists is a submodule or a nested repository."""
    return is_directory(top, path.rstrip(b"/")) and (top / os.fsdecode(path) / ".git").exists()


def standing_in(top: Path) -> bytes | None:
    """The current directory, if it is still there and lies below ``top``."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return None
    return bytes(here.relative_to(top)) if top in here.parents else None


def obstacles(top: Path, path: bytes) -> set[bytes]:
    """The files at, above or below ``path``."""
    found = [path, *parents(path)]
    if is_directory(top, path):
        found += [bytes(file.relative_to(top)) for file in (top / os.fsdecode(path)).rglob("*")]
    return {path for path in found if is_file(top, path)}
