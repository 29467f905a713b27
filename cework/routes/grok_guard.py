"""A hook that Grok runs before each tool call: it refuses any path outside the workspace.

Grok holds its rules against a path as the model spelled it, and only then strips quotes and blanks,
so the rules alone can be evaded. This runs as a script, and imports the standard library only.
"""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path

_REFUSED = 2
_PATH_KEYS = r"(?:file_path|target_file|target_directory|path)"


def paths_in(tool_input: object) -> list[object]:
    if isinstance(tool_input, dict):
        return [value for key, value in tool_input.items() if re.fullmatch(_PATH_KEYS, key)]
    # A long input arrives as the start of its JSON text.
    spelled = re.findall(rf'[{{,]\s*"{_PATH_KEYS}":\s*("(?:[^"\\]|\\.)*")', str(tool_input))
    return [json.loads(text) for text in spelled]


def is_inside(path: object, workspace: Path) -> bool:
    if not isinstance(path, str) or re.search(r"""^[\s"'`~@]|[\s"'`]$|\\[nrt]$|\0""", path):
        return False
    # A `..` after a link has two readings, and both must stay inside.
    readings = (workspace / path, os.path.normpath(workspace / path))
    return all(Path(os.path.realpath(each)).is_relative_to(workspace) for each in readings)


def main() -> int:
    workspace = Path(os.environ["CEWORK_WORKSPACE"])
    paths = paths_in(json.load(sys.stdin.buffer).get("toolInput"))
    if paths and all(is_inside(path, workspace) for path in paths):
        return 0
    print("Name a plain path in the workspace, and write a long file in parts.", file=sys.stderr)
    return _REFUSED


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:  # Grok lets the call through after any other failure.
        sys.exit(_REFUSED)
