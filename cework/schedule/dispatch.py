"""A host's two ways in: ``route`` says who would do the work, and ``dispatch`` starts it."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from cework.protocol.errors import Refusal, printable
from cework.schedule import receipt
from cework.schedule.assignment import Assignment, assignment_flags
from cework.schedule.intent import Intent, Reply, intent_flags
from cework.worker.workspace import Workspace


def route_flags(parser: ArgumentParser) -> None:
    intent_flags(parser)
    assignment_flags(parser)


def route(args: Namespace) -> Reply:
    intent, shown = Intent(args), {}
    work = Assignment(intent) if intent.path or args.run_id else None
    decision = work.decision if work else intent.decide()
    try:
        shown = work.preview() if work else {}
    except Refusal as refusal:
        if decision.egress or refusal.code != "bad-plan":
            raise
        intent.warnings.append(refusal.reason)  # a host can follow a plan that has no units
    intent.permit_native(decision)
    shown["run_id"] = work and work.run and work.run.id
    return "EXTERNAL" if decision.egress else "NATIVE", intent.keys(decision) | shown


def dispatch_flags(parser: ArgumentParser) -> None:
    route_flags(parser)
    add = parser.add_argument
    add("--unit-id", action="append", default=[], help="default: the next wave of ready units")
    add("--retry", action="store_true", help="give --unit-id a new attempt on today's HEAD")
    add("--note", default="", help="guidance to add to the packet")


def dispatch(args: Namespace) -> Reply:
    if args.retry and not args.unit_id:
        raise Refusal("bad-input", "--retry needs --unit-id")
    intent = Intent(args)
    work = Assignment(intent)
    if not work.decision.egress:
        _ = args.brief and work.plan  # an unbounded request goes back to the user, not native (E33)
        intent.permit_native(work.decision)
        return "NATIVE", intent.keys(work.decision) | {"run_id": None}
    units = work.choose(args.unit_id).units
    for unit in units:
        work.packet(unit, args.note)  # whatever can be refused is, before there is a run
    disclosure = intent.disclosure(work.decision) if units and not work.recorded else None
    keys = intent.keys(work.decision) | {"disclosure": disclosure}
    if not units and not work.run:
        return "NOOP", keys | {"run_id": None, "next": None}
    if disclosure:
        print(printable(disclosure), file=sys.stderr, flush=True)
    with work.editing() as run:
        wave = work.choose(args.unit_id)
        work.launch(wave.units, args.retry, args.note)
    started = [run.unit(unit.id) for unit in wave.units]
    begun = work.finished | set(work.recorded)
    return "AUTHORING" if started else "NOOP", keys | {
        "run_id": run.id,
        "recovery_path": run.manifest.directory,
        "plan_checkpoint": run.manifest.checkpoint and run.manifest.checkpoint.commit,
        "base": started[0].attempt.base if started else None,
        "units": [
            {
                "unit_id": unit.unit_id,
                "attempt_id": unit.attempt.attempt_id,
                "job_id": unit.attempt.job_id,
                "workspace": str(Workspace(run, unit).path),
                "packet_digest": unit.attempt.packet_digest,
                "expected_files": unit.expected_files,
            }
            for unit in started
        ],
        "serialized": wave.serialized,
        "remaining": [name for name in work.plan.units if name not in begun],
        "next": receipt.next_step(run),
    }
