"""Remove a worker's output once it is committed or abandoned by name. Never by age (R18, R45)."""

from __future__ import annotations

from cework.foldin.reconcile import integration_lock
from cework.protocol.errors import Refusal
from cework.run.runs import DRAFTS, MANIFEST, Run
from cework.run.state import Unit
from cework.worker import authoring
from cework.worker.jobs import JobFiles
from cework.worker.workspace import Workspace, delete


def remove_attempts(run: Run, unit: Unit) -> None:
    """Remove the unit's workspaces and refs. Its logs and receipts stay."""
    workspaces = [Workspace(run, unit, attempt) for attempt in unit.attempts]
    for workspace in workspaces:
        workspace.discard()
        workspace.attempt.removed = True
    run.checkout.update_refs(*(f"delete {workspace.ref}" for workspace in workspaces))
    if unit.state != "native-completed":
        unit.move("cleaned")
    run.save()


def abandon_command(run: Run, unit: Unit) -> str:
    transport = unit.attempt.transport
    if transport:
        named = ("--expect-transport", transport.commit)
    else:
        named = ("--expect-job", unit.attempt.job_id)
    return run.command("cleanup", "--abandon", *named, unit_id=unit.unit_id)


def cleanup(run: Run, unit: Unit, abandon: str | None = None) -> bool:
    """Clean up after a unit. Says whether that had been done already.

    Output that was never committed goes only if ``abandon`` is its transport commit or, where
    there is none, its job id.
    """
    with integration_lock(run):
        authoring.sync(run, unit)
    attempt = unit.attempt
    if all(attempt.removed for attempt in unit.attempts):
        return True
    if JobFiles(run, attempt).is_live():
        next = run.command("reap", unit_id=unit.unit_id)
        raise Refusal("job-running", f"the worker of {unit.unit_id} is still running", next)
    if unit.state != "committed":
        if abandon != (attempt.transport.commit if attempt.transport else attempt.job_id):
            reason = f"the output of {unit.unit_id} was never committed; name it to abandon it"
            raise Refusal("output-not-abandoned", reason, abandon_command(run, unit))
        if unit.state not in ("preserved", "native-completed"):
            unit.preserve(Refusal("abandoned", "it is being abandoned", abandon_command(run, unit)))
            run.save()
    remove_attempts(run, unit)
    return False


def forget(run: Run) -> None:
    """Delete the records and logs of a run that holds no output any more."""
    with integration_lock(run):
        for unit in run.manifest.units.values():
            if not all(attempt.removed for attempt in unit.attempts):
                reason = f"unit {unit.unit_id} still has a workspace or a pinned result"
                raise Refusal("output-kept", reason, run.command("cleanup", unit_id=unit.unit_id))
        # The manifest leaves the run root in one step, and the repository's copy goes last.
        trash = run.directory.parent / DRAFTS / f"cework-{run.id}.trash"
        delete(trash)
        run.directory.rename(trash)
        delete(trash, *set(run.durable.iterdir()) - {run.durable / MANIFEST}, run.durable)
