"""The requirements, decisions and examples that a unit cites, as in "R1" or "KTD2-KTD4"."""

from __future__ import annotations

import re
from typing import NamedTuple

from cework.plan import outline
from cework.plan.outline import BULLET, DASH
from cework.plan.units import Line

_NUMBER = r"\d{1,4}[a-z]?"
_ID = rf"(?P<kind>[A-Z]{{1,3}})-?(?P<number>{_NUMBER})\b"
_DEFINITION = re.compile(
    rf"""\s* (?: {BULLET} | \|\s* )? \** {_ID}      # first in its line, list item or table row
         (?: [.:*] | \s+{DASH}\s | \s*[|(] | $ )    # and not the subject of a sentence""",
    re.VERBOSE,
)
_CITATION = re.compile(rf"\b{_ID}(?:{DASH}(?:(?P=kind)-?)?(?P<last>{_NUMBER})\b)?")
_ITEM_OR_ROW = re.compile(rf"{BULLET}|\|")


class _Id(NamedTuple):
    kind: str
    number: str


def cited(text: str, context: list[Line]) -> list[str]:
    """The definitions in ``context`` that ``text`` cites, in their own order."""
    definitions = _definitions(context)
    order = list(definitions)
    wanted: set[_Id] = set()
    for kind, first, last in _CITATION.findall(text):
        ends = [
            order.index(end) for end in (_Id(kind, first), _Id(kind, last)) if end in definitions
        ]
        if ends:
            between = order[min(ends) : max(ends) + 1]
            wanted.update(each for each in between if each.kind == kind)
    return [outline.source(definitions[each]) for each in order if each in wanted]


def _definitions(context: list[Line]) -> dict[_Id, list[Line]]:
    """The first definition of each id, with the lines that continue it."""
    found: dict[_Id, list[Line]] = {}
    body: list[Line] = []
    for line in context:
        defined = _defined_by(line)
        if defined and defined not in found:
            body = found[defined] = [line]
        elif body and _continues(line, body):
            body.append(line)
        else:
            body = []
    return found


def _defined_by(line: Line) -> _Id | None:
    head = _DEFINITION.match(line.text)
    if not head or head["kind"] == "U":
        return None
    return _Id(head["kind"], head["number"])


def _continues(line: Line, body: list[Line]) -> bool:
    if line.level or line.number != body[-1].number + 1:
        return False
    if not line.raw or outline.belongs_under(line, body[0]):
        return True
    return bool(body[-1].text) and not _ITEM_OR_ROW.match(line.text)  # the same paragraph
