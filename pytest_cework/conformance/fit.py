"""Tell a driver that no longer fits its controller from a controller that breaks the contract.

A check in which a verb exits 2 may have sent nonsense on purpose. So the common verbs are then
called once in their plainest form. A usage error there is the one finding, and the checks that met
it were not reached.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import pytest

from pytest_cework import Lab, Labs, Reply, Unit
from pytest_cework.conformance import plain
from pytest_cework.contract.outcomes import Lacking, Misfit, Unreached
from pytest_cework.drivers import gaps
from pytest_cework.drivers.pending import Pending
from pytest_cework.drivers.runs import digest
from pytest_cework.reports.model import PART

FILE = "test_driver.py"
CHECK = f"{FILE}::test_driver_fits"
_PLAIN = {step.verb: step.take for step in plain.STEPS.values()}


def _init_from_brief(unit: Unit) -> Reply:
    brief = unit.packet()
    run = replace(unit.run, id="run-2")
    return run.init(plan=None, plan_digest=None, prompt_brief=brief, prompt_digest=digest(brief))


def _prepare_another(unit: Unit, **options: object) -> Reply:
    return unit.run.unit("U2").prepare(None, **options)


CALLS: dict[str, Callable[[Unit], Reply]] = {
    **_PLAIN,
    "terminalize": Unit.terminalize,
    "checkpoint-plan": lambda unit: unit.run.call("checkpoint-plan"),
    "integrate --allowed-head": lambda unit: unit.integrate(allowed_head=unit.run.repo.head),
    "verify-run": lambda unit: unit.run.verify(),
    "status": lambda unit: unit.run.status(),
    "status --unit-id": Unit.status,
    "resume": lambda unit: unit.run.resume(),
    "resume --repo": lambda unit: unit.run.discover(),
    "reap": Unit.reap,
    "claim-fallback": Unit.claim_fallback,
    "complete-fallback": Unit.complete_fallback,
    "cleanup": lambda unit: unit.call("cleanup"),
    "cleanup --expect-job": lambda unit: unit.call("cleanup", abandon=True, expect_job="job"),
    "cleanup --expect-transport": lambda unit: unit.call(
        "cleanup", abandon=True, expect_transport=unit.run.repo.head
    ),
    "prepare --attempt-id": lambda unit: _prepare_another(unit, attempt_id="attempt-1"),
    "prepare --dependency": lambda unit: _prepare_another(unit, dependency=unit.id),
    "prepare --wave-id": lambda unit: _prepare_another(unit, wave_id="wave", wave_position=0),
    "init --prompt-brief": _init_from_brief,
}
"""Each verb, and each flag that only some calls have. Any answer will do but a usage error."""


class Rejection(NamedTuple):
    """A plain call that got a usage error."""

    verb: str
    """The one that exited, which may be a verb that the driver took for the call."""
    flag: str
    error: Misfit | Lacking

    def explains(self, pending: Pending) -> bool:
        flags = [word.partition("=")[0] for word in pending.process.argv]
        return pending.verb == self.verb and (not self.flag or self.flag in flags)


@functools.cache
def rejections(labs: Labs) -> dict[str, Rejection | None]:
    """For each of the `CALLS` that could be made, its usage error if it had one."""
    found: dict[str, Rejection | None] = {}
    with labs.open() as lab:
        lab.allow()
        unit = lab.controller.run().unit()
        for name in CALLS:
            verb = name.partition(" ")[0]
            if not found.get(verb):
                # An undeclared feature, or a step that needs the reply of one that has failed.
                with contextlib.suppress(Lacking, AssertionError):
                    found[name] = _try(name, lab, unit)
            if name in _PLAIN and found.get(name):
                break  # A flag that many verbs share would be told of for each.
        lab.sandbox.kill_all()
    return found


def _try(name: str, lab: Lab, unit: Unit) -> Rejection | None:
    verb, _, flag = name.partition(" ")
    controller = lab.controller
    try:
        reply = CALLS[name](unit)
        if not reply.is_usage_error:
            return None
        rejected = next(filter(_is_usage_error, reversed(controller.history)))
        if rejected.verb:
            controller.require_verb(rejected)
    except Lacking as error:
        if error.gap != "verb":
            raise
        return Rejection(controller.history[-1].verb, "", error)
    return Rejection(rejected.verb, flag, gaps.misfit(controller.driver, verb, flag, reply))


def _is_usage_error(pending: Pending) -> bool:
    return pending.process.popen.poll() == 2 and not pending.is_of_missing_verb


class Watch:
    """Notes the usage errors in each check's labs, and finds what is behind them."""

    def __init__(self) -> None:
        self.labs: Labs | None = None
        self.stop: Unreached | Lacking | None = None
        """Why not even a plain unit can be had, once that is known."""
        self._closed: list[Pending] = []
        # The error of a fixture is raised again for each test that shares it.
        self._explained: dict[BaseException, Unreached | Lacking] = {}

    def note(self, lab: Lab) -> None:
        """Call this as a lab closes."""
        self._closed += filter(_is_usage_error, lab.controller.history)

    def forget(self) -> None:
        """Call this between checks."""
        self._closed = []

    def cause(self, error: BaseException | None) -> Unreached | Lacking | None:
        """What to report for a check that ended in *error*, or in none, if a call did not fit."""
        found = self._explained.get(error) if error else None
        found = found or self._find()
        if found and error:
            self._explained[error] = found
        return found

    def _find(self) -> Unreached | Lacking | None:
        if self.labs is None:
            return None
        history = [pending for lab in self.labs.live for pending in lab.controller.history]
        rejected = [*self._closed, *filter(_is_usage_error, history)]
        if not rejected:
            return None
        for name, rejection in rejections(self.labs).items():
            if rejection and name in _PLAIN:
                self.stop = _ending(name, rejection)
                return self.stop
            if rejection and any(map(rejection.explains, rejected)):
                return _ending(name, rejection)
        return None


def _ending(name: str, rejection: Rejection) -> Unreached | Lacking:
    error = rejection.error
    return Unreached(CHECK + PART + name, error) if isinstance(error, Misfit) else error


WATCH = pytest.StashKey[Watch]()
