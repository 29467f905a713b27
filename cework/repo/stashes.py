"""The repository's stash, which all of its worktrees share."""

from __future__ import annotations

from typing import NamedTuple

from cework.repo.git import Git


class Stash(NamedTuple):
    name: str
    """Such as ``stash@{0}``. It changes as other stashes come and go."""
    commit: str
    untracked: str | None
    """The commit that holds its untracked files."""
    made_at: int
    message: str


def listed(git: Git) -> list[Stash]:
    """Every stash, the newest first."""
    walk = ("log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "-z")
    records = git.records(*walk, "--format=%H %ct %P%n%gs", "refs/stash", "--")
    stashes = []
    for number, record in enumerate(records):
        facts, _, message = record.decode(errors="replace").partition("\n")
        commit, made_at, *parents = facts.split()
        untracked = parents[2] if len(parents) > 2 else None
        stashes.append(Stash(f"stash@{{{number}}}", commit, untracked, int(made_at), message))
    return stashes
