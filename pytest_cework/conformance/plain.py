"""The five steps of the plainest unit, which tell a check's own failure from an earlier one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from pytest_cework import Labs, Reply, Unit
from pytest_cework.contract.outcomes import Breach, Unreached
from pytest_cework.drivers.reply import WrongWord
from pytest_cework.reports.model import PART

CHECK = "test_unit.py::test_plain_steps"


class Step(NamedTuple):
    verb: str
    obligation: str
    take: Callable[[Unit], Reply]


STEPS = {
    "READY": Step("init", "R8.3", lambda unit: unit.run.init()),
    "PREPARED": Step("prepare", "R13.5", Unit.prepare),
    "AUTHORING": Step("start", "R14.3", Unit.start),
    "INTEGRATION_PENDING": Step("wait", "R37.1", Unit.wait),
    "UNIT_COMMITTED": Step("integrate", "R38.1", Unit.integrate),
}
"""By the word that each should answer."""


@functools.cache
def failures(labs: Labs) -> dict[str, Unreached]:
    """For the word of the first step that fails, and of each after it: that failure."""
    with labs.open() as lab:
        unit, words = lab.controller.run().unit(), list(STEPS)
        for word, step in STEPS.items():
            try:
                step.take(unit).expect(word)
            except AssertionError as error:
                lab.failed = True
                stop = Unreached(CHECK + PART + step.verb, Breach(str(error), step.obligation))
                return dict.fromkeys(words[words.index(word) :], stop)
    return {}


def earlier_failure(labs: Labs, error: AssertionError) -> Unreached | None:
    """If a step failed that fails in the plainest unit too, that is no news about the check."""
    return failures(labs).get(error.wanted) if isinstance(error, WrongWord) else None


def failed_set_up(story: str, error: AssertionError) -> Unreached:
    """The checks that share a story are not to blame for a step of it."""
    step = STEPS.get(error.wanted) if isinstance(error, WrongWord) else None
    return Unreached(
        story + PART + "set-up", Breach(str(error), step.obligation) if step else error
    )
