"""The user's files of secrets, which stay out of a stash since a worker can read that (S9)."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple

from cework.repo import dotenv, ignore_rules
from cework.repo.git import ABSENT, Git, Status
from cework.repo.paths import is_file
from cework.system import evident, secrets


class Files(NamedTuple):
    """By what can be done with them."""

    to_ignore: set[bytes]
    to_overlook: set[bytes]
    """Tracked, and edited."""
    to_shelve: set[bytes]

    @property
    def all(self) -> set[bytes]:
        return self.to_ignore | self.to_overlook | self.to_shelve


def find(
    git: Git, status: Status, hidden: Collection[bytes], must_go: set[bytes], plan: bytes | None
) -> Files:
    """``hidden`` are edits under an index flag."""
    edited = {*status.unstaged, *hidden} - set(status.intended)
    with_secret = {path for path in edited - {plan} if _may_add_secret(git, path)}
    filled_in = {path for path in with_secret - status.staged.keys() if _is_private(git, path)}
    untracked = {*status.untracked, *must_go.difference(git.entries())}.difference([plan])
    private = {path for path in untracked if _is_private(git, path)}
    copies = {path for path in untracked - private if _may_add_secret(git, path)}
    ignorable = ignore_rules.ignorable(git, private - must_go)
    staying = filled_in - must_go
    return Files(ignorable, staying, (private | copies | with_secret) - ignorable - staying)


def staged(git: Git, status: Status) -> set[bytes]:
    """Those with a secret that can be unstaged at no loss, since the file holds the same."""
    whole = {path for path, entry in status.staged.items() if entry != ABSENT}
    whole = whole.difference(status.unstaged).union(status.intended)
    return {path for path in whole if adds_secret(git, path)}


def _is_private(git: Git, path: bytes) -> bool:
    return dotenv.is_private(os.fsdecode(path)) and is_file(git.cwd, path)


def _may_add_secret(git: Git, path: bytes) -> bool:
    return (is_file(git.cwd, path) and _is_too_large(git, path)) or adds_secret(git, path)


def _is_too_large(git: Git, path: bytes) -> bool:
    return (git.cwd / os.fsdecode(path)).lstat().st_size > evident.LONGEST_FILE


def adds_secret(git: Git, path: bytes, commits: Collection[str] = ("HEAD",)) -> bool:
    """Whether the file holds one that it does not in any of the ``commits``."""
    if not is_file(git.cwd, path):
        return False
    file = git.cwd / os.fsdecode(path)
    found = secrets.found_in_file(file)
    if not (file.is_symlink() or _is_too_large(git, path)):
        found |= evident.found_in(file.read_bytes())
    if not found:
        return False
    held = b"\n".join(git.committed(path, commit) for commit in commits)
    return bool(found - secrets.found_in(held) - evident.found_in(held))
