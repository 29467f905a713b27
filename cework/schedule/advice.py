"""A stop of ``cework run``, with a ``next`` in terms of that command: one line that works (S5)."""

from __future__ import annotations

import contextlib
from typing import cast

from cework.foldin import history
from cework.foldin.checkpoint import plan_path
from cework.foldin.journal import Journal
from cework.protocol import requests, shell
from cework.protocol.errors import Blocked, Refusal
from cework.protocol.text import listing, shown
from cework.repo.checkout import dirt, locate
from cework.repo.git import Status
from cework.run.runs import Run
from cework.run.state import Unit
from cework.schedule import continuation
from cework.schedule.assignment import Assignment
from cework.worker.workspace import Workspace

_WANTS_ANOTHER_ATTEMPT = ("collision", "conflict", "verification-failed")


def advise(refusal: Refusal, again: requests.RunPlan, assignment: Assignment) -> None:
    """Rewrite a refusal that was meant for a host. ``again`` would repeat the command."""
    run = assignment.run
    if not isinstance(refusal, Blocked) or (run and refusal.code == "route-unavailable"):
        return
    if run and refusal.code == "recipient-locked":
        continuation.afresh(refusal, again, assignment.asked, assignment.work, run)
        return
    first = cast(str | None, refusal.detail.get("accept"))
    unit = assignment.begun.get(str(refusal.detail.get("unit_id")))
    choices = {"once undone": again.command()} if first else {}
    if run and unit:
        if unit.unit_id not in refusal.reason:
            refusal.reason = f"{unit.unit_id}: {refusal.reason}"
        if Workspace(run, unit).is_intact:
            refusal.detail["workspace"] = str(Workspace(run, unit).path)
        choices |= _choices(refusal, again, run, unit)
        first = first or _mend(refusal, run, unit)
        again = _with_consent(refusal, again, unit)
    refusal.detail["choices"] = choices
    steps = [again.command()]
    with contextlib.suppress(Refusal, OSError):  # what is left to do will show when it is repeated
        steps = _clear_the_way(refusal, again, assignment)
    refusal.next = shell.chain(first, *steps)


def without_spent_consent(request: requests.RunPlan, run: Run) -> requests.RunPlan:
    """The request, once the run has acted on the flags that are meant to be used once."""
    done = tuple(f"{name}:" for name in run.manifest.landings())
    return request.but(
        retry=False,
        replace_run=None,
        accept_plan=None,
        accept_head=None,
        accept_path=tuple(each for each in request.accept_path if not each.startswith(done)),
        take_up=tuple(each for each in request.take_up if not each.startswith(done)),
    )


def _choices(refusal: Refusal, again: requests.RunPlan, run: Run, unit: Unit) -> dict[str, str]:
    """The other ways on, where there is a result to decide about."""
    result = unit.attempt.transport
    if not result or not unit.stopped_by("unexpected-scope", "verification-failed"):
        return {}
    choices = {
        "review": run.checkout.command("show", result.commit[:12]),
        "once mended": again.command(),
    }
    if refusal.code == "unexpected-scope":
        choices["retry"] = _retrying(again).command()
    return choices | {"reject": run.abandon_command(unit)}


def _mend(refusal: Refusal, run: Run, unit: Unit) -> str | None:
    """The command, if there is one, that makes a workspace fit to be pinned."""
    if refusal.code == "untransportable" and refusal.next not in (None, run.retry_command(unit)):
        return shell.quietly(str(refusal.next))
    return None


def _with_consent(refusal: Refusal, again: requests.RunPlan, unit: Unit) -> requests.RunPlan:
    def shown_paths(key: str) -> list[str]:
        return [f"{unit.unit_id}:{path}" for path in cast(list[str], refusal.detail[key])]

    if refusal.code == "unexpected-scope":
        return again.but(accept_path=(*again.accept_path, *shown_paths("unexpected_paths")))
    if refusal.code == "changed-during-check":
        return again.but(
            take_up=tuple(dict.fromkeys([*again.take_up, *shown_paths("changed_paths")]))
        )
    if refusal.code in _WANTS_ANOTHER_ATTEMPT:
        return _retrying(again)
    return again


def _retrying(again: requests.RunPlan) -> requests.RunPlan:
    """What was accepted of one result is not accepted of the next."""
    return again.but(retry=True, accept_path=())


def _clear_the_way(refusal: Refusal, again: requests.RunPlan, assignment: Assignment) -> list[str]:
    """The steps past all that the user has done in the checkout, each of them said aloud."""
    checkout, run = assignment.checkout, assignment.run
    if Journal(checkout).read() or refusal.code in ("busy", "operation-in-progress"):
        return [again.command()]
    status = checkout.git.status()
    steps = _stash(refusal, assignment, status)
    if run is None:
        return [*steps, again.command()]
    head = status.head
    if status.branch != checkout.place.branch and not _goes_along(run, head):
        steps.append(checkout.command("switch", "--quiet", checkout.place.branch_name))
        head = checkout.git.resolve(checkout.place.branch) or head
    if _has_moved_under_a_unit(run, head):
        again = again.but(accept_head=head[:12])
        refusal.reason += f". The next command merges onto {head[:12]}, which is not this run's"
    return [*steps, again.command()]


def _stash(refusal: Refusal, assignment: Assignment, status: Status) -> list[str]:
    """An edit of the plan is not set aside, unless a Git command staged it during a check."""
    checkout, run = assignment.checkout, assignment.run
    plan = plan_path(checkout, assignment.work.source)
    dirty = dirt(status, run.manifest.byproducts if run else ())
    if run and plan in status.staged and shown(plan) in run.manifest.unrestored:
        plan = None
    others = dirty - {plan}
    if not others:
        return []
    what = "them" if listing(others) in refusal.reason else f"your changes to {listing(others)}"
    refusal.reason += f". The next command stashes {what}"
    return [checkout.stash_command(status, but=plan if plan in dirty else None)]


def _has_moved_under_a_unit(run: Run, head: str) -> bool:
    unlanded = [unit for unit in run.manifest.units.values() if not unit.commit]
    waiting = [unit for unit in unlanded if unit.is_out or unit.attempt.has_result]
    return any(history.lineage(run, unit).heads[-1] != head for unit in waiting)


def _goes_along(run: Run, head: str) -> bool:
    """Whether the branch that the user has switched to continues the run's own."""
    place, git = locate(run.checkout.top), run.checkout.git
    if place.branch == "HEAD" or not continuation.can_follow(run, place):
        return False
    tip = git.resolve(run.manifest.place.branch)
    return tip is None or git.contains(head, [tip])
