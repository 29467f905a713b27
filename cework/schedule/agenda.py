"""What happens next: pure functions of the plan and of the run's state (R21, R23, KTD10)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from cework.plan import waves
from cework.plan.units import Plan, PlannedUnit
from cework.plan.waves import Wave
from cework.protocol.errors import Blocked
from cework.protocol.requests import MAX_WORKERS
from cework.run.state import Unit
from cework.schedule import work


class Agenda(NamedTuple):
    plan: Plan
    begun: Mapping[str, Unit]
    finished: set[str]
    """Units that the run has committed, and those that it never had to do."""
    width: int = MAX_WORKERS

    @property
    def pending(self) -> list[PlannedUnit]:
        return [unit for unit in self.plan.units.values() if unit.id not in self.finished]

    @property
    def unlanded(self) -> list[PlannedUnit]:
        return [unit for unit in self.pending if unit.id in self.begun]

    @property
    def out(self) -> list[PlannedUnit]:
        return [unit for unit in self.unlanded if self.begun[unit.id].is_out]

    @property
    def progress(self) -> str:
        total = len(self.plan.units)
        return f"{total - len(self.pending)} of {total} units done"

    def forecast(self) -> list[Wave]:
        """The waves that are left, failed units included, if nothing more goes wrong."""
        return list(waves.schedule(self.plan.units.values(), self.finished, self.width))


def next_wave(agenda: Agenda) -> Wave:
    """For a host: the units that are out, or else fresh ones, or else one that has failed."""
    if agenda.out:
        return Wave(agenda.out, {})
    fresh = [unit for unit in agenda.pending if unit.id not in agenda.begun]
    wave = waves.next_wave(fresh, agenda.finished, agenda.width, held=agenda.unlanded)
    if wave.units:
        return wave
    return Wave(agenda.unlanded[:1], wave.serialized)


def chosen_wave(agenda: Agenda, names: Sequence[str], *, gated: bool = True) -> Wave:
    """For a host: the units that it names, if they may run beside those that are out."""
    asked = [unit for unit in work.named(agenda.plan, names) if unit.id not in agenda.finished]
    for unit in asked:
        if needs := [name for name in unit.dependencies if name not in agenda.finished]:
            reason = f"{unit.id} needs {', '.join(needs)}; use --done if that work is finished"
            raise Blocked("dependency-pending", reason, units=needs)
    out = agenda.out
    new = [unit for unit in asked if unit not in out]
    refused = waves.next_wave(new, agenda.finished, max(agenda.width - len(out), 0), out).serialized
    if gated and refused:
        reason = "; ".join(f"{name} must wait: {why}" for name, why in refused.items())
        raise Blocked("not-independent", reason, serialized=refused)
    return Wave(asked, {})


class Sitting(NamedTuple):
    """What one ``cework run`` has done so far."""

    awaited: Collection[str] = ()
    """Their workers have ended, and they are yet to be folded in or found to have failed."""
    to_redo: Collection[str] = ()
    """Their results are not wanted."""
    collided: Collection[str] = ()
    """They are to be authored once more, each by itself."""
    failed: Collection[str] = ()


class Move(NamedTuple):
    action: Literal["author", "fold", "give up", "verify"]
    units: Sequence[PlannedUnit] = ()


_Need = Literal["its worker", "a fold-in", "a turn alone", "a later wave"]


def next_move(agenda: Agenda, sitting: Sitting) -> Move:
    """For ``cework run``. What an earlier sitting left comes before anything new."""
    todo: dict[_Need, list[PlannedUnit]] = defaultdict(list)
    for unit in agenda.unlanded:
        todo[_need_of(agenda.begun[unit.id], sitting)].append(unit)
    if todo["its worker"]:
        return Move("author", todo["its worker"])
    if todo["a fold-in"]:
        return Move("fold", todo["a fold-in"][:1])
    if todo["a turn alone"]:
        return Move("author", todo["a turn alone"][:1])
    if sitting.failed:
        return Move("give up")
    if agenda.pending:
        return Move("author", waves.next_wave(agenda.pending, agenda.finished, agenda.width).units)
    return Move("verify")


def _need_of(unit: Unit, sitting: Sitting) -> _Need:
    name = unit.unit_id
    if name in sitting.failed:
        return "a later wave"
    if name in sitting.awaited:
        return "a fold-in"
    if unit.state in ("queued", "authoring"):
        return "its worker"
    if name in sitting.collided:
        return "a turn alone"
    is_unwanted = name in sitting.to_redo or unit.stopped_by("superseded")
    return "a fold-in" if unit.attempt.has_result and not is_unwanted else "a later wave"
