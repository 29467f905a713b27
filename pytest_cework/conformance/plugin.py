"""What the conformance job adds to a run: how deep it goes, a smoke test, and its tallies."""

import contextlib
import os
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from pytest_cework.conformance import fit, plain, scope, used
from pytest_cework.contract import levels
from pytest_cework.contract.outcomes import Unreached, Unsupported
from pytest_cework.drivers.base import Driver
from pytest_cework.drivers.choice import Choice
from pytest_cework.faults import strace
from pytest_cework.lab import Lab, Labs
from pytest_cework.reports.model import PART, Report, Table
from pytest_cework.runner.items import check_id, judged_by, keep_only
from pytest_cework.runner.parts import PARTS

Tally = Callable[..., None]

_EFFORTS = {
    "Generated edits": "Random scripts of a worker that were folded in, and the edits in them.",
    "Interleavings": "Random orders in which two hosts, the user and crashes took turns.",
    "Faults injected": "Kills and failed writes. One that missed its point left it untested.",
    "Questions of the model": (
        "Histories of verbs that were held against the model, for each set of units. Some lay "
        "behind a step that the controller may refuse, and did; some failed once and not again."
    ),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cework-conformance", "cework: conformance")
    group.addoption(
        "--deep",
        action="store_true",
        help="take every crash point and repository shape, not a sample (slow)",
    )
    group.addoption(
        "--level",
        type=int,
        choices=list(levels.LEVELS),
        metavar="N",
        help=f"run only the checks up to this level, from 1 (one plain unit) to {levels.LAST}",
    )
    group.addoption(
        "--seed", type=int, default=0, metavar="N", help="choose another sample (default: 0)"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "deep: an exhaustive check, which only --deep runs")
    config.addinivalue_line("markers", "cold: each call starts afresh, though it could be forked")
    config.addinivalue_line("markers", "on_routes: cases that each declared route adds to")
    config.stash[fit.WATCH] = fit.Watch()
    if config.option.cework_injector == "strace" and not strace.usable():
        raise pytest.UsageError("strace is missing or may not trace here; use --injector portable")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers() -> Generator[None, int, int]:
    """A check spends half its time waiting, for a cap to run out or a controller to poll."""
    cores = yield
    return cores if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ else cores * 2


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if hasattr(config, "workerinput") or config.option.collectonly:
        return
    choice = Choice.of(config)
    if choice != Choice():
        _smoke_test(choice.driver())


def _smoke_test(driver: Driver) -> None:
    """Stop with one message, not hundreds, if the program is no controller at all."""
    with tempfile.TemporaryDirectory() as root:
        try:
            with Labs(Path(root), driver).open() as lab:
                _show_signs_of_a_controller(lab)
        except (AssertionError, OSError, Unsupported) as error:
            seen = error if isinstance(error, Unsupported) else str(error).partition("\n")[0]
            message = f"{driver.name} does not speak the controller protocol: {seen}"
            raise pytest.UsageError(message) from None


def _show_signs_of_a_controller(lab: Lab) -> None:
    """One that refuses, or that lacks a verb or a flag, is a controller and gets a report."""
    unit = lab.controller.run().unit()
    try:
        begun = unit.run.init()
    except Unsupported:
        if lab.controller.spawn("prepare", "--help").result().ok:
            return
        raise
    if begun.is_usage_error or begun.word in ("BLOCKED", "REFUSED", "UNREADABLE"):
        return
    begun.expect("READY")
    with contextlib.suppress(Unsupported):
        prepared = unit.prepare()
        if prepared.ok:
            prepared.expect("PREPARED")
            if not (unit.workspace / ".git").exists():
                raise AssertionError(f"expected `prepare` to make a workspace; saw {prepared}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    for mark in metafunc.definition.iter_markers("on_routes"):
        names, contracts, cases_of = mark.args
        routes = scope.added_routes(Choice.of(metafunc.config))
        added = [case for name, route in routes.items() for case in cases_of(name, route)]
        metafunc.parametrize(names, [*contracts, *added], **mark.kwargs)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    def is_usual_or_named(item: pytest.Item) -> bool:
        return not item.get_closest_marker("deep") or check_id(item) in named

    named = {pattern.partition(PART)[0] for pattern in config.option.check}
    if not config.option.deep:
        keep_only(config, items, is_usual_or_named)
    level = scope.level(config)
    is_named = config.option.check and not config.option.level
    if level < levels.LAST and not is_named:
        keep_only(config, items, lambda item: levels.of_check(judged_by(item)) <= level)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    item.config.stash[fit.WATCH].forget()
    try:
        with _unless_misfit(item):
            return (yield)
    except Unreached:
        raise
    except AssertionError as error:
        raise _earlier_failure(item, error) or plain.failed_set_up(_story(item), error) from None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    try:
        with _unless_misfit(item):
            return (yield)
    except AssertionError as error:
        if unreached := _earlier_failure(item, error):
            raise unreached from None
        raise


@contextlib.contextmanager
def _unless_misfit(item: pytest.Item) -> Iterator[None]:
    """If a call in the block did not fit, neither its failures nor its refusals mean anything."""
    error = None
    try:
        yield
    except (Exception, Unsupported) as caught:
        error = caught
    if check_id(item) != fit.CHECK and (cause := item.config.stash[fit.WATCH].cause(error)):
        if PARTS in item.stash:
            item.stash[PARTS].ended.clear()
        raise cause.with_traceback(None) from None
    if error:
        raise error


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    yield
    used.record(item)


def _earlier_failure(item: pytest.Item, error: AssertionError) -> Unreached | None:
    labs = getattr(item, "funcargs", {}).get("cework_labs")
    return plain.earlier_failure(labs, error) if labs else None


def _story(item: pytest.Item) -> str:
    """The name of a test's set-up, which a class shares among its tests."""
    function, bracket, parameters = check_id(item).partition("[")
    shared = function.rpartition("::")[0] if item.getparent(pytest.Class) else function
    return shared + bracket + parameters


@pytest.fixture
def tally(record_property: Callable[[str, object], None]) -> Tally:
    """``tally(title, row, column=n, ...)`` adds to a table of counts in the report."""

    def add(title: str, row: str, **counts: int) -> None:
        record_property("cework", {"tally": title, "row": row, "counts": counts})

    return add


@pytest.hookimpl(optionalhook=True)
def pytest_cework_report(config: pytest.Config, report: Report, records: list[Any]) -> None:
    ours = [record for record in records if isinstance(record, dict)]
    for record in ours:
        if "injector" in record:
            report.subject["injector"] = record["injector"]
    report.subject["controller"] = _label(Choice.of(config))
    report.tables += _tally_tables([record for record in ours if "tally" in record])
    report.used = used.by_verb(ours)
    _require_level(config, report)


def _require_level(config: pytest.Config, report: Report) -> None:
    """A level that was asked for is missed by what cannot run too, in the core or not."""
    if not config.option.level or config.option.base or report.problems:
        return
    absent = [check for check in report.checks.values() if check.outcome in ("skip", "unsupported")]
    if any(not check.is_not_applicable for check in absent):
        report.problems.append(f"Level {config.option.level} has checks that could not run.")


def _label(choice: Choice) -> str:
    name = choice.command or choice.name or choice.driver().name
    if not choice.directory:
        return name
    argv = ["git", "-C", str(choice.directory), "rev-parse", "--short=8", "HEAD"]
    commit = subprocess.run(argv, capture_output=True, text=True).stdout.strip()
    return f"{name} at {commit}" if commit else name


def _tally_tables(tallies: list[dict[str, Any]]) -> list[Table]:
    sums: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for each in tallies:
        sums[each["tally"]][each["row"]].update(each["counts"])
    tables = []
    for title, rows in sums.items():
        columns = list(next(iter(rows.values())))
        cells = [[row, *(str(counts[name]) for name in columns)] for row, counts in rows.items()]
        tables.append(Table(title, ["", *columns], cells, _EFFORTS.get(title, "")))
    return tables
