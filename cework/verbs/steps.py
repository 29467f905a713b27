"""``dispatch`` a step at a time: ``checkpoint-plan``, ``prepare``, ``start``."""

from __future__ import annotations

from pathlib import Path

from cework.foldin import checkpoint
from cework.protocol import replies, requests
from cework.protocol.errors import Refusal
from cework.protocol.ids import safe_id
from cework.protocol.records import WaveSlot
from cework.run import discovery
from cework.schedule import attempts, notices
from cework.system import inputs
from cework.worker.workspace import Workspace


def checkpoint_plan(request: requests.CheckpointPlan) -> replies.Checkpointed:
    with discovery.editing(discovery.load(request.run_id)) as run:
        was_needed = checkpoint.checkpoint_plan(run, request.command())
        head = run.checkout.git.resolve("HEAD")
    landing, source, made = run.manifest.checkpoint, run.manifest.source, None
    if landing:
        path = source.path.removeprefix(run.manifest.place.top + "/")
        made = replies.Checkpoint(
            landing.commit, landing.prior_head, landing.tree, path, source.digest
        )
    kind = replies.Checkpointed if was_needed else replies.NothingToCheckpoint
    return kind(run.id, made, head, run.manifest.rescued)


def prepare(request: requests.Prepare) -> replies.Prepared:
    try:
        packet = inputs.read(Path(request.packet), attempts.PACKET_LIMIT).decode()
    except UnicodeDecodeError as error:
        raise Refusal("bad-input", f"the packet {request.packet} is not UTF-8: {error}") from None
    wave = None
    if request.wave_id:
        wave = WaveSlot(safe_id("wave id", request.wave_id), request.wave_position)
    order = attempts.Order(
        unit_id=request.unit_id,
        packet=packet,
        base=request.base,
        attempt_id=request.attempt_id,
        dependencies=request.dependency,
        wave=wave,
        posture=request.activity_posture,
    )
    with discovery.editing(discovery.load(request.run_id)) as run:
        existed = attempts.prepare(run, order)
    unit = run.unit(request.unit_id)
    workspace = Workspace(run, unit)
    return replies.Prepared(
        unit_id=unit.unit_id,
        attempt_id=unit.attempt.attempt_id,
        base=unit.attempt.base,
        packet_path=str(workspace.packet),
        packet_digest=unit.attempt.packet_digest,
        activity_posture=unit.attempt.posture,
        workspace=str(workspace.path),
        resumed=existed,
        notices=list(notices.warnings(unit)),
        next=run.start_command(unit),
    )


def start(request: requests.Start) -> replies.Started:
    with discovery.editing(discovery.load(request.run_id)) as run:
        unit = run.unit(request.unit_id)
        prepared = (unit.attempt.attempt_id, unit.attempt.packet_digest)
        if (request.attempt_id, request.input_digest) != prepared:
            reason = "the attempt id and the digest must be those that `prepare` returned"
            raise Refusal("digest-mismatch", reason, run.start_command(unit))
        attempts.require_unedited(run, unit)
        had_started = attempts.start(run, unit)
    wait = requests.Wait(run_id=run.id, unit_id=unit.unit_id)
    return replies.Started(unit.unit_id, unit.attempt.job_id, had_started, wait.command())
