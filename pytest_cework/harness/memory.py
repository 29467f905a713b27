"""A file system in memory, where a suite's thousands of commits and syncs wait for no disk."""

import os
import shutil
from collections.abc import Collection

_SHARED = "/dev/shm"
_ROOM = 4 << 30


def directory() -> str | None:
    """None if the user has chosen a place with TMPDIR, or if there is no such room for labs."""
    if os.environ.get("TMPDIR") or not os.access(_SHARED, os.W_OK):
        return None
    runs_programs = not os.statvfs(_SHARED).f_flag & os.ST_NOEXEC
    return _SHARED if runs_programs and shutil.disk_usage(_SHARED).free > _ROOM else None


def for_labs(options: Collection[str]) -> str | None:
    """A deep run stays on disk. It has real agent CLIs, whose sandboxes hide the shared memory."""
    return None if "--deep" in options else directory()
