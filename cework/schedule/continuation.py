"""Which run a request continues, and what it takes if the plan or the branch has changed (KTD7)."""

from __future__ import annotations

from pathlib import Path

from cework.foldin import history
from cework.protocol import requests
from cework.protocol.errors import Blocked
from cework.protocol.text import listing
from cework.repo.checkout import Checkout, Place
from cework.routing import sanction
from cework.routing.candidates import Candidate
from cework.routing.wishes import Asked
from cework.run import discovery
from cework.run.runs import Run
from cework.run.state import Manifest
from cework.schedule import inheritance
from cework.schedule.work import Work, renumbered


def find(request: requests.PlanRequest, asked: Asked, work: Work, place: Place) -> Run | None:
    """The run to go on with, or None for a new one. A finished plan counts."""
    if request.replace_run:
        successor = replaced_run(request.replace_run, place).manifest.replaced_by
        return discovery.look_up(successor, place) if successor else None
    if request.run_id:
        return _by_id(request, request.run_id, place)
    earlier = [run for run in inheritance.runs_of(work, place) if not run.manifest.replaced_by]
    here = [run for run in earlier if run.manifest.place == place]
    run = _of_this_text(here, work, place) or _of_an_earlier_text(here, work)
    if run is None and isinstance(request, requests.RunPlan):
        run = _left_on_another_branch(earlier, asked, place)
    if run:
        run.reload()
    return run


def replaced_run(run_id: str, place: Place) -> Run:
    run = discovery.look_up(run_id, place)
    if run is None or run.manifest.place.top != place.top:
        raise Blocked(
            "run-exists", f"this checkout has no run {run_id}", requests.ShowStatus().command()
        )
    return run


def _by_id(request: requests.PlanRequest, run_id: str, place: Place) -> Run | None:
    run = discovery.look_up(run_id, place)
    if run is None or run.manifest.place == place:
        return run
    if isinstance(request, requests.RunPlan) and can_follow(run, place):
        run.follow(place)
        return run
    reason = f"run {run.id} belongs to another checkout or branch"
    raise Blocked("run-exists", reason, request.but(run_id=None).command())


def _of_this_text(here: list[Run], work: Work, place: Place) -> Run | None:
    same = [run for run in here if run.manifest.source.digest == work.source.digest]
    unfinished = [run for run in same if not run.manifest.complete]
    if not work.is_brief:
        if same and same[-1].manifest.complete and _holds_its_commits(same[-1], place):
            return same[-1]
        if len(unfinished) > 1:
            return discovery.unfinished_run(place, work.source.digest)
    return unfinished[-1] if unfinished else None


def _of_an_earlier_text(here: list[Run], work: Work) -> Run | None:
    """The latest run, if a new one would redo what it has done or strand what it has out."""
    if not here or here[-1].manifest.source.digest == work.source.digest:
        return None
    run, manifest = here[-1], here[-1].manifest
    if manifest.complete:
        is_live = inheritance.is_edition(manifest, work) and _holds_its_commits(run, manifest.place)
        return run if is_live else None
    at_stake = (u.commit or u.is_out or u.attempt.has_result for u in manifest.units.values())
    return run if any(at_stake) else None


def _left_on_another_branch(earlier: list[Run], asked: Asked, place: Place) -> Run | None:
    """A person who types the command again on a new branch means to go on there."""
    for run in reversed(earlier):
        manifest = run.manifest
        is_open = not manifest.complete and manifest.place != place
        if is_open and is_admitted(manifest, asked) and can_follow(run, place):
            run.follow(place)
            return run
    return None


def can_follow(run: Run, place: Place) -> bool:
    return run.manifest.place.top == place.top and _holds_its_commits(run, place)


def _holds_its_commits(run: Run, place: Place) -> bool:
    traces = history.trace(Checkout(place), run.manifest.landings(), place.branch)
    return not history.missing(traces)


def recipient_of(manifest: Manifest) -> Candidate:
    return Candidate(manifest.terms.egress.route, manifest.terms.binding.model)


def is_admitted(manifest: Manifest, asked: Asked) -> bool:
    """Whether the request can be served by the run's recipient, which never changes (E36)."""
    recipient, granted = recipient_of(manifest), set(manifest.terms.egress.restrictions)
    if not granted.issuperset(asked.situation.restrictions):
        granted.update(sanction.qualify(recipient, Path(manifest.place.top)).enforced)
    return asked.admits(recipient, granted)


def is_edited(request: requests.PlanRequest, work: Work, manifest: Manifest) -> bool:
    is_own_copy = work.is_brief and not request.brief  # which is redacted
    return work.source.digest != manifest.source.digest and not is_own_copy


def require_continuable(request: requests.PlanRequest, asked: Asked, work: Work, run: Run) -> None:
    manifest = run.manifest
    traces = history.trace(run.checkout, manifest.landings(), manifest.place.branch)
    if gone := history.missing(traces):
        reason = f"the branch no longer holds what run {run.id} committed for {listing(gone)}"
        raise afresh(Blocked("commits-missing", reason), request, asked, work, run)
    if is_edited(request, work, manifest):
        _require_accepted_edit(request, asked, work, run)
    for name in request.done:
        if name in manifest.units and not manifest.units[name].commit:
            reason = f"run {run.id} has its own attempt at {name}, which --done cannot undo"
            raise afresh(Blocked("run-exists", reason), request, asked, work, run)


def _require_accepted_edit(
    request: requests.PlanRequest, asked: Asked, work: Work, run: Run
) -> None:
    manifest, digest = run.manifest, _short(work)
    reason = f"{work.path} has changed since run {run.id} began"
    if not (_keeps_its_ids(manifest, work) and is_admitted(manifest, asked)):
        raise afresh(Blocked("plan-changed", reason), request, asked, work, run)
    # A person who repeats the command on an unfinished plan means the text that is there now.
    is_meant = isinstance(request, requests.RunPlan) and not manifest.complete
    if is_meant or request.accept_plan == digest:
        return
    reason += "; the next command goes on with the new text, and keeps what is committed"
    choices = {}
    committed = manifest.landings().keys() & work.plan.units.keys()
    if reworded := [n for n in committed if not inheritance.is_unchanged(manifest, n, work, n)]:
        reason += f". That includes {listing(reworded)}, whose text has changed"
        choices["redo those"] = (
            _replacement(request, asked, work, run).but(accept_plan=digest).command()
        )
    raise Blocked("plan-changed", reason, request.but(accept_plan=digest).command()).offering(
        choices
    )


def _keeps_its_ids(manifest: Manifest, work: Work) -> bool:
    """Whether each id that the run has used still means the same unit, so that it can go on."""
    ids, planned = inheritance.new_ids(manifest, work), work.plan.units
    if work.is_brief:
        return False
    for name in {*manifest.units, *manifest.done_elsewhere}:
        unit = manifest.units.get(name)
        if ids.get(name, name) != name:
            return False
        if unit is None or unit.commit:
            if name in planned and name not in ids:
                return False
        elif name not in planned or planned[name].ticked:
            return False
    return True


def afresh(
    refusal: Blocked, request: requests.PlanRequest, asked: Asked, work: Work, run: Run
) -> Blocked:
    """The refusal, with a ``next`` that puts a new run in this one's place."""
    replacement = _replacement(request, asked, work, run)
    refusal.reason += "; the next command starts a new run, which skips what the branch holds"
    return _with_doubts(refusal, replacement, work, inheritance.find(work, run.checkout))


def require_no_doubt(
    request: requests.PlanRequest, work: Work, found: inheritance.Inheritance
) -> None:
    """A new run neither redoes a unit nor skips one on a guess."""
    if request.accept_plan and (gone := found.gone.intersection(request.done)):
        # The stop that offered to take them as done was made while the branch held them.
        reason = f"the branch no longer holds {listing(gone)}; the next command has that done again"
        without = request.but(done=tuple(name for name in request.done if name not in gone))
        refusal = Blocked("commits-missing", reason, without.command())
        raise refusal.offering({"take as done": request.but(accept_plan=None).command()})
    doubtful = found.probably_done | found.probably_undone
    if request.run_id or request.accept_plan == _short(work) or doubtful.issubset(request.done):
        return
    reason = f"an earlier run has committed units of {work.path}"
    raise _with_doubts(Blocked("plan-changed", reason), request, work, found)


def _short(work: Work) -> str:
    return work.source.digest[:12]


def _with_doubts(
    refusal: Blocked, redo: requests.PlanRequest, work: Work, found: inheritance.Inheritance
) -> Blocked:
    """What the user says of these doubts holds for this text of the plan, and for no later one."""
    if found.probably_done or found.probably_undone:
        redo = redo.but(accept_plan=_short(work))

    def skipping(names: set[str]) -> str:
        return redo.but(done=(*redo.done, *sorted(names))).command()

    done, undone = found.probably_done - set(redo.done), found.probably_undone - set(redo.done)
    refusal.next = skipping(done)
    if done:
        refusal.reason += f". The text or the commit of {listing(done)} has changed since"
        refusal.reason += ", and the next command takes that work as done"
        refusal.choices["redo those"] = redo.command()
    if undone:
        refusal.reason += f". Nothing shows that the branch holds the work of {listing(undone)}"
        refusal.reason += ", and the next command has that work done again"
        refusal.choices["take as done"] = skipping(done | undone)
    return refusal


def _replacement(
    request: requests.PlanRequest, asked: Asked, work: Work, run: Run
) -> requests.PlanRequest:
    """The request, with all that it took from the run spelled out."""
    manifest, terms = run.manifest, run.manifest.terms
    ids = inheritance.new_ids(manifest, work)
    declared = set(manifest.done_elsewhere) - {*manifest.ticked, *manifest.inherited}
    shared = renumbered(manifest.shared, ids, work.plan)
    new = request.but(
        run_id=None,
        replace_run=run.id,
        accept_plan=None,
        done=tuple(sorted({*request.done, *(ids[name] for name in declared & ids.keys())})),
        shared=tuple(sorted({*request.shared, *shared})),
        restrict=tuple(dict.fromkeys([*request.restrict, *terms.egress.restrictions])),
    )
    if not (request.plan or request.brief or request.carrier):
        source = {"brief" if work.is_brief else "plan": str(work.path)}
        new = new.but(repo=manifest.place.top, **source)
    if not asked.wish:
        strength = "use" if terms.binding.mode == "prefer" else "only"
        new = new.but(**{strength: (str(recipient_of(manifest)),)})
    return new
