"""Disposable repositories, judged through the git CLI."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from pytest_cework.harness.sandbox import Argv, Sandbox
from pytest_cework.harness.snapshot import Entry, Snapshot, describe, read_files

Files = Mapping[str, str | bytes]

PLAN = "docs/plans/plan.md"

DEFAULT_FILES: Files = {
    ".gitignore": ".env\nbuild/\nnode_modules/\n__pycache__/\n",
    "README.md": "# Sample\n",
    "src/app.py": "VALUE = 1\n",
    "src/util.py": "def double(n):\n    return 2 * n\n",
    "run.sh": "#!/bin/sh\necho run\n",
    PLAN: "# Sample plan\n\n### U1. Change the sample\n\n**Goal:** Change the sample.\n",
}
"""The first commit of a default repository. A file that starts with ``#!`` is executable."""

_OPERATIONS = (
    "index.lock",
    "CHERRY_PICK_HEAD",
    "MERGE_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "sequencer",
)
_MAKES_REFS = {
    "branch",
    "checkout",
    "fetch",
    "remote",
    "stash",
    "switch",
    "tag",
    "update-ref",
    "worktree",
}


class Repo:
    """A Git checkout inside a sandbox."""

    def __init__(self, sandbox: Sandbox, path: Path) -> None:
        self.sandbox = sandbox
        self.path = path
        self.own: set[str] = set()
        """The refs and worktrees that the test made itself, which are not leaks."""
        # Later changes to the sandbox's environment are meant for the program under test.
        self._env = {**sandbox.env, "GIT_OPTIONAL_LOCKS": "0"}

    def __truediv__(self, relative: str) -> Path:
        return self.path / relative

    def git_bytes(self, *args: str | Path, stdin: bytes = b"", check: bool = True) -> bytes:
        """Run git here and return its stdout untouched."""
        done = subprocess.run(
            ["git", *args],
            cwd=self.path,
            env=self._env,
            umask=self.sandbox.umask,
            input=stdin,
            capture_output=True,
        )
        if check and done.returncode:
            raise RuntimeError(f"git {' '.join(map(str, args))}: {os.fsdecode(done.stderr)}")
        return done.stdout

    def git(self, *args: str | Path, check: bool = True) -> str:
        """Run git here as the user; refs and worktrees made this way are the test's own."""
        before = self.holdings() if args[0] in _MAKES_REFS else None
        output = self.git_bytes(*args, check=check)
        if before is not None:
            self.own |= self.holdings() - before
        return os.fsdecode(output).rstrip("\n")

    def write(self, relative: str, content: str | bytes, mode: int | None = None) -> Path:
        """Write a file, with its directories. Content that starts with ``#!`` is executable."""
        data = os.fsencode(content)
        path = self / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(mode or (0o777 if data.startswith(b"#!") else 0o666) & ~self.sandbox.umask)
        return path

    def read(self, relative: str) -> bytes | None:
        """A file's bytes, or None if there is no such file."""
        return (self / relative).read_bytes() if (self / relative).is_file() else None

    def commit(self, files: Files | None = None, message: str = "Change the sample") -> str:
        """Write *files*, commit everything, and return the new HEAD."""
        for relative, content in (files or {}).items():
            self.write(relative, content)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--no-verify", "--message", message)
        return self.head

    def hook(self, name: str, program: Argv) -> None:
        """Install a Git hook that runs *program*."""
        hook = self.common_dir / "hooks" / name
        self.write(str(hook), f'#!/bin/sh\nexec {shlex.join(map(str, program))} "$@"\n')

    @property
    def head(self) -> str:
        """The commit that HEAD names."""
        return self.git("rev-parse", "HEAD")

    @property
    def common_dir(self) -> Path:
        """The Git directory that all worktrees share."""
        return Path(self.git("rev-parse", "--path-format=absolute", "--git-common-dir"))

    def status(self) -> list[str]:
        """Porcelain status lines; empty for a clean checkout."""
        return self._records("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")

    def commits_since(self, base: str) -> list[str]:
        """The commits that HEAD has gained since *base*, oldest first."""
        return self.git("rev-list", "--reverse", f"{base}..HEAD").split()

    def parents(self, commit: str) -> list[str]:
        """The parents of *commit*."""
        return self.git("rev-parse", f"{commit}^@").split()

    def changed(self, old: str, new: str = "HEAD") -> set[str]:
        """The paths that differ between two commits."""
        return set(self._records("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new))

    def tree(self, commit: str = "HEAD") -> dict[str, Entry]:
        """The Git mode and content of every path in *commit*. A gitlink's content is its id."""
        rows = [record.split("\t", 1) for record in self._records("ls-tree", "-r", "-z", commit)]
        listed = {path: meta.split() for meta, path in rows}
        blobs = self.objects([oid for _, kind, oid in listed.values() if kind == "blob"])
        return {
            path: Entry(int(mode, 8), blobs.get(oid, oid.encode()))
            for path, (mode, _, oid) in listed.items()
        }

    def objects(self, ids: Collection[str] | None = None) -> dict[str, bytes]:
        """The content of the given objects; by default of all, unreachable ones included."""
        everything = ["--batch-all-objects"] if ids is None else []
        wanted = "".join(f"{oid}\n" for oid in ids or ()).encode()
        stream = self.git_bytes("cat-file", "--batch", *everything, stdin=wanted)
        found, position = {}, 0
        while position < len(stream):
            start = stream.index(b"\n", position) + 1
            oid, _, size = stream[position:start].split()
            found[oid.decode()] = stream[start : start + int(size)]
            position = start + int(size) + 1
        return found

    def refs(self) -> dict[str, str]:
        """Every ref, and the object that it names."""
        listing = self.git("for-each-ref", "--format=%(refname) %(objectname)")
        return dict(line.split(" ") for line in listing.splitlines())

    def worktrees(self) -> list[Path]:
        """Every registered worktree but this one."""
        listing = os.fsdecode(self.git_bytes("worktree", "list", "--porcelain", "-z")).split("\0")
        paths = [
            Path(row.removeprefix("worktree ")) for row in listing if row.startswith("worktree ")
        ]
        return [path for path in paths if path != self.path]

    def holdings(self) -> set[str]:
        """The names of all refs and the paths of all other worktrees."""
        return {*self.refs(), *map(str, self.worktrees())}

    def adopt(self) -> None:
        """Count every present ref and worktree as the test's own."""
        self.own |= self.holdings()

    def linked(self, name: str = "linked") -> Repo:
        """A linked worktree of this repository, on a new branch."""
        checkout = Repo(self.sandbox, self.sandbox.root / name)
        self.git("worktree", "add", "--quiet", "-b", name, checkout.path)
        return checkout

    def snapshot(self) -> Snapshot:
        """Record the checkout as it is now, changing nothing."""
        git_dir, *head = self.git(
            "rev-parse", "--absolute-git-dir", "HEAD", "--symbolic-full-name", "HEAD", check=False
        ).splitlines()
        index: dict[str, str] = {}
        for record in self._records("ls-files", "--stage", "-v", "-z"):
            entry, path = record.split("\t", 1)
            index[path] = f"{index[path]}, {entry}" if path in index else entry
        operations = frozenset(name for name in _OPERATIONS if Path(git_dir, name).exists())
        return Snapshot(head[0], head[-1], index, read_files(self.path), operations)

    def assert_unchanged(
        self, before: Snapshot, *, modes: bool = True, ignore: Collection[str] = ()
    ) -> None:
        """Fail, listing each difference, unless the checkout is as it was in *before*."""
        __tracebackhide__ = True
        if lines := before.diff(self.snapshot(), modes=modes, ignore=ignore):
            raise AssertionError(f"expected {self.path} to be as it was; saw:{describe(lines)}")

    def _records(self, *args: str) -> list[str]:
        return os.fsdecode(self.git_bytes(*args)).split("\0")[:-1]


class Templates:
    """Builds each distinct first commit once, and copies it for every test that wants it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._built: dict[frozenset[tuple[str, str | bytes]], Path] = {}

    def copy(self, sandbox: Sandbox, name: str, files: Files) -> Repo:
        """A repository called *name* in *sandbox*, with *files* committed on ``main``."""
        key = frozenset(files.items())
        repo = Repo(sandbox, sandbox.root / name)
        if key in self._built:
            shutil.copytree(self._built[key], repo.path, symlinks=True)
            repo.git("update-index", "--refresh")
        else:
            repo.path.mkdir()
            repo.git("init", "--quiet", "--template=", "--initial-branch=main")
            repo.commit(files, "Start the sample")
            self._built[key] = shutil.copytree(repo.path, self._root / str(len(self._built)))
        repo.own.add("refs/heads/main")
        return repo
