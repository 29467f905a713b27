"""The record of a change to the canonical checkout, and the one way to undo it (R38, S1, S3).

It is kept in the Git common directory and written before the checkout is touched. Undoing reads
only the journal and the checkout, so it can be cut short and repeated at any point.
"""

from __future__ import annotations

import contextlib
import filecmp
import os
import shutil
import stat
from pathlib import Path
from typing import Literal

import msgspec

from cework.foldin import rescue
from cework.repo import gitlocks, objects
from cework.repo.checkout import Checkout
from cework.repo.git import ABSENT, Entries, Git, GitError, IndexEntry
from cework.repo.paths import is_directory, is_file, mode_of, obstacles, parents, standing_in
from cework.system import private

_NOT_IN_INDEX = IndexEntry(ABSENT, "H")


class Record(msgspec.Struct):
    run_id: str
    unit_id: str | None
    token: str
    head: str
    tree: str
    changes: Entries
    """Each path that may be written, as ``tree`` has it."""
    modes: dict[bytes, int]
    """The ``st_mode`` of each of those, and of each directory above one, that existed."""
    format: Literal[1] = 1


class Journal:
    """A checkout's one journal. Write to it only under the integration lock."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.top = checkout.top
        self.directory = checkout.common_dir / "cework" / f"{checkout.place.key}.journal"
        self.scratch_index = self.directory / "scratch-index"
        self._record = self.directory / "record.json"
        self._index = self.directory / "index"

    def read(self) -> Record | None:
        return private.load(self._record, Record)

    @property
    def written_at(self) -> float:
        return self._record.stat().st_mtime

    def reset(self) -> None:
        """Forget the record, then the files that it points to."""
        if self.directory.exists():
            self._record.unlink(missing_ok=True)
            for file in self.directory.iterdir():
                file.unlink()
        self.checkout.store(self.directory.name)

    def write(self, record: Record) -> None:
        """Save what the change will replace. git restores neither bytes nor modes exactly."""
        modes = {path: mode_of(self.top, path) for path in _with_parents(set(record.changes))}
        record.modes = {path: mode for path, mode in modes.items() if mode}
        for path, copy in self._copies(record).items():
            shutil.copy(self._file(path), copy, follow_symlinks=False)
        if record.changes:
            shutil.copyfile(self.checkout.git_dir / "index", self._index)
        private.store(self._record, record)

    def committed_since(self, record: Record) -> set[bytes]:
        """The change's paths that a commit has touched since, whether ours or the user's."""
        head = self.checkout.git.resolve("HEAD")
        if head in (None, record.head):
            return set()
        with objects.opened(self.checkout.common_dir) as store:
            return record.changes.keys() & store.changes(record.head, str(head)).keys()

    def undo(self, record: Record) -> str | None:
        """Put back the paths that the change wrote, and no others.

        What somebody else has put in their place is saved first, to the ref that is returned.
        """
        if not record.changes:
            return None
        paths = record.changes.keys() - self.committed_since(record)
        copies = self._copies(record)
        lost = {p: copies[p] for p in paths & copies.keys() if not self._is_back(p, copies[p])}
        in_the_way = {path for path in paths - copies.keys() if is_file(self.top, path)}
        for path in lost:
            in_the_way |= obstacles(self.top, path)
        old_entries, staged_by_others = self._compare_index(record, paths)

        written_by_others = in_the_way - self._still_ours(record, in_the_way)
        rescued = None
        if written_by_others or staged_by_others:
            rescued = rescue.save(self.checkout, record.run_id, written_by_others, staged_by_others)
        for path in in_the_way:
            self._file(path).unlink()
        self._restore_directories(record, paths)
        self._restore_files(lost)
        if old_entries:
            gitlocks.patiently(self.checkout, "index", lambda git: _restore_index(git, old_entries))
        # The merge leaves this, and the user's next commit would start from it.
        (self.checkout.git_dir / "SQUASH_MSG").unlink(missing_ok=True)
        return rescued

    def _file(self, path: bytes) -> Path:
        return self.top / os.fsdecode(path)

    def _copies(self, record: Record) -> dict[bytes, Path]:
        return {
            path: self.directory / str(number)
            for number, path in enumerate(record.changes)
            if path in record.modes and not stat.S_ISDIR(record.modes[path])
        }

    def _is_back(self, path: bytes, copy: Path) -> bool:
        if not os.path.lexists(copy):
            return True  # an earlier pass moved it back
        file = self._file(path)
        if mode_of(self.top, path) != copy.lstat().st_mode:
            return False
        if copy.is_symlink():
            return copy.readlink() == file.readlink()
        filecmp.clear_cache()
        return filecmp.cmp(copy, file, shallow=False)

    def _compare_index(
        self, record: Record, paths: set[bytes]
    ) -> tuple[dict[bytes, IndexEntry], Entries]:
        """The entries to put back, and those that they replace which are somebody else's work."""
        git = self.checkout.git
        before, now = git.using(GIT_INDEX_FILE=self._index).entries(), git.entries()
        old_entries, theirs = {}, {}
        for path in paths:
            old, new = before.get(path, _NOT_IN_INDEX), now.get(path, _NOT_IN_INDEX)
            if new != old:
                old_entries[path] = old
            if new.entry not in (ABSENT, old.entry, record.changes[path]):
                theirs[path] = new.entry
        return old_entries, theirs

    def _still_ours(self, record: Record, paths: set[bytes]) -> set[bytes]:
        """Those of ``paths`` that still hold just what the change wrote."""
        written = {path for path in paths if record.changes.get(path, ABSENT) != ABSENT}
        if not written:
            return set()
        with contextlib.suppress(GitError):  # what a filter rejects is not what we wrote
            # Hashed, and not stored: somebody may have put a secret there.
            tree = self.checkout.git.tree_with(
                written, "--info-only", on=record.tree, scratch=self.scratch_index
            )
            with objects.opened(self.checkout.common_dir) as store:
                return written - store.changes(record.tree, tree).keys()
        return set()

    def _restore_directories(self, record: Record, paths: set[bytes]) -> None:
        names, here = sorted(_with_parents(paths)), standing_in(self.top)
        for name in reversed(names):
            is_new = name not in record.modes and is_directory(self.top, name)
            if is_new and name != here and not any(self._file(name).iterdir()):
                self._file(name).rmdir()
        for name in names:
            if stat.S_ISDIR(record.modes.get(name, 0)):
                self._restore_directory(name, record.modes[name])

    def _restore_directory(self, name: bytes, old_mode: int) -> None:
        mode = mode_of(self.top, name)
        if not mode and not any(is_file(self.top, parent) for parent in parents(name)):
            self._file(name).mkdir()
        if mode != old_mode and is_directory(self.top, name):
            self._file(name).chmod(stat.S_IMODE(old_mode))

    def _restore_files(self, copies: dict[bytes, Path]) -> None:
        for path, copy in copies.items():
            if self._file(path).is_dir():
                shutil.rmtree(self._file(path))  # emptied of files by now
            # A new time, so that build tools do not trust what they made from the change.
            os.utime(copy, follow_symlinks=False)
            shutil.move(copy, self._file(path))


def _with_parents(paths: set[bytes]) -> set[bytes]:
    return paths.union(*map(parents, paths))


def _restore_index(git: Git, entries: dict[bytes, IndexEntry]) -> None:
    git.stage({path: old.entry for path, old in entries.items()})
    skipped = [path for path, old in entries.items() if old.skips_worktree]
    git.update_index("--skip-worktree", paths=skipped)
    assumed = [path for path, old in entries.items() if old.is_assumed_unchanged]
    git.update_index("--assume-unchanged", paths=assumed)
