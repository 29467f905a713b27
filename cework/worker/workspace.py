"""An attempt's detached worktree: made, turned into one commit, and removed (R13, R33, S2)."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from cework.protocol.errors import Blocked, sample, shown
from cework.repo.checkout import ref_name
from cework.repo.git import GITLINK, Git, is_file, parents
from cework.run.runs import Run
from cework.run.state import Attempt, Transport, Unit
from cework.system import private, secrets
from cework.worker import spare

if TYPE_CHECKING:
    from cework.repo.objects import Objects

# Whatever the repository's settings, judge a workspace by looking at every file.
_THOROUGH = (
    *("core.checkStat=default", "core.trustctime=true", "core.fsmonitor=false"),
    *("core.untrackedCache=false", "core.splitIndex=false", "submodule.recurse=false"),
)
# An index this size holds a few thousand files: worth reusing, and deleting after the reply.
LARGE_INDEX = 200_000
_DELETE = 'rm -rf -- "$@" || { chmod -R u+rwx "$@"; rm -rf -- "$@"; }'


def delete(*paths: Path, wait: bool = True) -> None:
    """Delete trees, read-only directories included."""
    if present := [path for path in paths if os.path.lexists(path)]:
        script = _DELETE if wait else f"({_DELETE}) &"
        null = subprocess.DEVNULL
        argv: list[str | Path] = ["/bin/sh", "-c", script, "sh", *present]
        subprocess.run(argv, stdin=null, stdout=null, stderr=null, start_new_session=not wait)


class Workspace:
    def __init__(self, run: Run, unit: Unit, attempt: Attempt | None = None) -> None:
        self.run, self.unit, self.attempt = run, unit, attempt or unit.attempt
        self._names = ("units", unit.unit_id, self.attempt.attempt_id)
        self.home = run.directory.joinpath(*self._names)
        self.packet = self.home / "packet.md"
        self.log = self.home / "worker.log"
        # git names a worktree's records after its directory, so a unique name finds them even
        # when the worktree is half made, or the worker has deleted its .git file.
        self.path = self.home / f"cework-{self.attempt.job_id}"
        self._records = run.checkout.common_dir / "worktrees" / self.path.name
        self._pristine = self._records / "pristine-index"
        self._trash = self.home / f"{self.path.name}.trash"
        self._spare = run.directory / "spare"
        self.ref = ref_name("ce-work", run.id, unit.unit_id, self.attempt.attempt_id)

    def make_home(self) -> Path:
        return private.directory(self.run.directory, *self._names)

    @property
    def is_ready(self) -> bool:
        return self._pristine.exists() and self.path.is_dir()

    @property
    def is_at_base(self) -> bool:
        """Whether nobody has committed or switched here. A reftable has no HEAD file to read."""
        base = self.attempt.base
        return (self._records / "HEAD").read_text().strip() == base or self._git.resolve(
            "HEAD"
        ) == base

    @property
    def _git(self) -> Git:
        return Git(self.path).using(*_THOROUGH, GIT_DIR=self._records, GIT_WORK_TREE=self.path)

    def create(self) -> None:
        """Check out the base, detached, beside the repository's other worktrees (E20)."""
        self.discard()
        private.directory(self.make_home(), self.path.name)
        git, base = self.run.checkout.git, self.attempt.base
        reuse = False
        if self._spare.exists():
            reuse = spare.scrub(git, self._spare.rename(self._trash), base)
        with private.Lock(self.run.checkout.store() / "worktrees.lock") as lock:
            while not lock.acquire(within=60):
                pass
            try:
                options = ["--quiet", "--detach", *["--no-checkout"] * reuse]
                git.using(*_THOROUGH)("worktree", "add", *options, str(self.path), base)
            except BaseException:
                self.discard()  # half-written records would break `git worktree` for the user
                raise
        index = self._records / "index"
        if reuse:
            (self.path / ".git").rename(self._trash / "tree" / ".git")
            (self._trash / "tree").rename(self.path)
            shutil.copy2(self._trash / "index", index)
            self._git("reset", "--quiet", "--hard")
        delete(self._trash)
        others = set(self.run.manifest.unfinished_units()) - set(self.run.manifest.units)
        if others and index.stat().st_size > LARGE_INDEX:
            spare.seal(git, self.path, base, self.home)
        # The worker may do anything to its index, such as flag files so as to hide its edits.
        # The copy keeps its time, by which git spots an edit made in the second of the checkout.
        Path(shutil.copy2(index, self._records / "copy")).rename(self._pristine)

    def discard(self) -> None:
        """Unregister the worktree in one step. Delete its files, or keep them as the spare."""
        large = self.is_ready and self._pristine.stat().st_size > LARGE_INDEX
        wanted = bool(self.run.manifest.unfinished_units())
        sealed = self.is_ready and (self.home / spare.SEAL).exists()
        records = self.run.checkout.store() / self._trash.name
        delete(records, self._trash)
        if self._records.exists():
            self._records.rename(records)
        if os.path.lexists(self.path):
            spare.move(self.path, private.directory(self.home, self._trash.name) / "tree")
        if sealed and wanted and self.unit.commit and not self._spare.exists():
            shutil.copy2(records / self._pristine.name, self._trash / "index")
            (self.home / spare.SEAL).rename(self._trash / spare.SEAL)
            self._trash.rename(self._spare)
        delete(records, self._trash, *[self._spare] * (not wanted), wait=not large)

    def pin(self) -> Transport:
        """Turn all that the worker left into one commit on the base, and pin it with a ref."""
        from cework.plan.scope import covers
        from cework.repo import objects

        base, checkout, expected = self.attempt.base, self.run.checkout, self.unit.expected_files
        with objects.opened(checkout.common_dir) as store:
            ignored: list[bytes] = []
            if self.is_ready:
                tree, ignored = self._snapshot(store)
                if tree == store.tree_of(base):
                    raise Blocked("no-change", "the worker finished without changing any file")
                message = f"Transport for unit {self.unit.unit_id} of run {self.run.id}\n"
                commit = store.commit(tree, [base], message, self.attempt.job.started_at or 0)
                checkout.update_refs(f"update {self.ref} {commit}")
            elif not (commit := checkout.git.resolve(self.ref) or ""):
                raise Blocked("workspace-lost", f"{self.path} is gone, and nothing was pinned")
            changed = store.changed(base, commit)
            unexpected = [
                path
                for path in changed
                if expected is not None and not any(covers(e, shown(path)) for e in expected)
            ]
            return Transport(
                *(base, store.tree_of(commit), commit, self.ref, len(changed)),
                *(sample(changed), sample(unexpected), sample(ignored)),
            )

    def _snapshot(self, store: Objects) -> tuple[str, list[bytes]]:
        """The workspace's tree, and the ignored output that is left out of it (S12)."""
        private.check_directory(self.path)
        git = self._git
        status = git.using(GIT_INDEX_FILE=self._pristine).status("--ignore-submodules=none")
        tracked = git.entries()
        ignored = {path.rstrip(b"/") for path in status.ignored}
        forced = {p for p in tracked if not ignored.isdisjoint([p, *parents(p)])} if ignored else ()
        changed = {
            path
            for path in (*status.unstaged, *status.untracked, *forced)
            # A file that the worker only hid with a sparse checkout is not deleted.
            if tracked.get(path, ("", ""))[1] != "S" or is_file(self.path, path)
        }
        submodules = [path for path, (entry, _) in tracked.items() if entry.startswith(GITLINK)]
        self._refuse_repositories(changed, submodules)
        self._refuse_secrets(changed, store)
        scratch = git.on_index(self._records / "snapshot-index", self.attempt.base)
        scratch.add(changed)
        return scratch.write_tree(), [path for path in status.ignored if path not in changed]

    def _refuse_repositories(self, changed: set[bytes], submodules: list[bytes]) -> None:
        """A commit holds only a pointer to another repository, so work in one would be lost."""
        stranded = {path for path in changed if path.endswith(b"/") or path in submodules}
        for path in submodules:
            inside = self.path / os.fsdecode(path)
            if inside.is_dir() and any(inside.iterdir()) and not (inside / ".git").exists():
                stranded.add(path)
        if stranded:
            raise Blocked(
                "untransportable",
                "work in a submodule or nested repository cannot be transported: "
                f"{', '.join(sample(stranded))}; it is kept in {self.path}",
                paths=sample(stranded),
            )

    def _refuse_secrets(self, changed: set[bytes], store: Objects) -> None:
        """Look before git does, so that a secret never reaches the object database (S9)."""
        leaking = []
        for path in changed:
            if is_file(self.path, path):
                found = secrets.found_in_file(self.path / os.fsdecode(path))
                if found:
                    found -= set(secrets.found_in(store.content(self.attempt.base, path)))
                if found or secrets.found_in(path):
                    leaking.append(secrets.redact(path))
        if leaking:
            raise Blocked(
                "secret-in-output",
                f"the worker wrote a known secret into {', '.join(sample(leaking))}; "
                f"remove it from {self.path}",
                paths=sample(leaking),
            )
