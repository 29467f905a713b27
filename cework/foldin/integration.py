"""The host's commits: the plan checkpoint, a unit's fold-in, and the check of a whole run."""

from __future__ import annotations

import time
from pathlib import Path
from typing import NamedTuple

from cework.foldin import retention
from cework.foldin.reconcile import integration_lock
from cework.foldin.transaction import transaction
from cework.protocol.errors import Blocked, Refusal, sample
from cework.repo.checkout import dirt
from cework.repo.git import GitError
from cework.run.runs import Run
from cework.run.state import Landing, Transport, Unit, Verification
from cework.system import secrets
from cework.worker import authoring


def checkpoint_plan(run: Run) -> bool:
    """Commit the plan if it is the only dirt (R39). Says whether there was anything to commit."""
    manifest, checkout, again = run.manifest, run.checkout, run.command("checkpoint-plan")
    plan = Path(manifest.source.path)
    inside = manifest.source.kind == "plan" and plan.is_relative_to(checkout.top)
    paths = {bytes(plan.relative_to(checkout.top))} if inside else set()
    with integration_lock(run):
        status = checkout.status(again)
        dirty = dirt(status, manifest.byproducts)
        if dirty - paths:
            reason = "the checkout has uncommitted changes besides the plan"
            refusal = checkout.dirty(dirty - paths, reason, None)
            refusal.next = run.command("status")  # unrelated work is never ours to stash (E10)
            raise refusal
        if not dirty:
            return False
        if not plan.is_file() or authoring.digest(plan.read_bytes()) != manifest.source.digest:
            raise Blocked("plan-changed", f"{plan} has changed since run {run.id} began")
        with transaction(run, status, None, again) as change:
            scratch = checkout.git.on_index(change.journal.scratch_index, status.head)
            scratch.add(paths)
            tree = scratch.write_tree()
            staged = checkout.git.on_index(change.journal.scratch_index, status.head)
            change.begin(tree, staged.changes_to_reach(tree))
            change.stage()
            manifest.checkpoint = Landing(status.head)
            message = f"docs: checkpoint {plan.name} before delegating it"
            change.commit(manifest.checkpoint, message, verify=lambda: None)
            manifest.source.digest = authoring.digest(plan.read_bytes())  # a hook may tidy it
    return True


class Fold(NamedTuple):
    """How the host wants a unit folded in, and what it has looked at and accepts."""

    message: str
    check: tuple[str, ...]
    summary: str = "the unit's check"
    allowed_heads: tuple[str, ...] = ()
    accept_scope: bool = False
    accept_overlap: bool = False
    accept_head: str | None = None

    def command(self, run: Run, unit: Unit) -> str:
        flags = ["--accept-scope"] * self.accept_scope + ["--accept-overlap"] * self.accept_overlap
        flags += ["--accept-head", self.accept_head] if self.accept_head else []
        words = (*flags, "--", *self.check)
        text = run.command("integrate", *words, unit_id=unit.unit_id, commit_message=self.message)
        return secrets.redact_text(text)


def integrate(run: Run, unit: Unit, fold: Fold) -> bool:
    """Fold a unit in, verify it, and commit it or restore. Says whether it was done already."""
    if not fold.check or not fold.message.strip():
        raise Refusal("bad-input", "integrate needs a commit message, and a check after `--`")
    if secrets.found_in(fold.message.encode(errors="replace")):
        raise Refusal("secret-in-input", "the commit message holds a known secret")
    with integration_lock(run):
        if not (resumed := unit.commit is not None):
            try:
                _fold(run, unit, fold)
            except Refusal as refusal:
                refusal.detail["unit_id"] = unit.unit_id
                if refusal.code == "head-moved" and refusal.next == fold.command(run, unit):
                    head = str(refusal.detail["head"])
                    refusal.next = fold._replace(accept_head=head).command(run, unit)
                if refusal.code in ("head-moved", "collision", "conflict"):
                    unit.preserve(refusal)
                    run.save()
                raise
    if unit.state == "committed":
        retention.remove_attempts(run, unit)
    return resumed


def _fold(run: Run, unit: Unit, fold: Fold) -> None:
    again = fold.command(run, unit)
    if unit.claim:
        raise Refusal("fallback-claimed", f"unit {unit.unit_id} is being implemented natively")
    transport = authoring.terminalize(run, unit)
    if transport.unexpected_paths and not fold.accept_scope:
        raise Blocked(
            "unexpected-scope",
            f"the worker changed paths outside its unit: {', '.join(transport.unexpected_paths)}",
            fold._replace(accept_scope=True).command(run, unit),
            unexpected_paths=transport.unexpected_paths,
        )
    _require_turn(run, unit)
    status = run.checkout.require_clean(run.manifest.byproducts, again)
    commit, tree = transport.commit, transport.tree
    _require_known_head(run, unit, fold, status.head)
    if status.head != transport.base:
        commit, tree = _merge(run, unit, fold, transport, status.head)

    def verify() -> None:
        change.check(fold.check, fold.summary, lambda done: setattr(unit, "verification", done))

    with transaction(run, status, unit.unit_id, again) as change:
        unit.move("integrated")
        unit.landing = Landing(status.head, again=again)
        run.save()
        change.begin(tree, run.checkout.git.changes_to_reach(tree))
        if change.staged:
            change.apply(commit)
            change.commit(unit.landing, fold.message, verify)
        else:  # The accepted HEAD holds the change already, as after a commit during a check.
            verify()
            unit.move("verified")
            unit.landing.commit = status.head


def _require_turn(run: Run, unit: Unit) -> None:
    """A wave is folded in order, once all of it has been authored (KTD10)."""
    others = authoring.siblings(run, unit.wave, unit.unit_id)
    for other in others:
        authoring.sync(run, other)
    if busy := [other.unit_id for other in others if other.state in ("queued", "authoring")]:
        reason = f"the wave is not all authored: {', '.join(busy)}"
        raise Blocked("wave-unfinished", reason, run.command("wait", max_secs=60), units=busy)
    if earlier := [
        other.unit_id
        for other in others
        if other.state == "integration-pending"
        and (other.wave and unit.wave and other.wave.position < unit.wave.position)
    ]:
        reason = f"{', '.join(earlier)} must be folded in, or abandoned, first"
        raise Blocked("wave-order", reason, run.command("status"), units=earlier)


def _require_known_head(run: Run, unit: Unit, fold: Fold, head: str) -> None:
    """Only this run's own commits may have moved HEAD, and only under a wave (R17, AE14)."""
    landings = [other.landing for other in run.manifest.units.values() if unit.wave]
    steps = {landing.prior_head: landing.commit for landing in landings if landing}
    known = [unit.attempt.base]
    while commit := steps.pop(known[-1], None):
        known.append(commit)
    if unknown := set(fold.allowed_heads) - set(known):
        reason = f"--allowed-head {min(unknown)} is not a commit that this wave recorded"
        raise Blocked("unrecorded-head", reason, fold.command(run, unit))
    if head == known[-1]:
        return
    reason = f"HEAD moved from {known[-1]} to {head} while {unit.unit_id} was out"
    if not run.checkout.git.contains(head, [unit.attempt.base]):
        retry = run.command("dispatch", "--retry", unit_id=unit.unit_id)
        raise Blocked("head-moved", reason + ", and no longer holds its base", retry, head=head)
    if not fold.accept_head or run.checkout.git.resolve(fold.accept_head) != head:
        raise Blocked("head-moved", reason, fold.command(run, unit), head=head)


def _merge(run: Run, unit: Unit, fold: Fold, transport: Transport, head: str) -> tuple[str, str]:
    """A child of ``head`` that holds the unit's change, and its tree. No file is touched."""
    from cework.repo import objects

    retry = run.command("dispatch", "--retry", unit_id=unit.unit_id)
    with objects.opened(run.checkout.common_dir) as store:
        base = transport.base
        shared = store.changed(base, head) & store.changed(base, transport.commit)
        if shared and not (fold.accept_overlap or fold.accept_head):
            reason = f"an earlier unit of the wave also changed {', '.join(sample(shared))}"
            raise Blocked("collision", reason, retry, collisions=sample(shared))
        try:
            tree = run.checkout.git(
                *("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"),
                *(head, transport.commit),
            ).rstrip("\0")
        except GitError as error:
            if error.returncode != 1 or not error.stdout:
                raise
            paths = sample(filter(None, error.stdout.split(b"\0")[1:]))
            reason = f"the change has a merge conflict with HEAD: {', '.join(paths)}"
            raise Blocked("conflict", reason, retry, collisions=paths) from None
        return store.commit(tree, [head], "Fold\n", time.time()), tree


def verify_run(run: Run, check: tuple[str, ...], summary: str = "the plan's check") -> Verification:
    """Run the plan-wide check on a checkout that holds every unit."""
    manifest = run.manifest
    if not check:
        raise Refusal("bad-input", "verify-run needs a check after `--`")
    again = secrets.redact_text(run.command("verify-run", "--", *check))
    with integration_lock(run):
        if (unfinished := manifest.unfinished_units()) or not manifest.units:
            reason = f"units are not committed yet: {', '.join(sample(unfinished)) or 'any'}"
            raise Refusal("units-unfinished", reason, run.command("status"))
        status = run.checkout.require_clean(manifest.byproducts, again)
        commits = [unit.commit for unit in manifest.units.values() if unit.commit]
        if not run.checkout.git.contains(status.head, commits):
            reason = f"HEAD, {status.head}, no longer holds every commit of run {run.id}"
            raise Blocked("commits-missing", reason, run.command("status"), head=status.head)
        with transaction(run, status, None, again) as change:
            manifest.verified = False
            change.begin(status.head, {})
            change.check(check, summary, manifest.verifications.append)
            manifest.verified = True
    return manifest.verifications[-1]
