"""Select checks, and describe how each one ended. This half runs wherever the tests run.

What it finds travels on pytest's own reports, as plain data, so a remote worker shares no files
with the `Collector` that adds it all up.
"""

from __future__ import annotations

import contextlib
import random
from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_cework.harness import signals
from pytest_cework.reports import known_failures
from pytest_cework.reports.model import Check
from pytest_cework.reports.text import clip, throughout, visible
from pytest_cework.reports.verdict import Suite
from pytest_cework.runner import endings, expected, hooks
from pytest_cework.runner.collector import KNOWN, SUITE, Collector, Phase
from pytest_cework.runner.items import check_id, judged_by, keep_only
from pytest_cework.runner.parts import PARTS, SHARED, Part, Parts
from pytest_cework.runner.selection import Selection


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cework-report", "cework: reports")
    group.addoption(
        "--report",
        type=Path,
        metavar="DIR",
        help="write report.md, report.html, report.json and the rest there",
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
        help="run only the checks of these: R38,AE17 or R37-R40 or R38.4 or S or core",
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
    config.addinivalue_line("markers", "own: a check of a verb or flag that only cework has")
    stops = contextlib.ExitStack()
    stops.enter_context(signals.as_ctrl_c())
    config.add_cleanup(stops.close)
    if given := getattr(config, "workerinput", None):
        config.stash[KNOWN] = msgspec.convert(given["cework"], list[known_failures.KnownFailure])
        config.option.check = given["cework_checks"]
        return
    Selection(config)  # Refuse a bad id before any worker starts.
    name = expected.name_of(config)
    config.stash[KNOWN] = known_failures.load(name) if name else []
    if not (config.option.collectonly or config.option.help or config.option.showfixtures):
        config.pluginmanager.register(Collector(config), "cework-collector")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    _take_stock(config, items)
    yield
    selection = Selection(config)
    keep_only(config, items, lambda item: selection.wants_test(check_id(item), judged_by(item)))
    if config.option.shuffle is not None:
        items.sort(key=lambda item: _lots(item, config.option.shuffle))


def _take_stock(config: pytest.Config, items: list[pytest.Item]) -> None:
    """List the checks before any is deselected, to tell a whole run from a part of one."""
    suite = config.stash[SUITE] = Suite()
    for item in items:
        if item.get_closest_marker("deep") and not config.getoption("deep", False):
            suite.deep[check_id(item)] = judged_by(item)
        else:
            suite.expected[check_id(item)] = judged_by(item)
    if hasattr(config, "workeroutput"):
        config.workeroutput["cework"] = msgspec.to_builtins(suite)


def _lots(item: pytest.Item, seed: int) -> list[float]:
    """A place in the order, the same on every worker. A class shares a scenario, so stays whole."""
    name = check_id(item)
    group = "::".join(name.split("::")[:2]) if item.getparent(pytest.Class) else name
    return [random.Random(f"{seed} {key}").random() for key in (group, name)]


@pytest.fixture
def parts(request: pytest.FixtureRequest) -> Parts:
    """``with parts.judge(name, *obligations):`` is a check by itself, and stops no other."""
    item, config = request.node, request.config
    made = item.stash[PARTS] = Parts(item, Selection(config), config.stash[KNOWN])
    return made


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    error = call.excinfo.value if call.excinfo else None
    if isinstance(error, pytest.UsageError):
        pytest.exit(str(error))  # It would be the same for every other check.
    if report.failed and not error:  # A strict xfail that passed, or a plugin's own verdict.
        error = AssertionError(report.longreprtext)
    name, parts = check_id(item), item.stash.get(PARTS, None)
    checks: dict[str, Check] = {}
    for part in [*_ended_parts(item, call), Part(name, judged_by(item), error)]:
        checks |= endings.checks_of(part, item, item.config.stash[KNOWN])
    if call.excinfo and report.failed:
        checks[name].trace = visible(_trace(item, call.excinfo, report))
    _tell_pytest(report, checks)
    phase = Phase(name, checks, parts is not None, parts is not None and parts.were_left_out)
    vars(report)["cework"] = msgspec.to_builtins(phase)
    return report


def _ended_parts(item: pytest.Item, call: pytest.CallInfo[None]) -> list[Part]:
    if call.when == "call" and PARTS in item.stash:
        return item.stash[PARTS].ended
    return item.stash.get(SHARED, []) if call.when == "teardown" else []


def _tell_pytest(report: pytest.TestReport, checks: dict[str, Check]) -> None:
    """To pytest a test fails if any of its checks does, and a known failure is an xfail."""
    failed = {name: each for name, each in checks.items() if each.outcome in ("fail", "error")}
    known = [each.known for each in checks.values() if each.known]
    if failed and not report.failed:
        report.outcome = "failed"
        report.longrepr = "\n".join(f"{name}: {each.seen}" for name, each in failed.items())
    elif known and not failed and (report.when != "teardown" or report.failed):
        report.outcome, report.wasxfail = "skipped", known[0]
        report.longrepr = report.longrepr or known[0]


@pytest.hookimpl(wrapper=True)
def pytest_report_to_serializable() -> Generator[None, Any, Any]:
    # An enum in a record, or a file name that is not UTF-8 in a failure, would kill the worker.
    plain = msgspec.to_builtins((yield), enc_hook=str)
    return throughout(plain, lambda text: text.encode(errors="backslashreplace").decode())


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
