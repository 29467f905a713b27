"""``conformance --base REF``: fail a change only on what it makes worse."""

from __future__ import annotations

import functools
import tempfile
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pytest
from msgspec.structs import replace

from pytest_cework.drivers.choice import Choice
from pytest_cework.reports import differences, known_failures, verdict
from pytest_cework.reports.known_failures import KnownFailure
from pytest_cework.reports.model import Change, Check, Report
from pytest_cework.reports.text import count
from pytest_cework.runner import child, expected, versions
from pytest_cework.runner.cache import Cache
from pytest_cework.runner.repeats import Repeats
from pytest_cework.runner.source import Source
from pytest_cework.runner.versions import Version

DOCUMENTS = "test_documents.py"
"""The checks that read the controller's pages. All others only run its code."""
LEFT_OUT = "the branch's settings leave this check out"


class Baseline:
    """The controller under test as it was at an earlier commit of its repository."""

    def __init__(self, config: pytest.Config, subject: list[str]) -> None:
        choice, option = Choice.of(config), config.option
        source = Source(choice, "--base")
        self.ref: str = option.base
        self.commit = source.require(self.ref, "--base")
        scratch = tempfile.TemporaryDirectory(prefix="cework-base-")
        config.add_cleanup(scratch.cleanup)
        clone = source.clone(self.commit, Path(scratch.name, "base"))
        if choice.own_settings():
            versions.lend_settings(source, clone)
        known = expected.name_of(config)
        self._base = Version(source, clone, subject, known)
        self._head = Version(source, source.root, subject, known)
        self._code = self._base.code(choice), self._head.code(choice)
        self._has_settings = choice.own_settings() is not None
        self._workers = f"-n{config.getoption('numprocesses', None) or 0}"
        self._selection = _selection(config)
        self.is_out_of_reach = self._has_settings and not self._selection and self._is_same_code
        """Whether the change leaves all the code as it was, so that only documents are checked."""
        places = ("--checkout", "--controller-cmd")
        options = [each for each in subject if not each.startswith(places)]
        self._cache = Cache([*options, *source.options(Path()), *self._selection], source.programs)

    @property
    def _is_same_code(self) -> bool:
        return self._code[0] == self._code[1]

    def compare(self, report: Report, runs: dict[str, str], *, is_whole: bool) -> None:
        """Fill in the changes, and accept every other failure.

        *runs* says what repeats a check. A run that ``is_whole`` has left out only what its
        ``--check``, ``--clause`` and ``-k`` say, and so may serve as a later run's base.
        """
        if is_whole and not self._is_same_code:
            self._keep(self._code[1], report.checks, report)
        report.subject["base"] = f"{self.ref} ({self.commit[:10]})"
        try:
            before = self._at_base(report)
            now = _endings(report.checks)
            repeats = Repeats(
                functools.partial(self._repeat, self._base, runs),
                functools.partial(self._repeat, self._head, runs),
            )
            if found := differences.changes(_endings(before), now):
                print(f"\nRepeating what differs, in {count(len(found), 'check')}.", flush=True)
            report.changes = repeats.confirm(found, now)
        except (pytest.UsageError, child.NoReport) as error:
            report.notes.append(
                f"The suite did not run at the base, so all failures count: {error}"
            )
            return
        if is_whole:
            for name in _left_out(before, report.checks):
                report.checks[name] = replace(before[name], outcome="unsupported", seen=LEFT_OUT)
                report.changes[name] = Change(kind="newly unsupported")
        self._judge(report, report.changes, before, repeats.unsteady)

    def _at_base(self, report: Report) -> dict[str, Check]:
        if self.is_out_of_reach:
            report.notes.append(
                f"The code is as at {self.ref}, so only its documents were checked."
            )
            return self._base.run([f"--check={DOCUMENTS}"])
        before = self._cache.get(self._code[0])
        if before is None:
            print(f"\nRunning the same checks at {self.ref}, once.", flush=True)
            before = self._base.run([*self._selection, self._workers])
            self._keep(self._code[0], before, report)
        elif self._has_settings and any(name.startswith(DOCUMENTS) for name in report.checks):
            before |= self._base.run([f"--check={DOCUMENTS}"])
        return before

    def _keep(self, code: str, checks: dict[str, Check], report: Report) -> None:
        try:
            self._cache.put(code, checks)
        except OSError as error:
            report.notes.append(f"The results could not be cached: {error.strerror}.")

    def _repeat(
        self, version: Version, runs: dict[str, str], names: Collection[str]
    ) -> dict[str, Check]:
        options = [f"--check={runs.get(name, name)}" for name in names]
        return version.run([*options, "-n2" if len(names) > 2 else "-n0"])

    def _judge(
        self,
        report: Report,
        changes: dict[str, Change],
        before: dict[str, Check],
        unsteady: dict[str, Check | None],
    ) -> None:
        lists = self._base.expected, self._head.expected
        for name, check in report.checks.items():
            if name in changes:
                changes[name].before = before[name].seen if name in before else ""
                _judge_change(name, check, changes[name], *lists)
            elif check.outcome == "error":
                report.checks[name] = unsteady.get(name) or check
            elif name in unsteady and check.outcome in ("fail", "known-failure", "unsupported"):
                check.outcome, check.known = "known-failure", check.known or verdict.UNSTEADY
            elif verdict.breaks(check) and check.outcome != "skip":
                check.outcome, check.known = "known-failure", f"The same at {self.ref}."
        lost = Counter(each.kind for each in changes.values() if not each.accepted)
        if lost["newly unsupported"]:
            checks = count(lost["newly unsupported"], "check")
            report.problems.append(f"{checks} found a surface at {self.ref} that has gone.")


def _left_out(before: dict[str, Check], now: dict[str, Check]) -> list[str]:
    """What passed in tests that a lower level, or one route fewer, has taken away."""
    tests = set(map(differences.owner, now))
    passed = [name for name, check in before.items() if check.outcome == "pass"]
    return [name for name in passed if differences.owner(name) not in tests]


def _judge_change(
    name: str, check: Check, change: Change, at_base: list[KnownFailure], now: list[KnownFailure]
) -> None:
    """A list accepts what has got worse only if this very change has written that into it."""
    if change.kind == "newly passing" or check.outcome == "error":
        if check.outcome == "fail":
            check.outcome, check.known = "known-failure", "It failed in more ways at the base."
        return
    entry, earlier = known_failures.find(now, name), known_failures.find(at_base, name)
    is_new_entry = entry and (not earlier or earlier.reason != entry.reason)
    if entry and is_new_entry and entry.covers(check.obligations):
        check.outcome, check.known = "known-failure", entry.reason
        change.accepted = entry.reason
    elif check.outcome == "known-failure":
        check.outcome, check.known = "fail", ""


def _selection(config: pytest.Config) -> list[str]:
    option = config.option
    options = [f"--check={each}" for each in option.check]
    options += [f"--clause={each}" for each in option.clause]
    return [*options, "-k", option.keyword] if option.keyword else options


def _endings(checks: dict[str, Check]) -> dict[str, differences.Ending]:
    return {name: differences.ending_of(name, check) for name, check in checks.items()}
