"""The repository's stash, which all of its worktrees share."""

from __future__ import annotations

from typing import NamedTuple

from cework.repo.git import Git


class Stash(NamedTuple):
    name: str
    """Such as ``stash@{0}``. It changes as other stashes come and go."""
    commit: str
    base: str
    made_at: int
    message: str


def listed(git: Git) -> list[Stash]:
    """Every stash, the newest first."""
    walk = ("log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "-z")
    records = git.records(*walk, "--format=%H %ct %P%n%gs", "refs/stash", "--")
    stashes = []
    for number, record in enumerate(records):
        facts, _, message = record.decode(errors="replace").partition("\n")
        commit, made_at, base, *_ = facts.split()
        stashes.append(Stash(f"stash@{{{number}}}", commit, base, int(made_at), message))
    return stashes
