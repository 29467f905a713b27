"""An attempt's job, as seen from outside (R14, R15).

A job lives exactly as long as its lock is held, so no process id is ever trusted for that. It
writes its own record and never the manifest.
"""

from __future__ import annotations

import time
from collections.abc import Iterable

from cework.protocol.replies import Activity, Milestone
from cework.run.runs import Run
from cework.run.state import Attempt, Job, Unit
from cework.system import locks, private
from cework.worker.workspace import Workspace


class JobFiles:
    def __init__(self, run: Run, attempt: Attempt) -> None:
        self.attempt = attempt
        self.lock = run.durable / f"{attempt.job_id}.lock"
        self.record = run.durable / f"{attempt.job_id}.json"
        self.git_state = run.durable / f"{attempt.job_id}.git.json"
        self.traceback = run.durable / f"{attempt.job_id}.traceback"

    def is_live(self, patience: float = 0) -> bool:
        return locks.is_held(self.lock, patience)

    def observe(self) -> Job:
        """The job as it is now, whatever the manifest last heard."""
        if self.attempt.job.has_ended:
            return self.attempt.job
        is_live = self.is_live()
        job = private.load(self.record, Job) or Job()
        if is_live:
            job.state = "running"
        elif job.state == "running":
            job.state = "died-without-result"
            job.failure_reason = "the job's supervisor died before it had a result"
        return job


def is_running(run: Run, unit: Unit) -> bool:
    return not unit.attempt.job.has_ended and JobFiles(run, unit.attempt).is_live()


def is_unstarted(run: Run, unit: Unit) -> bool:
    """Whether the unit waits for a job. One whose start was cut short is `authoring` already."""
    waiting = unit.state in ("queued", "authoring")
    return waiting and JobFiles(run, unit.attempt).observe().state == "not-started"


def wait(run: Run, units: Iterable[Unit], max_secs: float) -> bool:
    """Whether the units' jobs have all ended within ``max_secs``. It needs no lock."""
    deadline = time.monotonic() + max_secs
    for unit in units:
        if JobFiles(run, unit.attempt).is_live(max(deadline - time.monotonic(), 0)):
            return False
    return True


def milestone(run: Run, unit: Unit, attempt: Attempt | None = None) -> Milestone:
    attempt = attempt or unit.attempt
    job, log = JobFiles(run, attempt).observe(), Workspace(run, unit, attempt).log
    activity = Activity(attempt.posture, latest_at=None, log_bytes=0, log=str(log))
    activity.hard_cap_secs, activity.idle_cap_secs = job.hard_cap, job.idle_cap
    if log.exists():
        activity.latest_at, activity.log_bytes = log.stat().st_mtime, log.stat().st_size
    return Milestone(
        unit_id=unit.unit_id,
        attempt_id=attempt.attempt_id,
        job_id=attempt.job_id,
        process_state=job.state,
        failure_reason=job.failure_reason,
        elapsed_secs=_elapsed(job),
        activity=activity,
    )


def _elapsed(job: Job) -> float:
    end = job.ended_at or (time.time() if job.state == "running" else None)
    if job.started_at is None or end is None:
        return 0
    return round(end - job.started_at, 1)
