"""Stop the labs' processes after a pytest that could not: it was killed, or a handler ended it."""

from __future__ import annotations

import contextlib
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_cework.harness.sandbox import kill_under

# Python starts only if the pipe closes without a line, so a run that ends well pays for a shell.
_WAIT = 'read -r dismissed || exec "$@"'


@contextlib.contextmanager
def watching(root: Path, is_tidy: Callable[[], bool]) -> Iterator[None]:
    """Kill what lives under *root* if this process dies, or leaves the block while not tidy."""
    sweep = [sys.executable, "-P", "-m", __name__, str(root.resolve())]
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", _WAIT, "sh", *sweep],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        if not is_tidy():
            kill_under(root.resolve())
        janitor.communicate(b"\n")


if __name__ == "__main__":
    kill_under(Path(sys.argv[1]))
