"""Git objects, through pygit2: diffs, the transport commit and rescued files.

pygit2 takes longer to import than twenty git commands take to run, so this module is imported
only where it is used. It never touches a working tree, an index or a ref, since libgit2 is
silently wrong there with filters, sparse checkouts and ignore rules.
"""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

import pygit2
from pygit2.enums import FileMode

from cework.protocol.errors import Blocked
from cework.repo.git import Entries


class Objects:
    def __init__(self, repository: pygit2.Repository) -> None:
        self._repository = repository

    def _tree(self, oid: str) -> pygit2.Tree:
        return self._repository[oid].peel(pygit2.Tree)

    def tree_of(self, commit: str) -> str:
        return str(self._tree(commit).id)

    def changed(self, old: str, new: str) -> set[bytes]:
        """The paths that differ between two commits or trees; a rename counts at both ends."""
        deltas = self._tree(old).diff_to_tree(self._tree(new)).deltas
        return {os.fsencode(delta.new_file.path) for delta in deltas}

    def content(self, commit: str, path: bytes) -> bytes:
        """A file's bytes in ``commit``; none if it is not there."""
        with contextlib.suppress(KeyError, ValueError):
            return self._tree(commit)[os.fsdecode(path)].peel(pygit2.Blob).data
        return b""

    def commit(self, tree: str, parents: list[str], message: str, when: float) -> str:
        """An internal commit: it needs no identity of the user's, and is the same if repeated."""
        us = pygit2.Signature("cework", "cework@localhost", int(when), 0)
        return str(self._repository.create_commit(None, us, us, message, tree, parents))

    def copy_in(self, top: Path, paths: Iterable[bytes]) -> Entries:
        """Store files byte for byte, past any filter or line-ending rule."""
        entries = {}
        for path in paths:
            file = top / os.fsdecode(path)
            found = file.lstat().st_mode
            if stat.S_ISLNK(found):
                mode, oid = "120000", self._repository.create_blob(bytes(file.readlink()))
            else:
                mode = "100755" if found & stat.S_IXUSR else "100644"
                oid = self._repository.create_blob_fromdisk(str(file))
            entries[path] = f"{mode} {oid}"
        return entries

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
