"""Have a job for each unit of a wave, starting none twice (R23, R32)."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count

from cework.foldin import lineage
from cework.protocol.errors import Blocked, Refusal
from cework.protocol.records import WaveSlot
from cework.run.runs import Run
from cework.run.state import Unit
from cework.schedule import attempts, standing
from cework.schedule.assignment import Assignment
from cework.worker import jobs
from cework.worker.workspace import Workspace


def launch(assignment: Assignment, run: Run, packets: Mapping[str, str], *, retry: bool) -> None:
    """``packets`` has one for each unit. The caller holds the run's lock."""
    units, order = run.manifest.units, list(assignment.plan.units)
    wave_id = f"wave-{1 + sum(len(unit.attempts) for unit in units.values())}"
    for name, packet in packets.items():
        planned = assignment.plan.units[name]
        dependencies = tuple(other for other in planned.dependencies if other in units)
        attempt_id: str | None = "attempt-1"
        if name in units:
            attempts.require_unedited(run, units[name])
            attempt_id = _attempt_to_prepare(run, units[name], packet, retry)
            units[name].dependencies = list(dependencies)  # the plan may have been edited
        if attempt_id:
            wanted = attempts.Order(
                unit_id=name,
                packet=packet,
                attempt_id=attempt_id,
                dependencies=dependencies,
                expected_files=planned.files or None,
                wave=WaveSlot(wave_id, order.index(name)),
                posture=assignment.recipient.posture,
            )
            attempts.prepare(run, wanted)
    for name in packets:
        attempts.start(run, run.unit(name))


def _attempt_to_prepare(run: Run, unit: Unit, packet: str, retry: bool) -> str | None:
    """None if the unit needs none."""
    has_this_packet = attempts.digest_of(packet) == unit.attempt.packet_digest
    if jobs.is_unstarted(run, unit):
        if has_this_packet:
            return unit.attempt.attempt_id
        if Workspace(run, unit).is_intact:
            return None
        unit.preserve(Refusal("not-prepared", "its dispatch was cut short"))
    elif unit.is_out:
        is_repeat = has_this_packet and len(unit.attempts) > 1
        if not retry or is_repeat or unit.state != "integration-pending":
            return None
        unit.preserve(Refusal("superseded", "the host asked for another attempt"))
    elif not retry and not unit.stopped_by("superseded"):
        raise _needs_retry(run, unit)
    if unit.attempt.transport and lineage.of(run, unit).overtakers:
        run.manifest.collisions += 1
    return _unused_attempt_id(unit)


def _needs_retry(run: Run, unit: Unit) -> Blocked:
    why = unit.blocker.reason if unit.blocker else "its output was abandoned"
    next = standing.next_step(run) if unit.claim else run.retry_command(unit)
    return Blocked("needs-retry", f"{unit.unit_id} did not land: {why}", next)


def _unused_attempt_id(unit: Unit) -> str:
    taken = {attempt.attempt_id for attempt in unit.attempts}
    names = (f"attempt-{number}" for number in count(len(taken) + 1))
    return next(name for name in names if name not in taken)
