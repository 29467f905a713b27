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
from pytest_cework.contract import clauses, obligations
from pytest_cework.reports import terminal
from pytest_cework.runner.items import check_id, demand_of, judged_by


class Listed(NamedTuple):
    """A test function of the suite, with the parameters that judge a clause."""

    demand: str
    ids: list[str]
    deep: bool
    own: bool


class _Inventory:
    def __init__(self) -> None:
        self.checks: dict[str, dict[str, Listed]] = {}

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        deep = item.get_closest_marker("deep") is not None
        own = item.get_closest_marker("own") is not None
        names = judged_by(item)
        for key in (*obligations.clauses_behind(names), *obligations.spelled_out(names)):
            functions = self.checks.setdefault(key, {})
            name = check_id(item).partition("[")[0]
            listed = functions.get(name, Listed(demand_of(item), [], deep, own))
            ids = [*listed.ids, item.name]
            functions[name] = Listed(listed.demand, ids, listed.deep and deep, listed.own and own)


def inventory() -> dict[str, dict[str, Listed]]:
    """The test functions of each clause and obligation, by name. Nothing is run."""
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
    pages = [terminal.draw(_describe(each, checks)) for each in chosen]
    print("\n".join(pages), end="")
    return 0


def _describe(clause_id: str, checks: dict[str, dict[str, Listed]]) -> Iterator[RenderableType]:
    clause = clauses.load()[clause_id]
    yield Text.assemble((clause_id, "bold"), f" ({_kind(clause_id)}) {clause.text}")
    rows = []
    if clause.judged_by:
        rows.append(("judged by", f"{', '.join(clause.judged_by)}. {clause.reason}"))
    for name, obligation in obligations.of_clause(clause_id).items():
        found = [test for each in obligations.entrances(name) for test in checks.get(each, {})]
        rows.append((name, "\n  ".join([_statement(obligation), *dict.fromkeys(found)])))
    for name, listed in checks.get(clause_id, {}).items():
        cases = f" ({len(listed.ids)} cases)" if len(listed.ids) > 1 else ""
        rows.append(("--deep" if listed.deep else "check", f"{listed.demand}\n{name}{cases}"))
    yield terminal.pairs(rows or [("unchecked", "Nothing judges this clause.")])


def _statement(obligation: obligations.Obligation) -> str:
    words = [obligation.text]
    if obligation.same_as:
        words.append(f"The same as {obligation.same_as}.")
    if obligation.at:
        words.append(f"At {', '.join(obligation.at)}.")
    return " ".join(words)


def _kind(clause_id: str) -> str:
    if clauses.is_safety(clause_id):
        return "safety"
    return "core" if clauses.load()[clause_id].core else "contract"
