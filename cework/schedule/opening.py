"""Make an assignment's run exist, and bring it up to date with the plan and the checkout."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from cework.foldin import checkpoint, history, lineage, recovery
from cework.plan.units import PlannedUnit
from cework.protocol import requests
from cework.protocol.errors import Refusal
from cework.protocol.ids import new_run_id
from cework.run import discovery
from cework.run.runs import Run
from cework.run.state import Terms, Unit
from cework.schedule import beginning, continuation
from cework.schedule.assignment import Assignment
from cework.system import locks, private, secrets
from cework.worker import results
from cework.worker.workspace import Workspace


@contextlib.contextmanager
def opened(assignment: Assignment) -> Iterator[Run]:
    """The run, locked. Nothing is written before this."""
    run = assignment.run = assignment.run or _begin(assignment)
    with discovery.editing(run):
        for unit in run.manifest.units.values():
            results.collect(run, unit)
        _accept_head(assignment.request, run)
        if continuation.is_edited(assignment.request, assignment.work, run.manifest):
            _amend(assignment, run)
        if not assignment.is_hand_driven:
            _record_plan(assignment, run)
        if _is_plan_dirty(run):
            _checkpoint(assignment.request, run)
        yield run


def _begin(assignment: Assignment) -> Run:
    request, checkout, chosen = assignment.request, assignment.checkout, assignment.recipient
    binding, egress = chosen.decision.binding, chosen.decision.egress
    assert binding
    assert egress
    terms = Terms(
        binding=binding,
        egress=egress,
        planned_units=list(assignment.plan.units),
        candidates=list(chosen.decision.verdicts),
        tail_owner=chosen.tail_owner,
        on_unavailable=request.on_unavailable,
    )
    with locks.holding(checkout.store() / "init.lock"):  # two first calls at once share one run
        if run := continuation.find(request, assignment.asked, assignment.work, checkout.place):
            return run
        run_id = request.run_id or new_run_id()
        if request.replace_run:
            run_id = _retire(continuation.replaced_run(request.replace_run, checkout.place), run_id)
        work = assignment.work
        return beginning.begin(run_id, checkout, work.source, terms, work.text)[0]


def _retire(old: Run, successor: str) -> str:
    """End a run's workers, and pass it over from now on. Returns the id of its successor."""
    with discovery.editing(old):
        for unit in old.manifest.units.values():
            if unit.state in ("queued", "authoring"):
                recovery.reap(old, unit)
        old.manifest.replaced_by = old.manifest.replaced_by or successor
        old.save()
        return old.manifest.replaced_by


def _accept_head(request: requests.PlanRequest, run: Run) -> None:
    """Follow the run's commits through a rebase, and take the HEAD that a person has accepted."""
    git, units = run.checkout.git, run.manifest.units.values()
    head = git.resolve(run.manifest.place.branch)
    accepted = request.accept_head if isinstance(request, requests.RunPlan) else None
    if head and accepted and git.resolve(accepted) == head:
        lineage.accept(run, [unit for unit in units if not unit.commit], head)
    elif head:
        history.follow(run, head)


def _amend(assignment: Assignment, run: Run) -> None:
    """Go on with an edited plan. A unit whose packet would be the same keeps its worker."""
    manifest = run.manifest
    for name, unit in manifest.units.items():
        if unit.commit or unit.claim:
            text = assignment.work.fingerprints.get(name)
            unit.is_reworded |= text not in (None, manifest.fingerprints.get(name))
        elif unit.state != "cleaned" and not _was_sent_the_same(
            assignment, run, unit, assignment.plan.units[name]
        ):
            recovery.reap(run, unit)
            reason = "the plan was edited after this attempt began"
            unit.preserve(Refusal("superseded", reason, run.retry_command(unit)))
    manifest.source.digest = assignment.work.source.digest
    manifest.terms.planned_units = list(assignment.plan.units)
    manifest.verified = False


def _was_sent_the_same(assignment: Assignment, run: Run, unit: Unit, planned: PlannedUnit) -> bool:
    name, sent = planned.id, Workspace(run, unit).packet
    if run.manifest.fingerprints.get(name) != assignment.work.fingerprints[name]:
        return False
    if not sent.exists():
        return True
    packet = assignment.packet(planned, run.checkout.top)
    return private.read(sent).startswith(secrets.redact(packet.encode()))  # a note may follow


def _record_plan(assignment: Assignment, run: Run) -> None:
    manifest, work, agenda = run.manifest, assignment.work, assignment.agenda()
    elsewhere = (agenda.finished - manifest.units.keys()) & agenda.plan.units.keys()
    manifest.done_elsewhere = sorted(elsewhere)
    manifest.ticked = sorted(name for name in elsewhere if agenda.plan.units[name].ticked)
    manifest.inherited |= assignment.inherited
    manifest.shared = assignment.shared
    manifest.terms.tail_owner = assignment.recipient.tail_owner
    if not work.is_brief:
        manifest.source.path = work.source.path
        manifest.fingerprints = work.fingerprints
    run.save()


def _checkpoint(request: requests.PlanRequest, run: Run) -> None:
    if isinstance(request, requests.RunPlan):
        checkpoint.checkpoint_plan(run, request.command(), request.commit_message)
    else:
        checkpoint.checkpoint_plan(run, request.command())


def _is_plan_dirty(run: Run) -> bool:
    path = checkpoint.plan_path(run.checkout, run.manifest.source)
    if path is None:
        return False
    literal = f":(literal){os.fsdecode(path)}"
    return bool(run.checkout.git("status", "--porcelain", "--untracked-files=all", "--", literal))
