"""The clauses of the contract, and our safety clauses, from ``fixtures/clauses.yaml``."""

from __future__ import annotations

import functools
from collections.abc import Iterable

import msgspec
import pytest

from pytest_cework.data import FIXTURES

FAMILIES = {
    "R": "Requirements",
    "AE": "Acceptance examples",
    "E": "Eval scenarios",
    "S": "Safety clauses",
}


class Clause(msgspec.Struct, forbid_unknown_fields=True):
    """One promise. The head of the data file explains the fields."""

    text: str
    core: bool = False
    judged_by: list[str] = []
    reason: str = ""


class _File(msgspec.Struct):
    clauses: dict[str, Clause]


def family(clause_id: str) -> str:
    """``"AE"`` for ``"AE17"``."""
    return clause_id.rstrip("0123456789")


@functools.cache
def load() -> dict[str, Clause]:
    """Every clause by id, in the contract's order."""
    clauses = msgspec.yaml.decode((FIXTURES / "clauses.yaml").read_bytes(), type=_File).clauses
    for clause_id, clause in clauses.items():
        if family(clause_id) == "E":
            clause.judged_by = [clause_id]
            clause.reason = "The decision is the host model's; a check covers only its mechanics."
    return clauses


def select(terms: Iterable[str]) -> list[str]:
    """Expand ids, ranges (``R37-R40``), families (``S``) and ``core``, separated by commas."""
    chosen = {found for term in terms for part in term.split(",") for found in _expand(part)}
    return sorted(chosen, key=lambda clause_id: list(load()).index(clause_id))


def _expand(term: str) -> list[str]:
    ids, name = list(load()), term.strip().upper()
    if name == "CORE":
        return [clause_id for clause_id, clause in load().items() if clause.core]
    if name in FAMILIES:
        return [clause_id for clause_id in ids if family(clause_id) == name]
    first, last = name.split("-", 1) if "-" in name else (name, name)
    if first in ids and last in ids and (found := ids[ids.index(first) : ids.index(last) + 1]):
        return found
    spans = ", ".join(f"{each[0]}-{each[-1]}" for each in map(_expand, FAMILIES))
    raise pytest.UsageError(f"there is no clause {term!r}; choose from {spans} or core")
