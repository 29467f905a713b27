"""Commit a change as the user would: with their identity, hooks and signing (R16, S3, S4)."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from cework.foldin.checks import UNSTEADY
from cework.foldin.reconcile import landed
from cework.foldin.transaction import Change
from cework.protocol.codes import Code
from cework.protocol.errors import Blocked
from cework.protocol.text import listing, sample
from cework.repo import gitlocks, leaks
from cework.repo.checkout import moved
from cework.repo.git import ABSENT, Git
from cework.repo.paths import is_file
from cework.run.state import Landing
from cework.system import secrets
from cework.system.logs import Log

# With --no-verify, git skips commit-msg too. The editor's turn comes at just the same point.
_COMMIT_MSG_AS_EDITOR = "GIT_EDITOR=: git hook run --ignore-missing commit-msg --"


def commit(change: Change, landing: Landing, message: str, verify: Callable[[], None]) -> None:
    """Verify, then commit.

    The pre-commit hook is run by itself, so that what it rewrites never reaches the branch
    unverified.
    """
    hooks = Git(change.checkout.top, settings=())("rev-parse", "--git-path", "hooks")
    is_hooked = os.access(change.checkout.top / hooks / "pre-commit", os.X_OK)
    verify()
    if is_hooked and _hook_rewrites(change):
        verify()
        if _hook_rewrites(change):
            reason = f"the pre-commit hook rewrote the change twice. If it {UNSTEADY}"
            raise Blocked("hook-keeps-rewriting", reason)
    _require_no_secret(change)
    landing.tree = change.tree
    if change.unit:
        change.unit.move("verified")
    change.run.save()
    argv = ["git", "-c", "maintenance.auto=false", "commit", "--quiet", "--message", message]
    if is_hooked:
        argv += ["--no-verify", "--edit", "--no-status", "--cleanup=whitespace"]
    _git_commit(change, landing, argv)


def _require_no_secret(change: Change) -> None:
    """The check or a hook may have written one, and more are known than when it was pinned (S9)."""
    leak = leaks.find(change.checkout, change.start.head, change.checkout.top, change.staged)
    if leak:
        reason = f"{leak}, so nothing was committed; the worker, the check or a hook put it there"
        raise Blocked("secret-in-output", reason, paths=sample(leak.paths))


def _hook_rewrites(change: Change) -> bool:
    change.release_head()  # the change is verified, and hooks such as lint-staged reset
    # An index of its own tells what the hook stages from what the user stages meanwhile.
    index = Path(shutil.copy2(change.checkout.git_dir / "index", change.journal.scratch_index))
    variables = {"GIT_INDEX_FILE": str(index), "GIT_EDITOR": ":"}
    ending, log = change.execute("pre-commit", ["git", "hook", "run", "pre-commit"], variables)
    status = change.checkout.status(change.again)
    change.require_same_head(status)
    hooks_git = change.git.using(GIT_INDEX_FILE=index)
    hooks_git.add(change.staged.keys() & set(status.unstaged))
    # A hook that adds everything must not take the files that were lying about (S12).
    byproducts = set(change.run.manifest.byproducts)
    swept = [path for path in status.untracked if secrets.shown_name(path) in byproducts]
    hooks_git.update_index("--force-remove", paths=swept)
    tree = hooks_git.write_tree()
    if tree != change.tree and (left := _unstaged_by_hook(change, hooks_git)):
        raise _refusal("hook-rejected", f"the pre-commit hook unstaged {listing(left)}", log)
    if tree != change.tree:
        change.grow_to(tree)
        return True
    if ending.code != 0:
        raise _refusal("hook-rejected", f"the pre-commit hook {ending.reason}", log)
    if strays := change.strays(status):
        raise change.disturbed(status, strays)
    return False


def _unstaged_by_hook(change: Change, hooks_git: Git) -> set[bytes]:
    """The change's files that are still there for the check to see, but would not be committed."""
    written = {path for path, entry in change.staged.items() if entry != ABSENT}
    removed = written - hooks_git.entries().keys()
    unstaged = change.staged.keys() & set(hooks_git.status().unstaged)
    return unstaged | {path for path in removed if is_file(change.checkout.top, path)}


def _git_commit(change: Change, landing: Landing, argv: list[str]) -> None:
    """Git is asked whether the commit landed. What it and its hooks print never decides that."""
    change.release_head()
    deadline = time.monotonic() + gitlocks.PATIENCE
    while True:
        with gitlocks.marked(change.checkout, "commit") as marker:
            variables = dict(marker.git.variables, GIT_EDITOR=_COMMIT_MSG_AS_EDITOR)
            ending, log = change.execute("commit", argv, variables)
            said = log.tail.decode(errors="replace")
            marker.saw(ending.code, said)
        landing.commit = landed(change.run, landing)
        if landing.commit:
            return _require_clean_message(change, landing)
        if ending.code == 0:
            raise _take_back(change)
        if marker.is_needed or not gitlocks.waits_out(change.checkout, said, deadline):
            raise _refusal("commit-failed", f"git commit {ending.reason}", log)
        change.require_same_head(change.checkout.status(change.again))


def _require_clean_message(change: Change, landing: Landing) -> None:
    """A hook may have added to the message (S9)."""
    commit = str(landing.commit)
    found = secrets.found_in(change.git.run("cat-file", "commit", commit).partition(b"\n\n")[2])
    if found:
        _uncommit(change, commit)
        landing.commit = None
        reason = f"a hook wrote the secret value of {secrets.names(found)} into the commit message"
        raise Blocked("hook-rejected", reason)


def _uncommit(change: Change, commit: str) -> None:
    undo = ("update-ref", "-m", "cework: taken back", "HEAD", change.start.head, commit)
    gitlocks.patiently(change.checkout, "commit", lambda git: git(*undo))


def _take_back(change: Change) -> Blocked:
    """Something was staged or amended at the last moment, so the commit is unverified."""
    tip = change.git("rev-parse", "HEAD")
    if tip == change.start.head:
        return Blocked("hook-rejected", "a hook of yours took the commit off the branch again")
    if change.git.resolve(f"{tip}^") != change.start.head:
        return moved(f"HEAD moved to {tip} during the commit", tip)
    _uncommit(change, tip)
    reason = (
        f"commit {tip} was not what had been verified, and is taken back. If a hook of yours "
        "stages or amends files, have pre-commit do that: only what it writes can be verified"
    )
    return Blocked("changed-during-commit", reason)


def _refusal(code: Code, reason: str, log: Log) -> Blocked:
    return Blocked(code, reason, output_tail=log.tail.decode(errors="replace"))
