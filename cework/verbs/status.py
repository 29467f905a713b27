"""``status``, which takes no lock and changes nothing."""

from __future__ import annotations

from pathlib import Path

from msgspec import structs

from cework.protocol import replies, requests
from cework.protocol.records import Stop
from cework.repo.checkout import locate
from cework.run import discovery
from cework.run.runs import Run
from cework.run.state import Attempt, Unit
from cework.schedule import notices, standing
from cework.worker import jobs
from cework.worker.workspace import Workspace


def status(request: requests.ShowStatus) -> replies.RunStatus | replies.RunList:
    if request.run_id is None:
        runs, damaged = discovery.survey(locate(Path(request.repo or ".")))
        unreadable = [Stop(each.code, each.reason, each.next) for each in damaged]
        return replies.RunList([discovery.summary(run) for run in runs], unreadable)
    run = discovery.load(request.run_id, Path(request.repo) if request.repo else None)
    reply = _of_run(run)
    if request.unit_id:
        reply.unit_id, reply.unit = request.unit_id, _of_unit(run, run.unit(request.unit_id))
    else:
        reply.units = {name: _of_unit(run, unit) for name, unit in run.manifest.units.items()}
    return reply


def _of_run(run: Run) -> replies.RunStatus:
    manifest = run.manifest
    return replies.RunStatus(
        run_id=run.id,
        revision=manifest.revision,
        repository=manifest.place.top,
        branch=manifest.place.branch,
        source=manifest.source,
        binding=manifest.terms.binding,
        egress=manifest.terms.egress,
        plan_checkpoint=manifest.checkpoint.commit if manifest.checkpoint else None,
        complete=manifest.complete,
        verifications=manifest.verifications[-5:],
        blockers=standing.blockers(run),
        rescued=manifest.rescued,
        notices=notices.of_run(run),
        recovery_path=manifest.directory,
        next=standing.next_step(run),
    )


def _of_unit(run: Run, unit: Unit) -> replies.UnitStatus:
    attempts = [_of_attempt(run, unit, attempt) for attempt in unit.attempts]
    return replies.UnitStatus(
        unit_id=unit.unit_id,
        state=unit.state,
        dependencies=unit.dependencies,
        wave=unit.wave,
        attempts=attempts,
        workspace=attempts[-1].workspace,
        transport=unit.attempt.transport,
        verification=unit.verification,
        canonical_commit=unit.commit,
        fallback=unit.claim,
        blocker=unit.blocker,
    )


def _of_attempt(run: Run, unit: Unit, attempt: Attempt) -> replies.AttemptStatus:
    return replies.AttemptStatus(
        **structs.asdict(jobs.milestone(run, unit, attempt)),
        base=attempt.base,
        packet_digest=attempt.packet_digest,
        workspace=None if attempt.removed else str(Workspace(run, unit, attempt).path),
        transport=attempt.transport,
        report=attempt.job.report,
    )
