"""What every refusal gains on its way out: a ``next`` that works, and the run's notices."""

from __future__ import annotations

import contextlib
from pathlib import Path

from cework.protocol import requests, shell
from cework.protocol.errors import Blocked, Refusal, Unreadable
from cework.protocol.records import Notice
from cework.repo.checkout import Checkout, Place, locate
from cework.run import discovery, mishaps
from cework.run.runs import Run
from cework.schedule import missing_plan, notices
from cework.system import private, secrets
from cework.verbs import whereabouts


def complete(stop: Refusal | OSError, request: requests.Request, typed_in: Path) -> Refusal:
    _learn_from(request)
    refusal = stop if isinstance(stop, Refusal) else mishaps.from_os_error(stop)
    run_id = refusal.detail.get("run_id") or getattr(request, "run_id", None)
    place, run = _place(request), None
    with contextlib.suppress(Refusal, OSError):
        run = discovery.look_up(str(run_id), place) if run_id else None
    again = request.command()
    if isinstance(refusal, private.WrongMode):
        refusal.next = shell.chain(mishaps.mend_permissions(refusal, place), again)
    elif mishaps.is_out_of_space(refusal):
        refusal = mishaps.make_room(refusal, run, again)
    elif isinstance(refusal, Unreadable) and isinstance(request, requests.RunPlan):
        refusal.next = shell.chain(refusal.next, again)
    elif refusal.code == "bad-plan" and isinstance(request, requests.RunPlan) and place:
        with contextlib.suppress(Refusal, OSError):
            missing_plan.mend(refusal, request, place)
    refusal.next = refusal.next or _usual_next(refusal, request, run)
    if isinstance(refusal, Blocked | Unreadable):
        refusal.notices = _notices(run, place)
    whereabouts.mend(refusal, request, typed_in)
    return refusal


def _learn_from(request: requests.Request) -> None:
    """A ``next`` repeats the check, even if the verb stopped before it had looked at that."""
    if isinstance(request, requests.RunPlan):
        secrets.learn_from_command(request.verify or "")
    if isinstance(request, requests.Integrate | requests.VerifyRun):
        secrets.learn_from_command(" ".join(request.check))


def _place(request: requests.Request) -> Place | None:
    with contextlib.suppress(Refusal, OSError):
        return locate(Path(getattr(request, "repo", None) or "."))
    return None


def _usual_next(refusal: Refusal, request: requests.Request, run: Run | None) -> str:
    if isinstance(request, requests.RunPlan):
        return request.command()
    if isinstance(refusal, Blocked) and run:
        return requests.Resume(run_id=run.id).command()
    return shell.line("cework", request.verb, "--help")


def _notices(run: Run | None, place: Place | None) -> list[Notice]:
    with contextlib.suppress(Refusal, OSError):
        if run:
            return notices.of_run(run)
        if place:
            return notices.of_checkout(Checkout(place))
    return []
