"""Native work in place of a failed attempt: claimed once, and completed by a commit (KTD11)."""

from __future__ import annotations

import re

from cework.foldin import history
from cework.foldin.reconcile import clean_head, integration_lock, require_restored
from cework.protocol import requests
from cework.protocol.errors import Ask, Blocked, Refusal
from cework.protocol.records import Claim
from cework.routing import config
from cework.run.runs import Run
from cework.run.state import Landing, Unit
from cework.system import secrets
from cework.worker import results


def claim(run: Run, request: requests.ClaimFallback) -> Claim:
    """Take the one permission to implement a unit natively."""
    unit, again = run.unit(request.unit_id), request.command()
    with integration_lock(run):
        results.collect(run, unit)
        _require_failed(run, unit)
        require_restored(run, again)
        head = run.checkout.status(again).head
        history.require_dependencies(run, unit, head)
    reason = unit.blocker.reason if unit.blocker else "its output was abandoned"
    _require_leave(run, request, reason)
    unit.claim = Claim(request.caller_mode, head, reason)
    run.save()
    return unit.claim


def _require_failed(run: Run, unit: Unit) -> None:
    if not unit.commit and not unit.is_out:
        return
    reason = f"unit {unit.unit_id} is {unit.state}: only a failed attempt can fall back"
    next = requests.ShowStatus(run_id=run.id, unit_id=unit.unit_id).command()
    if unit.state == "authoring":
        next = requests.Wait(run_id=run.id, unit_id=unit.unit_id).command()
    raise Refusal("attempt-not-failed", reason, next)


def _require_leave(run: Run, request: requests.ClaimFallback, failure: str) -> None:
    """Stop, or ask, where the user has said that a requirement may not lapse (R5)."""
    terms = run.manifest.terms
    if terms.binding.mode != "require":
        return
    chosen = request.on_unavailable or terms.on_unavailable
    if (chosen or config.load(run.checkout.top).on_unavailable) != "stop":
        return
    reason = f"{terms.egress.route} is required, and failed: {failure}"
    if request.caller_mode == "headless":
        retry = run.retry_command(run.unit(request.unit_id))
        raise Blocked("route-unavailable", reason, retry, start_native=False)
    yes = request.but(on_unavailable="native").command()
    raise Ask("route-unavailable", f"{reason}. Continue natively?", yes, start_native=False)


def complete(run: Run, request: requests.CompleteFallback) -> None:
    """Record the host's own commit as the unit's, so that nothing is ever started for it again."""
    unit = run.unit(request.unit_id)
    if not re.fullmatch(r"[0-9a-f]{64}", request.evidence_digest):
        raise Refusal("bad-input", "--evidence-digest must be a SHA-256 in lower-case hex")
    if unit.claim is None:
        first = requests.ClaimFallback(run_id=run.id, unit_id=unit.unit_id, caller_mode="headless")
        raise Refusal("not-claimed", f"no fallback was claimed for {unit.unit_id}", first.command())
    accepted = run.checkout.git.resolve(request.accepted_head)
    if unit.commit:
        if accepted != unit.commit:
            raise Refusal("already-completed", f"{unit.unit_id} was completed at {unit.commit}")
        return
    head, base = clean_head(run, request.command()), unit.claim.canonical_head
    if accepted != head:
        reason = f"--accepted-head must be the checkout's HEAD, {head}"
        raise Blocked("head-moved", reason, request.but(accepted_head=head).command())
    landing = Landing(base, commit=head)
    if not run.checkout.git.contains(head, [base]) or not history.paths_of(run, landing):
        reason = f"HEAD must hold new work on top of {base}, the claim's base"
        raise Blocked("no-change", reason, request.command())
    history.require_commits(run, head)
    unit.claim.evidence_digest = request.evidence_digest
    unit.claim.summary = secrets.redact_text(request.summary)
    unit.landing = landing
    unit.move("native-completed")
    run.manifest.verified = False
    run.save()
