"""After a crash or a failed worker: resume, reap, and fall back exactly once (KTD7, KTD11)."""

from __future__ import annotations

import re

from cework.foldin import retention
from cework.foldin.journal import Journal
from cework.foldin.reconcile import integration_lock, require_restored
from cework.protocol.errors import Blocked, Refusal
from cework.run.runs import Run
from cework.run.state import Claim, Landing, Unit
from cework.system import private, supervisor
from cework.worker import authoring
from cework.worker.jobs import JobFiles


def resume(run: Run) -> list[dict[str, str]]:
    """Record all that has happened to a run. It never dispatches, applies or commits."""
    with integration_lock(run) as actions:
        for name, unit in run.manifest.units.items():
            if unit.state == "authoring":
                authoring.sync(run, unit)
                if unit.state != "authoring":
                    actions[name] = "terminalized" if unit.attempt.transport else "preserved"
                elif JobFiles(run, unit.attempt).is_live():
                    actions[name] = "monitoring"
            abandoning = unit.blocker is not None and unit.blocker.code == "abandoned"
            if unit.state == "committed" or abandoning:
                retention.remove_attempts(run, unit)
                actions.setdefault(name, "cleaned")
        require_restored(run, run.command("resume"))
    return [{"unit_id": name, "action": action} for name, action in actions.items()]


def stop_check(run: Run, unit: Unit) -> None:
    """End the unit's check, if one is running. Its owner then rolls back and lets go."""
    checking = run.durable / "checking"
    record = Journal(run.checkout).read()
    ours = record and (record.run_id, record.unit_id) == (run.id, unit.unit_id)
    if record and ours and private.is_held(checking):
        supervisor.stop(record.token)
        private.is_held(checking, patience=60)


def reap(run: Run, unit: Unit) -> None:
    """End the unit's job and record that. The workspace stays."""
    if unit.state in ("integrated", "verified"):
        with integration_lock(run):
            return
    JobFiles(run, unit.attempt).stop()
    if authoring.is_unstarted(run, unit):
        unit.attempt.job.state = "reaped"
        retry = run.command("dispatch", "--retry", unit_id=unit.unit_id)
        unit.preserve(Blocked("reaped", "the job was stopped before it started", retry))
        run.save()
    authoring.sync(run, unit)


class Ask(Refusal):
    word = "ASK"


def _policy(run: Run, chosen: str | None) -> str:
    from cework.routing import config

    recorded = run.manifest.terms.on_unavailable
    return chosen or recorded or config.load(run.checkout.top).on_unavailable


def claim_fallback(run: Run, unit: Unit, caller_mode: str, on_unavailable: str | None) -> bool:
    """Take the one permission to implement a unit natively. False if it is taken already."""
    if unit.claim:
        return False
    again = run.command("claim-fallback", unit_id=unit.unit_id, caller_mode=caller_mode)
    with integration_lock(run):
        authoring.sync(run, unit)
        if unit.commit or unit.state not in ("preserved", "cleaned"):
            reason = f"unit {unit.unit_id} is {unit.state}: only a failed attempt can fall back"
            verb = "wait" if unit.state == "authoring" else "status"
            raise Refusal("attempt-not-failed", reason, run.command(verb, unit_id=unit.unit_id))
        require_restored(run, again)
        head = run.checkout.status(again).head
    reason = unit.blocker.reason if unit.blocker else "its output was abandoned"
    if run.manifest.terms.binding.mode == "require" and _policy(run, on_unavailable) == "stop":
        stopped = f"{run.manifest.terms.egress.route} is required, and failed: {reason}"
        if caller_mode == "headless":
            retry = run.command("dispatch", "--retry", unit_id=unit.unit_id)
            raise Blocked("route-unavailable", stopped, retry, start_native=False)
        question, yes = f"{stopped}. Continue natively?", f"{again} --on-unavailable native"
        raise Ask("route-unavailable", question, yes, start_native=False)
    unit.claim = Claim(caller_mode, head, reason)
    run.save()
    return True


def complete_fallback(run: Run, unit: Unit, head: str, evidence_digest: str, summary: str) -> None:
    """Record the host's own commit as the unit's, so that nothing is ever started for it again."""
    if not re.fullmatch(r"[0-9a-f]{64}", evidence_digest):
        raise Refusal("bad-input", "--evidence-digest must be a SHA-256 in lower-case hex")
    if not (claim := unit.claim):
        next = run.command("claim-fallback", unit_id=unit.unit_id, caller_mode="headless")
        raise Refusal("not-claimed", f"no fallback was claimed for {unit.unit_id}", next)
    git = run.checkout.git
    accepted = git.resolve(head)
    if unit.commit:
        if accepted != unit.commit:
            raise Refusal("already-completed", f"{unit.unit_id} was completed at {unit.commit}")
        return
    with integration_lock(run):
        current = run.checkout.require_clean(run.manifest.byproducts).head
    if accepted != current:
        raise Blocked("head-moved", f"--accepted-head must be the checkout's HEAD, {current}")
    if current == claim.canonical_head or not git.contains(current, [claim.canonical_head]):
        reason = f"HEAD must hold new commits on top of {claim.canonical_head}, the claim's base"
        raise Blocked("no-change", reason)
    claim.evidence_digest, claim.summary = evidence_digest, summary
    unit.landing = Landing(claim.canonical_head, commit=current)
    unit.move("native-completed")
    run.manifest.verified = False
    run.save()
