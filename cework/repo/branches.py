"""Which names of branches are free, and which branch another worktree has taken."""

from __future__ import annotations

import os
from itertools import count
from pathlib import Path

from cework.repo.git import Git

NAMED = ("--branches", "--tags", "--remotes")
# A worktree is detached during these, yet keeps its branch.
_KEEPERS = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


def unused_name(git: Git, wanted: str) -> str:
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if not git("for-each-ref", f"refs/heads/{name}"))


def holder(git: Git, branch: str) -> Path | None:
    """The other worktree that has ``branch``, so that git will not switch to it here."""
    for record in git("worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]:
        first, *facts = record.split("\0")
        top = Path(first.removeprefix("worktree "))
        if top == git.cwd:
            continue
        if f"branch {branch}" in facts or ("detached" in facts and _will_return(top, branch)):
            return top
    return None


def _will_return(top: Path, branch: str) -> bool:
    if not (top / ".git").exists():
        return False
    git_dir = Path(Git(top)("rev-parse", "--absolute-git-dir"))
    files = [git_dir / name for name in _KEEPERS]
    kept = {os.fsdecode(file.read_bytes()).strip() for file in files if file.is_file()}
    return not kept.isdisjoint([branch, branch.removeprefix("refs/heads/")])
