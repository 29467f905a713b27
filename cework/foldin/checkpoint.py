"""Commit the plan by itself, if it is the only dirt (R39)."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path

from cework.foldin import commits, rescue
from cework.foldin.reconcile import integration_lock
from cework.foldin.transaction import transaction
from cework.protocol.errors import Blocked
from cework.protocol.records import Source
from cework.repo import leaks
from cework.repo.checkout import Checkout, dirt
from cework.repo.git import ABSENT
from cework.run.runs import Run
from cework.run.state import Landing
from cework.worker import gitstate


def plan_path(checkout: Checkout, source: Source) -> bytes | None:
    """The plan as ``git status`` would name it, if it is in the checkout."""
    plan = Path(source.path)
    if source.kind == "plan" and plan.is_relative_to(checkout.top):
        return bytes(plan.relative_to(checkout.top))
    return None


def besides_the_plan(checkout: Checkout, source: Source | None, dirty: set[bytes]) -> set[bytes]:
    """The dirt that no checkpoint would take."""
    return dirty - {plan_path(checkout, source) if source else None}


def checkpoint_plan(run: Run, again: str) -> bool:
    """Says whether there was anything to commit."""
    manifest, checkout = run.manifest, run.checkout
    plan = Path(manifest.source.path)
    with integration_lock(run):
        status = checkout.status(again)
        dirty = dirt(status, manifest.byproducts)
        if others := besides_the_plan(checkout, manifest.source, dirty):
            reason = "the checkout has uncommitted changes besides the plan"
            refusal = checkout.dirty(status, others, reason, None)
            refusal.next = run.status_command  # unrelated work is never ours to stash (E10)
            raise refusal
        if not dirty:
            return False
        if plan.is_symlink() or not plan.is_file() or _digest(plan) != manifest.source.digest:
            raise Blocked("plan-changed", f"{plan} has changed since run {run.id} began")
        gitstate.require_unchanged(run, again)
        if leak := leaks.find(checkout, status.head, checkout.top, dirty):
            raise Blocked("secret-in-input", f"{leak}; take it out of the plan", again)
        with transaction(run, status, None, again) as change:
            if status.unstaged and set(status.staged.values()) - {ABSENT}:
                # The index holds another draft of the plan, which is about to be replaced.
                manifest.rescued.append(rescue.save(run.checkout, run.id, set(), status.staged))
            scratch = change.journal.scratch_index
            change.begin(checkout.git.tree_with(dirty, on=status.head, scratch=scratch))
            change.stage(change.staged)
            manifest.checkpoint = Landing(status.head)
            message = f"docs: checkpoint {plan.name} before delegating it"
            commits.commit(change, manifest.checkpoint, message, verify=lambda: None)
            manifest.source.digest = _digest(plan)  # a hook may have tidied it
    return True


def _digest(plan: Path) -> str:
    return sha256(plan.read_bytes()).hexdigest()
