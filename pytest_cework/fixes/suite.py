"""The conformance suite, as the user chose it, for any version of the controller."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_cework.conformance import plain
from pytest_cework.fixes import differences, scout
from pytest_cework.fixes.differences import Record
from pytest_cework.reports.model import PART, Check, Report
from pytest_cework.runner import cache, child
from pytest_cework.runner.source import Source

FEW = 4
"""So many tests take less time than it takes to start workers for them."""


class Pass(NamedTuple):
    """What one child got through."""

    ended: Record
    left: set[str]
    checks: dict[str, Check]


@dataclass(frozen=True)
class Suite:
    """A version is the directory of a clone."""

    source: Source
    settings: list[str]
    """Options for every run, such as ``--deep``."""
    selection: list[str]
    """Options that narrow the suite."""
    workers: str

    def follow(self, version: Path, plan: scout.Plan) -> Pass:
        """Run the chosen checks, as far as ``plan`` says."""
        workers = "0" if plan.only_list else self.workers
        return self._scouted(version, plan, [*self.selection, f"--numprocesses={workers}"])

    def run(self, version: Path, names: Sequence[str]) -> Record:
        """Run just these tests, or parts of tests."""
        options = [f"--check={name}" for name in names]
        if len(names) > FEW:
            options.append(f"--numprocesses={self.workers}")
        return self._scouted(version, scout.Plan(), options).ended

    def whole(self, version: Path) -> Record:
        """Run all the chosen checks."""
        done = self.follow(version, scout.Plan())
        if done.left:
            raise child.NoReport(f"it stopped before {min(done.left)}")
        return differences.record_of(done.checks)

    def why_no_unit_lands(self, version: Path) -> str:
        """What stops the plainest unit on its way to a commit, if anything does."""
        try:
            checks = self._report(version, [f"--check={plain.CHECK}"]).checks
        except child.Refused as error:
            return str(error)
        # Other checks, such as the search of every lab for secrets, may fail while the unit lands.
        for step in plain.STEPS.values():
            check = checks.get(plain.CHECK + PART + step.verb) or checks.get(plain.CHECK)
            if not check or check.outcome != "pass":
                return check.seen if check and check.seen else f"`{step.verb}` did not pass"
        return ""

    def fingerprint(self) -> str:
        """It changes with the options, and with any file of the plugin."""
        basis = repr([self.settings, self.selection, cache.of_the_suite()])
        return hashlib.sha256(basis.encode()).hexdigest()

    def _scouted(self, version: Path, plan: scout.Plan, options: list[str]) -> Pass:
        with tempfile.TemporaryDirectory(prefix="cework-scout-") as scratch:
            report = self._report(version, [*options, *scout.write_plan(plan, Path(scratch))])
            ended, left = scout.read_journals(Path(scratch))
        return Pass(ended, left, report.checks)

    def _report(self, version: Path, options: list[str]) -> Report:
        subject = [*self.settings, *self.source.options(version)]
        report = child.conformance([*subject, *options], own_session=True)
        for name, check in report.checks.items():
            if "::" not in name and check.outcome == "error":  # Its checks would all seem to miss.
                raise pytest.UsageError(f"the suite cannot collect {name}: {check.seen}")
        return report
