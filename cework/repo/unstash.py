"""The command that brings a stash back, whatever has been written since it was made (S1)."""

from __future__ import annotations

from cework.protocol.text import listing
from cework.repo import branches
from cework.repo.aside import Step
from cework.repo.git import Git, GitError
from cework.repo.paths import is_repository, obstacles
from cework.repo.stashes import Stash


def step(git: Git, stash: Stash) -> Step:
    """Its effect is a clause to follow the stash's name, and is empty for a plain pop."""
    in_the_way = _in_the_way(git, stash)
    at_risk = in_the_way | _written_over(git, stash)
    if at_risk and (uncommitted := at_risk - git.entries().keys()):
        effect = f"; git will pop it once you have moved {listing(uncommitted)}. To see it:"
        return Step(git.command("stash", "show", "-p", "--include-untracked", stash.name), effect)
    if clashes := in_the_way | _conflicts(git, stash):
        name = branches.unused_name(git, f"stashed-{stash.commit[:7]}")
        effect = (
            f", and clash with what has since been committed to {listing(clashes)}. This brings "
            f"them back on a new branch, {name}, at the commit where you made them:"
        )
        return Step(git.command("stash", "branch", name, stash.name), effect)
    return Step(git.command("stash", "pop", stash.name))


def _in_the_way(git: Git, stash: Stash) -> set[bytes]:
    """The files that stand where the stash's untracked ones were."""
    if not stash.untracked:
        return set()
    paths = git.records("ls-tree", "-r", "-z", "--name-only", stash.untracked)
    return {file for path in paths for file in obstacles(git.cwd, path)}


def _written_over(git: Git, stash: Stash) -> set[bytes]:
    """The files that stand where the stash has one and HEAD has none. Git spares no ignored one."""
    if not git.resolve("HEAD"):
        return set()
    added = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "HEAD", stash.commit)
    paths = [path for path in git.records(*added) if not is_repository(git.cwd, path)]
    return {file for path in paths for file in obstacles(git.cwd, path)}


def _conflicts(git: Git, stash: Stash) -> set[bytes]:
    """Only a path that both sides have changed can conflict, and there seldom is one."""
    base = f"{stash.commit}^"
    changed = set(git.differing(base, stash.commit))
    if not changed or not git.resolve("HEAD") or changed.isdisjoint(git.differing(base, "HEAD")):
        return set()
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    try:
        git("merge-tree", *options, "HEAD", stash.commit)
    except GitError as error:
        return set(error.stdout.split(b"\0")[1:-1])
    return set()
