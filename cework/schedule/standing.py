"""Where a run stands: what holds it up, and the command that moves it on."""

from __future__ import annotations

from cework.protocol import requests
from cework.protocol.replies import Blocker
from cework.run.runs import Run
from cework.run.state import Unit
from cework.worker import jobs


def blockers(run: Run) -> list[Blocker]:
    found = [
        Blocker(name, unit.blocker.code, unit.blocker.reason, unit.blocker.next)
        for name, unit in run.manifest.units.items()
        if unit.blocker and not unit.claim
    ]
    checks = run.manifest.verifications
    if checks and not checks[-1].passed:
        reason = f"the plan-wide check did not pass; see {checks[-1].log}"
        found.append(Blocker(None, "verification-failed", reason, None))
    return found


def next_step(run: Run) -> str | None:
    """MESSAGE, CHECK, SHA256 and SUMMARY are for the host to fill in."""
    manifest = run.manifest
    if manifest.replaced_by:
        return requests.ShowStatus(run_id=manifest.replaced_by).command()
    for step in (_unfinished_business, _fold_in, _after_a_failure):
        for unit in manifest.units.values():
            if command := step(run, unit):
                return command
    if manifest.complete:
        return None
    if manifest.unfinished_units() or not (manifest.units or manifest.done_elsewhere):
        return requests.Dispatch(run_id=run.id).command()
    return requests.VerifyRun(run_id=run.id, check=("CHECK",)).command()


def _unfinished_business(run: Run, unit: Unit) -> str | None:
    if unit.is_folding or unit.state == "committed":
        return requests.Resume(run_id=run.id).command()
    if unit.claim and not unit.commit:
        return requests.CompleteFallback(
            run_id=run.id,
            unit_id=unit.unit_id,
            accepted_head="HEAD",
            evidence_digest="SHA256",
            summary="SUMMARY",
        ).command()
    if jobs.is_unstarted(run, unit):
        return run.start_command(unit)
    if unit.state == "authoring":
        return requests.Wait(run_id=run.id).command()
    return None


def _fold_in(run: Run, unit: Unit) -> str | None:
    if unit.state != "integration-pending":
        return None
    return requests.Integrate(
        run_id=run.id, unit_id=unit.unit_id, commit_message="MESSAGE", check=("CHECK",)
    ).command()


def _after_a_failure(run: Run, unit: Unit) -> str | None:
    if unit.commit:
        return None
    if unit.blocker and unit.blocker.next:
        return unit.blocker.next
    return run.retry_command(unit)
