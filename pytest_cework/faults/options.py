"""How much of the exhaustive checks to run, and the report of how much ran."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_cework.reports.model import Report

Tally = Callable[..., None]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cework-conformance", "cework: conformance")
    group.addoption(
        "--deep",
        action="store_true",
        help="take every crash point and repository shape, not a sample (slow)",
    )
    group.addoption(
        "--seed", type=int, default=0, metavar="N", help="choose another sample (default: 0)"
    )
    group.addoption(
        "--injector",
        choices=["strace", "portable"],
        help="how to inject faults (default: strace where it works)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "deep: an exhaustive check, which only --deep runs")
    if config.option.injector == "strace":
        from pytest_cework.faults import strace

        if not strace.usable():
            raise pytest.UsageError(
                "strace is missing or may not trace here; use --injector portable"
            )


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.option.deep:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("deep")])
        items[:] = [item for item in items if not item.get_closest_marker("deep")]


@pytest.fixture
def tally(record_property: Callable[[str, object], None]) -> Tally:
    """``tally(title, row, column=n, ...)`` adds to a table of counts in the report."""

    def add(title: str, row: str, **counts: int) -> None:
        record_property("cework", {"tally": title, "row": row, "counts": counts})

    return add


@pytest.hookimpl(optionalhook=True)
def pytest_cework_report(report: Report, records: list[Any]) -> None:
    from pytest_cework.reports.model import Table

    tables: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for record in records:
        if isinstance(record, dict) and "tally" in record:
            tables[record["tally"]][record["row"]].update(record["counts"])
        elif isinstance(record, dict) and "injector" in record:
            report.subject["injector"] = record["injector"]
    for title, rows in tables.items():
        columns = list(next(iter(rows.values())))
        cells = [[row, *(str(counts[name]) for name in columns)] for row, counts in rows.items()]
        report.tables.append(Table(title, ["", *columns], cells))
