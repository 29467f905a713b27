"""The ignored files in a workspace, which no commit takes (S2, S12)."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from cework.plan import scope
from cework.protocol.text import shown
from cework.run.runs import Run
from cework.system import private, trees
from cework.worker.workspace import Workspace

KEPT_BYTES = 8 << 20
"""The most that is kept of an attempt's ignored files. More than that is a build."""

# Tools fill these, and can do so again. A name that is missing here only gets more care.
_CACHES = {
    ".gradle",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
}


def asked_for(workspace: Workspace, roots: list[bytes]) -> set[bytes]:
    """The ignored files that the unit's Files name, or that lie in an ignored folder they name."""
    expected = workspace.unit.expected_files or []
    found = set()
    for root in roots if expected else ():
        inside = [entry for entry in expected if f"{entry.rstrip('/')}/".startswith(shown(root))]
        for path in _files(workspace, root):
            is_named = any(scope.names_file(entry, shown(path)) for entry in expected)
            if is_named or any(scope.covers(entry, shown(path)) for entry in inside):
                found.add(path)
    return found


def kept_in(run: Run) -> Path:
    return run.directory / "left-out"


def keep(workspace: Workspace, roots: list[bytes]) -> None:
    """Move ignored files out of a workspace that is about to go, the smallest first."""
    paths = [os.fsdecode(path) for root in roots for path in _files(workspace, root)]
    sizes = {path: (workspace.path / path).lstat().st_blocks * 512 for path in paths}
    room = KEPT_BYTES
    for path in sorted(paths, key=sizes.__getitem__):
        room -= sizes[path]
        if room < 0:
            break
        run = workspace.run
        target = private.directory(run.directory, kept_in(run).name, workspace.unit.unit_id) / path
        target.parent.mkdir(parents=True, exist_ok=True)
        (workspace.path / path).rename(target)


def _files(workspace: Workspace, root: bytes) -> Iterator[bytes]:
    """The files at or below ``root``, but for those in a cache."""
    if _is_cached(root):
        return
    if not root.endswith(b"/"):
        yield root
        return
    top = bytes(workspace.path) + b"/"
    for entry in trees.walk(top + root):
        path = entry.path.removeprefix(top)
        if not entry.is_dir(follow_symlinks=False) and not _is_cached(path):
            yield path


def _is_cached(path: bytes) -> bool:
    return not _CACHES.isdisjoint(shown(path).split("/"))
