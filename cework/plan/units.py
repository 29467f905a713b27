"""A plan once it has been read. Whatever only schedules units needs no parser."""

from __future__ import annotations

from typing import NamedTuple


class Line(NamedTuple):
    """A line of a plan or a brief."""

    number: int
    raw: str
    text: str  # empty inside a code fence or a comment, where nothing is structure
    level: int  # of a heading; 0 for any other line


class PlannedUnit(NamedTuple):
    id: str
    title: str
    line: int
    text: str
    dependencies: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    declared: bool = True  # false when the plan does not say what the unit depends on
    ticked: bool = False
    resources: tuple[str, ...] = ()  # what it needs to itself at run time, such as a port


class Plan(NamedTuple):
    units: dict[str, PlannedUnit]
    context: list[Line]  # every line outside the units
    warnings: list[str]
    preamble: str = ""  # what every packet of a brief carries
