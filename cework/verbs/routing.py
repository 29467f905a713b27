"""A host's ways in: ``route`` says who would do the work, and ``dispatch`` starts it."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

from msgspec import structs

from cework.foldin import recovery
from cework.plan.waves import Wave
from cework.protocol import replies, requests
from cework.protocol.errors import Ask, Blocked, Refusal
from cework.protocol.ids import safe_id
from cework.routing import carrier, config, wishes
from cework.routing.candidates import spelled
from cework.run.runs import Run
from cework.run.state import Unit
from cework.schedule import agenda, assignment, launch, notices, opening, recipient, standing
from cework.schedule.assignment import Assignment
from cework.schedule.recipient import Recipient
from cework.system import secrets
from cework.worker.workspace import Workspace


class User(Protocol):
    """The person behind a host."""

    def tell(self, text: str) -> None: ...

    def ask(self, question: str) -> bool | None:
        """None if there is no terminal to ask on."""


def route(request: requests.Route, user: User) -> replies.Preview:
    if request.plan or request.brief or request.carrier is not None or request.run_id:
        taken = assignment.take(request)
        chosen, shown = taken.recipient, _preview_if_any(taken)
    else:
        chosen = recipient.decide(wishes.read(request), Path(request.repo), None)
        shown = replies.Preview(**structs.asdict(chosen.routing()))
    if chosen.decision.egress:
        return replies.External(**structs.asdict(shown))
    _require_leave(request, chosen, user)
    return replies.Native(**structs.asdict(shown))


def _preview_if_any(taken: Assignment) -> replies.Preview:
    try:
        return preview(taken)
    except Refusal as refusal:
        if taken.recipient.decision.egress or refusal.code != "bad-plan":
            raise
        shown = replies.Preview(**structs.asdict(taken.recipient.routing()))
        shown.warnings = [*shown.warnings, refusal.reason]  # a host can follow a plan with no units
        return shown


def preview(taken: Assignment, width: int | None = None) -> replies.Preview:
    waves, units = taken.agenda(width).forecast(), taken.plan.units.values()
    shown = replies.Preview(**structs.asdict(taken.recipient.routing(taken.run)))
    shown.warnings = taken.warnings
    shown.units = [
        replies.UnitPreview(u.id, secrets.redact_text(u.title), u.dependencies, u.files)
        for u in units
    ]
    shown.waves = [[unit.id for unit in wave.units] for wave in waves]
    shown.serialized = {name: why for wave in waves for name, why in wave.serialized.items()}
    return shown


def _require_leave(request: requests.PlanRequest, chosen: Recipient, user: User) -> None:
    """Stop, or ask, where the user has said that a requirement may not lapse (R5)."""
    if not chosen.decision.unmet:
        return
    if (request.on_unavailable or config.find(Path(request.repo)).on_unavailable) == "native":
        return
    reason = f"the required route is unavailable ({chosen.decision.fallback_reason})"
    keys = structs.asdict(chosen.nobody())
    if chosen.tail_owner == "ce-work" and request.caller_mode == "interactive":
        question = f"{reason}. Continue natively?"
        answer = user.ask(question)
        if answer is None:
            yes = request.but(on_unavailable="native").command()
            raise Ask("route-unavailable", question, yes, **keys)
        if answer:
            return
    raise Blocked("route-unavailable", reason, requests.Doctor().command(), **keys)


def dispatch(request: requests.Dispatch, user: User) -> replies.Routing:
    if request.retry and not request.unit_id:
        raise Refusal("bad-input", "--retry needs --unit-id")
    secrets.learn_from_command(request.note)
    if checkout := assignment.usable_checkout(request):
        recovery.settle(checkout)
    taken = assignment.take(request)
    if taken.recipient.decision.egress:
        return _send(request, taken, user)
    native = replies.Native(**structs.asdict(taken.recipient.routing()))
    if taken.work.is_brief:  # it is read all the same: an unbounded one is refused (E33)
        native.warnings = taken.warnings
    _require_leave(request, taken.recipient, user)
    return native


def _send(request: requests.Dispatch, taken: Assignment, user: User) -> replies.Dispatched:
    top, wave = taken.checkout.top, _wave(request, taken)
    for unit in wave.units:
        taken.packet(unit, top, request.note)  # whatever can be refused is, before there is a run
    routing = taken.recipient.routing()
    routing.warnings = taken.warnings
    if taken.begun or not wave.units:
        routing.disclosure = None
    if not wave.units and not taken.run:
        return replies.NothingToDispatch(**structs.asdict(routing))
    if routing.disclosure:
        user.tell(routing.disclosure)
    with opening.opened(taken) as run:
        wave = _wave(request, taken)
        packets = {unit.id: taken.packet(unit, top, request.note) for unit in wave.units}
        launch.launch(taken, run, packets, retry=request.retry)
    return _dispatched(routing, taken, run, wave)


def _wave(request: requests.Dispatch, taken: Assignment) -> Wave:
    if not request.unit_id:
        return agenda.next_wave(taken.agenda())
    try:
        return agenda.chosen_wave(taken.agenda(), request.unit_id, gated=not taken.is_hand_driven)
    except Blocked as refusal:
        refusal.next = standing.next_step(taken.run) if taken.run else None
        raise


def _dispatched(
    routing: replies.Routing, taken: Assignment, run: Run, wave: Wave
) -> replies.Dispatched:
    started = [run.unit(unit.id) for unit in wave.units]
    checkpoint, left = run.manifest.checkpoint, taken.agenda()
    kind = replies.Dispatched if started else replies.NothingToDispatch
    routing.run_id = run.id
    return kind(
        **structs.asdict(routing),
        recovery_path=run.manifest.directory,
        plan_checkpoint=checkpoint.commit if checkpoint else None,
        base=started[0].attempt.base if started else None,
        units=[_unit_out(run, unit) for unit in started],
        serialized=wave.serialized,
        remaining=[unit.id for unit in left.pending if unit.id not in left.begun],
        notices=[notice for notice in notices.of_run(run) if notice.kind != "running"],
        next=standing.next_step(run),
    )


def _unit_out(run: Run, unit: Unit) -> replies.UnitOut:
    return replies.UnitOut(
        unit_id=unit.unit_id,
        attempt_id=unit.attempt.attempt_id,
        job_id=unit.attempt.job_id,
        workspace=str(Workspace(run, unit).path),
        packet_digest=unit.attempt.packet_digest,
        expected_files=unit.expected_files,
    )


def carry(request: requests.Carry) -> replies.Carried:
    text = request.text
    if request.action == "write":
        named = [spelled(name) for name in request.use or request.only]
        engine = carrier.engine_for(named, "prefer" if request.use else "require", request.source)
        run_id = safe_id("run id", request.run_id) if request.run_id else None
        text = str(carrier.Carrier(text, engine, run_id))
    read = carrier.parse(text)
    next = requests.Resume(run_id=read.run_id) if read.run_id else requests.Route(carrier=text)
    return replies.Carried(text, read.engine, read.run_id, read.plan, next.command())
