"""Run git, out of reach of the caller's environment (S11). Paths from git are bytes."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple, Self

from cework.protocol.errors import Blocked

# These say who the user is and how they reach remotes. Other GIT_ variables can point git at
# another repository or index, as they do for any program that a Git hook starts.
_USER_SETTINGS = tuple(
    f"GIT_{name}"
    for name in (
        *("ALLOW_PROTOCOL", "ASKPASS", "AUTHOR_", "COMMITTER_", "EXEC_PATH", "HTTP_", "LFS_"),
        *("CONFIG_COUNT", "CONFIG_GLOBAL", "CONFIG_KEY_", "CONFIG_NOSYSTEM", "CONFIG_SYSTEM"),
        *("CONFIG_VALUE_", "SSH", "SSL_", "TERMINAL_PROMPT"),
    )
)
# Hooks belong to the published commit, not to our bookkeeping.
NO_HOOKS = ("core.hooksPath=/dev/null", "core.ignoreStat=false", "maintenance.auto=false")
ABSENT = "000000 " + "0" * 40
GITLINK = "160000"

Entries = dict[bytes, str]
"""Paths, each with its ``"MODE OID"``, or with ``ABSENT``."""


def user_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_USER_SETTINGS)
    }


def _records(output: bytes) -> list[bytes]:
    return output.split(b"\0")[:-1]


def _joined(records: Iterable[bytes]) -> bytes:
    return b"".join(record + b"\0" for record in records)


class GitError(Blocked):
    def __init__(self, args: tuple[str, ...], done: subprocess.CompletedProcess[bytes]) -> None:
        self.returncode = done.returncode
        self.stdout = done.stdout
        self.stderr = done.stderr.decode(errors="replace").strip()
        super().__init__("git-failed", f"git {args[0]} failed: {self.stderr[:1500]}")


class Status(NamedTuple):
    head: str
    branch: str
    staged: Entries
    unstaged: list[bytes]
    untracked: list[bytes]
    ignored: list[bytes]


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

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        settings = [word for setting in self.settings for word in ("-c", setting)]
        done = subprocess.run(
            ["git", "--no-optional-locks", "--no-replace-objects", *settings, *args],
            cwd=self.cwd,
            env=user_environment() | {"LANGUAGE": "en"} | dict(self.variables),
            input=stdin,
            capture_output=True,
        )
        # To git this is only a warning, but a lock or a file has stayed behind.
        if done.returncode or b"unable to unlink" in done.stderr:
            raise GitError(args, done)
        return done.stdout

    def __call__(self, *args: str) -> str:
        return os.fsdecode(self.run(*args)).removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        """The commit that ``revision`` names, if any."""
        try:
            return self("rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}")
        except GitError as error:
            if error.returncode == 1:
                return None
            raise

    def contains(self, head: str, commits: Iterable[str]) -> bool:
        others = set(commits) - {head}
        return not others or not self("rev-list", "-1", *others, "--not", head)

    def status(self, *options: str) -> Status:
        """HEAD, the index and the working tree, in one pass."""
        # To hash a very large file, git compresses it too, and throws that away.
        output = self.using("pack.compression=0").run(
            *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
            *("--untracked-files=all", "--ignored=matching", *options),
        )
        headers = {}
        found = Status("", "", {}, [], [], [])
        for record in _records(output):
            kind, rest = record[:1], record[2:]
            if kind == b"#":
                name, _, value = os.fsdecode(rest).partition(" ")
                headers[name] = value
            elif kind == b"1":
                xy, _, _, mode, _, _, oid, path = rest.split(b" ", 7)
                if not xy.startswith(b"."):
                    found.staged[path] = (mode + b" " + oid).decode()
                if not xy.endswith(b"."):
                    found.unstaged.append(path)
            elif kind == b"u":
                found.unstaged.append(rest.split(b" ", 9)[-1])
            else:
                (found.untracked if kind == b"?" else found.ignored).append(rest)
        return found._replace(
            head=headers["branch.oid"], branch="refs/heads/" + headers["branch.head"]
        )

    def entries(self) -> dict[bytes, tuple[str, str]]:
        """Each index entry with its tag: S is skip-worktree, lower case is assume-unchanged."""
        rows = (row.split(b"\t", 1) for row in _records(self.run("ls-files", "-svz")))
        return {path: (facts[2:-2].decode(), facts[:1].decode()) for facts, path in rows}

    def changes_to_reach(self, tree: str) -> Entries:
        """The entries that would turn the index into ``tree``."""
        options = ("--cached", "-z", "--no-renames", "--ignore-submodules=none")
        fields = iter(_records(self.run("diff-index", *options, tree, "--")))
        changes = {}
        for facts, path in zip(fields, fields, strict=True):
            mode, _, oid, *_ = facts[1:].decode().split()
            changes[path] = f"{mode} {oid}"
        return changes

    def update_index(self, *options: str, paths: Collection[bytes]) -> None:
        if paths:
            self.run("update-index", "-z", *options, "--stdin", stdin=_joined(paths))

    def stage(self, entries: Entries) -> None:
        """Write index entries, leaving the working tree alone."""
        rows = (entry.encode() + b"\t" + path for path, entry in entries.items())
        self.run("update-index", "-z", "--index-info", stdin=_joined(rows))

    def on_index(self, index: Path, tree: str) -> Self:
        """This git, on a scratch index that holds ``tree``."""
        for leftover in (index, index.with_name(index.name + ".lock")):
            if leftover.exists():
                leftover.unlink()
        scratch = self.using(
            *("core.splitIndex=false", "core.fsmonitor=false", "core.sparseCheckout=false"),
            GIT_INDEX_FILE=index,
        )
        scratch("read-tree", tree)
        return scratch

    def add(self, paths: Collection[bytes]) -> None:
        """Stage ``paths`` as the working tree has them, ignored or not, present or not."""
        present = {path for path in paths if is_file(self.cwd, path)}
        self.update_index("--force-remove", paths=set(paths) - present)
        self.update_index("--add", "--replace", paths=present)

    def write_tree(self) -> str:
        return self("write-tree", "--missing-ok")  # a partial clone lacks blobs by design


def parents(path: bytes) -> list[bytes]:
    """The directories above a relative path, outermost first."""
    names = path.split(b"/")
    return [b"/".join(names[:depth]) for depth in range(1, len(names))]


def mode_of(top: Path, path: bytes) -> int:
    """The ``st_mode`` of a path in a working tree, or 0. As for git, a symlink ends a path."""
    root = bytes(top) + b"/"
    if any(os.path.islink(root + parent) for parent in parents(path)):
        return 0
    try:
        return os.lstat(root + path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0


def is_file(top: Path, path: bytes) -> bool:
    """Whether a working tree has a regular file or a symlink at ``path``."""
    return mode_of(top, path) >> 12 in (0o10, 0o12)
