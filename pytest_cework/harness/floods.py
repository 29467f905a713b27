"""Bounds on what the programs in a sandbox may print, and put on the disk."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

MIB = 1 << 20
OUTPUT_LIMIT = 32 * MIB
DISK_LIMIT = 512 * MIB

_SAMPLE = 4096
"""Bytes of a flood that are kept, to show what it was."""
_TICK = 0.05


class Capture:
    """A nameless file for one stream of a child, which its descendants may go on writing to."""

    def __init__(self, program: str) -> None:
        self.program = program
        self.writer, path = tempfile.mkstemp()
        """For the child. Close it here once the child has it."""
        self.reader = os.open(path, os.O_RDWR)
        os.unlink(path)
        # This lock lasts until the last process that inherited the stream has closed it.
        fcntl.flock(self.writer, fcntl.LOCK_EX)
        self.was_read = False
        self.was_cut = False

    def size(self) -> int:
        return os.fstat(self.reader).st_size

    def has_writer(self) -> bool:
        try:
            fcntl.flock(self.reader, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False


class Limits:
    """Stops all the programs of a sandbox when one floods it, and then fails the test."""

    def __init__(self, root: Path, stop: Callable[[], None]) -> None:
        self.output = OUTPUT_LIMIT
        """Bytes that a program may print on one stream."""
        self.disk: int | None = None
        """Bytes that the sandbox's files may take together."""
        self._root = root
        self._stop = stop
        self._captures: list[Capture] = []
        self._kept = 0
        self._flood: str | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._watcher: threading.Thread | None = None

    def capture(self, program: str) -> Capture:
        """A new stream for *program*, which is watched from now on."""
        if self._watcher is None:
            free = shutil.disk_usage(self._root).free
            self._watcher = threading.Thread(target=self._watch, args=[free], daemon=True)
            self._watcher.start()
        with self._lock:
            self._captures.append(Capture(program))
            return self._captures[-1]

    def read(self, capture: Capture) -> str:
        """What was printed, or the start of it if that was too much. Call this once."""
        with self._lock:
            size = capture.size()
            if size > self._allowance():
                self._cut(capture)
            data = os.pread(capture.reader, _SAMPLE if capture.was_cut else size, 0)
            self._kept += len(data)
            capture.was_read = True
            self._release([each for each in self._captures if each.was_read])
        return os.fsdecode(data)

    def check(self) -> None:
        """Fail if there has been a flood since the last call."""
        __tracebackhide__ = True
        with self._lock:
            flood, self._flood = self._flood, None
        if flood:
            raise AssertionError(flood)

    def close(self) -> None:
        """Stop watching."""
        self._closed.set()
        if self._watcher:
            self._watcher.join()
        while self._captures:
            os.close(self._captures.pop().reader)

    def _allowance(self) -> int:
        """All output stays in memory, so after a few long answers only short ones are taken."""
        return self.output if self._kept < 4 * self.output else self.output // 32

    def _release(self, captures: list[Capture]) -> None:
        for capture in captures:
            if not capture.has_writer():
                self._captures.remove(capture)
                os.close(capture.reader)

    def _watch(self, free: int) -> None:
        taken = 0
        with contextlib.suppress(FileNotFoundError):  # The sandbox was deleted and never closed.
            while not self._closed.wait(_TICK):
                earlier, free = free, shutil.disk_usage(self._root).free
                taken += max(0, earlier - free)
                with self._lock:
                    for capture in self._captures:
                        if not capture.was_cut and capture.size() > self._allowance():
                            self._cut(capture)
                    # Adding up the files is dear, so it waits until something has taken space.
                    if self.disk and taken > self.disk // 16:
                        taken = 0
                        self._check_files(self.disk)

    def _cut(self, capture: Capture) -> None:
        if capture.was_cut:
            return
        start = os.pread(capture.reader, 60, 0).decode(errors="replace")
        limit = f"{self._allowance() / MIB:g} MiB"
        self._flood = f"expected under {limit} from `{capture.program}`; saw a flood of {start!r}"
        self._stop()
        capture.was_cut = True
        os.ftruncate(capture.reader, _SAMPLE)

    def _check_files(self, limit: int) -> None:
        if sum(size for size, _ in _files(self._root)) <= limit:
            return
        self._stop()
        files = sorted(_files(self._root))
        largest = os.path.relpath(files[-1][1], self._root) if files else ""
        self._flood = (
            f"expected the lab to hold under {limit / MIB:g} MiB; saw a flood, led by {largest!r}"
        )
        # The lab of a failed test is kept, and there may be hundreds like it.
        total = sum(size for size, _ in files)
        while total > limit // 16:
            size, path = files.pop()
            total -= size
            with contextlib.suppress(OSError):
                os.unlink(path)


def _files(root: Path) -> list[tuple[int, str]]:
    """The space that each file under *root* takes. A hard link has its share."""
    found = []
    for directory, _, names in os.walk(root):
        for name in names:
            path = os.path.join(directory, name)
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                found.append((status.st_blocks * 512 // max(1, status.st_nlink), path))
    return found
