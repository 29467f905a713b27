"""A stop of ``cework run``, with a ``next`` in terms of that command: one line that works (S5)."""

from __future__ import annotations

import contextlib

from cework.foldin import integration
from cework.protocol import requests, shell
from cework.protocol.codes import Code
from cework.protocol.errors import Blocked, Refusal, Remedy
from cework.run.runs import Run
from cework.run.state import Unit
from cework.schedule import continuation, obstacles
from cework.schedule.assignment import Assignment
from cework.worker.workspace import Workspace

# The same result would only be refused again.
_WANTS_ANOTHER_ATTEMPT: tuple[Code, ...] = (
    "collision",
    "conflict",
    "hook-rejected",
    "no-change",
    "undoes-unit",
    "verification-failed",
)
_MAY_BE_DECLINED: tuple[Code, ...] = (
    "check-keeps-rewriting",
    "hook-keeps-rewriting",
    "hook-rejected",
    "no-change",
    "secret-in-output",
    "undoes-unit",
    "unexpected-scope",
    "verification-failed",
)


def advise(
    refusal: Refusal, request: requests.RunPlan, assignment: Assignment, unit: Unit | None
) -> None:
    """Put a refusal that was meant for a host in a person's terms. It stopped ``unit``."""
    run = assignment.run
    if not isinstance(refusal, Blocked) or (run and refusal.code == "route-unavailable"):
        return
    if run and refusal.code == "recipient-locked":
        continuation.afresh(refusal, request, assignment.asked, assignment.work, run)
        return
    if run and unit:
        _describe_unit(refusal, run, unit)
        refusal.choices = _choices(refusal, request, run, unit)
        if refusal.code in _WANTS_ANOTHER_ATTEMPT:
            request = _retrying(request)
        else:
            request = _with_consent(refusal, request, unit)
    clearing = obstacles.Clearing()
    with contextlib.suppress(Refusal, OSError):  # then the next sitting will say what is wrong
        clearing = obstacles.survey(assignment)
    request = request.but(accept_head=clearing.accept_head or request.accept_head)
    first = refusal.remedy.first if refusal.remedy else None
    refusal.reason = ". ".join([refusal.reason, *clearing.sentences])
    refusal.next = shell.chain(first, *clearing.commands, request.command())
    if clearing.abort:
        refusal.choices["abort it"] = shell.chain(clearing.abort, request.command())


def without_spent_consent(request: requests.RunPlan, run: Run) -> requests.RunPlan:
    """The request, once the run has acted on the flags that are meant to be used once."""
    done = tuple(f"{name}:" for name in run.manifest.landings())
    take_up = tuple(each for each in request.take_up if not each.startswith(done))
    return request.but(
        retry=False,
        replace_run=None,
        accept_plan=None,
        accept_head=None,
        accept_path=tuple(each for each in request.accept_path if not each.startswith(done)),
        take_up=take_up,
        take_up_as=request.take_up_as if take_up else None,
    )


def _describe_unit(refusal: Refusal, run: Run, unit: Unit) -> None:
    if unit.blocker and unit.blocker.code == refusal.code:
        refusal.reason = unit.blocker.reason  # the cause alone
    refusal.reason = f"{unit.unit_id}: {refusal.reason}"
    if refusal.code == "commit-failed":
        refusal.reason += "; if a hook objects to the subject, set one with --commit-message"
    refusal.detail["unit_id"] = unit.unit_id
    if Workspace(run, unit).is_intact:
        refusal.detail["workspace"] = str(Workspace(run, unit).path)


def _choices(refusal: Refusal, request: requests.RunPlan, run: Run, unit: Unit) -> dict[str, str]:
    if refusal.code == "git-state-changed":
        return {"once undone": request.command()}
    if refusal.code == "changed-during-check" and refusal.remedy:
        regardless = _with_consent(refusal, request, unit).but(take_up_as=None)
        return {"once undone, take up whatever is written there": regardless.command()}
    if refusal.code == "no-change" and not unit.attempt.has_result:
        return {"take as done": request.but(done=(*request.done, unit.unit_id)).command()}
    if refusal.code not in _MAY_BE_DECLINED or not unit.attempt.has_result:
        return {}
    ways = integration.ways_to_decline(run, unit, request.command(), _retrying(request).command())
    if refusal.code == "undoes-unit":
        ways["accept"] = _with_consent(refusal, request, unit).command()
    return ways


def _with_consent(refusal: Refusal, request: requests.RunPlan, unit: Unit) -> requests.RunPlan:
    remedy = refusal.remedy or Remedy()
    accept_path = [f"{unit.unit_id}:{path}" for path in remedy.accept_path]
    take_up = [f"{unit.unit_id}:{path}" for path in remedy.take_up]
    return request.but(
        accept_path=(*request.accept_path, *accept_path),
        take_up=tuple(dict.fromkeys([*request.take_up, *take_up])),
        take_up_as=remedy.take_up_as or request.take_up_as,
    )


def _retrying(request: requests.RunPlan) -> requests.RunPlan:
    """What was accepted of one result is not accepted of the next."""
    return request.but(retry=True, accept_path=())
