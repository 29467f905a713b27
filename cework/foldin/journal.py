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
import time
from pathlib import Path
from typing import Literal

import msgspec

from cework.repo.checkout import Checkout, ref_name
from cework.repo.git import ABSENT, Entries, GitError, is_file, mode_of, parents
from cework.system import private


class Record(msgspec.Struct):
    run_id: str
    unit_id: str | None
    token: str
    head: str
    tree: str
    changes: Entries
    modes: dict[bytes, int]
    """The ``st_mode`` of each changed path, and of each directory above one, that existed."""
    format: Literal[1] = 1


class Journal:
    """A checkout's one journal. Write to it only under the integration lock."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.top = checkout.top
        self.directory = checkout.store() / f"{checkout.key}.journal"
        self.scratch_index = self.directory / "scratch-index"
        self._record = self.directory / "record.json"
        self._index = self.directory / "index"

    def read(self) -> Record | None:
        return private.load(self._record, Record)

    def reset(self) -> None:
        """Forget the record, then the files that it points to."""
        if self.directory.exists():
            self._record.unlink(missing_ok=True)
            for file in self.directory.iterdir():
                file.unlink()
        private.directory(self.directory.parent, self.directory.name)

    def write(self, record: Record) -> None:
        """Save what the change will replace. git restores neither bytes nor modes exactly."""
        paths = {name for path in record.changes for name in (path, *parents(path))}
        record.modes = {path: mode for path in paths if (mode := mode_of(self.top, path))}
        for path, copy in self._copies(record).items():
            shutil.copy(self._file(path), copy, follow_symlinks=False)
        if record.changes:
            shutil.copyfile(self.checkout.git_dir / "index", self._index)
        private.store(self._record, record)

    def _file(self, path: bytes) -> Path:
        return self.top / os.fsdecode(path)

    def _copies(self, record: Record) -> dict[bytes, Path]:
        return {
            path: self.directory / str(number)
            for number, path in enumerate(record.changes)
            if path in record.modes and not stat.S_ISDIR(record.modes[path])
        }

    def undo(self, record: Record) -> str | None:
        """Put back the paths that the change wrote, and no others.

        What somebody else has put in their place is saved first, to the ref that is returned.
        """
        if not record.changes:
            return None
        git = self.checkout.git
        # A path that has been committed since, by us or by the user, is history now.
        moved = git.run("diff-tree", "-r", "-z", "--name-only", record.head, "HEAD", "--").split(
            b"\0"
        )
        paths = record.changes.keys() - set(moved)
        copies = self._copies(record)
        lost = {p: copies[p] for p in paths & copies.keys() if not self._is_back(p, copies[p])}
        in_the_way = {path for path in paths - copies.keys() if is_file(self.top, path)}
        for path in lost:
            in_the_way |= self._obstacles(path)

        absent = (ABSENT, "H")
        before, now = git.using(GIT_INDEX_FILE=self._index).entries(), git.entries()
        staged = {p: now.get(p, absent)[0] for p in paths if now.get(p) != before.get(p)}
        theirs = {
            path: entry
            for path, entry in staged.items()
            if entry not in (ABSENT, record.changes[path], before.get(path, absent)[0])
        }
        rescued = self._rescue(record, in_the_way - self._ours(record, in_the_way), theirs)

        for path in in_the_way:
            self._file(path).unlink()
        self._restore_files(record, paths, lost)
        self._restore_index({path: before.get(path, absent) for path in staged})
        # The merge leaves this, and the user's next commit would start from it.
        (self.checkout.git_dir / "SQUASH_MSG").unlink(missing_ok=True)
        return rescued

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

    def _obstacles(self, path: bytes) -> set[bytes]:
        """The files at, above or below ``path``."""
        found = [path, *parents(path)]
        if stat.S_ISDIR(mode_of(self.top, path)):
            found += [bytes(file.relative_to(self.top)) for file in self._file(path).rglob("*")]
        return {path for path in found if is_file(self.top, path)}

    def _ours(self, record: Record, paths: set[bytes]) -> set[bytes]:
        """Those of ``paths`` that still hold just what the change wrote."""
        if written := {path for path in paths if record.changes.get(path, ABSENT) != ABSENT}:
            with contextlib.suppress(GitError):  # what a filter rejects is not what we wrote
                scratch = self.checkout.git.on_index(self.scratch_index, record.tree)
                scratch.add(written)
                return written - scratch.changes_to_reach(record.tree).keys()
        return set()

    def _rescue(self, record: Record, files: set[bytes], staged: Entries) -> str | None:
        if not files and not staged:
            return None
        from cework.repo import objects

        with objects.opened(self.checkout.common_dir) as store:
            history: list[str] = []
            for entries, what in ((staged, "Staged"), (store.copy_in(self.top, files), "Working")):
                if entries:
                    message = f"{what} files displaced by a rollback in run {record.run_id}\n"
                    history = [store.commit(store.tree(entries), history, message, time.time())]
        ref = ref_name("ce-work-rescued", record.run_id, history[0][:12])
        self.checkout.update_refs(f"update {ref} {history[0]}")
        return ref

    def _restore_files(self, record: Record, paths: set[bytes], lost: dict[bytes, Path]) -> None:
        names = sorted({name for path in paths for name in (path, *parents(path))})
        directories = [name for name in names if stat.S_ISDIR(record.modes.get(name, 0))]
        for name in reversed(names):
            made = name not in record.modes and stat.S_ISDIR(mode_of(self.top, name))
            if made and not any(self._file(name).iterdir()):
                self._file(name).rmdir()
        for name in directories:
            mode = mode_of(self.top, name)
            if not mode and not any(is_file(self.top, parent) for parent in parents(name)):
                self._file(name).mkdir()
            if mode != record.modes[name] and stat.S_ISDIR(mode_of(self.top, name)):
                self._file(name).chmod(stat.S_IMODE(record.modes[name]))
        for path, copy in lost.items():
            if self._file(path).is_dir():
                shutil.rmtree(self._file(path))  # emptied of files above
            # A new time, so that build tools do not trust what they made from the change.
            os.utime(copy, follow_symlinks=False)
            shutil.move(copy, self._file(path))

    def _restore_index(self, entries: dict[bytes, tuple[str, str]]) -> None:
        if not entries:
            return
        with self.checkout.locking("index") as git:
            git.stage({path: entry for path, (entry, _) in entries.items()})
            tags = {path: tag for path, (_, tag) in entries.items()}
            git.update_index("--skip-worktree", paths=[p for p in tags if tags[p] in "Ss"])
            git.update_index("--assume-unchanged", paths=[p for p in tags if tags[p].islower()])
