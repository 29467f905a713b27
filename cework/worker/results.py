"""What an attempt came to: a pinned result, or the reason that there is none (R32, S8)."""

from __future__ import annotations

import time

from cework.protocol import requests, shell
from cework.protocol.codes import Code
from cework.protocol.errors import Blocked, Remedy
from cework.protocol.records import ProcessState, Stop, Transport
from cework.protocol.text import sample
from cework.repo import gitlocks
from cework.run.runs import Run
from cework.run.state import Job, Unit
from cework.system import logs, processes
from cework.worker import gitstate, transport
from cework.worker.jobs import JobFiles
from cework.worker.workspace import Workspace

_FAILURES: dict[ProcessState, Code] = {
    "timeout": "timeout",
    "reaped": "reaped",
    "died-without-result": "died-without-result",
}
_LAST_WORDS = 2.0
"""Seconds after its last output for which a worker that died is taken to have been writing."""


def collect(run: Run, unit: Unit) -> None:
    """If the unit's job has ended, record its result or why it has none."""
    attempt = unit.attempt
    if unit.state != "authoring":
        return
    job = JobFiles(run, attempt).observe()
    if not job.has_ended:
        return
    if job.state == "died-without-result":
        processes.stop(attempt.job_id)
        job.ended_at = job.ended_at or _time_of_death(Workspace(run, unit), job)
    if job.report is None:  # it follows the log's second masking
        logs.redact_abandoned(Workspace(run, unit).log)
    job.git_changes = job.git_changes or gitstate.changes_since(run, attempt)
    attempt.job = job
    attempt.transport, job.transport = job.transport, None
    if failure := _failure(job):
        failure.next = run.retry_command(unit)
        unit.preserve(failure)
    elif attempt.transport:
        unit.move("integration-pending")
    else:
        _pin(run, unit)
    run.save()


def _time_of_death(workspace: Workspace, job: Job) -> float:
    last_output = workspace.log.stat().st_mtime if workspace.log.exists() else job.started_at
    return min(time.time(), (last_output or 0) + _LAST_WORDS)


def _failure(job: Job) -> Blocked | None:
    if job.state != "done" or job.report is None:
        return Blocked(_FAILURES.get(job.state, "failed"), job.failure_reason or "the job failed")
    if job.report.status == "completed":
        return None
    code: Code = "worker-blocked" if job.report.status == "blocked" else "scope-expansion"
    return Blocked(code, f"the worker stopped short: {job.report.summary}")


def _pin(run: Run, unit: Unit) -> None:
    """Make the workspace as it is now the attempt's result, or preserve the unit."""
    attempt, workspace = unit.attempt, Workspace(run, unit)
    earlier, was_edited, began = attempt.transport, workspace.is_edited, time.time()
    gitlocks.remove_our_stale_locks(run.checkout)
    try:
        attempt.transport = transport.pin(workspace)
    except Blocked as refusal:
        if refusal.code == "git-failed":
            raise  # no verdict on the output: the unit stays as it is, to be tried again
        attempt.transport = None
        again = requests.Terminalize(run_id=run.id, unit_id=unit.unit_id).command()
        refusal.next = shell.chain(refusal.next, again) if refusal.next else run.retry_command(unit)
        unit.preserve(refusal)
        return
    attempt.pinned_at = began
    if earlier is None or earlier.commit != attempt.transport.commit:
        attempt.is_mended = attempt.is_mended or was_edited
        unit.move("integration-pending")


def refresh(run: Run, unit: Unit) -> None:
    """As ``collect``, and take up what a person has since done in the workspace (S2)."""
    collect(run, unit)
    attempt, workspace = unit.attempt, Workspace(run, unit)
    is_waiting = unit.state in ("integration-pending", "preserved") and not unit.claim
    if not is_waiting or _failure(attempt.job) or unit.stopped_by("abandoned", "superseded"):
        return
    if attempt.transport is None or workspace.is_edited:
        _pin(run, unit)
        run.save()


def terminalize(run: Run, unit: Unit) -> Transport:
    """Pin the unit's workspace if that is due. Returns the result, or says why there is none."""
    refresh(run, unit)
    attempt = unit.attempt
    if attempt.transport and (unit.commit or not attempt.removed):
        return attempt.transport
    job = JobFiles(run, attempt).observe()
    stop, report = _why_no_result(run, unit, job), job.report
    raise Blocked(
        stop.code,
        f"unit {unit.unit_id} has no result: {stop.reason}",
        stop.next,
        _mend(run, unit, stop),
        unit_id=unit.unit_id,
        job_id=attempt.job_id,
        process_state=job.state,
        failure_reason=job.failure_reason or stop.reason,
        terminal_status=report.status if report else None,
        summary=report.summary if report else None,
        requested_paths=sample(report.requested_paths) if report else [],
        recovery_path=str(Workspace(run, unit).path),
    )


def _mend(run: Run, unit: Unit, stop: Stop) -> Remedy | None:
    """Some workspaces can be made fit to pin by a command, which is then their ``next``."""
    if stop.code == "untransportable" and stop.next and stop.next != run.retry_command(unit):
        return Remedy(first=shell.quietly(stop.next))
    return None


def _why_no_result(run: Run, unit: Unit, job: Job) -> Stop:
    if unit.blocker:
        return unit.blocker
    if job.state == "running":
        wait = requests.Wait(run_id=run.id, unit_id=unit.unit_id)
        return Stop("job-running", "its worker is still running", wait.command())
    if job.state == "not-started":
        return Stop("not-started", "its job has not started", run.start_command(unit))
    return Stop("abandoned", "its output was abandoned", run.status_command)
