"""Sections that look like units and were not read as any. None is passed over in silence (S8)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cework.plan import fields, files
from cework.plan.outline import BULLET
from cework.plan.units import Line
from cework.protocol.errors import Refusal

_ID = re.compile(r"\b(?:Unit\s+U?|U[- ]?)0*(\d{1,6}(?:\.\d+)*[a-z]?)\b", re.IGNORECASE)
_NUMBERED = re.compile(r"\W*(?:(?:step|task|part|item)\s+)?\d", re.IGNORECASE)
_A_STEP = re.compile(r"\W*(?:step|task|part|item|unit)\s", re.IGNORECASE)
_LEAD = re.compile(rf"(\s*)({BULLET})?(\[[ xX]\]\s+)?([*_]{{2}})?")
_SUMMARY = re.compile(r"\W*(?:overview|summary|context|background|scope)\W*", re.IGNORECASE)
_SET_ASIDE = re.compile(
    r"""(?: ^ | [(\[] | \s[-\u2013\u2014]\s ) \W*
        (?: deferred | dropped | removed | cancell?ed | superseded | skipped | rejected | future
          | alternatives? | out\ of\ scope
        ) \b
      | ~~""",
    re.IGNORECASE | re.VERBOSE,
)


class _Section(NamedTuple):
    head: Line
    above: tuple[Line, ...]
    """The headings that it lies under, the outermost first."""
    body: list[Line]

    def is_set_aside(self) -> bool:
        """By its own heading, or by one above it other than the plan's title."""
        parents = [heading for heading in self.above if heading.level > 1]
        return any(_SET_ASIDE.search(line.text) for line in (self.head, *parents))


def review(lines: list[Line], units: dict[str, list[Line]], name: str) -> list[str]:
    """Refuse a section that may be meant as a unit, and warn of one that is probably not.

    ``units`` has the lines of each unit that was read.
    """
    heads = {unit[0].number for unit in units.values()}
    sections = _sections(lines, units)
    places = {section.above for section in sections if section.head.number in heads}
    groups = {heading for place in places for heading in place}
    numbers = {key[1:] for key in units}
    warnings = []
    for section in sections:
        head = section.head
        if head.number in heads or head in groups or _SUMMARY.fullmatch(head.text):
            continue
        where = f"{name}:{head.number}: {head.text.strip()[:80]!r}"
        is_beside, is_later = section.above in places, head.number > min(heads)
        if _may_be_a_unit(section, numbers, is_beside=is_beside, is_later=is_later):
            if not section.is_set_aside():
                raise Refusal("bad-plan", f"{where} looks like a unit; {_advice(units)}")
            warnings.append(f"{where} is set aside, so it is not read as a unit")
        elif fields.named_in(section.body) >= {"goal", "files"}:
            warnings.append(f"{where} has a Goal and Files, but is not read as a unit")
        elif is_beside and _reads_as_work(section):
            warnings.append(f"{where} has no id and no Files, so it is not read as a unit")
    return warnings


def _reads_as_work(section: _Section) -> bool:
    text = section.head.text
    has_a_goal = "goal" in fields.named_in(section.body)
    return has_a_goal or bool(_A_STEP.match(text) or _NUMBERED.match(text))


def _may_be_a_unit(
    section: _Section, numbers: set[str], *, is_beside: bool, is_later: bool
) -> bool:
    head, labels = section.head, fields.named_in(section.body)
    mentioned = {number.lower() for number in _ID.findall(head.text)}
    if mentioned - numbers and labels & {"goal", "files"}:
        return True
    if not files.paths(fields.read(section.body).get("files", [])):
        return False  # such as a checkpoint for a person, among the units
    if is_beside:
        return bool(labels & {"goal", "dependencies"} or _NUMBERED.match(head.text))
    return "goal" in labels and is_later and not mentioned


def _advice(units: dict[str, list[Line]]) -> str:
    prefix = next(iter(units))[0]
    number = 1 + max(int(re.sub(r"\D", "", key)) for key in units)
    return f"start it with an id of its own, such as '{prefix}{number}.', or with 'Deferred:'"


def _sections(lines: list[Line], units: dict[str, list[Line]]) -> list[_Section]:
    """One starts at each unit, each heading outside one, and each line shaped like a unit's."""
    starts = set(_starts(lines, units))
    sections: list[_Section] = []
    above: tuple[Line, ...] = ()
    for line in lines:
        if line.number in starts:
            if line.level:
                above = tuple(heading for heading in above if heading.level < line.level)
            sections.append(_Section(line, above, []))
            if line.level:
                above = (*above, line)
        elif sections:
            sections[-1].body.append(line)
    return sections


def _starts(lines: list[Line], units: dict[str, list[Line]]) -> Iterator[int]:
    heads = [unit[0] for unit in units.values()]
    yield from (head.number for head in heads)
    shapes = {_shape(head) for head in heads if not head.level}
    owned = {line.number for unit in units.values() for line in _surely_its_own(unit)}
    for line in lines:
        if line.number in owned or not line.text or fields.named_in([line]):
            continue
        if line.level or _shape(line) in shapes:
            yield line.number


def _surely_its_own(unit: list[Line]) -> list[Line]:
    """A unit with no heading runs on until the next one, so its end may be another's."""
    if unit[0].level:
        return unit
    for index, line in enumerate(unit):
        if "files" in fields.named_in([line]):
            return unit[:index]
    return unit


def _shape(line: Line) -> tuple[int, bool, bool, bool]:
    """Its indent, and whether it has a bullet, a box and bold type."""
    lead = _LEAD.match(line.text)
    assert lead
    return len(lead[1]), bool(lead[2]), bool(lead[3]), bool(lead[4])
