"""After a crash, or for a worker that must end: resume and reap (KTD7, R32)."""

from __future__ import annotations

import shutil
from pathlib import Path

from cework.foldin import retention
from cework.foldin.journal import Journal
from cework.foldin.reconcile import integration_lock
from cework.protocol import requests
from cework.protocol.errors import Blocked, Refusal
from cework.protocol.ids import DRAFTS
from cework.repo.checkout import Checkout
from cework.run import discovery, roots
from cework.run.runs import Run
from cework.run.state import Unit
from cework.system import locks, private, processes, trees
from cework.worker import detached, jobs, results
from cework.worker.jobs import JobFiles
from cework.worker.workspace import Workspace


def resume(run: Run) -> dict[str, str]:
    """Record all that has happened to a run. It never dispatches, applies or commits."""
    with integration_lock(run) as actions:
        for name, unit in run.manifest.units.items():
            if unit.state == "authoring" and (action := _look_in_on(run, unit)):
                actions[name] = action
            if unit.state == "committed" or unit.stopped_by("abandoned"):
                retention.remove_attempts(run, unit, abandoned=not unit.commit)
                actions.setdefault(name, "cleaned")
    return actions


def _look_in_on(run: Run, unit: Unit) -> str | None:
    results.collect(run, unit)
    if unit.state == "authoring":
        return "monitoring" if jobs.is_running(run, unit) else None
    return "terminalized" if unit.attempt.transport else "preserved"


def settle(checkout: Checkout) -> None:
    """Finish or undo a fold-in that was cut short here, whichever run it belonged to."""
    record = Journal(checkout).read()
    run = discovery.look_up(record.run_id, checkout.place) if record else None
    if run:
        with discovery.editing(run), integration_lock(run):
            pass


def stop_check(run: Run, unit: Unit) -> None:
    """End the unit's check, if one is running. Its owner then rolls back and lets go."""
    record = Journal(run.checkout).read()
    if record is None or (record.run_id, record.unit_id) != (run.id, unit.unit_id):
        return
    if locks.is_held(run.checking_lock):
        processes.stop(record.token)
        locks.await_release(run.checking_lock, at_most=60)


def reap(run: Run, unit: Unit) -> None:
    """End the unit's job and record that. The workspace stays."""
    if unit.is_folding:
        with integration_lock(run):
            return
    detached.stop(JobFiles(run, unit.attempt))
    if jobs.is_unstarted(run, unit):
        unit.attempt.job.state = "reaped"
        reason = "the job was stopped before it started"
        unit.preserve(Blocked("reaped", reason, run.retry_command(unit)))
        run.save()
    results.collect(run, unit)


def move(run: Run, root: Path) -> None:
    """Take the run's directory to another run root, as when its own is full."""
    units = run.manifest.units.values()
    if any(jobs.is_running(run, unit) for unit in units):
        wait = requests.Wait(run_id=run.id).command()
        raise Refusal("job-running", "a run cannot move while a worker is running", wait)
    root = roots.make(root.absolute(), run.checkout.top).resolve()
    old, new = run.directory, root / run.id
    if old == new:
        return
    if new.exists():
        raise Refusal("run-exists", f"{new} exists already")
    draft = private.directory(root, DRAFTS) / f"cework-{run.id}.moving"
    trees.delete(draft)
    shutil.copytree(old, draft, symlinks=True)
    draft.rename(new)
    run.manifest.directory = str(new)
    run.save()
    workspaces = [Workspace(run, unit, attempt) for unit in units for attempt in unit.attempts]
    run.checkout.git("worktree", "repair", *(str(w.path) for w in workspaces if w.is_intact))
    trees.delete(old)
