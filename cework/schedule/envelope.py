"""The receipt of a run, which agrees with Git and is the same for every caller (R34)."""

from __future__ import annotations

import contextlib
from typing import Literal

from cework.foldin import history
from cework.protocol import requests
from cework.protocol.errors import Blocked
from cework.protocol.records import Notice, Verdict
from cework.protocol.replies import Blocker, Envelope, UnitReceipt
from cework.protocol.report import Report
from cework.protocol.text import listing, sample, shown
from cework.run.runs import Run
from cework.run.state import Terms, Unit
from cework.schedule import notices, standing
from cework.worker.jobs import JobFiles

_NO_REPORT = Report("failed", "")


def envelope(run: Run) -> Envelope:
    manifest, terms = run.manifest, run.manifest.terms
    head = _branch_tip(run)
    missing = history.follow(run, head) if head else []
    units = [_unit_receipt(run, unit) for unit in manifest.units.values()]
    landed = [name for name, unit in manifest.units.items() if unit.commit and name not in missing]
    changed = set[str]().union(*(_committed_paths(run, run.unit(name)) for name in landed))
    blockers = [*standing.blockers(run), *_lost_commits(run, missing)]
    requested, is_plan = _first_choice(terms), manifest.source.kind == "plan"
    return Envelope(
        status=_status(run, blockers),
        run_id=run.id,
        source_kind=manifest.source.kind,
        source_digest=manifest.source.digest,
        plan_path=manifest.source.path if is_plan else None,
        plan_checkpoint=manifest.checkpoint.commit if manifest.checkpoint else None,
        implementation_engine_binding=terms.binding,
        egress=terms.egress,
        candidates=terms.candidates,
        requested_route=requested.route,
        actual_route=_shared(units, "actual_route"),
        requested_model=requested.model,
        actual_model=_shared(units, "actual_model") or "unverified",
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
        recovery_path=_recovery_path(run),
        tail_owner=terms.tail_owner,
        standalone_shipping_skipped=terms.tail_owner == "caller",
        next=blockers[-1].next if missing else standing.next_step(run),
    )


def _first_choice(terms: Terms) -> Verdict:
    if terms.candidates:
        return terms.candidates[0]
    return Verdict(terms.egress.route, terms.binding.model, "selected")


def _recovery_path(run: Run) -> str | None:
    holds_output = any(unit.holds_output for unit in run.manifest.units.values())
    return run.manifest.directory if holds_output or not run.manifest.complete else None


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


def _committed_paths(run: Run, unit: Unit) -> set[str]:
    if unit.landing and unit.commit:
        with contextlib.suppress(Blocked, OSError):  # the commit has been pruned
            return set(map(shown, history.paths_of(run, unit.landing)))
    return set()


def _changed(run: Run, unit: Unit) -> tuple[list[str], int]:
    """A sample of the paths in the unit's commit, or else in its result, and their number."""
    if paths := _committed_paths(run, unit):
        return sample(paths), len(paths)
    result = unit.attempt.transport
    if result and not unit.claim:
        return result.changed_paths, result.changed_count
    return [], 0


def _unit_receipt(run: Run, unit: Unit) -> UnitReceipt:
    attempt = unit.attempt
    job = JobFiles(run, attempt).observe()
    route = run.manifest.terms.egress.route if job.started_at else None
    report, verification = job.report or _NO_REPORT, unit.verification
    if unit.claim:
        route, report, verification = "native", _NO_REPORT, None
    changed_files, changed_count = _changed(run, unit)
    return UnitReceipt(
        unit_id=unit.unit_id,
        state=unit.state,
        attempts=len(unit.attempts),
        process_state=job.state,
        activity_posture=attempt.posture,
        actual_route=route,
        actual_model=report.actual_model,
        model_receipt_status=report.model_receipt_status,
        fallback_reason=unit.claim.reason if unit.claim else None,
        worker_summary=report.summary or None,
        worker_evidence=report.evidence,
        changed_files=changed_files,
        changed_count=changed_count,
        verification=verification,
        canonical_commit=unit.commit,
        cleaned=not unit.holds_output,
    )


def _shared(units: list[UnitReceipt], field: str) -> str | None:
    """What all the units have in common, or ``mixed``: their receipts then tell them apart."""
    distinct = {getattr(unit, field) for unit in units} - {None}
    return "mixed" if len(distinct) > 1 else min(distinct, default=None)


def _fallback_reason(candidates: list[Verdict], units: list[UnitReceipt]) -> str | None:
    reasons = [
        f"{each.route}: {each.reason}" for each in candidates if each.outcome == "unavailable"
    ]
    reasons += [f"{unit.unit_id}: {unit.fallback_reason}" for unit in units if unit.fallback_reason]
    return "; ".join(reasons) or None
