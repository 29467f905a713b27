"""``wait`` and ``terminalize``: from running workers to pinned results."""

from __future__ import annotations

from msgspec import structs

from cework.protocol import replies, requests
from cework.protocol.errors import Blocked, Refusal
from cework.run import discovery
from cework.run.runs import Run
from cework.run.state import Unit
from cework.schedule import notices, standing
from cework.worker import jobs, results


def wait(request: requests.Wait) -> replies.Reply:
    if not 0 <= request.max_secs < 1e9:
        raise Refusal("bad-input", "--max-secs must be a number of seconds")
    run = discovery.load(request.run_id)
    if request.unit_id:
        units = [run.unit(request.unit_id)]
    else:
        units = [
            unit for unit in run.manifest.units.values() if unit.is_out and not unit.is_folding
        ]
    if not units:
        raise Refusal("nothing-to-wait-for", "no unit is out", standing.next_step(run))
    if not jobs.wait(run, units, request.max_secs):
        return _running(run, [jobs.milestone(run, unit) for unit in units])
    with discovery.editing(run):
        pinned = _pin_all(run, [unit.unit_id for unit in units])
    said, next = notices.of_run(run), standing.next_step(run)
    if len(pinned) > 1:
        return replies.WavePinned(run.id, pinned, said, next)
    facts = structs.asdict(pinned[0])
    return replies.UnitPinned(
        **facts, run_id=run.id, units=[_glance(pinned[0])], notices=said, next=next
    )


def terminalize(request: requests.Terminalize) -> replies.Pinned:
    with discovery.editing(discovery.load(request.run_id)) as run:
        return _pin(run, run.unit(request.unit_id))


def _running(run: Run, milestones: list[replies.Milestone]) -> replies.Reply:
    next = standing.next_step(run)
    if len(milestones) > 1:
        return replies.WaveRunning(run.id, milestones, next)
    facts = structs.asdict(milestones[0])
    return replies.UnitRunning(**facts, run_id=run.id, units=[_glance(milestones[0])], next=next)


def _glance(of: replies.Milestone) -> replies.Glance:
    return replies.Glance(of.unit_id, of.process_state, of.elapsed_secs, of.activity)


def _pin_all(run: Run, names: list[str]) -> list[replies.Pinned]:
    """Every result. If a unit has none, its refusal is raised, and lists them all."""
    pinned, refusals = [], []
    everything: list[object] = []
    for name in names:
        try:
            pinned.append(_pin(run, run.unit(name)))
            everything.append(pinned[-1])
        except Blocked as refusal:
            refusals.append(refusal)
            everything.append({"code": refusal.code, **refusal.detail})
    if refusals:
        if len(names) > 1:
            refusals[0].detail["units"] = everything
        raise refusals[0]
    return pinned


def _pin(run: Run, unit: Unit) -> replies.Pinned:
    transport = results.terminalize(run, unit)
    return replies.Pinned(
        **structs.asdict(jobs.milestone(run, unit)),
        state=unit.state,
        transport=transport,
        unexpected_paths=transport.unexpected_paths,
        report=unit.attempt.job.report,
    )
