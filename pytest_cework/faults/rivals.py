"""Another run, which wants the checkout between a crash and its recovery."""

from __future__ import annotations

from pytest_cework.faults.host import SIBLINGS, StoryHost
from pytest_cework.harness.fakes.script import Script
from pytest_cework.harness.sandbox import wait_until

QUEUED = 1.5
"""Seconds after which a verb that has not answered is taken to be waiting its turn."""


def author(host: StoryHost) -> None:
    host.sibling = host.lab.controller.init("run-2").authored(Script().write(SIBLINGS))


class Rival:
    """Its fold-in is refused, or is held in its check."""

    def __init__(self, host: StoryHost) -> None:
        self._host, self._gate = host, host.lab.sandbox.gate("rival")
        self._fold = host.sibling.integrating(host.lab.agents.program(Script().wait(self._gate)))
        wait_until(lambda: self._gate.reached or not self._fold.process.running)
        self.is_checking = self._gate.reached

    def judge_undisturbed(self) -> None:
        """The run that crashed no longer has the checkout, whatever it has on record."""
        held, resume = self._host.repo.snapshot(), self._host.run.spawn("resume")
        wait_until(lambda: not resume.process.running, QUEUED)
        self._host.repo.assert_unchanged(held)
        self._gate.open()
        self._fold.result().expect("UNIT_COMMITTED")

    def judge_let_in(self) -> None:
        """Once the run that crashed has resumed, it keeps nobody out."""
        self._fold.result()
        self._host.run.recover().expect("RESUMED")
        self._host.sibling.integrate().expect("UNIT_COMMITTED")
