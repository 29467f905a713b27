"""The single statements into which the clauses are split, from ``fixtures/obligations/``.

A check names an obligation as ``R17.1``, or as ``R17.1@run`` at one of its entrances.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable

import msgspec
import pytest

from pytest_cework.contract import clauses
from pytest_cework.data import FIXTURES


class Obligation(msgspec.Struct, forbid_unknown_fields=True):
    """One thing that a controller must do, or must not."""

    text: str
    at: list[str] = []
    """The entrances at which it is judged, where there are several. The first is the usual one."""
    same_as: str = ""
    """The obligation that this one repeats, and whose checks it shares."""


class _File(msgspec.Struct):
    obligations: dict[str, Obligation | str]


@functools.cache
def load() -> dict[str, Obligation]:
    """Every obligation by id, in the contract's order."""
    listed: dict[str, Obligation | str] = {}
    for file in (FIXTURES / "obligations").glob("*.yaml"):
        listed |= msgspec.yaml.decode(file.read_bytes(), type=_File).obligations
    stated = {name: each for name, each in listed.items() if isinstance(each, Obligation)}
    repeated = {
        name: msgspec.structs.replace(stated[other], same_as=other)
        for name, other in listed.items()
        if isinstance(other, str)
    }
    return dict(sorted((stated | repeated).items(), key=lambda item: _place(item[0])))


def _place(obligation_id: str) -> tuple[int, int]:
    clause_id, _, number = obligation_id.partition(".")
    return list(clauses.load()).index(clause_id), int(number)


def clause_of(name: str) -> str:
    """``R17`` for ``R17.1@run``."""
    return name.partition(".")[0]


def of_clause(clause_id: str) -> dict[str, Obligation]:
    return {name: each for name, each in load().items() if clause_of(name) == clause_id}


def is_one(name: str) -> bool:
    """Whether a name is that of an obligation, and not of a whole clause."""
    return "." in name


def entrances(obligation_id: str) -> list[str]:
    """The names under which checks judge an obligation: one for each entrance."""
    obligation = _find(obligation_id)
    stated = obligation.same_as or obligation_id
    return [f"{stated}@{entrance}" for entrance in obligation.at] or [stated]


def meant_by(name: str) -> list[str]:
    """The one entrance that a name gives, or all of them if it gives none."""
    obligation_id, _, entrance = name.partition("@")
    found = entrances(obligation_id)
    if entrance:
        found = [each for each in found if each.endswith(f"@{entrance}")]
    if not found:
        raise pytest.UsageError(f"{obligation_id} is not judged at {entrance!r}")
    return found


def _find(obligation_id: str) -> Obligation:
    if obligation_id not in load():
        raise pytest.UsageError(f"there is no obligation {obligation_id!r}")
    return load()[obligation_id]


def text_of(name: str) -> str:
    return _find(name.partition("@")[0]).text


def spelled_out(names: Iterable[str]) -> list[str]:
    """The obligations among *names*, each at the entrance given or else at its usual one."""
    return list(dict.fromkeys(meant_by(name)[0] for name in names if is_one(name)))


def clauses_behind(names: Iterable[str]) -> list[str]:
    """The clauses that are named, those of the obligations, and those that repeat one of them."""
    given = list(names)
    repeating = [other for name in given for other in _repeats().get(name.partition("@")[0], ())]
    return list(dict.fromkeys(map(clause_of, [*given, *repeating])))


@functools.cache
def _repeats() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, obligation in load().items():
        found.setdefault(obligation.same_as, []).append(name)
    return found
