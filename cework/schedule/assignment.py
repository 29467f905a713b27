"""A request, resolved: its work, its recipient and its run. Nothing here writes anything."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cework.plan import packets, waves
from cework.plan.units import Plan, PlannedUnit
from cework.protocol import requests
from cework.protocol.errors import Refusal
from cework.protocol.requests import MAX_WORKERS
from cework.repo import dotenv
from cework.repo.checkout import Checkout, locate
from cework.routing import wishes
from cework.routing.wishes import Asked
from cework.run import discovery
from cework.run.runs import Run
from cework.run.state import Landing, Unit
from cework.schedule import continuation, inheritance, recipient, work
from cework.schedule.agenda import Agenda
from cework.schedule.recipient import Recipient
from cework.schedule.work import Work
from cework.system import private
from cework.worker.workspace import Workspace

_WAVES_OFF = "units of this run have collided repeatedly, so the rest go one at a time"


@dataclass
class Assignment:
    request: requests.PlanRequest
    asked: Asked
    work: Work
    recipient: Recipient
    run: Run | None
    inherited: dict[str, Landing] = field(default_factory=dict)
    """For a new run, the units that an earlier one has committed."""

    @property
    def checkout(self) -> Checkout:
        return self.run.checkout if self.run else Checkout.find(Path(self.request.repo))

    @property
    def begun(self) -> dict[str, Unit]:
        return self.run.manifest.units if self.run else {}

    @property
    def shared(self) -> list[str]:
        """Every ``--shared`` of the run, so that a later call need not repeat them."""
        return sorted({*self.request.shared, *(self.run.manifest.shared if self.run else ())})

    @property
    def is_hand_driven(self) -> bool:
        """Whether the units named came from ``prepare``, and so need not be in the plan at all."""
        if not isinstance(self.request, requests.Dispatch) or not self.run:
            return False
        named = set(self.request.unit_id)
        return (
            not self.run.manifest.terms.planned_units and bool(named) and named <= self.begun.keys()
        )

    @cached_property
    def plan(self) -> Plan:
        if self.is_hand_driven:
            units = {
                n: PlannedUnit(n, n, 0, "", tuple(u.dependencies)) for n, u in self.begun.items()
            }
            return Plan(units, [], [])
        for declaration in self.request.shared:
            work.named(self.work.plan, work.sharers(declaration))
        return work.with_shared(self.work.plan, self.shared)

    @property
    def warnings(self) -> list[str]:
        found = [*self.recipient.warnings, *self.plan.warnings]
        if self._keeps_colliding:
            found.append(_WAVES_OFF)
        return found

    @property
    def _keeps_colliding(self) -> bool:
        return self.run is not None and self.run.manifest.collisions >= waves.MAX_COLLISIONS

    def agenda(self, width: int | None = None) -> Agenda:
        done = {unit.id for unit in work.named(self.plan, self.request.done)}
        done |= {unit.id for unit in self.plan.units.values() if unit.ticked}
        done |= self.inherited.keys()
        if self.run:
            done |= set(self.run.manifest.done_elsewhere) - set(self.run.manifest.ticked)
        committed = {name for name, unit in self.begun.items() if unit.commit}
        width = 1 if self._keeps_colliding else width or MAX_WORKERS
        return Agenda(self.plan, self.begun, done - self.begun.keys() | committed, width)

    def packet(self, unit: PlannedUnit, top: Path, note: str = "") -> str:
        if self.run and self.is_hand_driven:
            last = private.read(Workspace(self.run, self.begun[unit.id]).packet).decode()
            return f"{last}\n{note}\n" if note else last
        return packets.compose(self.plan, unit, checkout=str(top), note=note)


def take(request: requests.PlanRequest) -> Assignment:
    asked = wishes.read(request)
    found, checkout, run = _work_and_run(request, asked)
    if run:
        _require_same_recipient(request, asked, found, run)
        continuation.require_continuable(request, asked, found, run)
        return Assignment(request, asked, found, recipient.keep(asked, run), run)
    chosen = recipient.decide(asked, Path(request.repo), found.source)
    assignment = Assignment(request, asked, found, chosen, None)
    if checkout and chosen.decision.egress:
        earlier = inheritance.find(found, checkout)
        continuation.require_no_doubt(request, found, earlier)
        declared = {name: earlier.reworded[name] for name in earlier.reworded.keys() & request.done}
        assignment.inherited = declared | earlier.sure
    return assignment


def _work_and_run(
    request: requests.PlanRequest, asked: Asked
) -> tuple[Work, Checkout | None, Run | None]:
    plan = asked.carrier.plan if asked.carrier else request.plan
    if plan:
        found = Work.read(Path(request.repo, plan), is_brief=False)
    elif request.brief:
        found = Work.read(Path(request.brief), is_brief=True)
    elif request.run_id:
        run = discovery.load(request.run_id)
        source = run.manifest.source
        dotenv.learn_secrets(run.checkout.top, run.checkout.common_dir)
        return Work.read(Path(source.path), is_brief=source.kind == "prompt"), run.checkout, run
    else:
        raise Refusal("bad-input", "name the work: --plan, --brief, --carrier or --run-id")
    checkout = usable_checkout(request)
    if checkout is None:
        with contextlib.suppress(Refusal):  # a preview shows the plan on a detached HEAD too
            place = locate(Path(request.repo))
            dotenv.learn_secrets(Path(place.top), Path(place.common_dir))
        return found, None, None
    dotenv.learn_secrets(checkout.top, checkout.common_dir)
    dotenv.learn_from_text(found.text, Path(found.source.path), checkout.git)
    return found, checkout, continuation.find(request, asked, found, checkout.place)


def usable_checkout(request: requests.PlanRequest) -> Checkout | None:
    """None where no unit can be committed. Routing then gives the reason."""
    with contextlib.suppress(Refusal):
        return Checkout.find(Path(request.repo))
    return None


def _require_same_recipient(
    request: requests.PlanRequest, asked: Asked, found: Work, run: Run
) -> None:
    manifest = run.manifest
    if manifest.complete or continuation.is_admitted(manifest, asked):
        return
    if isinstance(request, requests.RunPlan):  # a person, unlike a host, may choose another
        raise continuation.afresh(recipient.locked(run), request, asked, found, run)
    if not continuation.is_edited(request, found, manifest):
        raise recipient.locked(run)
