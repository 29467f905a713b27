"""Commit the plan by itself, if it is the only dirt (R39)."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path

from cework.foldin import commits, rescue
from cework.foldin.reconcile import integration_lock
from cework.foldin.transaction import transaction
from cework.protocol.errors import Blocked
from cework.protocol.records import Source
from cework.repo import dotenv, leaks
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


def checkpoint_plan(run: Run, again: str, subject: str = "{title}") -> bool:
    """Says whether there was anything to commit. ``subject`` is as ``--commit-message``."""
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
        dotenv.learn_from_text(plan.read_bytes(), plan, checkout.git)
        if leak := leaks.find(checkout, status.head, checkout.top, dirty):
            reason = f"{leak}; take it out of the plan or, if it is none, commit the plan yourself"
            raise Blocked("secret-in-input", reason, again)
        with transaction(run, status, None, again) as change:
            if status.unstaged and set(status.staged.values()) - {ABSENT}:
                # The index holds another draft of the plan, which is about to be replaced.
                manifest.rescued.append(rescue.save(run.checkout, run.id, set(), status.staged))
            scratch = change.journal.scratch_index
            change.begin(checkout.git.tree_with(dirty, on=status.head, scratch=scratch))
            change.stage(change.staged)
            manifest.checkpoint = Landing(status.head)
            try:
                commits.commit(change, manifest.checkpoint, _message(subject, plan), lambda: None)
            except Blocked as refusal:
                refusal.reason = f"the plan must be committed first, and {refusal.reason}"
                refusal.reason += f"; mend that, or commit {plan.name} yourself"
                raise
            manifest.source.digest = _digest(plan)  # a hook may have tidied it
    return True


def _message(subject: str, plan: Path) -> str:
    """A subject of the user's own is there to satisfy a hook, which will judge this commit too."""
    title = f"checkpoint {plan.name} before delegating it"
    if subject == "{title}":
        return f"docs: {title}"
    return subject.replace("{id}", "plan").replace("{title}", title)


def _digest(plan: Path) -> str:
    return sha256(plan.read_bytes()).hexdigest()
