"""The canonical checkout: its identity and its cleanliness (R17, R35)."""

from __future__ import annotations

import os
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from cework.protocol import shell
from cework.protocol.errors import Blocked, Refusal, Remedy
from cework.protocol.text import listing, sample, shown
from cework.repo import aside, wayback
from cework.repo.git import Git, GitError, Status
from cework.repo.paths import is_repository
from cework.system import private, secrets

RESCUED = "ce-work-rescued"
"""The namespace of the refs that hold what had to be moved. They are never deleted."""
OVERWRITTEN = "overwritten-"
"""How the name of such a ref starts if it holds what a check or a hook wrote over."""
_UNFINISHED = (
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
)
_LOCATE = (
    "rev-parse",
    "--path-format=absolute",
    "--show-toplevel",
    "--git-dir",
    "--git-common-dir",
    "--show-object-format",
    "--revs-only",
    "--symbolic-full-name",
    "HEAD",
)


class Place(Struct, frozen=True):
    """A checkout, and the branch that was checked out in it."""

    top: str
    git_dir: str
    common_dir: str
    branch: str

    @property
    def key(self) -> str:
        """Tells this checkout from the repository's other worktrees, wherever they are moved."""
        relative = os.path.relpath(self.git_dir, self.common_dir)
        return sha256(os.fsencode(relative)).hexdigest()[:16]

    @property
    def branch_name(self) -> str:
        return self.branch.removeprefix("refs/heads/")


def locate(repo: Path) -> Place:
    """The checkout that holds ``repo``. Its branch is ``HEAD`` if it is detached."""
    if not repo.is_dir():
        raise Refusal("no-repository", f"{repo} is not a directory")
    git = Git(repo)
    git.require_recent()
    try:
        output = git.run(*_LOCATE).decode()
    except GitError as error:
        raise Refusal("no-repository", f"{repo} is not a Git checkout: {error.stderr}") from None
    except UnicodeDecodeError:
        reason = "the checkout's path or the name of its branch is not UTF-8"
        raise Refusal("bad-input", reason) from None
    top, git_dir, common_dir, hashing, *branch = output.splitlines()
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
            reason = f"HEAD is detached in {place.top}; finish any rebase, or check out a branch"
            raise Blocked("detached-head", reason)
        return cls(place)

    @property
    def is_in_place(self) -> bool:
        """Whether ``top`` still belongs to ``git_dir``. A linked worktree can be replaced."""
        if self.git_dir == self.top / ".git":
            return True
        return self.git("rev-parse", "--absolute-git-dir") == self.place.git_dir

    def store(self, *names: str) -> Path:
        """A private directory in the Git common directory, which outlives the run root."""
        return private.directory(self.common_dir, "cework", *names)

    def command(self, *args: str) -> str:
        return self.git.command(*args)

    def status(self, again: str | None = None) -> Status:
        """The checkout's status, once it is known to be on its branch and between operations."""
        status = self.git.status()
        if reason := self.unfinished_operation(status):
            raise Blocked("operation-in-progress", reason, again)
        if status.branch != self.place.branch:
            reason = f"the checkout has left the run's branch, {self.place.branch_name}"
            raise Blocked("branch-changed", reason, shell.chain(self._way_back(status), again))
        return status

    def _way_back(self, status: Status) -> str:
        """What goes back to the run's branch, at the cost of no commit and no file."""
        git, branch = self.git, self.place.branch
        arriving = wayback.arriving(git, branch)
        room = aside.steps(git, status, status.changed & arriving, arriving=arriving)
        return aside.chain(room + wayback.steps(git, status, branch, may_fork=False))

    def unfinished_operation(self, status: Status) -> str | None:
        for marker in _UNFINISHED:
            if (self.git_dir / marker).exists():
                return f"a Git operation is under way ({marker}); finish or abort it"
        if status.unmerged:
            return f"the checkout has conflicts to resolve: {listing(status.unmerged)}"
        return None

    def require_clean(self, tolerated: Collection[str] = (), again: str | None = None) -> Status:
        """As ``status``, with no dirt but the untracked files that are ``tolerated``."""
        status = self.status(again)
        if paths := dirt(status, tolerated):
            raise self.dirty(status, paths, "the checkout has uncommitted changes", again)
        return status

    def dirty(
        self, status: Status, paths: Collection[bytes], reason: str, again: str | None
    ) -> Blocked:
        reason = f"{reason}: {listing(paths)}"
        if repositories := [path for path in paths if is_repository(self.top, path)]:
            reason += f" (a submodule or nested repository: {listing(repositories)})"
        next = shell.chain(self.stash_command(status), again)
        return Blocked(
            "dirty-checkout", reason, next, dirty_paths=sample(paths), dirty_count=len(paths)
        )

    def stash_command(self, status: Status) -> str:
        """What sets the uncommitted changes aside, in a stash that we can name later."""
        return aside.chain(aside.steps(self.git, status, status.changed))


def moved(reason: str, head: str) -> Blocked:
    """HEAD is not where a fold-in expects it (R17)."""
    return Blocked("head-moved", reason, remedy=Remedy(accept_head=head), head=head)


def dirt(status: Status, tolerated: Collection[str] = ()) -> set[bytes]:
    known = set(tolerated)
    untracked = {path for path in status.untracked if shown(path) not in known}
    if known:  # a name is recorded with its secrets masked
        untracked = {path for path in untracked if secrets.shown_name(path) not in known}
    return {*status.staged, *status.unstaged, *untracked}


def ref_name(namespace: str, *ids: str) -> str:
    """A ref for some ids. An id may hold dots where a ref name may not."""
    return "/".join(["refs", namespace, *(name.replace(".", "%2E") for name in ids)])
