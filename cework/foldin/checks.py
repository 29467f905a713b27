"""What "verified" means: that this check passed on this tree (R38, S4)."""

from __future__ import annotations

import os
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from cework.foldin import imports, vacancy
from cework.foldin.transaction import Change
from cework.protocol import shell
from cework.protocol.errors import Blocked, Refusal
from cework.protocol.records import Verification
from cework.protocol.replies import Evidence
from cework.protocol.text import listing, sample, shown
from cework.repo import dotenv
from cework.repo.checkout import Checkout
from cework.repo.git import Status, user_environment
from cework.repo.ignored import Inventory
from cework.repo.paths import mode_of
from cework.system import private, secrets

_HABITS = 200
UNSTEADY = "writes something new each time, have it leave the file alone, or untrack and ignore it"


class Check(NamedTuple):
    argv: tuple[str, ...]
    summary: str
    directory: Path

    def redirect(self, checkout: Checkout) -> imports.Redirect:
        """What it takes for the check to judge this checkout's code, and not another's."""
        return imports.redirect(checkout.top, self.argv, self.directory, user_environment())

    def from_its_directory(self, checkout: Checkout, command: str) -> str:
        """``command``, which holds this check, as it must be typed from anywhere."""
        if self.directory == checkout.top:
            return command
        return shell.chain(shell.line("cd", self.directory), command)


def typed_here(checkout: Checkout, argv: tuple[str, ...], summary: str) -> Check:
    """A check runs where it was typed, or at the top if that was not in the checkout."""
    command = " ".join(argv)
    if secrets.MASK.decode() in command:
        reason = "a secret was cut from this check; put it back, or export it and use its variable"
        raise Refusal("bad-input", reason)
    secrets.learn_from_command(command)
    dotenv.learn_from_files_in(command)
    vacancy.require_command(argv)
    here = Path.cwd()
    for directory in (here, *here.parents):
        if directory == checkout.top:
            return Check(argv, summary, here)
        if directory == checkout.git_dir or (directory / ".git").exists():
            break
    return Check(argv, summary, checkout.top)


class _Effects(NamedTuple):
    """What happened to tracked files during a check that passed."""

    status: Status
    rewritten: set[bytes]
    touched: set[bytes]
    """Written, yet the same in the end. The check may have seen something else in between."""


def verify(
    change: Change, check: Check, rewritable: Collection[bytes] = (), digest: str | None = None
) -> None:
    """Stop unless the check passes on just what is staged. It may rewrite ``rewritable`` once.

    A check does the same each time and a person does not, so ``digest`` tells whose edits they are.
    """
    first = _run(change, check, rewritable)
    written = change.digest_of(first.rewritten)
    if digest and written and written != digest:
        refusal = change.disturbed(first.status, first.rewritten)
        refusal.reason += f". That is not what was written last time. If the check {UNSTEADY}"
        raise refusal
    if first.rewritten:
        _take_up(change, first.rewritten)
    if first.rewritten or first.touched:
        second = _run(change, check, rewritable)
        if second.rewritten:
            reason = f"the check rewrote {listing(second.rewritten)} twice. If it {UNSTEADY}"
            raise Blocked("check-keeps-rewriting", reason)
        if unexplained := second.touched - first.touched - first.rewritten:
            raise change.disturbed(second.status, unexplained)
        _remember_habits(change, second.touched)
    _latest(change).passed = True


def _run(change: Change, check: Check, rewritable: Collection[bytes]) -> _Effects:
    checkout = change.checkout
    # Bytecode of a rolled-back file can pass for that of the restored one.
    variables = check.redirect(checkout).variables | {"PYTHONDONTWRITEBYTECODE": "1"}
    inventory = Inventory(checkout.top, change.start.ignored)
    change.hold_head()
    os.utime(change.lock)  # the file system's clock is coarser than ours
    began = os.fstat(change.lock).st_ctime_ns
    ending, log = change.execute("check", check.argv, variables, check.directory)
    status = checkout.status(change.again)
    change.run.manifest.byproducts = [secrets.shown_name(path) for path in status.untracked]
    verification = Verification(
        summary=secrets.redact_text(check.summary),
        head=change.start.head,
        tree=change.tree,
        command=secrets.redact_text(shell.line(*check.argv))[:500],
        directory=shown(bytes(check.directory)),
        exit=ending.code,
        evidence_digest=sha256(private.read(log.path)).hexdigest(),
        log=str(log.path),
        ignored_state=inventory.compare(status.ignored, began),
        untracked_paths=sample(change.run.manifest.byproducts),
    )
    _record(change, verification)
    _note_clobbered(change, began)
    try:
        if ending.code != 0:
            tail = log.tail.decode(errors="replace")
            raise Blocked("verification-failed", f"the check {ending.reason}", output_tail=tail)
        return _effects(change, status, rewritable, began)
    except Refusal as refusal:
        refusal.detail |= structs.asdict(evidence(verification))
        raise


def _note_clobbered(change: Change, began: int) -> None:
    """Ignored files that have gone, or been written. A folder of them is a tool's to write in."""
    top, roots = change.checkout.top, [root.rstrip(b"/") for root in change.start.ignored]
    gone = [root for root in roots if not mode_of(top, root)]
    files = [root for root in change.start.ignored if not root.endswith(b"/")]
    manifest = change.run.manifest
    names = map(secrets.shown_name, [*gone, *_written_since(change, files, began)])
    manifest.clobbered = sorted({*manifest.clobbered, *names})


def _effects(change: Change, status: Status, rewritable: Collection[bytes], began: int) -> _Effects:
    change.require_same_head(status)
    rewritten = change.strays(status) | set(status.untracked).intersection(rewritable)
    if not rewritten.issubset(rewritable):
        raise change.disturbed(status, rewritten)
    index, habits = change.git.entries(), set(change.run.manifest.touched_by_check)
    change.run.manifest.hidden_edits = [shown(path) for path in change.git.hidden_edits(index)]
    touched = {path for path in _written_since(change, index, began) if shown(path) not in habits}
    return _Effects(status, rewritten, touched - rewritten)


def _written_since(change: Change, paths: Collection[bytes], began: int) -> list[bytes]:
    top, written = bytes(change.checkout.top) + b"/", []
    for path in paths:
        try:
            if os.lstat(top + path).st_ctime_ns > began:
                written.append(path)
        except OSError:  # outside the sparse cone
            continue
    return written


def _take_up(change: Change, paths: set[bytes]) -> None:
    tree = change.git.tree_with(paths, on=change.tree, scratch=change.journal.scratch_index)
    change.grow_to(tree)
    if change.unit:
        change.unit.taken_up = sorted({*change.unit.taken_up, *map(shown, paths)})


def _remember_habits(change: Change, touched: set[bytes]) -> None:
    """What is touched in two runs out of two is the check's own doing, and needs no third."""
    manifest = change.run.manifest
    manifest.touched_by_check = sorted({*manifest.touched_by_check, *map(shown, touched)})[:_HABITS]


def _record(change: Change, verification: Verification) -> None:
    if change.unit:
        change.unit.verification = verification
    else:
        change.run.manifest.verifications.append(verification)


def _latest(change: Change) -> Verification:
    if change.unit and change.unit.verification:
        return change.unit.verification
    return change.run.manifest.verifications[-1]


def evidence(verification: Verification) -> Evidence:
    return Evidence(
        verification_exit=verification.exit,
        verification_log=verification.log,
        evidence_digest=verification.evidence_digest,
        ignored_state=verification.ignored_state,
        untracked_paths=verification.untracked_paths,
    )
