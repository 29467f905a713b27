"""``conformance --base REF``: fail a change only on what it newly breaks."""

from __future__ import annotations

import tempfile
from pathlib import Path

import pytest

from pytest_cework.drivers.choice import Choice
from pytest_cework.reports import verdict
from pytest_cework.reports.model import Check, Report
from pytest_cework.reports.text import count
from pytest_cework.runner import child
from pytest_cework.runner.source import Source


class Baseline:
    """The controller under test as it was at an earlier commit of its repository."""

    def __init__(self, config: pytest.Config) -> None:
        self.source = Source(Choice.of(config), "--base")
        self.ref: str = config.option.base
        commit = self.source.find(self.ref)
        if not commit:
            raise pytest.UsageError(f"--base: {self.ref} is no commit of {self.source.root}")
        self.commit = commit
        self.workers = config.getoption("numprocesses", None) or 0

    def excuse(self, report: Report, subject: list[str]) -> None:
        """Run the failing checks at the base, and accept those that end the same way there."""
        report.subject["base"] = f"{self.ref} ({self.commit[:10]})"
        suspects = {
            name: check
            for name, check in report.checks.items()
            if verdict.breaks(check) and check.outcome in ("fail", "unsupported")
        }
        if not suspects:
            return
        print(f"\nRunning {count(len(suspects), 'check')} again at {self.ref}.", flush=True)
        try:
            before = self._run(list(suspects), subject)
        except (pytest.UsageError, child.NoReport) as error:
            report.notes.append(
                f"The suite did not run at the base, so all failures count: {error}"
            )
            return
        for name, check in suspects.items():
            if name in before and before[name].outcome == check.outcome:
                check.outcome, check.known = "known-failure", f"The same at {self.ref}."

    def _run(self, names: list[str], subject: list[str]) -> dict[str, Check]:
        with tempfile.TemporaryDirectory(prefix="cework-base-") as scratch:
            clone = self.source.clone(self.commit, Path(scratch, "base"))
            args = [*subject, *self.source.options(clone), f"-n{self.workers}"]
            return child.conformance([*args, *(f"--check={name}" for name in names)]).checks
