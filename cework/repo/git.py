"""Run git, out of reach of the caller's environment (S11). Paths from git are bytes."""

from __future__ import annotations

import os
import re
import stat
import subprocess
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from cework.protocol import shell
from cework.protocol.errors import Blocked
from cework.repo.paths import is_file, mode_of

OLDEST = (2, 39)
# These say who the user is and how they reach remotes. Other GIT_ variables can point git at
# another repository or index, as they do for any program that a Git hook starts.
_USER_SETTINGS = (
    "GIT_ALLOW_PROTOCOL",
    "GIT_ASKPASS",
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_KEY_",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_VALUE_",
    "GIT_EXEC_PATH",
    "GIT_HTTP_",
    "GIT_LFS_",
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_TERMINAL_PROMPT",
)
# Hooks belong to the published commit, not to our bookkeeping.
NO_HOOKS = ("core.hooksPath=/dev/null", "core.ignoreStat=false", "maintenance.auto=false")
ABSENT = "000000 " + "0" * 40
GITLINK = "160000"
LEFT_BEHIND = "unable to unlink '"
"""git's warning that a lock or a file of its own has stayed. Nothing else shows whose that is."""

Entries = dict[bytes, str]
"""Paths, each with its ``"MODE OID"``, or with ``ABSENT``."""


def user_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_USER_SETTINGS)
    }


class GitError(Blocked):
    def __init__(self, args: tuple[str, ...], done: subprocess.CompletedProcess[bytes]) -> None:
        self.returncode = done.returncode
        self.stdout = done.stdout
        self.stderr = done.stderr.decode(errors="replace").strip()
        cause = self.stderr[:1500] or f"it said nothing, and its status was {done.returncode}"
        super().__init__("git-failed", f"git {args[0]} failed: {cause}")


class Status(NamedTuple):
    head: str
    branch: str
    staged: Entries
    unstaged: list[bytes]
    untracked: list[bytes]
    ignored: list[bytes]
    """A directory that is ignored as a whole is one entry, which ends with a slash."""
    unmerged: list[bytes]
    intended: list[bytes]
    """Those of ``unstaged`` that ``git add --intent-to-add`` put in the index."""
    submodules: dict[bytes, str]
    """Those that have changed, each with the commit that HEAD records for it."""

    @property
    def changed(self) -> set[bytes]:
        return {*self.staged, *self.unstaged, *self.untracked}


class IndexEntry(NamedTuple):
    entry: str
    """``"MODE OID"``."""
    tag: str

    @property
    def skips_worktree(self) -> bool:
        return self.tag in "Ss"

    @property
    def is_assumed_unchanged(self) -> bool:
        return self.tag.islower()

    @property
    def is_flagged(self) -> bool:
        return self.skips_worktree or self.is_assumed_unchanged


class Git(NamedTuple):
    """A directory to run git in, with the settings and variables to run it under."""

    cwd: Path
    settings: tuple[str, ...] = NO_HOOKS
    variables: tuple[tuple[str, str], ...] = ()

    def using(self, *settings: str, **variables: str | Path) -> Self:
        named = ((name, str(value)) for name, value in variables.items())
        return self._replace(
            settings=(*self.settings, *settings), variables=(*self.variables, *named)
        )

    def argv(self, *args: str) -> list[str]:
        settings = [word for setting in self.settings for word in ("-c", setting)]
        return ["git", "--no-optional-locks", "--no-replace-objects", *settings, *args]

    def command(self, *args: str) -> str:
        """A git command for the user, which works from any directory."""
        return shell.line("git", "-C", self.cwd, *args)

    @property
    def env(self) -> dict[str, str]:
        return user_environment() | {"LANGUAGE": "en"} | dict(self.variables)

    def committed(self, path: bytes, commit: str = "HEAD") -> bytes:
        """A file's bytes in a commit, or none."""
        blob = self.finds("rev-parse", "--verify", "--quiet", f"{commit}:{os.fsdecode(path)}")
        return self.run("cat-file", "-p", blob.decode().strip()) if blob else b""

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = subprocess.run(
            self.argv(*args), cwd=self.cwd, env=self.env, input=stdin, capture_output=True
        )
        if done.returncode or LEFT_BEHIND.encode() in done.stderr:
            raise GitError(args, done)
        return done.stdout

    def __call__(self, *args: str) -> str:
        return os.fsdecode(self.run(*args)).removesuffix("\n")

    def records(self, *args: str, stdin: bytes = b"") -> list[bytes]:
        """The output of a command that was given ``-z``."""
        return self.run(*args, stdin=stdin).split(b"\0")[:-1]

    def finds(self, *args: str, stdin: bytes = b"") -> bytes | None:
        """The output of a command whose exit status 1 means "no such thing"."""
        try:
            return self.run(*args, stdin=stdin)
        except GitError as error:
            if error.returncode == 1:
                return None
            raise

    def require_recent(self) -> None:
        said = self("version")
        numbers = tuple(map(int, re.findall(r"\d+", said)[:2]))
        if numbers < OLDEST:
            reason = f"this is {said}, and cework needs {OLDEST[0]}.{OLDEST[1]} or later"
            raise Blocked("old-git", reason)

    def resolve(self, revision: str) -> str | None:
        """The commit that ``revision`` names, if any."""
        name = revision + "^{commit}"
        found = self.finds("rev-parse", "-q", "--verify", "--end-of-options", name)
        return found.decode().strip() if found else None

    def contains(self, head: str, commits: Iterable[str]) -> bool:
        """Whether ``head`` descends from all of ``commits``. None that has been pruned counts."""
        others = set(commits) - {head}
        try:
            return not others or not self("rev-list", "-1", *others, "--not", head)
        except GitError:
            if all(map(self.resolve, others)):
                raise
            return False

    def status(self, *options: str) -> Status:
        """HEAD, the index and the working tree, in one pass."""
        # To hash a very large file, git compresses it too, and throws that away.
        git = self.using("pack.compression=0")
        return _parse_status(git.records(*_STATUS, *options))

    def entries(self) -> dict[bytes, IndexEntry]:
        rows = (row.split(b"\t", 1) for row in self.records("ls-files", "-svz"))
        return {path: IndexEntry(facts[2:-2].decode(), facts[:1].decode()) for facts, path in rows}

    def differing(self, old: str, new: str) -> list[bytes]:
        return self.records("diff-tree", "-r", "-z", "--name-only", old, new)

    def hashes(self, paths: Iterable[bytes], *options: str) -> dict[bytes, str]:
        """The id that each regular file would have. None is stored, since it may hold a secret."""
        regular = [path for path in paths if stat.S_ISREG(mode_of(self.cwd, path))]
        present = [path for path in regular if b"\n" not in path]
        if not present:
            return {}
        names = b"".join(b"./" + path + b"\n" for path in present)
        found = self.run("hash-object", *options, "--stdin-paths", stdin=names).decode().split()
        return dict(zip(present, found, strict=True))

    def hidden_edits(self, index: Mapping[bytes, IndexEntry]) -> list[bytes]:
        """The files that an index flag keeps out of ``git status``, and are not as committed."""
        hashes = self.hashes(path for path, entry in index.items() if entry.is_flagged)
        return sorted(path for path, oid in hashes.items() if not index[path].entry.endswith(oid))

    def update_index(self, *options: str, paths: Collection[bytes]) -> None:
        if paths:
            self.run("update-index", "-z", *options, "--stdin", stdin=_joined(paths))

    def stage(self, entries: Entries) -> None:
        """Write index entries, leaving the working tree alone."""
        rows = (entry.encode() + b"\t" + path for path, entry in entries.items())
        self.run("update-index", "-z", "--index-info", stdin=_joined(rows))

    def add(self, paths: Collection[bytes], *options: str) -> None:
        """Stage ``paths`` as the working tree has them, ignored or not, present or not."""
        present = {path for path in paths if is_file(self.cwd, path)}
        self.update_index("--force-remove", paths=set(paths) - present)
        self.update_index("--add", "--replace", *options, paths=present)

    def write_tree(self) -> str:
        return self("write-tree", "--missing-ok")  # a partial clone lacks blobs by design

    def tree_with(self, paths: Collection[bytes], *options: str, on: str, scratch: Path) -> str:
        """The tree ``on``, with ``paths`` as the working tree has them. ``scratch`` is an index."""
        scratch.unlink(missing_ok=True)
        scratch.with_name(scratch.name + ".lock").unlink(missing_ok=True)
        plain = ("core.splitIndex=false", "core.fsmonitor=false", "core.sparseCheckout=false")
        git = self.using(*plain, GIT_INDEX_FILE=scratch)
        git("read-tree", on)
        git.add(paths, *options)
        return git.write_tree()


_STATUS = (
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=all",
    "--ignored=matching",
)


def _parse_status(records: list[bytes]) -> Status:
    headers = {}
    status = Status("", "", {}, [], [], [], [], [], {})
    for record in records:
        kind, rest = record[:1], record[2:]
        if kind == b"#":
            name, _, value = os.fsdecode(rest).partition(" ")
            headers[name] = value
        elif kind == b"1":
            _add_change(status, rest)
        elif kind == b"u":
            path = rest.split(b" ", 9)[-1]
            status.unmerged.append(path)
            status.unstaged.append(path)
        elif kind == b"?":
            status.untracked.append(rest)
        else:
            status.ignored.append(rest)
    branch = "refs/heads/" + headers["branch.head"]
    return status._replace(head=headers["branch.oid"], branch=branch)


def _add_change(status: Status, record: bytes) -> None:
    letters, _, old_mode, mode, _, old_oid, oid, path = record.split(b" ", 7)
    if old_mode.decode() == GITLINK:
        status.submodules[path] = old_oid.decode()
    if not letters.startswith(b"."):
        status.staged[path] = (mode + b" " + oid).decode()
    if not letters.endswith(b"."):
        status.unstaged.append(path)
    if letters == b".A":
        status.intended.append(path)


def _joined(records: Iterable[bytes]) -> bytes:
    return b"".join(record + b"\0" for record in records)
