"""Files, directories and locks that only this user can touch (R40).

Modes are explicit rather than set by a umask, which would leak into the checkout (S3).
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import stat
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from cework.protocol.errors import Unreadable

T = TypeVar("T")


def _trust(path: Path, found: os.stat_result, kind: int, mode: int) -> None:
    if stat.S_IFMT(found.st_mode) != kind:
        problem = f"is not a real {'directory' if kind == stat.S_IFDIR else 'file'}"
    elif found.st_uid != os.geteuid():
        problem = "belongs to another user"
    elif found.st_mode & 0o777 != mode:
        problem = f"has mode {found.st_mode & 0o777:04o}, not {mode:04o}"
    elif kind == stat.S_IFREG and found.st_nlink > 1:
        problem = "has a second hard link"
    else:
        return
    raise Unreadable("unsafe-state", f"{path} {problem}, so it is not trusted")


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
        raise Unreadable(
            "unknown-format", f"{path} is damaged, or was written by another program: {error}"
        ) from None


def store(path: Path, record: msgspec.Struct) -> None:
    write(path, msgspec.json.encode(record))


def _time_is_up(*_: object) -> None:
    raise BlockingIOError


class Lock:
    """A kernel lock: it ends with the last process that holds it, so it is never stale (S6)."""

    def __init__(self, path: Path) -> None:
        self.fd = open_file(path, os.O_RDWR | os.O_CREAT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)

    def acquire(self, within: float, mode: int = fcntl.LOCK_EX) -> bool:
        """Take the lock the moment it is free, or give up after ``within`` seconds."""
        previous = signal.signal(signal.SIGALRM, _time_is_up)
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, within, within)
                fcntl.flock(self.fd, mode if within else mode | fcntl.LOCK_NB)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except BlockingIOError:
            return False
        finally:
            signal.signal(signal.SIGALRM, previous)
        return True


def is_held(path: Path, patience: float = 0) -> bool:
    """Whether a live process still holds the lock at ``path`` after ``patience`` seconds."""
    if not path.exists():
        return False
    with Lock(path) as lock:
        return not lock.acquire(patience, fcntl.LOCK_SH)
