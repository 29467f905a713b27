"""An attempt's detached worktree: where it is, and what state it is in (R13, S2)."""

from __future__ import annotations

from pathlib import Path

from cework.repo.checkout import ref_name
from cework.repo.git import Git
from cework.run.runs import Run
from cework.run.state import Attempt, Unit
from cework.system import private, trees

# Whatever the repository's settings, judge a workspace by looking at every file.
THOROUGH = (
    "core.checkStat=default",
    "core.trustctime=true",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "submodule.recurse=false",
)


class Workspace:
    def __init__(self, run: Run, unit: Unit, attempt: Attempt | None = None) -> None:
        self.run = run
        self.unit = unit
        self.attempt = attempt or unit.attempt
        self._names = ("units", unit.unit_id, self.attempt.attempt_id)
        self.home = run.directory.joinpath(*self._names)
        self.packet = self.home / "packet.md"
        self.log = self.home / "worker.log"
        # git names a worktree's records after its directory, so a unique name finds them even
        # when the worktree is half made, or the worker has deleted its .git file.
        self.path = self.home / f"cework-{self.attempt.job_id}"
        self.records = run.checkout.common_dir / "worktrees" / self.path.name
        self.pristine_index = self.records / "pristine-index"
        self.ref = ref_name("ce-work", run.id, unit.unit_id, self.attempt.attempt_id)
        self.trash = self.home / f"{self.path.name}.trash"

    @property
    def git(self) -> Git:
        return Git(self.path).using(*THOROUGH, GIT_DIR=self.records, GIT_WORK_TREE=self.path)

    def make_home(self) -> Path:
        return private.reclaim(self.run.directory, *self._names)

    @property
    def is_intact(self) -> bool:
        """Whether these are the files that were checked out, and not what is left after a wipe.

        A worker that writes on after one makes the directory again, with all else "deleted".
        """
        if not (self.pristine_index.exists() and self.packet.exists()):
            return False
        if self.path.is_symlink() or not self.path.is_dir():
            return False
        return (self.path / ".git").exists() or self.path.stat().st_mode & 0o077 == 0

    @property
    def is_at_base(self) -> bool:
        """Whether nobody has committed or switched here."""
        if (self.records / "HEAD").read_text().strip() == self.attempt.base:
            return True
        is_on_a_branch = self.git.finds("symbolic-ref", "--quiet", "HEAD")
        # A reftable's HEAD file is a stub.
        return not is_on_a_branch and self.git.resolve("HEAD") == self.attempt.base

    @property
    def is_edited(self) -> bool:
        """Whether anything was written here after the job ended, or after the last pin."""
        return self.is_written_since(self.attempt.pinned_at or self.attempt.job.ended_at)

    def is_written_since(self, since: float | None) -> bool:
        if since is None or not self.is_intact:
            return False
        if self.path.stat().st_mtime > since:
            return True
        entries = (entry for entry in trees.walk(self.path) if entry.name != b".git")
        return any(entry.stat(follow_symlinks=False).st_ctime > since for entry in entries)
