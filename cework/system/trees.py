"""Whole directory trees: walked, moved and deleted."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

_DELETE = 'rm -rf -- "$@" || { chmod -R u+rwx "$@"; rm -rf -- "$@"; }'


def walk(root: Path | bytes) -> Iterator[os.DirEntry[bytes]]:
    """Every entry below ``root``. A directory is entered unless it is gone or shut by then."""
    pending = [os.fsencode(root)]
    while pending:
        entries = []
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            entries = list(os.scandir(pending.pop()))
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            yield entry


def move(path: Path, to: Path) -> None:
    """Move what a worker left. A directory cannot change its parent while it is read-only."""
    if not path.is_symlink() and path.is_dir() and not os.access(path, os.W_OK):
        path.chmod(0o700)
    path.rename(to)


def delete(*paths: Path, wait: bool = True) -> None:
    """Delete trees, read-only directories included."""
    present = [path for path in paths if os.path.lexists(path)]
    if not present:
        return
    script = _DELETE if wait else f"({_DELETE}) &"
    null = subprocess.DEVNULL
    argv: list[str | Path] = ["/bin/sh", "-c", script, "sh", *present]
    subprocess.run(argv, stdin=null, stdout=null, stderr=null, start_new_session=not wait)
