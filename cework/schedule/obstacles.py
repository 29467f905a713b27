"""What the user has done in the checkout that would stop the next sitting, and the way past it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from cework.foldin import lineage
from cework.foldin.checkpoint import plan_path
from cework.foldin.journal import Journal
from cework.protocol.text import shown
from cework.repo import aside, operations, wayback
from cework.repo.checkout import Checkout, dirt, locate
from cework.repo.git import Status
from cework.run.runs import Run
from cework.schedule import continuation
from cework.schedule.assignment import Assignment


class Clearing(NamedTuple):
    commands: tuple[str, ...] = ()
    """To run first."""
    accept_head: str | None = None
    sentences: tuple[str, ...] = ()
    """What the user is told of these, since a ``next`` is often pasted unread."""
    abort: str | None = None
    """What gives up a merge or a rebase instead."""


def survey(assignment: Assignment) -> Clearing:
    run = assignment.run
    checkout = run.checkout if run else Checkout(locate(Path(assignment.request.repo)))
    status = checkout.git.status()
    if Journal(checkout).read():
        return Clearing()  # the dirt is not the user's
    if checkout.unfinished_operation(status) or checkout.place.branch == "HEAD":
        return _between_commits(checkout, status)
    git, branch, head = checkout.git, checkout.place.branch, status.head
    back: list[aside.Step] = []
    arriving: set[bytes] = set()
    if run and status.branch != branch and not _goes_along(run, head):
        back = wayback.steps(git, status, branch, may_fork=True)
        arriving = wayback.arriving(git, branch)
        head = git.resolve(branch) or head
    steps = _making_room(assignment, status, arriving) + back
    commands, effects = [step.command for step in steps], [step.effect for step in steps]
    accepted = head[:12] if run and _has_moved_under_a_unit(run, head) else None
    if accepted:
        effects.append(f"merges onto {accepted}, which is not this run's")
    sentences = [f"The next command {effect}" for effect in effects if effect]
    return Clearing(tuple(commands), accepted, tuple(sentences))


def _between_commits(checkout: Checkout, status: Status) -> Clearing:
    """What else is in the way can be seen only once this is over."""
    if checkout.unfinished_operation(status):
        steps = operations.concluding(checkout, status)
    else:
        steps = [operations.onto_a_branch(checkout, status)]
    sentences = tuple(f"The next command {step.effect}" for step in steps)
    return Clearing((aside.chain(steps),), None, sentences, operations.aborting(checkout, status))


def _making_room(assignment: Assignment, status: Status, arriving: set[bytes]) -> list[aside.Step]:
    """``arriving`` is what the switch back to the run's branch will write."""
    run, plan = assignment.run, _plan_to_keep(assignment, status)
    kept = None if plan in arriving else plan
    others = dirt(status, run.manifest.byproducts if run else ()) - {kept}
    return aside.steps(assignment.checkout.git, status, others, but=kept, arriving=arriving)


def _plan_to_keep(assignment: Assignment, status: Status) -> bytes | None:
    """An edited plan is not stashed, unless it was a Git command that staged it during a check."""
    run, plan = assignment.run, plan_path(assignment.checkout, assignment.work.source)
    if plan is None or plan not in dirt(status):
        return None
    if run and plan in status.staged and shown(plan) in run.manifest.unrestored:
        return None
    return plan


def _goes_along(run: Run, head: str) -> bool:
    """Whether the branch that the user has switched to continues the run's own."""
    place, git = locate(run.checkout.top), run.checkout.git
    if place.branch == "HEAD" or not continuation.can_follow(run, place):
        return False
    tip = git.resolve(run.manifest.place.branch)
    return tip is None or git.contains(head, [tip])


def _has_moved_under_a_unit(run: Run, head: str) -> bool:
    unlanded = [unit for unit in run.manifest.units.values() if not unit.commit]
    waiting = [unit for unit in unlanded if unit.is_out or unit.attempt.has_result]
    return any(lineage.of(run, unit).heads[-1] != head for unit in waiting)
