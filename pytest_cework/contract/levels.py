"""The order in which to write a controller. Each level takes in those before it."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

from pytest_cework.contract import clauses, obligations


class Level(NamedTuple):
    name: str
    features: tuple[str, ...]
    terms: str
    """Obligations and clauses, as ``--clause`` takes them."""


LEVELS = {
    1: Level("one plain unit", (), "R8.3 R13.5 R14.3 R37.1 R38.1"),
    2: Level(
        "a whole change, checked",
        ("verify-run",),
        "R13.3 R13.4 R14.1 R16.1 R18.2 R32.10 R33.1 R33.2 R33.3 R33.4 R33.5 R37.2 "
        "R38.2 R38.3 R38.4 R38.8 R38.9 S8.2",
    ),
    3: Level(
        "a guarded checkout",
        ("checkpoint", "cleanup"),
        "R12 R13 R14.2 R15 R16 R17 R18.1 R18.6 R19 R32.1 R32.8 R33 R37.3 R37.5 R38.5 "
        "R39.1 R39.2 R39.3 R39.5 R39.6",
    ),
    4: Level("the core", ("recovery", "fallback", "waves", "prompts"), "core"),
    5: Level("the contract", (), "R AE KTD"),
    6: Level("safety", (), "S"),
}
LAST = max(LEVELS)


def of_check(names: Iterable[str]) -> int:
    """The first level that has all the obligations among *names*. With none, the last."""
    found = [_first_levels()[name.partition("@")[0]] for name in obligations.spelled_out(names)]
    return max(found, default=LAST)


@functools.cache
def _first_levels() -> dict[str, int]:
    first: dict[str, int] = {}
    for number, level in LEVELS.items():
        for term in level.terms.split():
            for name in _obligations_of(term):
                first.setdefault(obligations.load()[name].same_as or name, number)
    return first


def _obligations_of(term: str) -> list[str]:
    if obligations.is_one(term):
        return [term]
    return [name for clause in clauses.select([term]) for name in obligations.of_clause(clause)]
