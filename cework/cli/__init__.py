"""The ``cework`` command: flags in, and one word and one line of JSON out.

A host starts it for every step, so this folder, and no other, imports what it needs only when it
needs it.
"""

from __future__ import annotations

import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("cework needs Linux or macOS; on Windows, run it inside WSL")
    try:
        from cework.cli import command

        command.main()
    except KeyboardInterrupt:  # before anything had begun
        sys.exit(130)
