"""The commands that get a user's uncommitted changes out of the way, at the cost of none (S5).

A stash alone does not. It passes over other repositories, ignored files and edits that an index
flag hides, and it cannot help a file that differs from its commit as soon as it is checked out.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from cework.protocol import requests, shell
from cework.protocol.text import listing, shown
from cework.repo import branches, confidential, ignore_rules, shelf, stashes
from cework.repo.git import Git, GitError, IndexEntry, Status
from cework.repo.paths import is_file, is_repository, literals, mode_of, obstacles, parents

STASH_MESSAGE = "set aside for cework"


class Step(NamedTuple):
    command: str
    effect: str = ""
    """For the user, since a ``next`` is often pasted unread. It follows "The next command"."""


def chain(steps: Iterable[Step]) -> str:
    return shell.chain(*(step.command for step in steps))


def steps(
    git: Git,
    status: Status,
    dirty: Collection[bytes],
    *,
    but: bytes | None = None,
    arriving: Collection[bytes] = (),
) -> list[Step]:
    """What clears the ``dirty`` paths, and makes room for git to write the ``arriving`` ones."""
    index = git.entries()
    hidden = git.hidden_edits({path: index[path] for path in arriving if path in index})
    blocking = _files_in_the_way(git.cwd, arriving) - index.keys()
    if not (dirty or hidden or blocking):
        return []
    repositories = {path for path in status.changed if _is_beyond_a_stash(git.cwd, status, path)}
    misfiled = _misfiled(git, status, index) - {but}
    must_go = {*arriving, *blocking, *_doomed(status)}
    found = [step for path in sorted(repositories) for step in _for_repository(git, status, path)]
    if misfiled:
        found.append(_refiling(git, misfiled))
    for_secrets, private, status = shielding(git, status, hidden, must_go, plan=but)
    found += for_secrets
    returning = _returning(git, status) - must_go - private - repositories - {but}
    found += [_ignoring(git, path, "the reappearing file") for path in sorted(returning)]
    if stashed := {*dirty, *hidden, *blocking} - repositories - misfiled - private - returning:
        hidden += git.hidden_edits({p: index[p] for p in status.staged if p in index})
        ignored = {*_doomed(status), *blocking} - set(status.untracked) - private
        if rules := ignore_rules.uncommitted(git, status, stashed):
            what = f"what your uncommitted rules do ({listing(rules)})"
            found.append(_excluding(git, rules, what))
        found.append(shield(git, plan=but))
        found += _exposing(git, status, hidden, ignored)
        found.append(_stashing(git, stashed, but, index))
    return found


def shield(git: Git, plan: bytes | None = None) -> Step:
    """What looks for secrets again, at the moment when the command is pasted."""
    request = requests.Shield(repo=str(git.cwd), plan=os.fsdecode(plan) if plan else None)
    return Step(shell.quietly(request.command()))


class Shielding(NamedTuple):
    steps: list[Step]
    paths: set[bytes]
    """Those that a stash will then pass over."""
    status: Status
    """As it will be once secrets are unstaged."""


def shielding(
    git: Git,
    status: Status,
    hidden: Collection[bytes] = (),
    must_go: Collection[bytes] = (),
    *,
    plan: bytes | None,
) -> Shielding:
    """What keeps secrets out of a stash, which a worker can read (S9)."""
    found = []
    if staged := confidential.staged(git, status) - {plan}:
        found.append(unstaging(git, staged))
        status = _once_unstaged(git, status, staged)
    private = confidential.find(git, status, hidden, set(must_go), plan)
    found += _for_private(git, private, git.entries().keys() - set(status.untracked))
    return Shielding(found, private.all - status.staged.keys(), status)


def unstaging(git: Git, paths: set[bytes]) -> Step:
    command = git.command("reset", "--quiet", "--", *literals(sorted(paths)))
    return Step(command, f"unstages {listing(paths)}")


def _once_unstaged(git: Git, status: Status, paths: set[bytes]) -> Status:
    in_head = git.records("ls-tree", "-z", "--name-only", "HEAD", "--", *literals(sorted(paths)))
    return status._replace(
        staged={path: entry for path, entry in status.staged.items() if path not in paths},
        unstaged=[*(path for path in status.unstaged if path not in paths), *in_head],
        intended=[path for path in status.intended if path not in paths],
        untracked=[*status.untracked, *paths.difference(in_head)],
    )


def _returning(git: Git, status: Status) -> set[bytes]:
    """Untracked files that a ``next`` has stashed already: some program keeps writing them."""
    newest = stashes.listed(git)[:1] if status.untracked else []
    if not (newest and newest[0].untracked and newest[0].message.endswith(STASH_MESSAGE)):
        return set()
    taken = git.records("ls-tree", "-r", "-z", "--name-only", "--full-tree", newest[0].untracked)
    return ignore_rules.ignorable(git, set(taken).intersection(status.untracked))


def _refiling(git: Git, paths: set[bytes]) -> Step:
    commit = ("commit", "--quiet", "--message", "Store files as their attributes ask")
    effect = f"commits {listing(paths)} anew, as line-ending or filter rules want"
    return Step(git.command(*commit, "--", *literals(sorted(paths))), effect)


def _for_private(git: Git, files: confidential.Files, tracked: set[bytes]) -> list[Step]:
    found = [_ignoring(git, path, "the private file") for path in sorted(files.to_ignore)]
    if files.to_overlook:
        found.append(_overlooking(git, files.to_overlook))
    return found + [
        shelving(git, path, is_tracked=path in tracked) for path in sorted(files.to_shelve)
    ]


def _overlooking(git: Git, paths: set[bytes]) -> Step:
    names = sorted(map(os.fsdecode, paths))
    effect = (
        f"has Git overlook your edit of the private file {listing(paths)}, until you undo that "
        "with `git update-index --no-skip-worktree`"
    )
    return Step(git.command("update-index", "--skip-worktree", "--", *names), effect)


def shelving(git: Git, path: bytes, *, is_tracked: bool) -> Step:
    common_dir = Path(git("rev-parse", "--path-format=absolute", "--git-common-dir"))
    commands = [shelf.command(common_dir, git.cwd, os.fsdecode(path), copy=is_tracked)]
    if is_tracked:
        restore = git.command("restore", "--", *literals([path]))
        commands += [*_unflagging(git, [path]), restore]
    effect = f"sets your {listing([path])} aside in the Git directory, since it may hold a secret"
    return Step(shell.chain(*commands), effect)


def _stashing(
    git: Git, paths: set[bytes], but: bytes | None, index: dict[bytes, IndexEntry]
) -> Step:
    """Given no path, a stash ends in a hard reset, which wipes each assume-unchanged edit."""
    stash = ["stash", "push", "--quiet", "--include-untracked", "--message", STASH_MESSAGE]
    if but:
        stash += ["--", f":(exclude,literal){os.fsdecode(but)}"]
    elif any(entry.is_assumed_unchanged for entry in index.values()):
        stash += ["--", "."]
    return Step(git.command(*stash), f"stashes your changes to {listing(paths)}")


def stashing_unstaged(git: Git, paths: Collection[bytes]) -> Step:
    """What is staged stays, as the resolution of a conflict must."""
    stash = ("stash", "push", "--quiet", "--keep-index", "--message", STASH_MESSAGE)
    command = git.command(*stash, "--", *literals(sorted(paths)))
    return Step(command, f"stashes your unstaged changes to {listing(paths)}")


def keeping_head(git: Git, head: str) -> list[Step]:
    """A branch for the commits on a detached HEAD, if it has any that no branch holds."""
    if not git("rev-list", "-1", "--ignore-missing", "HEAD", "--not", *branches.NAMED):
        return []
    name = branches.unused_name(git, f"detached-{head[:12]}")
    effect = f"keeps your commits on the detached HEAD as the branch {name}"
    return [Step(git.command("branch", name), effect)]


def _files_in_the_way(top: Path, arriving: Collection[bytes]) -> set[bytes]:
    paths = [path for path in arriving if not is_repository(top, path)]
    return {file for path in paths for file in obstacles(top, path)}


def _exposing(git: Git, status: Status, hidden: list[bytes], ignored: set[bytes]) -> list[Step]:
    """What lets a stash take the files that it would refuse, pass over or delete."""
    commands = []
    if status.intended:
        commands.append(git.command("reset", "--quiet", "--", *literals(status.intended)))
    if hidden:
        commands += _unflagging(git, hidden)
    if ignored:
        commands.append(git.command("add", "--force", "--sparse", "--", *literals(sorted(ignored))))
    return [Step(command) for command in commands]


def _unflagging(git: Git, paths: list[bytes]) -> list[str]:
    flags = ("--no-skip-worktree", "--no-assume-unchanged")
    return [git.command("update-index", flag, "--", *map(os.fsdecode, paths)) for flag in flags]


def _doomed(status: Status) -> list[bytes]:
    """A stash puts tracked files back, and deletes what is ignored and stands in their place."""
    tracked = {*status.staged, *status.unstaged}
    folders = set[bytes]().union(*map(parents, tracked))
    return [
        root
        for root in status.ignored
        if root in folders or not tracked.isdisjoint([root.rstrip(b"/"), *parents(root)])
    ]


def _misfiled(git: Git, status: Status, index: dict[bytes, IndexEntry]) -> set[bytes]:
    """Files that count as changed though they are just as committed, such as CRLF ones."""
    unstaged = set(status.unstaged) - status.staged.keys() - set(status.intended)
    found = set()
    for path, oid in git.hashes(unstaged, "--no-filters").items():
        mode = "100755" if mode_of(git.cwd, path) & stat.S_IXUSR else "100644"
        if path in index and index[path].entry == f"{mode} {oid}":
            found.add(path)
    return found


def _is_beyond_a_stash(top: Path, status: Status, path: bytes) -> bool:
    return is_repository(top, path) or (path in status.submodules and not is_file(top, path))


def _for_repository(git: Git, status: Status, path: bytes) -> list[Step]:
    found = []
    if path in status.staged:
        found.append(Step(git.command("reset", "--quiet", "--", *literals([path]))))
    if path not in status.submodules:
        return [*found, _ignoring(git, path)]
    if is_repository(git.cwd, path):
        return found + _for_submodule(git, path, status.submodules[path])
    effect = f"puts back the folder of the submodule {shown(path)}"
    return [*found, Step(shell.line("mkdir", "-p", git.cwd / os.fsdecode(path)), effect)]


def _ignoring(git: Git, path: bytes, what: str = "the repository") -> Step:
    """It stays where it is. A repository that is no submodule may be a linked worktree."""
    escaped = ignore_rules.escaped(os.fsdecode(path).rstrip("/"))
    rule = f"/{escaped}" if is_file(git.cwd, path.rstrip(b"/")) else f"/{escaped}/"
    return _excluding(git, [rule], f"{what} {listing([path])}")


def _excluding(git: Git, rules: list[str], what: str) -> Step:
    file = Path(git("rev-parse", "--path-format=absolute", "--git-path", "info/exclude"))
    append = shell.line("printf", r"\n%s\n", *rules) + " >> " + shell.line(file)
    command = shell.chain(shell.line("mkdir", "-p", file.parent), append)
    return Step(command, f"has Git ignore {what}, in {file}")


def _for_submodule(git: Git, path: bytes, recorded: str) -> list[Step]:
    inner = Git(git.cwd / os.fsdecode(path))
    status = inner.status()
    arriving = inner.differing(status.head, recorded) if inner.resolve(recorded) else []
    found = steps(inner, status, status.changed, arriving=arriving)
    if status.head != recorded:
        found += keeping_head(inner, status.head)
        effect = f"goes from {status.head[:12]} to the recorded commit {recorded[:12]}"
        found.append(Step(_update_command(git, inner, path, recorded), effect))
    where = f" in the submodule {listing([path])}"
    return [Step(step.command, step.effect and step.effect + where) for step in found]


def _update_command(git: Git, inner: Git, path: bytes, recorded: str) -> str:
    try:
        git("submodule", "status", "--", *literals([path]))
    except GitError:  # .gitmodules does not list it
        return inner.command("switch", "--quiet", "--detach", recorded)
    update = ("submodule", "--quiet", "update", "--init", "--checkout", "--recursive")
    return git.command(*update, "--", *literals([path]))
