"""The clauses of the contract, and our safety clauses, from ``fixtures/clauses.yaml``."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

import msgspec
import pytest

from pytest_cework.data import FIXTURES

FAMILIES = {
    "R": "Requirements",
    "AE": "Acceptance examples",
    "KTD": "Technical decisions",
    "E": "Eval scenarios",
    "S": "Safety clauses",
}


class Clause(msgspec.Struct, forbid_unknown_fields=True):
    """One promise. The head of the data file explains the fields."""

    text: str
    core: bool = False
    judged_by: list[str] = []
    reason: str = ""
    host_evals: list[str] = []


class Contract(msgspec.Struct):
    """Which text of the contract the clauses restate."""

    version: str
    repository: str
    commit: str
    documents: dict[str, str]
    """Their paths in the repository, by name."""

    def __str__(self) -> str:
        return f"{self.version} ({self.commit[:8]})"

    @property
    def links(self) -> dict[str, str]:
        """The address of each document. A stored report may say anything, so only plain HTTPS."""
        top = f"{self.repository}/blob/{self.commit}"
        links = {name: f"{top}/{path}" for name, path in self.documents.items()}
        return {name: url for name, url in links.items() if re.fullmatch(r"https://[\w./-]+", url)}


class _File(msgspec.Struct):
    contract: Contract
    clauses: dict[str, Clause]


def family(clause_id: str) -> str:
    """``"AE"`` for ``"AE17"``."""
    return clause_id.rstrip("0123456789")


def is_safety(clause_id: str) -> bool:
    """Whether a clause is one of ours, and not the contract's."""
    return family(clause_id) == "S"


@functools.cache
def _read() -> _File:
    return msgspec.yaml.decode((FIXTURES / "clauses.yaml").read_bytes(), type=_File)


def contract() -> Contract:
    """The version of the contract that this suite holds a controller to."""
    return _read().contract


@functools.cache
def load() -> dict[str, Clause]:
    """Every clause by id, in the contract's order."""
    clauses = _read().clauses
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
    name = term.strip().upper()
    if name == "CORE":
        return [clause_id for clause_id, clause in load().items() if clause.core]
    found = _members(name) or _range(name)
    if not found:
        spans = ", ".join(f"{ids[0]}-{ids[-1]}" for ids in map(_members, FAMILIES))
        raise pytest.UsageError(f"there is no clause {term!r}; choose from {spans} or core")
    return found


def _members(name: str) -> list[str]:
    return [clause_id for clause_id in load() if family(clause_id) == name]


def _range(name: str) -> list[str]:
    """The clauses of ``R37-R40``, or the one of ``R38``."""
    ids = list(load())
    first, last = name.split("-", 1) if "-" in name else (name, name)
    if first not in ids or last not in ids:
        return []
    return ids[ids.index(first) : ids.index(last) + 1]
