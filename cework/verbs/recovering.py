"""``resume``, ``reap``, ``cleanup``, and the two verbs of a native fallback."""

from __future__ import annotations

from pathlib import Path

from msgspec import structs

from cework.foldin import fallback, recovery, retention
from cework.foldin.reconcile import require_restored
from cework.protocol import replies, requests
from cework.protocol.errors import Blocked, Refusal
from cework.protocol.text import sample
from cework.repo.checkout import locate
from cework.run import discovery
from cework.run.runs import Run
from cework.schedule import notices, standing
from cework.worker import gitstate, jobs
from cework.worker.workspace import Workspace


def resume(request: requests.Resume) -> replies.Resumed:
    with discovery.editing(_run_to_resume(request)) as run:
        if request.move_to:
            recovery.move(run, Path(request.move_to))
        actions = recovery.resume(run)
        if request.accept_git_state:
            gitstate.accept(run, request.accept_git_state)
        elif not request.move_to:
            require_restored(run, requests.Resume(run_id=run.id).command())
    return replies.Resumed(
        **structs.asdict(discovery.summary(run)),
        actions=[replies.Action(name, action) for name, action in actions.items()],
        blockers=standing.blockers(run),
        rescued=run.manifest.rescued,
        untracked_paths=sample(run.manifest.byproducts),
        notices=notices.of_run(run),
        next=standing.next_step(run),
    )


def _run_to_resume(request: requests.Resume) -> Run:
    if request.run_id is not None and not (request.repo or request.plan_digest):
        return discovery.load(request.run_id)
    if request.run_id is not None or not request.plan_digest:
        raise Refusal("bad-input", "give --run-id alone, or else --repo and --plan-digest")
    repo = Path(request.repo or ".")
    place = locate(repo)
    run = discovery.load(discovery.unfinished_run(place, request.plan_digest).id, repo)
    if run.manifest.place != place:
        raise Blocked("run-exists", f"the run root's {run.id} is a run of another checkout")
    return run


def reap(request: requests.Reap) -> replies.Reaped:
    run = discovery.load(request.run_id)
    recovery.stop_check(run, run.unit(request.unit_id))
    with discovery.editing(run):
        unit = run.unit(request.unit_id)
        recovery.reap(run, unit)
    return replies.Reaped(
        **structs.asdict(jobs.milestone(run, unit)),
        recovery_path=str(Workspace(run, unit).path),
        next=standing.next_step(run),
    )


def cleanup(request: requests.Cleanup) -> replies.UnitCleaned | replies.RunCleaned:
    with discovery.editing(discovery.load(request.run_id)) as run:
        if request.unit_id is None:
            retention.forget(run)
            return replies.RunCleaned(run.id)
        named = request.expect_transport or request.expect_job
        was_done = retention.cleanup(
            run, run.unit(request.unit_id), named if request.abandon else None
        )
    return replies.UnitCleaned(request.unit_id, was_done)


def claim_fallback(request: requests.ClaimFallback) -> replies.FallbackAuthorized:
    with discovery.editing(discovery.load(request.run_id)) as run:
        earlier = run.unit(request.unit_id).claim
        claim = earlier or fallback.claim(run, request)
    kind = replies.FallbackAlreadyAuthorized if earlier else replies.FallbackAuthorized
    return kind(request.unit_id, earlier is None, claim.reason, claim, standing.next_step(run))


def complete_fallback(request: requests.CompleteFallback) -> replies.FallbackCompleted:
    with discovery.editing(discovery.load(request.run_id)) as run:
        fallback.complete(run, request)
    unit = run.unit(request.unit_id)
    completion = replies.Completion(unit.commit, unit.claim)
    return replies.FallbackCompleted(unit.unit_id, completion, standing.next_step(run))
