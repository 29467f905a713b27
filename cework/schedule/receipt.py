"""What a run says of itself: its status, and the envelope that every caller receives (R15, R34)."""

from __future__ import annotations

import time
from typing import Any, Literal

import msgspec

from cework.protocol.errors import sample
from cework.run.runs import Run
from cework.run.state import Binding, Egress, ProcessState, State, Unit, Verification
from cework.worker import authoring
from cework.worker.jobs import JobFiles
from cework.worker.workspace import Workspace


def milestone(run: Run, unit: Unit, index: int = -1) -> dict[str, object]:
    """How an attempt is getting on, with none of its transcript."""
    attempt = unit.attempts[index]
    job, log = JobFiles(run, attempt).observe(), Workspace(run, unit, attempt).log
    written = log.stat() if log.exists() else None
    latest = job.ended_at or (time.time() if job.state == "running" else job.started_at)
    return {
        "unit_id": unit.unit_id,
        "attempt_id": attempt.attempt_id,
        "job_id": attempt.job_id,
        "process_state": job.state,
        "failure_reason": job.failure_reason,
        "elapsed_secs": round(latest - job.started_at, 1) if latest and job.started_at else 0,
        "activity": {
            "posture": attempt.posture,
            "latest_at": written and written.st_mtime,
            "log_bytes": written.st_size if written else 0,
            "log": str(log),
        },
    }


def unit_status(run: Run, unit: Unit) -> dict[str, object]:
    attempts = [
        milestone(run, unit, index)
        | {
            "base": attempt.base,
            "packet_digest": attempt.packet_digest,
            "workspace": None if attempt.removed else str(Workspace(run, unit, attempt).path),
            "transport": attempt.transport,
            "report": attempt.job.report,
        }
        for index, attempt in enumerate(unit.attempts)
    ]
    return {
        "unit_id": unit.unit_id,
        "state": unit.state,
        "dependencies": unit.dependencies,
        "wave": unit.wave,
        "attempts": attempts,
        "workspace": attempts[-1]["workspace"],
        "transport": unit.attempt.transport,
        "verification": unit.verification,
        "canonical_commit": unit.commit,
        "fallback": unit.claim,
        "blocker": unit.blocker,
    }


class Blocker(msgspec.Struct):
    unit_id: str | None
    code: str
    reason: str
    next: str | None


def blockers(run: Run) -> list[Blocker]:
    found = [
        Blocker(name, *msgspec.structs.astuple(unit.blocker))
        for name, unit in run.manifest.units.items()
        if unit.blocker and not unit.claim
    ]
    checks = run.manifest.verifications
    if checks and not checks[-1].passed:
        reason = f"the plan-wide check did not pass; see {checks[-1].log}"
        found.append(Blocker(None, "verification-failed", reason, None))
    return found


def next_step(run: Run) -> str | None:
    """The command that moves a run on. MESSAGE and CHECK are for the host to fill in."""
    for name, unit in run.manifest.units.items():
        if unit.state in ("integrated", "verified", "committed"):
            return run.command("resume")
        if unit.claim and not unit.commit:
            facts = {"accepted_head": "HEAD", "evidence_digest": "SHA256", "summary": "SUMMARY"}
            return run.command("complete-fallback", unit_id=name, **facts)
        if authoring.is_unstarted(run, unit):
            return authoring.start_command(run, unit)
        if unit.state == "authoring":
            return run.command("wait", max_secs=60)
    for name, unit in run.manifest.units.items():
        if unit.state == "integration-pending":
            return run.command("integrate", "--", "CHECK", unit_id=name, commit_message="MESSAGE")
    for name, unit in run.manifest.units.items():
        if not unit.commit:
            retry = run.command("dispatch", "--retry", unit_id=name)
            return (unit.blocker and unit.blocker.next) or retry
    if run.manifest.unfinished_units() or not run.manifest.units:
        return run.command("dispatch")
    return None if run.manifest.complete else run.command("verify-run", "--", "CHECK")


def status(run: Run, unit: Unit | None) -> dict[str, object]:
    manifest = run.manifest
    body: dict[str, object] = {
        "run_id": run.id,
        "revision": manifest.revision,
        "repository": manifest.place.top,
        "branch": manifest.place.branch,
        "source": manifest.source,
        "binding": manifest.terms.binding,
        "egress": manifest.terms.egress,
        "plan_checkpoint": manifest.checkpoint and manifest.checkpoint.commit,
        "complete": manifest.complete,
        "verifications": manifest.verifications[-5:],
        "blockers": blockers(run),
        "rescued": manifest.rescued,
        "recovery_path": manifest.directory,
        "next": next_step(run),
    }
    if unit:
        return body | {"unit_id": unit.unit_id, "unit": unit_status(run, unit)}
    return body | {"units": {name: unit_status(run, u) for name, u in manifest.units.items()}}


class UnitReceipt(msgspec.Struct):
    """One unit, with the worker's process kept apart from the host's verification and commit."""

    unit_id: str
    state: State
    attempts: int
    process_state: ProcessState
    activity_posture: str
    actual_route: str | None
    actual_model: str
    model_receipt_status: str
    fallback_reason: str | None
    worker_summary: str | None
    worker_evidence: list[str]
    changed_files: list[str]
    changed_count: int
    verification: Verification | None
    canonical_commit: str | None
    cleaned: bool


class Envelope(msgspec.Struct, kw_only=True):
    """The receipt of a run, the same for a person and for a calling workflow. Paths are samples."""

    format: Literal[1] = 1
    status: Literal["complete", "blocked", "in-progress"]
    run_id: str
    source_kind: Literal["plan", "prompt"]
    source_digest: str
    plan_path: str | None
    plan_checkpoint: str | None
    implementation_engine_binding: Binding
    egress: Egress
    candidates: list[dict[str, Any]]
    requested_route: str
    actual_route: str | None
    requested_model: str | None
    actual_model: str
    fallback_reason: str | None
    u_ids_attempted: list[str]
    u_ids_completed: list[str]
    u_ids_remaining: list[str]
    unit_receipts: list[UnitReceipt]
    changed_files: list[str]
    verification_results: list[Verification]
    untracked_paths: list[str]
    rescued: list[str]
    blockers: list[Blocker]
    recovery_path: str | None
    tail_owner: Literal["ce-work", "caller"]
    standalone_shipping_skipped: bool
    next: str | None


def _unit_receipt(run: Run, unit: Unit) -> UnitReceipt:
    attempt = unit.attempt
    job = JobFiles(run, attempt).observe()
    report, transport = (None, None) if unit.claim else (job.report, attempt.transport)
    route = run.manifest.terms.egress.route if job.started_at else None
    return UnitReceipt(
        unit_id=unit.unit_id,
        state=unit.state,
        attempts=len(unit.attempts),
        process_state=job.state,
        activity_posture=attempt.posture,
        actual_route="native" if unit.claim else route,
        actual_model=report.actual_model if report else "unverified",
        model_receipt_status=report.model_receipt_status if report else "unverified",
        fallback_reason=unit.claim.reason if unit.claim else None,
        worker_summary=report.summary if report else None,
        worker_evidence=report.evidence if report else [],
        changed_files=transport.changed_paths if transport else [],
        changed_count=transport.changed_count if transport else 0,
        verification=unit.verification,
        canonical_commit=unit.commit,
        cleaned=all(attempt.removed for attempt in unit.attempts),
    )


def _one(values: set[str]) -> str | None:
    """What all the units share, or ``mixed``: the unit receipts then tell them apart."""
    return "mixed" if len(values) > 1 else min(values, default=None)


def envelope(run: Run) -> Envelope:
    manifest, terms = run.manifest, run.manifest.terms
    units = [_unit_receipt(run, unit) for unit in manifest.units.values()]
    blocking = blockers(run)
    passed_over = [c for c in terms.candidates if c.get("outcome") == "unavailable"]
    reasons = [f"{c.get('route')}: {c.get('reason')}" for c in passed_over]
    reasons += [f"{u.unit_id}: {u.fallback_reason}" for u in units if u.fallback_reason]
    requested = terms.candidates[0] if terms.candidates else {}
    finished = manifest.complete and all(unit.cleaned for unit in units)
    return Envelope(
        status="complete" if manifest.complete else "blocked" if blocking else "in-progress",
        run_id=run.id,
        source_kind=manifest.source.kind,
        source_digest=manifest.source.digest,
        plan_path=manifest.source.path if manifest.source.kind == "plan" else None,
        plan_checkpoint=manifest.checkpoint.commit if manifest.checkpoint else None,
        implementation_engine_binding=terms.binding,
        egress=terms.egress,
        candidates=terms.candidates,
        requested_route=requested.get("route", terms.egress.route),
        actual_route=_one({unit.actual_route for unit in units if unit.actual_route}),
        requested_model=requested.get("model", terms.binding.model),
        actual_model=_one({unit.actual_model for unit in units}) or "unverified",
        fallback_reason="; ".join(reasons) or None,
        u_ids_attempted=list(manifest.units),
        u_ids_completed=[unit.unit_id for unit in units if unit.canonical_commit],
        u_ids_remaining=manifest.unfinished_units(),
        unit_receipts=units,
        changed_files=sample({p for u in units if u.canonical_commit for p in u.changed_files}),
        verification_results=manifest.verifications[-5:],
        untracked_paths=sample(manifest.byproducts),
        rescued=manifest.rescued,
        blockers=blocking,
        recovery_path=None if finished else manifest.directory,
        tail_owner=terms.tail_owner,
        standalone_shipping_skipped=terms.tail_owner == "caller",
        next=next_step(run),
    )
