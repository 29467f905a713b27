"""Remove a worker's output once it is committed or abandoned by name. Never by age (R18, R45)."""

from __future__ import annotations

import contextlib

from cework.foldin import rescue
from cework.foldin.reconcile import integration_lock
from cework.protocol import requests
from cework.protocol.errors import Refusal
from cework.protocol.ids import DRAFTS
from cework.repo import gitlocks
from cework.repo.checkout import RESCUED, ref_name
from cework.repo.git import GitError
from cework.run.runs import MANIFEST, Run
from cework.run.state import Unit
from cework.system import trees
from cework.worker import jobs, leftovers, results, transport, worktrees
from cework.worker.workspace import Workspace


def remove_attempts(run: Run, unit: Unit, *, abandoned: bool = False) -> None:
    """Remove the unit's workspaces and refs. Its logs and receipts stay.

    So does a workspace that somebody has written in, until it is abandoned (S2).
    """
    workspaces = [Workspace(run, unit, attempt) for attempt in unit.attempts]
    if not abandoned:
        workspaces = [workspace for workspace in workspaces if not _holds_handwork(workspace)]
    for workspace in workspaces:
        if not abandoned and workspace.is_intact:
            _keep_what_no_commit_took(workspace)
        worktrees.discard(workspace)
        workspace.attempt.removed = True
    gitlocks.update_refs(run.checkout, *(f"delete {workspace.ref}" for workspace in workspaces))
    if unit.state != "native-completed":
        unit.move("cleaned")
    run.save()


def _holds_handwork(workspace: Workspace) -> bool:
    """Whether a person has written something there that the unit's commit does not hold."""
    attempt = workspace.attempt
    was_visited = workspace.is_written_since(attempt.job.ended_at)
    if attempt is not workspace.unit.attempt:
        return was_visited or attempt.is_mended
    if not was_visited or workspace.is_edited:
        return was_visited
    status = workspace.git.status()  # the commit took its files, but for these two kinds
    has_other_draft = not status.staged.keys().isdisjoint(status.unstaged)
    return has_other_draft or leftovers.is_handmade(workspace, status.ignored)


def _keep_what_no_commit_took(workspace: Workspace) -> None:
    attempt, result = workspace.attempt, workspace.attempt.transport
    with contextlib.suppress(GitError):  # a worker may have wrecked its own Git records
        _rescue_commits(workspace)
        if attempt is not workspace.unit.attempt:
            output = transport.look(workspace)
            leftovers.keep(workspace, [*output.changed, *output.ignored])
        elif result and result.ignored_output:
            leftovers.keep(workspace, transport.look(workspace).ignored)


def _rescue_commits(workspace: Workspace) -> None:
    """Give a ref to each commit that only the workspace's reflog holds."""
    run = workspace.run
    for commit in leftovers.left_commits(workspace):
        ref = ref_name(RESCUED, run.id, leftovers.LEFT_COMMIT + commit[:12])
        kept = rescue.without_secrets(run.checkout, commit)
        gitlocks.update_refs(run.checkout, f"update {ref} {kept}")
        run.manifest.rescued.append(ref)
        run.save()


def cleanup(run: Run, unit: Unit, named: str | None = None) -> bool:
    """Clean up after a unit. Says whether that had been done already.

    Output that was never committed goes only if ``named`` is its transport commit or, where there
    is none, its job id.
    """
    with integration_lock(run):
        results.collect(run, unit)
        if unit.attempt.has_result:
            results.refresh(run, unit)  # an old name must not abandon a person's edits
    if not unit.holds_output:
        return True
    attempt = unit.attempt
    if jobs.is_running(run, unit):
        reap = requests.Reap(run_id=run.id, unit_id=unit.unit_id).command()
        raise Refusal("job-running", f"the worker of {unit.unit_id} is still running", reap)
    if unit.state == "committed":
        remove_attempts(run, unit)
        return False
    if named != (attempt.transport.commit if attempt.transport else attempt.job_id):
        reason = f"the output of {unit.unit_id} was never committed; name it to abandon it"
        raise Refusal("output-not-abandoned", reason, run.abandon_command(unit))
    if unit.state not in ("cleaned", "native-completed"):
        unit.preserve(Refusal("abandoned", "it is being abandoned", run.abandon_command(unit)))
        run.save()
    remove_attempts(run, unit, abandoned=True)
    return False


def forget(run: Run) -> None:
    """Delete the records and logs of a run that holds no output any more."""
    with integration_lock(run):
        for unit in run.manifest.units.values():
            if unit.holds_output:
                reason = f"unit {unit.unit_id} still has a workspace or a pinned result"
                next = requests.Cleanup(run_id=run.id, unit_id=unit.unit_id).command()
                raise Refusal("output-kept", reason, next)
        # The manifest leaves the run root in one step, and the repository's copy goes last.
        trash = run.directory.parent / DRAFTS / f"cework-{run.id}.trash"
        trees.delete(trash)
        run.directory.rename(trash)
        records = set(run.durable.iterdir()) - {run.durable / MANIFEST}
        trees.delete(trash, *records, run.durable)
