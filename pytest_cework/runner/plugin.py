"""Select checks, and describe how each one ended. This half runs wherever the tests run.

What it finds travels on pytest's own reports, as plain data, so a remote worker shares no files
with the `Collector` that adds it all up.
"""

from __future__ import annotations

import random
from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_cework.contract import clauses
from pytest_cework.contract.outcomes import Outcome, Unsupported
from pytest_cework.reports import known_failures
from pytest_cework.reports.model import Check
from pytest_cework.reports.text import clip, throughout, visible
from pytest_cework.reports.verdict import Suite
from pytest_cework.runner import hooks
from pytest_cework.runner.collector import KNOWN, SUITE, Collector
from pytest_cework.runner.items import check_id, clauses_of, demand_of, keep_only


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cework-report", "cework: reports")
    group.addoption(
        "--report",
        type=Path,
        metavar="DIR",
        help="write report.json, report.md, report.html and junit.xml there",
    )
    group.addoption(
        "--base",
        metavar="REF",
        help="compare with this Git ref, and fail on what has broken since",
    )
    group = parser.getgroup("cework-conformance", "cework: conformance")
    group.addoption(
        "--shuffle",
        type=int,
        metavar="SEED",
        help="run the checks in a random order, the same for the same seed",
    )
    group.addoption(
        "--clause",
        action="append",
        default=[],
        metavar="IDS",
        help="run only the checks of these clauses: R38,AE17 or R37-R40 or S or core",
    )
    group.addoption(
        "--check",
        action="append",
        default=[],
        metavar="ID",
        help="run only this check, function or file, as a report names it",
    )
    group.addoption(
        "--known-failures",
        metavar="FILE",
        help="accept the failures listed there, or in the list that ships for 'peer'",
    )


def pytest_configure(config: pytest.Config) -> None:
    if given := getattr(config, "workerinput", None):
        config.stash[KNOWN] = msgspec.convert(given["cework"], list[known_failures.KnownFailure])
        return
    clauses.select(config.option.clause)  # Refuse a bad id before any worker starts.
    name = config.option.known_failures
    config.stash[KNOWN] = known_failures.load(name) if name else []
    if not (config.option.collectonly or config.option.help or config.option.showfixtures):
        config.pluginmanager.register(Collector(config), "cework-collector")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    _take_stock(config, items)
    yield
    _select(config, items)
    if config.option.shuffle is not None:
        items.sort(key=lambda item: _lots(item, config.option.shuffle))


def _take_stock(config: pytest.Config, items: list[pytest.Item]) -> None:
    """List the checks before any is deselected, to tell a whole run from a part of one."""
    suite = config.stash[SUITE] = Suite()
    for item in items:
        if item.get_closest_marker("deep") and not config.getoption("deep", False):
            suite.deep[check_id(item)] = clauses_of(item)
        else:
            suite.expected[check_id(item)] = clauses_of(item)
    if hasattr(config, "workeroutput"):
        config.workeroutput["cework"] = msgspec.to_builtins(suite)


def _select(config: pytest.Config, items: list[pytest.Item]) -> None:
    ids, patterns = set(clauses.select(config.option.clause)), config.option.check
    if ids:
        keep_only(config, items, lambda item: not ids.isdisjoint(clauses_of(item)))
    if patterns:
        keep_only(config, items, lambda item: known_failures.matches_any(patterns, check_id(item)))


def _lots(item: pytest.Item, seed: int) -> list[float]:
    """A place in the order, the same on every worker. A class shares a scenario, so stays whole."""
    name = check_id(item)
    group = "::".join(name.split("::")[:2]) if item.getparent(pytest.Class) else name
    return [random.Random(f"{seed} {key}").random() for key in (group, name)]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    check = Check(outcome="pass", clauses=clauses_of(item), demand=demand_of(item))
    if call.excinfo:
        error = call.excinfo.value
        if isinstance(error, pytest.UsageError):
            pytest.exit(str(error))  # It would be the same for every other check.
        check.outcome = _classify(error)
        seen = call.excinfo.exconly() if check.outcome == "error" else str(error)
        seen = seen.partition("\nassert ")[0]  # After a message, pytest's own account repeats it.
        check.seen = visible(clip(seen, 200, 1000))
        if report.failed:
            check.trace = visible(_trace(item, call.excinfo, report))
    elif report.failed:  # A strict xfail that passed, or a plugin's own verdict.
        check.outcome, check.seen = "fail", visible(report.longreprtext)
    entry = known_failures.find(item.config.stash[KNOWN], check_id(item))
    if entry and check.outcome in ("fail", "unsupported"):
        check.outcome, check.known = "known-failure", entry.reason
        report.outcome, report.wasxfail = "skipped", entry.reason
    vars(report)["cework"] = (check_id(item), msgspec.to_builtins(check))
    return report


@pytest.hookimpl(wrapper=True)
def pytest_report_to_serializable() -> Generator[None, Any, Any]:
    # An enum in a record, or a file name that is not UTF-8 in a failure, would kill the worker.
    plain = msgspec.to_builtins((yield), enc_hook=str)
    return throughout(plain, lambda text: text.encode(errors="backslashreplace").decode())


def _classify(error: BaseException) -> Outcome:
    """A broken expectation is the controller's failure. Any other exception is the harness's."""
    if isinstance(error, Unsupported):
        return "unsupported"
    if isinstance(error, pytest.skip.Exception):
        return "skip"
    if isinstance(error, BaseExceptionGroup):
        return "fail" if all(_classify(each) == "fail" for each in error.exceptions) else "error"
    return "fail" if isinstance(error, AssertionError | pytest.fail.Exception) else "error"


def _trace(
    item: pytest.Item, excinfo: pytest.ExceptionInfo[BaseException], report: pytest.TestReport
) -> str:
    traceback = str(pytest.Item.repr_failure(item, excinfo, style="short"))
    parts = [traceback, *(f"--- {title}\n{text}" for title, text in report.sections)]
    return "\n\n".join(clip(part, 200, 1000) for part in parts)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    # xdist would take pytest.exit() in a worker for a crash, and lose the reason.
    try:
        return (yield)
    except pytest.exit.Exception as stop:
        if not hasattr(session.config, "workerinput"):
            raise
        session.shouldstop = stop.msg
        return True
