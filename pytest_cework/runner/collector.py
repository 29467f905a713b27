"""Add up what the tests found, on the controlling process, and publish it."""

from __future__ import annotations

import platform
import shlex
import time
from collections.abc import Generator
from importlib.metadata import version
from typing import Any

import msgspec
import pytest
from xdist.workermanage import WorkerController

from pytest_cework import jobs
from pytest_cework.contract import clauses
from pytest_cework.reports import judging, levels, publish, terminal, verdict
from pytest_cework.reports.known_failures import KnownFailure, matches
from pytest_cework.reports.model import PART, Check, Report
from pytest_cework.reports.text import count
from pytest_cework.runner import remote
from pytest_cework.runner.baseline import DOCUMENTS, Baseline

KNOWN = pytest.StashKey[list[KnownFailure]]()
SUITE = pytest.StashKey[verdict.Suite]()

# The options that say what is under test, which a rerun has to repeat.
SUBJECT_OPTIONS = (
    "--controller",
    "--checkout",
    "--controller-cmd",
    "--deep",
    "--level",
    "--seed",
    "--injector",
)


class Phase(msgspec.Struct):
    """What a worker says of a test's set-up, call or teardown."""

    test: str
    checks: dict[str, Check]
    """The test's own, those of its parts, and those of any step that it could not get past."""
    has_parts: bool
    left_parts_out: bool


class Collector:
    """Builds one `Report` from the reports of every worker."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.report = Report(job=jobs.named(config.args) or "conformance")
        self.report.contract = clauses.contract()
        self.checks: dict[str, Check] = {}
        self.running: dict[str, Check] = {}
        self.records: dict[str, list[Any]] = {}
        self.ran_whole: set[str] = set()
        self.found_by: dict[str, str] = {}
        self.started = time.monotonic()
        self.finished = False
        if config.option.base and self.report.job == "matrix":
            raise pytest.UsageError("the matrix has no --base; use `cework-check compare`")
        compared = config.option.base and self.report.job == "conformance"
        self.baseline = Baseline(config, subject_args(config)) if compared else None
        if self.baseline and self.baseline.is_out_of_reach:
            config.option.check = [DOCUMENTS]
        if config.option.report:
            publish.prepare(config.option.report)
        if any(not spec.endswith("popen") for spec in config.getoption("tx", [])):
            config.pluginmanager.register(remote.RemoteWorkers(config, self.report))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: WorkerController) -> None:
        node.workerinput["cework"] = msgspec.to_builtins(self.config.stash[KNOWN])
        node.workerinput["cework_checks"] = self.config.option.check  # which a base may narrow

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: WorkerController) -> None:
        if suite := getattr(node, "workeroutput", {}).get("cework"):
            self.config.stash[SUITE] = msgspec.convert(suite, verdict.Suite)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            seen = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E   ")
            self.checks[report.nodeid] = Check(
                outcome="error", seen=seen, trace=report.longreprtext
            )

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(report, "cework"):
            self._crashed(report)
            return
        phase = msgspec.convert(report.cework, Phase)
        name, check = phase.test, self._merged(report, phase.checks.pop(phase.test))
        for part_id, part in phase.checks.items():
            self._keep(part_id, part, report, name)
        if report.when != "teardown":
            self.running[report.nodeid] = check
            return
        self.records[name] = [value for key, value in report.user_properties if key == "cework"]
        if not phase.left_parts_out:
            self.ran_whole.add(name)
        if phase.has_parts and check.outcome == "pass":
            return
        if check.clauses or (verdict.breaks(check) and not self.records[name]):
            self._keep(name, check, report, name)

    def _merged(self, report: pytest.TestReport, phase: Check) -> Check:
        """The worst of a test's set-up, call and teardown so far."""
        earlier = self.running.pop(report.nodeid, phase)
        check = verdict.worse(earlier, phase)
        check.seconds = round(earlier.seconds + report.duration, 3)
        facts = {key: str(value) for key, value in report.user_properties if key != "cework"}
        check.facts = earlier.facts | facts
        return check

    def _keep(self, name: str, check: Check, report: pytest.TestReport, test: str) -> None:
        """Several tests may speak of one check, and the worst that is said stands."""
        if node := getattr(report, "node", None):
            check.worker = remote.address(node.gateway)
        if verdict.worse(self.checks.get(name, check), check) is check:
            self.checks[name], self.found_by[name] = check, test

    def _crashed(self, report: pytest.TestReport) -> None:
        """xdist made this report up for a worker that died."""
        check = self.running.pop(report.nodeid, Check(outcome="error"))
        if report.failed:
            path, _, rest = report.nodeid.partition("::")
            check.outcome, check.seen = "error", report.longreprtext
            self.checks[f"{path.rpartition('/')[2]}::{rest}"] = check

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            yield
        except (KeyboardInterrupt, pytest.exit.Exception, pytest.Session.Failed) as stop:
            if not str(stop).startswith("stopping after"):  # -x, where the failure is the news.
                self.report.problems.append(str(stop) or "Interrupted.")
        self.finished = True
        return True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.finished:
            return  # pytest has said what went wrong, and there are no results.
        try:
            self._conclude()
            self.report = publish.inert(self.report)
            session.exitstatus = self.report.conclude()
            if self.config.option.report:
                publish.write(self.report, self.config.option.report)
        except pytest.UsageError as error:
            self.report.problems.append(str(error))
            session.exitstatus = self.report.conclude()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.finished:
            colour = terminalreporter.hasmarkup
            terminalreporter.write(terminal.render(self.report, self.config.option.report, colour))

    def _conclude(self) -> None:
        report, config = self.report, self.config
        suite = config.stash.get(SUITE, verdict.Suite())
        stopped = bool(report.problems)
        report.checks = dict(sorted(self.checks.items()))
        if report.job == "conformance":
            self._judge(suite)
        report.problems += verdict.check_problems(report.checks)
        ran = self.records.keys() | self.checks.keys()
        if not ran and not stopped:
            report.problems.append("Nothing was selected.")
        elif suite.expected.keys() - ran:
            report.partial = f"{len(ran)} of {count(len(suite.expected), 'test')} ran."
        elif not self._collected_whole() and not stopped:
            report.partial = "Only part of the suite was collected."
        records = [record for name in sorted(self.records) for record in self.records[name]]
        config.hook.pytest_cework_report(config=config, report=report, records=records)
        if config.option.shuffle is not None:
            report.subject["order"] = f"--shuffle {config.option.shuffle}"
        machine = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
        report.subject["suite"] = f"cework {version('cework')} on {machine}"
        report.seconds = round(time.monotonic() - self.started, 1)

    def _judge(self, suite: verdict.Suite) -> None:
        report, whole = self.report, self._collected_whole()
        subject = subject_args(self.config)
        runs = {name: self._what_repeats(name) for name in report.checks}
        if self.baseline and not report.problems:
            narrowed = [self.config.getoption(each) for each in ("markexpr", "deselect", "maxfail")]
            self.baseline.compare(report, runs, is_whole=whole and not any(narrowed))
        for name, check in report.checks.items():
            if check.outcome != "pass" or name in (report.changes or {}):
                words = ["cework-check", "conformance", *subject, "--check", runs[name]]
                check.rerun = shlex.join(words)
        report.clauses = judging.judge_clauses(
            report.checks, suite, whole=whole, ran=self.ran_whole
        )
        if whole:
            levels.judge(report, suite, self.ran_whole)
        existing = [*suite.expected, *suite.deep] if whole else []
        verdict.review_known(report, self.config.stash[KNOWN], existing)

    def _what_repeats(self, name: str) -> str:
        """A check, or else the test in which it was found, if that is another's."""
        test = self.found_by.get(name, name)
        return name if matches(name.partition(PART)[0], test) else test

    def _collected_whole(self) -> bool:
        """False when checks were left out before we could count them, or no worker said."""
        if SUITE not in self.config.stash:
            return False
        if any(self.config.getoption(name, None) for name in ("ignore", "ignore_glob", "lf")):
            return False
        return not any(map(_names_a_part, self.config.args))


def _names_a_part(target: str) -> bool:
    """Whether a target is a test, a file or a test module, and not the whole suite."""
    return "::" in target or target.endswith(".py") or ".test_" in target


def subject_args(config: pytest.Config) -> list[str]:
    """The options that say what is under test, whether typed or configured."""
    args = []
    for flag in SUBJECT_OPTIONS:
        value = config.getoption(flag, None)
        if value is True:
            args.append(flag)
        elif value:
            args.append(f"{flag}={value}")
    return args
