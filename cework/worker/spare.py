"""Reuse a committed unit's files for the run's next workspace, where that is provably exact.

A file is kept only if its change time, which no program can set, is older than the checkout, and
each directory above it is the very one that git made. git writes the rest afresh. Nothing is kept
if a setting or an attribute that shapes a checkout has changed.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from cework.repo import objects
from cework.repo.checkout import Checkout
from cework.repo.git import Git, user_environment
from cework.system import private, trees

SEAL = "seal.json"


class Seal(msgspec.Struct):
    """What a workspace was when git had just made it. The file's own time says when."""

    base: str
    settings: str
    directories: dict[bytes, tuple[int, int]]
    format: Literal[1] = 1


def _settings(git: Git) -> str:
    """A digest of all that shapes a checkout, besides the commit."""
    listing = git.run("config", "--list", "-z")
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    users = git("config", "--path", "--default", f"{home}/git/attributes", "core.attributesFile")
    ours = git("rev-parse", "--git-path", "info/attributes", "--git-path", "info/sparse-checkout")
    paths = [git.cwd / name for name in (users, *ours.splitlines(), "/etc/gitattributes")]
    files = [path.is_file() and path.read_bytes() for path in paths]
    variables = sorted(item for item in user_environment().items() if item[0].startswith("GIT_"))
    umask = os.umask(0o077)
    os.umask(umask)
    return sha256(repr((listing, files, variables, umask)).encode()).hexdigest()


def _walk(tree: Path) -> Iterator[tuple[bytes, os.DirEntry[bytes]]]:
    """Each entry and its relative path."""
    root = bytes(tree) + b"/"
    return ((entry.path.removeprefix(root), entry) for entry in trees.walk(root))


def _identity(entry: os.DirEntry[bytes]) -> tuple[int, int]:
    found = entry.stat(follow_symlinks=False)
    return found.st_ino, found.st_mode


def seal(git: Git, tree: Path, base: str, home: Path) -> None:
    """Describe a workspace before any worker sees it. ``git`` is the canonical checkout's."""
    made = {path: _identity(e) for path, e in _walk(tree) if e.is_dir(follow_symlinks=False)}
    private.store(home / SEAL, Seal(base, _settings(git), made))


def scrub(checkout: Checkout, spare: Path, base: str) -> bool:
    """Move out of ``spare/tree`` all that is not as git left it. False if none can be trusted."""
    sealed = private.load(spare / SEAL, Seal)
    if not sealed or sealed.settings != _settings(checkout.git):
        return False
    with objects.opened(checkout.common_dir) as store:
        names = {os.path.basename(path).lower() for path in store.changes(sealed.base, base)}
    if b".gitattributes" in names:
        return False
    since = (spare / SEAL).stat().st_mtime_ns
    for number, (path, entry) in enumerate(_walk(spare / "tree")):
        if entry.is_dir(follow_symlinks=False):
            intact = sealed.directories.get(path) == _identity(entry)
        else:
            intact = entry.stat(follow_symlinks=False).st_ctime_ns < since and path != b".git"
        if not intact:
            trees.move(Path(os.fsdecode(entry.path)), spare / f"touched-{number}")
    return True
