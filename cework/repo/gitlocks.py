"""Git's own lock files: waiting for other people's, and removing only our own stale ones (S6)."""

from __future__ import annotations

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from cework.protocol.errors import Blocked
from cework.protocol.ids import new_token
from cework.repo.checkout import Checkout
from cework.repo.git import LEFT_BEHIND, Git, GitError
from cework.system import locks, processes

PATIENCE = 5.0
"""Seconds for which a foreign lock is waited for. An editor's ``git status`` takes far less."""

Kind = Literal["index", "merge", "commit", "head", "refs"]
_INDEX = ("index.lock",)
_REFS = ("HEAD.lock", "*_HEAD.lock", "AUTO_MERGE.lock", "packed-refs.*", "reftable/*.lock")
_TAKEN = {
    "index": _INDEX,
    "merge": (*_INDEX, *_REFS),
    "commit": (*_INDEX, *_REFS, "refs/heads/**/*.lock"),
    "head": ("HEAD.lock", "refs/heads/**/*.lock", "reftable/*.lock"),
    "refs": (*_REFS, "refs/ce-work*/**/*.lock"),
}


class Evidence:
    """A file which says that a git of ours was running, and a git that can be traced to it."""

    def __init__(self, checkout: Checkout, kind: Kind) -> None:
        token = new_token()
        self.path = checkout.store("git") / f"{checkout.place.key}.{kind}.{token}"
        self.git = checkout.git.using(**processes.mark(token))
        self.is_needed = True

    def saw(self, exit_code: int | None, output: str) -> None:
        """A git that exits by itself has removed its locks, or said that it could not.

        Any other lock is somebody else's, and may be the very reason that git failed.
        """
        was_killed = exit_code is None or exit_code < 0
        self.is_needed = was_killed or LEFT_BEHIND in output


@contextlib.contextmanager
def evidenced(checkout: Checkout, kind: Kind) -> Iterator[Evidence]:
    """Evidence for the block. It stays unless it ``saw`` its git end cleanly."""
    evidence = Evidence(checkout, kind)
    try:
        with locks.holding(evidence.path):
            yield evidence
    finally:
        if not evidence.is_needed:
            evidence.path.unlink(missing_ok=True)


def patiently(checkout: Checkout, kind: Kind, action: Callable[[Git], object]) -> None:
    """Run gits that take Git's locks, again and again while another program has one."""
    deadline = time.monotonic() + PATIENCE
    while True:
        with evidenced(checkout, kind) as evidence:
            try:
                action(evidence.git)
            except GitError as error:
                evidence.saw(error.returncode, error.stderr)
                if evidence.is_needed or not waits_out(checkout, error.stderr, deadline):
                    raise
            else:
                evidence.saw(0, "")
                return


def waits_out(checkout: Checkout, complaint: str, deadline: float) -> bool:
    """Whether git failed over a lock that may soon go. If so, a moment has now passed."""
    if ".lock'" not in complaint or time.monotonic() > deadline:
        return False
    with contextlib.suppress(FileNotFoundError):
        if time.time() - (checkout.git_dir / "index.lock").stat().st_mtime > PATIENCE:
            return False
    time.sleep(0.05)
    return True


def update_refs(checkout: Checkout, *instructions: str) -> None:
    """Apply ``git update-ref --stdin`` instructions, all or none."""
    script = os.fsencode("".join(f"{line}\n" for line in instructions))
    patiently(checkout, "refs", lambda git: git.run("update-ref", "--stdin", stdin=script))


@contextlib.contextmanager
def head_held(checkout: Checkout, head: str) -> Iterator[None]:
    """Keep HEAD at ``head`` for the block, so that nobody can commit or switch (S4).

    A prepared transaction holds the locks, and ends with its pipe: that is, with us.
    """
    deadline = time.monotonic() + PATIENCE
    while True:
        with evidenced(checkout, "head") as evidence, _transaction(evidence) as git:
            if _prepare(git, head):
                yield
                return
        if (found := checkout.git.resolve("HEAD")) != head:
            raise Blocked("head-moved", f"HEAD moved to {found} just now", head=found)
        if not waits_out(checkout, git.complaint, deadline):
            raise Blocked("git-failed", f"git update-ref failed: {git.complaint[:1500]}")


class _Transaction(subprocess.Popen[bytes]):
    complaint = ""


@contextlib.contextmanager
def _transaction(evidence: Evidence) -> Iterator[_Transaction]:
    git, pipe = evidence.git, subprocess.PIPE
    process = _Transaction(
        git.argv("update-ref", "--stdin"),
        cwd=git.cwd,
        env=git.env,
        bufsize=0,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,  # Ctrl-C must not end it before the rollback
    )
    try:
        yield process
    finally:
        process.complaint = process.communicate()[1].decode(errors="replace").strip()
        evidence.saw(process.returncode, process.complaint)


def _prepare(git: _Transaction, head: str) -> bool:
    assert git.stdin
    assert git.stdout
    git.stdin.write(f"start\nverify HEAD {head}\nprepare\n".encode())
    return any(line == b"prepare: ok\n" for line in git.stdout)


def remove_our_stale_locks(checkout: Checkout) -> None:
    """Remove the Git locks that a git of ours died with, and no others."""
    for evidence in checkout.store("git").glob(f"{checkout.place.key}.*"):
        if locks.is_held(evidence):
            continue
        _, kind, token = evidence.name.split(".")
        processes.stop(token)
        with contextlib.suppress(FileNotFoundError):  # somebody else has just dealt with it
            stale = _locks_since(checkout, kind, evidence.stat().st_mtime_ns)
            if stale and processes.may_own(stale, [checkout.top, checkout.common_dir]):
                continue
            for path in [*stale, evidence]:
                path.unlink(missing_ok=True)


def _locks_since(checkout: Checkout, kind: str, began: int) -> set[Path]:
    found: set[Path] = set()
    for pattern in _TAKEN[kind]:
        found.update(checkout.git_dir.glob(pattern))
        if pattern.startswith(("packed", "ref")):
            found.update(checkout.common_dir.glob(pattern))
    return {path for path in found if path.stat().st_mtime_ns >= began}
