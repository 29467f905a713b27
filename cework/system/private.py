"""Files and directories that only this user can touch (R40).

Modes are explicit rather than set by a umask, which would leak into the checkout (S3).
"""

from __future__ import annotations

import contextlib
import os
import stat
from pathlib import Path
from typing import TypeVar

import msgspec

from cework.protocol import shell
from cework.protocol.errors import Unreadable

T = TypeVar("T")


class WrongMode(Unreadable):
    """Ours, and of the right type, but with other permissions than we gave it."""


def _trust(path: Path, found: os.stat_result, kind: int, mode: int) -> None:
    if stat.S_IFMT(found.st_mode) != kind:
        problem = f"is not a real {'directory' if kind == stat.S_IFDIR else 'file'}"
    elif found.st_uid != os.geteuid():
        problem = "belongs to another user"
    elif kind == stat.S_IFREG and found.st_nlink > 1:
        problem = "has a second hard link"
    elif found.st_mode & 0o777 != mode:
        reason = (
            f"{path} has mode {found.st_mode & 0o777:04o}, not {mode:04o}, so it is not trusted"
        )
        raise WrongMode("unsafe-state", reason, shell.line("chmod", f"{mode:o}", path))
    else:
        return
    aside = shell.line("mv", path, f"{path}.untrusted")
    raise Unreadable("unsafe-state", f"{path} {problem}, so it is not trusted", aside)


def check_directory(path: Path) -> Path:
    _trust(path, path.lstat(), stat.S_IFDIR, 0o700)
    return path


def directory(parent: Path, *names: str) -> Path:
    """Create or revalidate each of the nested directories ``names``."""
    for name in names:
        parent /= name
        if not os.path.lexists(parent):
            with contextlib.suppress(FileExistsError):
                parent.mkdir(0o700)
        check_directory(parent)
    return parent


def reclaim(parent: Path, *names: str) -> Path:
    """As ``directory``, where a worker may have made them again after they were wiped."""
    for name in names:
        try:
            directory(parent, name)
        except WrongMode:
            (parent / name).chmod(0o700)
        parent /= name
    return parent


def open_file(path: Path, flags: int) -> int:
    # O_NONBLOCK keeps a planted FIFO from hanging us before it is rejected.
    with contextlib.suppress(FileNotFoundError):
        _trust(path, path.lstat(), stat.S_IFREG, 0o600)
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)


def read(path: Path) -> bytes:
    with open(open_file(path, os.O_RDONLY), "rb") as file:
        return file.read()


def write(path: Path, data: bytes) -> None:
    """Replace ``path`` atomically and durably. The caller holds the lock that covers it."""
    draft = path.with_name(path.name + ".new")
    with open(open_file(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    parent = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(parent)
    finally:
        os.close(parent)


def load(path: Path, kind: type[T]) -> T | None:
    """The record stored at ``path``, or None if there is no such file."""
    try:
        return msgspec.json.decode(read(path), type=kind)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        reason = f"{path} is damaged, or was written by another program: {error}"
        aside = shell.line("mv", path, f"{path}.unreadable")
        raise Unreadable("unknown-format", reason, aside) from None


def store(path: Path, record: msgspec.Struct) -> None:
    write(path, msgspec.json.encode(record))
