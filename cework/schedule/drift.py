"""A plan that changes under a sitting, by the user's hand or by a worker's (S8)."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from cework.foldin.checkpoint import plan_path
from cework.plan import plans
from cework.plan.units import Plan
from cework.protocol.errors import Blocked, Refusal, Remedy
from cework.protocol.records import Transport
from cework.protocol.text import listing, shown
from cework.repo import objects
from cework.run.runs import Run
from cework.run.state import Unit
from cework.schedule.work import Work


def require_current(work: Work, finished: Collection[str]) -> None:
    """Git does not notice an edit of a plan that is ignored, lies elsewhere or was committed."""
    path = Path(work.source.path)
    if not path.is_file():
        return
    now = Work.read(path, is_brief=work.is_brief)
    if now.source.digest == work.source.digest:
        return
    is_same_work = _open_units(now.plan, finished) == _open_units(work.plan, finished)
    edited = [n for n in _open_units(now.plan) if now.fingerprints[n] != work.fingerprints.get(n)]
    if edited or not is_same_work:
        reason = f"{work.path} was edited meanwhile; the next command goes on with the new text"
        raise Blocked("plan-changed", reason)


def require_others_left_open(
    run: Run, unit: Unit, result: Transport, accepted: Collection[str]
) -> None:
    """A worker may tick its own unit in the plan. It may not tick or strike out another."""
    path = plan_path(run.checkout, run.manifest.source)
    if path is None or shown(path) in accepted:
        return
    with objects.opened(run.checkout.common_dir) as store:
        before, after = (store.content(commit, path) for commit in (result.base, result.commit))
    if before == after:
        return
    unfinished = set(run.manifest.unfinished_units()) - {unit.unit_id}
    if closed := unfinished & _open_in(before) - _open_in(after):
        reason = f"the worker marked {listing(closed)} as done in {shown(path)}, or took it out"
        refusal = Blocked("undoes-unit", reason, run.retry_command(unit))
        refusal.remedy = Remedy(accept_path=(shown(path),))
        unit.preserve(refusal)
        run.save()
        raise refusal


def _open_in(text: bytes) -> set[str]:
    try:
        return _open_units(plans.parse(text, "the plan"))
    except Refusal:
        return set()


def _open_units(plan: Plan, finished: Collection[str] = ()) -> set[str]:
    return {name for name, unit in plan.units.items() if not unit.ticked and name not in finished}
