"""The canonical checkout: its identity, its cleanliness and its locks (R17, S6)."""

from __future__ import annotations

import contextlib
import os
import shlex
from collections.abc import Collection, Iterator
from hashlib import sha256
from pathlib import Path

from cework.protocol.errors import Blocked, Refusal, sample, shown
from cework.repo.git import Git, GitError, Status
from cework.run.state import Place
from cework.system import private, supervisor

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_INDEX_LOCKS = ("index.lock",)
_REF_LOCKS = ("HEAD.lock", "*_HEAD.lock", "AUTO_MERGE.lock", "packed-refs.*", "reftable/*.lock")
LOCKS_TAKEN = {
    "index": _INDEX_LOCKS,
    "merge": (*_INDEX_LOCKS, *_REF_LOCKS),
    "commit": (*_INDEX_LOCKS, *_REF_LOCKS, "refs/heads/**/*.lock"),
    "refs": (*_REF_LOCKS, "refs/ce-work*/**/*.lock"),
}


def new_token() -> str:
    return os.urandom(8).hex()


def locate(repo: Path) -> Place:
    """The checkout that holds ``repo``. Its branch is ``HEAD`` if it is detached or unborn."""
    if not repo.is_dir():
        raise Refusal("no-repository", f"{repo} is not a directory")
    try:
        output = Git(repo).run(
            *("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir"),
            *("--git-common-dir", "--show-object-format", "--revs-only"),
            *("--symbolic-full-name", "HEAD"),
        )
    except GitError as error:
        raise Refusal("no-repository", f"{repo} is not a Git checkout: {error.stderr}") from None
    top, git_dir, common_dir, hashing, *branch = output.decode().splitlines()
    if hashing != "sha1":
        raise Blocked("sha256-repository", "libgit2 cannot open a SHA-256 repository")
    if not branch:
        raise Blocked("unborn-head", f"HEAD is unborn: {top} needs a first commit")
    return Place(top, git_dir, common_dir, branch[0])


class Checkout:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.top = Path(place.top)
        self.git_dir = Path(place.git_dir)
        self.common_dir = Path(place.common_dir)
        self.git = Git(self.top)

    @classmethod
    def find(cls, repo: Path) -> Checkout:
        """The checkout that holds ``repo``, if units can be committed to it."""
        place = locate(repo)
        if place.branch == "HEAD":
            raise Blocked("detached-head", f"HEAD is detached in {place.top}; check out a branch")
        return cls(place)

    def store(self, *names: str) -> Path:
        """A private directory in the Git common directory, which outlives the run root."""
        return private.directory(self.common_dir, "cework", *names)

    @property
    def key(self) -> str:
        """Tells this checkout from the repository's other worktrees."""
        relative = os.path.relpath(self.git_dir, self.common_dir)
        return sha256(os.fsencode(relative)).hexdigest()[:16]

    def status(self, again: str | None = None) -> Status:
        """The checkout's status, once it is known to be on its branch and between operations."""
        status = self.git.status()
        if status.branch != self.place.branch:
            name = self.place.branch.removeprefix("refs/heads/")
            reason = f"the checkout has left the run's branch, {name}"
            raise Blocked("branch-changed", reason, self._then(again, "switch", name))
        for marker in _UNFINISHED:
            if (self.git_dir / marker).exists():
                reason = f"a Git operation is under way ({marker}); finish or abort it"
                raise Blocked("operation-in-progress", reason, again)
        return status

    def require_clean(self, tolerated: Collection[str] = (), again: str | None = None) -> Status:
        """As ``status``, with no dirt but the untracked files that are ``tolerated``."""
        status = self.status(again)
        if paths := dirt(status, tolerated):
            raise self.dirty(paths, "the checkout has uncommitted changes", again)
        return status

    def dirty(self, paths: Collection[bytes], reason: str, again: str | None) -> Blocked:
        return Blocked(
            "dirty-checkout",
            f"{reason}: {', '.join(sample(paths))}",
            self._then(again, "stash", "push", "--include-untracked"),
            dirty_paths=sample(paths),
            dirty_count=len(paths),
        )

    def _then(self, again: str | None, *args: str) -> str:
        first = shlex.join(["git", "-C", self.place.top, *args])
        return f"{first} && {again}" if again else first

    @contextlib.contextmanager
    def locking(self, kind: str) -> Iterator[Git]:
        """Run a git that takes Git's own locks, leaving evidence in case it dies with them."""
        token = new_token()
        evidence = self.store("git") / f"{self.key}.{kind}.{token}"
        try:
            with private.Lock(evidence) as lock:
                lock.acquire(within=60)
                yield self.git.using(**{supervisor.mark(token): "1"})
        except BaseException as error:
            # A git that exits by itself has removed its locks, or said that it could not. Any
            # other lock is somebody else's, and may be the very reason that git failed.
            if isinstance(error, GitError) and error.returncode > 0 and "unlink" not in str(error):
                evidence.unlink(missing_ok=True)
            raise
        evidence.unlink(missing_ok=True)

    def remove_our_stale_locks(self) -> None:
        """Remove the Git locks that a git of ours died with, and no others."""
        for evidence in self.store("git").glob(f"{self.key}.*"):
            with private.Lock(evidence) as lock:
                if not lock.acquire(within=0):
                    continue
                from cework.system import processes

                _, kind, token = evidence.name.split(".")
                supervisor.stop(token)
                began = os.fstat(lock.fd).st_mtime_ns
                stale = {
                    path
                    for directory in {self.git_dir, self.common_dir}
                    for pattern in LOCKS_TAKEN[kind]
                    for path in directory.glob(pattern)
                    if path.stat().st_mtime_ns >= began
                    and (directory == self.git_dir or pattern.startswith(("packed", "ref")))
                }
                if stale and processes.may_own(stale, [self.top, self.common_dir]):
                    continue
                for path in {*stale, evidence}:
                    path.unlink(missing_ok=True)

    def update_refs(self, *instructions: str) -> None:
        """Apply ``git update-ref --stdin`` instructions, all or none."""
        with self.locking("refs") as git:
            patient = git.using("reftable.lockTimeout=5000", "core.packedRefsTimeout=5000")
            patient.run("update-ref", "--stdin", stdin=os.fsencode("\n".join([*instructions, ""])))


def dirt(status: Status, tolerated: Collection[str] = ()) -> set[bytes]:
    known = set(tolerated)
    return {
        *status.staged,
        *status.unstaged,
        *(p for p in status.untracked if shown(p) not in known),
    }


def ref_name(namespace: str, *ids: str) -> str:
    """A ref for some ids. An id may hold dots where a ref name may not."""
    return "/".join(["refs", namespace, *(name.replace(".", "%2E") for name in ids)])
