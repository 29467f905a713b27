"""Finish turning back a ``git switch`` that our lock on HEAD held off (S4).

git changes the files and the index first, and gives up only when it cannot move HEAD. Left like
that, another branch's files would pass for the user's own edits.
"""

from __future__ import annotations

from collections.abc import Collection

from cework.repo import gitlocks, objects
from cework.repo.checkout import Checkout
from cework.repo.git import Entries

_CANDIDATES = 50
_RESTORE = ("restore", "--staged", "--worktree", "--pathspec-file-nul", "--pathspec-from-file=-")


def turn_back(checkout: Checkout, ours: Collection[bytes]) -> str | None:
    """If all that is staged is just what another commit has, unstage it and return that commit.

    ``ours`` are the paths of the fold-in, which a switch carries along.
    """
    status = checkout.git.status()
    if not status.staged or status.staged.keys() & set(status.unstaged):
        return None
    target = _target(checkout, status.head, status.staged, ours)
    if target is None or status.staged.keys() & checkout.git.hidden_edits(checkout.git.entries()):
        return None
    paths = b"".join(b":(literal)" + path + b"\0" for path in status.staged)
    gitlocks.patiently(checkout, "index", lambda git: git.run(*_RESTORE, stdin=paths))
    return target


def _target(checkout: Checkout, head: str, staged: Entries, ours: Collection[bytes]) -> str | None:
    newest = ("--sort=-committerdate", f"--count={_CANDIDATES}", "--format=%(objectname)")
    tips = checkout.git("for-each-ref", *newest, "refs/heads", "refs/remotes").split()
    ancestors = checkout.git("rev-list", f"--max-count={_CANDIDATES}", head).split()
    with objects.opened(checkout.common_dir) as store:
        for commit in dict.fromkeys([*tips, *ancestors]):
            changes = store.changes(head, commit)
            if {path: changes[path] for path in changes.keys() - ours} == staged:
                return commit
    return None
