"""The units of a plan as people write it: where each begins and ends, and how they relate."""

from __future__ import annotations

import graphlib
import re
from typing import NamedTuple

from cework.plan import dependencies, fields, files, headings, lookalikes, outline
from cework.plan.outline import BULLET, DASH
from cework.plan.units import Line, Plan, PlannedUnit
from cework.protocol.errors import Refusal

MAX_UNITS = 1000

_BOLD_OR_BOX = re.compile(r"\*\*|[-*] \[")
_HEADS_THE_UNITS = re.compile(r"\b(?:units|phase)\b", re.IGNORECASE)
_FINISHED = re.compile(
    rf"""(?: \s{DASH}+\s (?:COMPLETED?|DONE)        # in capitals, for "State - done" is a title
           | \s[(\[] (?i:completed?|done) [)\]]
         )$""",
    re.VERBOSE,
)


class _Passage(NamedTuple):
    """Lines that start with a unit's id. They define that unit, or only talk about it."""

    id: str
    head: re.Match[str]
    lines: list[Line]
    is_listed: bool  # under a heading such as "Implementation Units"

    def is_definition(self) -> bool:
        return bool(self.lines[0].level or fields.read(self.lines[1:]))


def parse(data: bytes, name: str) -> Plan:
    """Read a plan. ``name`` is for messages, which point at a line."""
    plan = read_units(outline.lines(data, name, "bad-plan"), name, "U")
    if not plan.units:
        reason = f"{name}:1: no units; start each with a heading such as '### U1. Title'"
        raise Refusal("bad-plan", reason)
    return plan


def read_units(lines: list[Line], name: str, prefix: str) -> Plan:
    """The units whose ids start with ``prefix``: U in a plan, and P in a brief."""
    lines = _undecorated(lines, prefix)
    chosen, warnings = _choose(_passages(lines, prefix), name)
    if len(chosen) > MAX_UNITS:
        raise Refusal("too-large", f"{name} has {len(chosen):,} units; the limit is {MAX_UNITS:,}")
    if chosen:
        warnings += lookalikes.review(lines, {k: each.lines for k, each in chosen.items()}, name)
    order = list(chosen)
    units = {key: _unit(passage, order, name, warnings) for key, passage in chosen.items()}
    _refuse_cycle(units, name)
    inside = {line.number for passage in chosen.values() for line in passage.lines}
    return Plan(units, [line for line in lines if line.number not in inside], warnings)


def _undecorated(lines: list[Line], prefix: str) -> list[Line]:
    """A decorated id starts a unit, unless the plan defines that unit without decoration."""
    defined = {passage.id for passage in _passages(lines, prefix) if passage.is_definition()}
    found = []
    for line in lines:
        plain = line._replace(text=headings.undecorated(line.text) or "")
        head = _head(plain, prefix, is_nested=False)
        is_new = head is not None and prefix + head["number"].lower() not in defined
        found.append(plain if is_new else line)
    return found


def _passages(lines: list[Line], prefix: str) -> list[_Passage]:
    passages = []
    current: _Passage | None = None
    is_listed = False
    for line in lines:
        is_nested = current is not None and outline.belongs_under(line, current.lines[0])
        head = _head(line, prefix, is_nested)
        if head:
            current = _Passage(prefix + head["number"].lower(), head, [line], is_listed)
            passages.append(current)
        elif line.level and not is_nested:
            current = None
            is_listed = bool(_HEADS_THE_UNITS.search(line.text))
        elif current:
            current.lines.append(line)
    return passages


def _head(line: Line, prefix: str, is_nested: bool) -> re.Match[str] | None:
    """The id and title with which a line starts a passage, if it does."""
    head = headings.HEAD.fullmatch(line.text)
    if not head or bool(head["in_brief"]) != (prefix == "P"):
        return None
    if line.level:
        return head
    if is_nested and not _BOLD_OR_BOX.match(line.text):
        return None
    return head if head["mark"] else None


def _choose(passages: list[_Passage], name: str) -> tuple[dict[str, _Passage], list[str]]:
    """The passage of each unit, and warnings. A bare list item serves if nothing better does."""
    defined = _definitions(passages, name)
    chosen: dict[str, _Passage] = {}
    warnings = []
    for passage in passages:
        if passage.id in defined:
            if passage is defined[passage.id]:
                chosen[passage.id] = passage
        elif passage.is_listed:
            chosen.setdefault(passage.id, passage)
        elif passage.id not in chosen:
            where = f"{name}:{passage.lines[0].number}"
            warnings.append(
                f"{where}: {passage.id} has no Goal or Files, so it is not read as a unit"
            )
    return chosen, warnings


def _definitions(passages: list[_Passage], name: str) -> dict[str, _Passage]:
    defined: dict[str, _Passage] = {}
    for passage in filter(_Passage.is_definition, passages):
        if passage.id in defined:
            where = f"{name}:{passage.lines[0].number}"
            first = defined[passage.id].lines[0].number
            raise Refusal("bad-plan", f"{where}: {passage.id} is already defined on line {first}")
        defined[passage.id] = passage
    return defined


def _unit(passage: _Passage, order: list[str], name: str, warnings: list[str]) -> PlannedUnit:
    body = passage.lines[1:]
    found = fields.read(body)
    if "dependencies" not in found:
        dependencies.refuse_misspelt_label(body, name)
    needs = dependencies.read(passage.id, found.get("dependencies", []), order, name)
    if needs.warning:
        warnings.append(needs.warning)
    title = " ".join(passage.head["title"].replace("**", "").split()) or passage.id
    return PlannedUnit(
        id=passage.id,
        title=title,
        line=passage.lines[0].number,
        text=outline.source(passage.lines),
        dependencies=needs.ids,
        files=files.paths(found.get("files", [])),
        shared=_names(found.get("shared", [])),
        resources=_names(found.get("resources", [])),
        declared=needs.declared,
        ticked=passage.head["box"] in ("x", "X") or bool(_FINISHED.search(title)),
    )


def _names(field: list[Line]) -> tuple[str, ...]:
    text = ",".join(re.sub(BULLET, "", line.text) for line in field)
    names = [name.strip("`. ").casefold() for name in re.split("[,;]", text)]
    return tuple(name for name in names if not fields.says_nothing(name))


def _refuse_cycle(units: dict[str, PlannedUnit], name: str) -> None:
    graph = {unit.id: unit.dependencies for unit in units.values()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        where = f"{name}:{units[cycle[0]].line}"
        raise Refusal("bad-plan", f"{where}: dependency cycle: {' needs '.join(cycle)}") from None
