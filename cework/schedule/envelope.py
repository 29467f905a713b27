"""The receipt of a run, which agrees with Git and is the same for every caller (R34)."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from typing import Literal

from cework.foldin import history
from cework.protocol import requests
from cework.protocol.errors import Blocked
from cework.protocol.records import Notice, Verdict
from cework.protocol.replies import Blocker, Envelope, UnitReceipt
from cework.protocol.report import Report
from cework.protocol.text import listing, sample, shown
from cework.run.runs import Run
from cework.run.state import Unit
from cework.schedule import notices, standing
from cework.worker.jobs import JobFiles


def envelope(run: Run) -> Envelope:
    manifest, terms = run.manifest, run.manifest.terms
    head = _branch_tip(run)
    missing = history.follow(run, head).missing if head else []
    changes = {name: _changed(run, unit) for name, unit in manifest.units.items()}
    units = [_unit_receipt(run, unit, changes[name]) for name, unit in manifest.units.items()]
    landed = [
        unit.unit_id for unit in units if unit.canonical_commit and unit.unit_id not in missing
    ]
    changed = {path for name in landed for path in changes[name]}
    blockers = [*standing.blockers(run), *_lost_commits(run, missing)]
    first = Verdict(terms.egress.route, terms.binding.model, "selected")
    requested = terms.candidates[0] if terms.candidates else first
    is_tidy = manifest.complete and all(unit.cleaned for unit in units)
    return Envelope(
        status=_status(run, blockers),
        run_id=run.id,
        source_kind=manifest.source.kind,
        source_digest=manifest.source.digest,
        plan_path=manifest.source.path if manifest.source.kind == "plan" else None,
        plan_checkpoint=manifest.checkpoint.commit if manifest.checkpoint else None,
        implementation_engine_binding=terms.binding,
        egress=terms.egress,
        candidates=terms.candidates,
        requested_route=requested.route,
        actual_route=_shared([unit.actual_route for unit in units]),
        requested_model=requested.model,
        actual_model=_shared([unit.actual_model for unit in units]) or "unverified",
        fallback_reason=_fallback_reason(terms.candidates, units),
        u_ids_attempted=list(manifest.units),
        u_ids_completed=landed,
        u_ids_remaining=[*missing, *manifest.unfinished_units()],
        unit_receipts=units,
        changed_files=sample(changed),
        changed_count=len(changed),
        verification_results=manifest.verifications[-5:],
        untracked_paths=sample(manifest.byproducts),
        rescued=manifest.rescued,
        notices=[*notices.of_run(run), *_moved_on(run, head)],
        blockers=blockers,
        recovery_path=None if is_tidy else manifest.directory,
        tail_owner=terms.tail_owner,
        standalone_shipping_skipped=terms.tail_owner == "caller",
        next=blockers[-1].next if missing else standing.next_step(run),
    )


def _branch_tip(run: Run) -> str | None:
    checkout = run.checkout
    return checkout.git.resolve(checkout.place.branch) if checkout.git_dir.is_dir() else None


def _status(run: Run, blockers: list[Blocker]) -> Literal["complete", "blocked", "in-progress"]:
    if blockers:
        return "blocked"
    return "complete" if run.manifest.complete else "in-progress"


def _lost_commits(run: Run, missing: list[str]) -> list[Blocker]:
    if not missing:
        return []
    reason = f"the branch no longer holds what was committed for {listing(missing)}"
    return [Blocker(None, "commits-missing", reason, requests.Dispatch(run_id=run.id).command())]


def _moved_on(run: Run, head: str | None) -> list[Notice]:
    manifest = run.manifest
    if not manifest.complete or head in (None, manifest.verifications[-1].head):
        return []
    text = f"the check passed on {manifest.verifications[-1].head}, and the branch has moved since"
    return [
        Notice("unverified", text, requests.VerifyRun(run_id=run.id, check=("CHECK",)).command())
    ]


def _changed(run: Run, unit: Unit) -> Collection[str]:
    """The paths of the unit's commit, or until there is one, a sample of its result's."""
    if unit.landing and unit.commit:
        with contextlib.suppress(Blocked, OSError):  # the commit has been pruned
            if paths := history.paths_of(run, unit.landing):
                return set(map(shown, paths))
    result = unit.attempt.transport
    return result.changed_paths if result and not unit.claim else []


def _unit_receipt(run: Run, unit: Unit, changed: Collection[str]) -> UnitReceipt:
    attempt = unit.attempt
    job = JobFiles(run, attempt).observe()
    report = job.report if job.report and not unit.claim else Report("failed", "")
    route = run.manifest.terms.egress.route if job.started_at else None
    is_only_pinned = attempt.transport is not None and not (unit.commit or unit.claim)
    return UnitReceipt(
        unit_id=unit.unit_id,
        state=unit.state,
        attempts=len(unit.attempts),
        process_state=job.state,
        activity_posture=attempt.posture,
        actual_route="native" if unit.claim else route,
        actual_model=report.actual_model,
        model_receipt_status=report.model_receipt_status,
        fallback_reason=unit.claim.reason if unit.claim else None,
        worker_summary=report.summary or None,
        worker_evidence=report.evidence,
        changed_files=sample(changed),
        changed_count=attempt.transport.changed_count
        if attempt.transport and is_only_pinned
        else len(changed),
        verification=None if unit.claim else unit.verification,
        canonical_commit=unit.commit,
        cleaned=not unit.holds_output,
    )


def _shared(values: list[str | None]) -> str | None:
    """What all the units have in common, or ``mixed``: their receipts then tell them apart."""
    distinct = {value for value in values if value}
    return "mixed" if len(distinct) > 1 else min(distinct, default=None)


def _fallback_reason(candidates: list[Verdict], units: list[UnitReceipt]) -> str | None:
    reasons = [
        f"{each.route}: {each.reason}" for each in candidates if each.outcome == "unavailable"
    ]
    reasons += [f"{unit.unit_id}: {unit.fallback_reason}" for unit in units if unit.fallback_reason]
    return "; ".join(reasons) or None
