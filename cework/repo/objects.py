"""Git objects, through pygit2: diffs, the transport commit and rescued files.

It never touches a working tree, an index or a ref, since libgit2 is silently wrong there with
filters, sparse checkouts and ignore rules.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import pygit2
from pygit2.enums import DiffOption, FileMode

from cework.protocol.errors import Blocked
from cework.repo.git import ABSENT, Entries


class Objects:
    def __init__(self, repository: pygit2.Repository) -> None:
        self._repository = repository

    def _tree(self, oid: str) -> pygit2.Tree:
        return self._repository[oid].peel(pygit2.Tree)

    def has(self, oid: str) -> bool:
        return oid in self._repository

    def tree_of(self, commit: str) -> str:
        return str(self._tree(commit).id)

    def changes(self, old: str, new: str) -> Entries:
        """What turns one commit or tree into another. A rename counts at both ends."""
        diff = self._tree(old).diff_to_tree(self._tree(new), DiffOption.INCLUDE_TYPECHANGE)
        files = (delta.new_file for delta in diff.deltas)
        return {file.raw_path: f"{file.mode:06o} {file.id}" for file in files}

    def entry(self, commit: str, path: bytes) -> str:
        """A file's ``"MODE OID"`` in ``commit``, or ``ABSENT``."""
        with contextlib.suppress(KeyError, ValueError):
            found = self._tree(commit)[os.fsdecode(path)]
            if found.filemode != FileMode.TREE:
                return f"{found.filemode:06o} {found.id}"
        return ABSENT

    def stamp(self, commit: str) -> tuple[int, bytes, bytes]:
        """What a rebase or a cherry-pick leaves of a commit: its author's date and its subject."""
        found = self._repository[commit].peel(pygit2.Commit)
        return found.author.time, found.author.raw_email, found.raw_message.partition(b"\n")[0]

    def content(self, commit: str, path: bytes) -> bytes:
        """A file's bytes in ``commit``; none if it is not there."""
        with contextlib.suppress(KeyError, ValueError):
            return self._tree(commit)[os.fsdecode(path)].peel(pygit2.Blob).data
        return b""

    def commit(self, tree: str, parents: list[str], message: str, when: float) -> str:
        """An internal commit: it needs no identity of the user's, and is the same if repeated."""
        us = pygit2.Signature("cework", "cework@localhost", int(when), 0)
        return str(self._repository.create_commit(None, us, us, message, tree, parents))

    def blob(self, entry: str) -> bytes:
        """The bytes of a ``"MODE OID"``."""
        return self._repository[entry.split()[1]].peel(pygit2.Blob).data

    def new_entry(self, mode: str, data: bytes) -> str:
        """Store a file byte for byte, past any filter or line-ending rule."""
        return f"{mode} {self._repository.create_blob(data)}"

    def tree(self, entries: Entries) -> str:
        index = pygit2.Index()
        for path, entry in entries.items():
            mode, oid = entry.split()
            # A tree cannot hold a directory named .git.
            name = "/".join("_git" if n == ".git" else n for n in os.fsdecode(path).split("/"))
            index.add(pygit2.IndexEntry(name, pygit2.Oid(hex=oid), FileMode(int(mode, 8))))
        return str(index.write_tree(self._repository))


@contextlib.contextmanager
def opened(common_dir: Path) -> Iterator[Objects]:
    """Open the object database alone, which works where libgit2 cannot open the repository."""
    try:
        repository = pygit2.Repository()
        repository.set_odb(pygit2.Odb(str(common_dir / "objects")))
        yield Objects(repository)
    except (pygit2.GitError, KeyError) as error:
        raise Blocked("git-failed", f"cannot read or write a Git object: {error}") from None
