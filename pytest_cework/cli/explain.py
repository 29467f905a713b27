"""``cework-check explain``: what a clause says, and what judges it."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from typing import NamedTuple

import pytest
from rich.console import RenderableType
from rich.text import Text

from pytest_cework import usage
from pytest_cework.cli.suites import run_pytest
from pytest_cework.contract import clauses
from pytest_cework.reports import terminal
from pytest_cework.runner.items import check_id, clauses_of, demand_of


class Listed(NamedTuple):
    """A test function of the suite, with the parameters that judge a clause."""

    demand: str
    ids: list[str]
    deep: bool


class _Inventory:
    def __init__(self) -> None:
        self.checks: dict[str, dict[str, Listed]] = {}

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        deep = item.get_closest_marker("deep") is not None
        for clause_id in clauses_of(item):
            functions = self.checks.setdefault(clause_id, {})
            name = check_id(item).partition("[")[0]
            listed = functions.get(name, Listed(demand_of(item), [], deep))
            functions[name] = Listed(listed.demand, [*listed.ids, item.name], listed.deep and deep)


def inventory() -> dict[str, dict[str, Listed]]:
    """For each clause that has checks, its test functions by name. Nothing is run."""
    found, output = _Inventory(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = run_pytest("conformance", ["--collect-only", "--tb=short", "-q"], [found])
    if status:
        raise pytest.UsageError(f"cannot collect the suite:\n{output.getvalue()}")
    return found.checks


def main(argv: list[str]) -> int:
    """Print the chosen clauses, or all of them."""
    parser = usage.parser("explain")
    parser.add_argument("clauses", nargs="*", metavar="CLAUSE", help="R38, R37-R40, S or core")
    chosen = clauses.select(parser.parse_args(argv).clauses or clauses.FAMILIES)
    checks = inventory()
    pages = [terminal.draw(_describe(each, checks.get(each, {}))) for each in chosen]
    print("\n".join(pages), end="")
    return 0


def _describe(clause_id: str, checks: dict[str, Listed]) -> Iterator[RenderableType]:
    clause = clauses.load()[clause_id]
    yield Text.assemble((clause_id, "bold"), f" ({_kind(clause_id)}) {clause.text}")
    rows = []
    if clause.judged_by:
        rows.append(("judged by", f"{', '.join(clause.judged_by)}. {clause.reason}"))
    for name, listed in checks.items():
        cases = f" ({len(listed.ids)} cases)" if len(listed.ids) > 1 else ""
        rows.append(("--deep" if listed.deep else "check", f"{listed.demand}\n{name}{cases}"))
    yield terminal.pairs(rows or [("unchecked", "Nothing judges this clause.")])


def _kind(clause_id: str) -> str:
    if clauses.is_safety(clause_id):
        return "safety"
    return "core" if clauses.load()[clause_id].core else "contract"
