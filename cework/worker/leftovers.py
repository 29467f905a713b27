"""What no commit takes from a workspace: ignored files, and a failed attempt's work (S2, S12)."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from cework.plan import scope
from cework.protocol.text import shown
from cework.repo import refused, shelf
from cework.repo.checkout import Checkout
from cework.repo.paths import is_file
from cework.run.runs import Run
from cework.system import evident, private, secrets, trees
from cework.worker.workspace import Workspace

LEFT_COMMIT = "commit-"
"""How the name of a rescue ref starts if it holds a commit, and not displaced files."""
KEPT_BYTES = 8 << 20
"""The most that is kept of an attempt's files. More than that is a build."""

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
    """Move files out of a workspace that is about to go, the smallest first."""
    run, attempt = workspace.run, workspace.attempt
    paths = [path for root in roots for path in _files(workspace, root)]
    names = [os.fsdecode(path) for path in paths if is_file(workspace.path, path)]
    sizes = {name: (workspace.path / name).lstat().st_blocks * 512 for name in names}
    attempt.left_files = attempt.left_files or bool(names)
    room = KEPT_BYTES
    for name in sorted(names, key=sizes.__getitem__):
        room -= sizes[name]
        if room < 0:
            break
        file = workspace.path / name
        folders = (kept_in(run).name, workspace.unit.unit_id, attempt.attempt_id)
        target = private.directory(run.directory, *folders) / name
        target.parent.mkdir(parents=True, exist_ok=True)
        _move_without_secrets(run.checkout, name, file, target)


def _move_without_secrets(checkout: Checkout, name: str, file: Path, target: Path) -> None:
    """A secret that nothing else is known to hold may be the only copy, and so is shelved."""
    data = b"" if file.is_symlink() else file.read_bytes()
    known = refused.found_in(checkout, file) | secrets.found_in_file(file)
    if pasted := evident.added(b"", data):
        pasted -= evident.found_in(checkout.git.committed(os.fsencode(name)))
    if not (known or pasted):
        file.rename(target)
    elif data and not secrets.found_in(os.fsencode(name)):
        data = secrets.redact(secrets.without(data, known))
        masked = secrets.without(data, pasted)
        if masked != data:
            shelf.put(checkout.common_dir, name, data)
        target.write_bytes(masked)


def is_handmade(workspace: Workspace, roots: list[bytes]) -> bool:
    """Whether one of these ignored files was written after the worker had ended."""
    ended = workspace.attempt.job.ended_at or 0
    files = (
        workspace.path / os.fsdecode(path) for root in roots for path in _files(workspace, root)
    )
    return any(file.lstat().st_ctime > ended for file in files)


def left_commits(workspace: Workspace) -> list[str]:
    """Commits that were made here, and from which a checkout or a reset has led away."""
    entries = workspace.git(
        "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"
    )
    made, later = [], ""
    for line in entries.splitlines():  # the newest first
        commit, _, action = line.partition(" ")
        if action.startswith("commit") and later.startswith(("checkout", "reset")):
            made.append(commit)
        later = action
    if not made:
        return []
    tips = ("HEAD", "--branches", "--tags")
    unreachable = workspace.git("rev-list", *made, "--not", *tips).split()
    return [commit for commit in made if commit in unreachable]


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
