"""``cework run``."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from msgspec import structs

from cework.foldin import checks, recovery, vacancy
from cework.protocol import requests
from cework.protocol.errors import Blocked, Interrupted, Refusal
from cework.protocol.replies import Planned, PlanVerified
from cework.run import mishaps
from cework.schedule import advice, assignment, continuation, envelope, opening
from cework.schedule.assignment import Assignment
from cework.schedule.runner import Runner, Screen
from cework.system import secrets
from cework.verbs import routing


def dry_run(request: requests.RunPlan, screen: Screen) -> Planned:
    _require_sound(request)
    taken = assignment.take(request)
    agenda, decision = taken.agenda(request.jobs), taken.recipient.decision
    screen.warn(*taken.warnings)
    if decision.egress:
        screen.say("route", str(taken.recipient.disclosure))
    elif decision.fallback_reason:
        screen.say("route", f"none is usable: {decision.fallback_reason}")
    else:
        screen.say("route", "none is named or configured")
    _show_finished(taken, screen)
    waves = agenda.forecast()
    waits = {name: why for wave in waves for name, why in wave.serialized.items()}
    for number, wave in enumerate(waves, 1):
        label = f"wave {number}"
        for unit in wave.units:
            why = f" (waited: {waits[unit.id]})" if unit.id in waits else ""
            screen.say(label, f"{unit.id}  {unit.title}{why}")
            label = ""
    return Planned(**structs.asdict(routing.preview(taken, request.jobs)))


def run(request: requests.RunPlan, screen: Screen) -> PlanVerified:
    if not (request.verify or "").strip():
        reason = "--verify is needed: a command in a plan is never run"
        raise Refusal("bad-input", reason, request.but(verify="make test").command())
    example = request.but(verify="make test").command()
    vacancy.require_command(("sh", "-c", str(request.verify)), example)
    _require_sound(request)
    secrets.learn_from_command(str(request.verify))
    if checkout := assignment.usable_checkout(request):
        recovery.settle(checkout)
    taken = assignment.take(request)
    screen.warn(*taken.warnings)
    _require_route(request, taken)
    with _advising(request, taken):
        runner = _prepare(request, taken, screen)
    with _advising(request, taken, runner):
        runner.drive()
    receipt = envelope.envelope(runner.run)
    by = (
        f", by {receipt.actual_route} (model: {receipt.actual_model})"
        if receipt.actual_route
        else ""
    )
    screen.say("verified", taken.agenda().progress + by)
    return PlanVerified(**structs.asdict(receipt))


def _require_sound(request: requests.RunPlan) -> None:
    for consent in (*request.accept_path, *request.take_up):
        if ":" not in consent:
            raise Refusal("bad-input", f"write {consent!r} as UNIT:PATH, such as U1:{consent}")


def _require_route(request: requests.RunPlan, taken: Assignment) -> None:
    chosen, decision = taken.recipient, taken.recipient.decision
    if decision.egress:
        return
    if not decision.fallback_reason:
        reason = "no route is named or configured; `cework doctor` lists the usable ones"
        raise Refusal("no-route", reason, request.but(use=("codex",)).command())
    keys = structs.asdict(chosen.nobody())
    if chosen.obstacle:
        with _advising(request, taken):
            raise Blocked("route-unavailable", chosen.obstacle.reason, **keys)
    reason = f"no route is usable: {decision.fallback_reason}"
    raise Blocked("route-unavailable", reason, requests.Doctor().command(), **keys)


def _prepare(request: requests.RunPlan, taken: Assignment, screen: Screen) -> Runner:
    """Whatever can be refused is, before there is a run or a worker to pay for."""
    checkout, pending = taken.checkout, taken.agenda().pending
    argv = ("bash", "-o", "pipefail", "-c", str(request.verify))
    check = checks.typed_here(checkout, argv, "the plan's check")
    screen.warn(*check.redirect(checkout).notes)
    for unit in pending:
        taken.packet(unit, checkout.top)
    if pending:
        screen.say("route", str(taken.recipient.disclosure))
    if taken.run and continuation.is_edited(request, taken.work, taken.run.manifest):
        screen.warn(
            "the plan was edited; a unit that is out starts again only if its packet changes"
        )
    with opening.opened(taken) as opened:
        screen.say("run", f"{opened.id}, kept in {opened.directory}")
    _show_finished(taken, screen)
    return Runner(request, taken, opened, check, screen)


def _show_finished(taken: Assignment, screen: Screen) -> None:
    finished = taken.agenda().finished
    if done := [name for name in taken.plan.units if name in finished]:
        screen.say("done", ", ".join(done))
    units = taken.plan.units
    if marked := [name for name in done if units[name].ticked and name not in taken.begun]:
        screen.say("not sent", f"{', '.join(marked)}  marked as done in the plan")


@contextlib.contextmanager
def _advising(
    request: requests.RunPlan, taken: Assignment, runner: Runner | None = None
) -> Iterator[None]:
    """However the block stops, it ends in a refusal whose ``next`` is for this command."""
    refusal: Refusal
    try:
        yield
        return
    except KeyboardInterrupt:
        reason = "interrupted; any workers carry on, and the same command continues the run"
        refusal = Interrupted("interrupted", reason)
    except OSError as error:
        refusal = mishaps.from_os_error(error)
    except Refusal as error:
        refusal = error
    unit = None
    if runner:
        request = advice.without_spent_consent(request, runner.run)
        unit = taken.begun.get(runner.stopped_at or "")
    advice.advise(refusal, request, taken, unit)
    if taken.run:
        refusal.detail["run_id"] = taken.run.id
        refusal.detail["recovery_path"] = taken.run.manifest.directory
        refusal.detail["progress"] = taken.agenda().progress
    raise refusal
