"""The files that define an eval: the answer form, the fixtures and a skill's map."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import pytest
import yaml
from msgspec import Meta, Struct

from pytest_cework.data import EVALS

T = TypeVar("T")
Name = Annotated[str, Meta(pattern=r"\A[A-Za-z][A-Za-z0-9_-]*\Z", max_length=40)]
Group = Literal["activation", "identity", "workspace", "visibility", "tail"]

ARGV = "next_argv"
"""``next_commands`` again, quoted as for a shell, for criteria about argument boundaries."""


class Strict(Struct, kw_only=True, forbid_unknown_fields=True):
    """A mistyped key is an error: a criterion that is silently ignored would always pass."""


class Criterion(Strict):
    """One thing that a pass demands. Every test that is given must hold of the field's values."""

    demand: str
    field: str
    one_of: list[str] = []
    has: list[str] = []
    in_order: list[str] = []
    lacks: list[str] = []
    matches: list[str] = []
    """Regular expressions that some one value matches, all of them."""
    never: list[str] = []
    at_most: int | None = None
    """A limit on how often ``matches`` is satisfied, or without it on the distinct values."""
    until: list[str] = []
    """Judge only the values that come before the first of these."""

    def __post_init__(self) -> None:
        tests = (self.one_of, self.has, self.in_order, self.lacks, self.matches, self.never)
        if not any(tests) and self.at_most is None:
            raise ValueError(f"{self.demand!r} tests nothing")
        for pattern in self.matches + self.never:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"bad pattern {pattern!r}: {error}") from None


class Field(Strict):
    """One key of an answer. With ``options``, its vocabulary is closed."""

    shape: Literal["one", "many", "mapping", "files", "commands"]
    about: str
    options: dict[str, str] = {}


class Form(Strict):
    """What every answer holds, and the criteria that every answer must meet."""

    format: Literal[1]
    fields: dict[str, Field]
    rules: list[Criterion]


class Situation(Strict):
    """What an agent is told, and what is demanded of its answer."""

    host: str = ""
    caller: str = ""
    facts: list[str] = []
    prompt: str = ""
    ask: str = ""
    what_if: str = ""
    criteria: list[Criterion] = []


class Variant(Situation, kw_only=True):
    """One variant of a matrix fixture. Its lists add to the fixture's, and its text replaces."""

    name: Name


class Fixture(Situation, kw_only=True):
    """One file in ``evals/``."""

    format: Literal[1]
    id: Name
    title: str
    groups: list[Group]
    control: Name
    """The nearest fixture in which the right decision is a different one."""
    topics: list[str]
    arms: list[Variant] = []

    def cases(self) -> dict[str, Situation]:
        """The situations to put to an agent, by name: one for each arm, or the fixture's own."""
        return {f"{self.id}-{arm.name}": self._with(arm) for arm in self.arms} or {self.id: self}

    def _with(self, arm: Variant) -> Situation:
        return Situation(
            host=arm.host or self.host,
            caller=arm.caller or self.caller,
            facts=self.facts + arm.facts,
            prompt=arm.prompt or self.prompt,
            ask=arm.ask or self.ask,
            what_if=arm.what_if or self.what_if,
            criteria=self.criteria + arm.criteria,
        )


class SkillMap(Strict):
    """Which of a skill's files each topic activates."""

    format: Literal[1]
    name: Name
    topics: dict[str, list[str]]


def read(path: Path, kind: type[T]) -> T:
    """Read a YAML file as ``kind``, or say what is wrong with it."""
    try:
        return msgspec.convert(yaml.load(path.read_bytes(), yaml.CSafeLoader), kind)
    except (OSError, yaml.YAMLError, msgspec.ValidationError) as error:
        raise pytest.UsageError(f"{path}: {error}") from None


@cache
def form() -> Form:
    """The answer form."""
    return read(EVALS / "form.yaml", Form)


def load_fixtures(directories: Iterable[Path] = ()) -> dict[str, Fixture]:
    """The shipped fixtures, then those in ``directories``, by id."""
    paths = sorted(EVALS.glob("E*.yaml"))
    for directory in directories:
        if not (own := sorted([*directory.glob("*.yaml"), *directory.glob("*.yml")])):
            raise pytest.UsageError(f"{directory} holds no fixture (*.yaml)")
        paths += own
    loaded = [(path, read(path, Fixture)) for path in paths]
    ids = [fixture.id for _, fixture in loaded]
    for position, (path, fixture) in enumerate(loaded):
        if fixture.id in ids[:position]:
            raise pytest.UsageError(f"{path}: the id {fixture.id} is taken")
        if fixture.control not in ids:
            raise pytest.UsageError(f"{path}: its control {fixture.control} is not a fixture")
        if fault := next(iter(_faults(fixture)), None):
            raise pytest.UsageError(f"{path}: {fault}")
    return {fixture.id: fixture for _, fixture in loaded}


def _faults(fixture: Fixture) -> Iterable[str]:
    cases = fixture.cases()
    if len(cases) < len(fixture.arms):
        yield "two arms have the same name"
    for name, case in cases.items():
        for key in ("host", "caller", "prompt", "criteria"):
            if not getattr(case, key):
                yield f"{name} has no {key}"
        for criterion in case.criteria:
            yield from _unknown_words(criterion)


def _unknown_words(criterion: Criterion) -> Iterable[str]:
    field = form().fields.get("next_commands" if criterion.field == ARGV else criterion.field)
    if field is None:
        yield f"{criterion.field} is not a field of the answer"
    elif field.options:
        words = criterion.one_of + criterion.has + criterion.in_order + criterion.lacks
        for word in words + criterion.until:
            if word.rpartition("=")[2] not in (*field.options, "null"):
                yield f"{word} is not an option of {criterion.field}"
