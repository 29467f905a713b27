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
from cework.repo.checkout import Checkout, moved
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


class Marker:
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
def marked(checkout: Checkout, kind: Kind) -> Iterator[Marker]:
    """A marker for the block. It stays unless it ``saw`` its git end cleanly."""
    marker = Marker(checkout, kind)
    try:
        with locks.holding(marker.path):
            yield marker
    finally:
        if not marker.is_needed:
            marker.path.unlink(missing_ok=True)


def patiently(checkout: Checkout, kind: Kind, action: Callable[[Git], object]) -> None:
    """Run gits that take Git's locks, again and again while another program has one."""
    deadline = time.monotonic() + PATIENCE
    while True:
        with marked(checkout, kind) as marker:
            try:
                action(marker.git)
            except GitError as error:
                marker.saw(error.returncode, error.stderr)
                if marker.is_needed or not waits_out(checkout, error.stderr, deadline):
                    raise
            else:
                marker.saw(0, "")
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
        with marked(checkout, "head") as marker:
            transaction = _start_transaction(marker.git)
            try:
                if _prepare(transaction, head):
                    yield
                    return
            finally:
                complaint = transaction.communicate()[1].decode(errors="replace").strip()
                marker.saw(transaction.returncode, complaint)
        found = checkout.git.resolve("HEAD")
        if found and found != head:
            raise moved(f"HEAD moved to {found} just now", found)
        if not waits_out(checkout, complaint, deadline):
            raise Blocked("git-failed", f"git update-ref failed: {complaint[:1500]}")


def _start_transaction(git: Git) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        git.argv("update-ref", "--stdin"),
        cwd=git.cwd,
        env=git.env,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C must not end it before the rollback
    )


def _prepare(transaction: subprocess.Popen[bytes], head: str) -> bool:
    assert transaction.stdin
    assert transaction.stdout
    transaction.stdin.write(f"start\nverify HEAD {head}\nprepare\n".encode())
    return b"prepare: ok\n" in transaction.stdout


def remove_our_stale_locks(checkout: Checkout) -> None:
    """Remove the Git locks that a git of ours died with, and no others."""
    for marker in checkout.store("git").glob(f"{checkout.place.key}.*"):
        if locks.is_held(marker):
            continue
        _, kind, token = marker.name.split(".")
        processes.stop(token)
        with contextlib.suppress(FileNotFoundError):  # somebody else has just dealt with it
            stale = _locks_since(checkout, kind, marker.stat().st_mtime_ns)
            if stale and processes.may_own(stale, [checkout.top, checkout.common_dir]):
                continue
            for path in [*stale, marker]:
                path.unlink(missing_ok=True)


def _locks_since(checkout: Checkout, kind: str, began: int) -> set[Path]:
    found: set[Path] = set()
    for pattern in _TAKEN[kind]:
        found.update(checkout.git_dir.glob(pattern))
        if pattern.startswith(("packed", "ref")):
            found.update(checkout.common_dir.glob(pattern))
    return {path for path in found if path.stat().st_mtime_ns >= began}
