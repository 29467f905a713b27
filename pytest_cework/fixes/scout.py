"""A plugin for the child that runs the suite: it orders the tests, and stops at a suspect.

It reads a `Plan` from a directory, and each process keeps a journal there. Unlike the report, a
journal says which test found what, so that the next child can go on where this one stopped.
"""

from __future__ import annotations

import os
import time
from collections import Counter
from pathlib import Path

import msgspec
import pytest

from pytest_cework.contract import obligations
from pytest_cework.fixes import differences
from pytest_cework.fixes.differences import Endings, Record
from pytest_cework.reports import known_failures, verdict
from pytest_cework.reports.differences import Ending, ending_of
from pytest_cework.reports.model import Check
from pytest_cework.runner.collector import Phase
from pytest_cework.runner.items import check_id, judged_by, keep_only


class Plan(msgspec.Struct, kw_only=True):
    """Which of the selected tests to run, and in what order."""

    without: Record = {}
    """What is known of the controller without the bug."""
    done: set[str] = set()
    hints: list[str] = []
    files: list[str] = []
    """Test files that have caught bugs, the best first."""
    head: Record = {}
    """A run on HEAD, which tells the quick files from the slow."""
    patience: float | None = None
    """Stop for a suspect once this many seconds of testing have passed. None is never."""
    only_list: bool = False


class _Entry(msgspec.Struct):
    planned: list[str] = []
    ended: Record = {}


def write_plan(plan: Plan, directory: Path) -> list[str]:
    """The options that make a run follow ``plan``."""
    (directory / "plan").write_bytes(msgspec.json.encode(plan))
    return ["-p", __name__, f"--scout={directory}"]


def read_journals(directory: Path) -> tuple[Record, set[str]]:
    """What the tests that ended found, and the tests that were planned and did not end."""
    ended: Record = {}
    planned = set()
    for journal in sorted(directory.glob("journal-*")):
        for entry in msgspec.json.Decoder(_Entry).decode_lines(journal.read_bytes()):
            planned.update(entry.planned)
            ended |= entry.ended
    return ended, planned - ended.keys()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--scout", type=Path, metavar="DIR", help="follow the plan in DIR")


def pytest_sessionstart(session: pytest.Session) -> None:
    session.config.pluginmanager.register(_Scout(session))


class _Scout:
    def __init__(self, session: pytest.Session) -> None:
        self.session = session
        self.directory: Path = session.config.option.scout
        self.plan = msgspec.json.decode((self.directory / "plan").read_bytes(), type=Plan)
        self.running: dict[str, Check] = {}
        self.started = time.monotonic()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        keep_only(config, items, self._is_worth_running)
        items.sort(key=_Order(self.plan).place)

    def pytest_collection_finish(self) -> None:
        self._note(_Entry(planned=[check_id(item) for item in self.session.items]))
        self.started = time.monotonic()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool | None:
        return True if self.plan.only_list else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(report, "cework"):  # xdist made it up, for a worker that died.
            path, _, rest = report.nodeid.partition("::")
            test = f"{Path(path).name}::{rest}"
            self._end(test, {test: Ending("error")})
        elif not hasattr(report, "node"):  # A worker keeps its own journal.
            self._add(msgspec.convert(report.cework, Phase), report.when == "teardown")

    def _is_worth_running(self, item: pytest.Item) -> bool:
        test = check_id(item)
        if test in self.plan.done:
            return False
        return differences.can_differ(test, self.plan.without)

    def _add(self, phase: Phase, is_last: bool) -> None:
        for name, check in phase.checks.items():
            self.running[name] = verdict.worse(self.running.get(name, check), check)
        if not is_last:
            return
        checks, self.running = self.running, {}
        if phase.has_parts and checks[phase.test].outcome == "pass":
            del checks[phase.test]  # Its parts speak for it, as in a report.
        self._end(phase.test, {name: ending_of(name, checks[name]) for name in checks})

    def _end(self, test: str, endings: Endings) -> None:
        self._note(_Entry(ended={test: endings}))
        if self.plan.patience is None:
            return
        flag = self.directory / "suspect"  # Every worker sees it. xdist lets the others run on.
        if differences.suspects(test, endings, self.plan.without):
            flag.touch()
        if flag.exists() and time.monotonic() - self.started >= self.plan.patience:
            self.session.shouldstop = "a check may have caught the bug"

    def _note(self, entry: _Entry) -> None:
        with (self.directory / f"journal-{os.getpid()}").open("ab") as journal:
            journal.write(msgspec.json.encode(entry) + b"\n")


class _Order:
    """Hints, then files that have caught bugs, then quick files."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        tests: Counter[str] = Counter()
        seconds: dict[str, float] = {}
        for test, endings in plan.head.items():
            file = test.partition("::")[0]
            tests[file] += 1
            seconds[file] = seconds.get(file, 0) + sum(each.seconds for each in endings.values())
        self.cost = {file: seconds[file] / tests[file] for file in tests}

    def place(self, item: pytest.Item) -> tuple[int, int, float]:
        test, judged, file = check_id(item), judged_by(item), item.path.name
        hints, files = self.plan.hints, self.plan.files
        named = [number for number, hint in enumerate(hints) if _names(hint, test, judged)]
        return (
            min(named, default=len(hints)),
            files.index(file) if file in files else len(files),
            self.cost.get(file, 0),
        )


def _names(hint: str, test: str, judged: list[str]) -> bool:
    if hint in obligations.load():
        return not set(obligations.entrances(hint)).isdisjoint(judged)
    if hint in judged or hint in obligations.clauses_behind(judged):
        return True
    return known_failures.matches(hint, test)
