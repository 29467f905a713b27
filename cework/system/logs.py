"""A redacted log that keeps the head and the tail of any amount of output (S9, S10)."""

from __future__ import annotations

import os
from pathlib import Path

from cework.system import evident, private, secrets

LOG_LIMIT = 8 << 20
TAIL = 2000


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.tail = b""
        self._size = 0
        self._redactor = secrets.Redactor()
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        self._file = open(private.open_file(path, flags), "wb", buffering=0)  # noqa: SIM115

    def write(self, chunk: bytes) -> bytes:
        """Log ``chunk`` and return its redacted form. An empty chunk ends the log."""
        safe = self._redactor.feed(chunk)
        if safe and self._size < LOG_LIMIT:
            self._file.write(safe[: LOG_LIMIT - self._size])
        else:
            os.utime(self._file.fileno())  # the log's time is the latest activity
        self._size += len(safe)
        self.tail = (self.tail + safe[-TAIL:])[-TAIL:]
        if not chunk:
            if self._size > LOG_LIMIT:
                self._file.write(b"\n[cut: %d bytes in all, ending]\n" % self._size + self.tail)
            self._file.close()
        return safe

    def redact_again(self) -> None:
        """Once the log has ended, mask the secrets that have become known, or that it names."""
        self.tail = evident.redact(self.tail)
        redact_abandoned(self.path)


def redact_abandoned(path: Path) -> None:
    """Do what ``redact_again`` would have done, had the log's writer lived to call it."""
    if path.exists() and (safe := evident.redact(logged := path.read_bytes())) != logged:
        private.write(path, safe)
