"""A unit's labelled fields, such as ``**Files:** a.py``, in any of their spellings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cework.plan.outline import BULLET, DASH
from cework.plan.units import Line

_SPELLINGS = {
    "dependencies": "dependencies,dependency,depends on,depends,deps,blocked by,prerequisites",
    "files": "files,file,file(s),expected files,files touched,files to change",
    "shared": "shared,shares,shared surfaces,shared contracts",
    "resources": "resources,resource,runtime resources",
    "other": "goal,outcome,requirements,approach,verification,test scenarios",
}
_FIELD_OF = {label: field for field, labels in _SPELLINGS.items() for label in labels.split(",")}
# "Modify: a.py" looks like a label, but goes on with the list of files.
_VERBS = ("add", "create", "delete", "edit", "modify", "new", "rename", "test", "tests", "update")
_LABEL = re.compile(
    rf"""(?P<indent> \s* (?:{BULLET})? )
         (?P<bold> [*_]{{0,2}} )
         (?P<name> [A-Za-z][A-Za-z ()/-]{{1,30}}? )
         (?: [*_]{{0,2}} \s? : [*_]{{0,2}} (?!\*)         # a colon, inside or outside the bold
           | \.? (?P=bold) (?<=[*_]) (?:\s[-\u2014])?     # or only the end of the bold
         )
         (?P<value> .* )""",
    re.VERBOSE,
)
_NOTHING = re.compile(rf"(?:none|nothing|no|n/?a)\b|(?:{DASH}*|\[\])\.?$")


class Label(NamedTuple):
    name: str
    depth: int  # its indent; -1 for a heading
    value: str


def label(line: Line) -> Label | None:
    found = _LABEL.match(line.text)
    if found:
        depth = len(found["indent"].expandtabs(4))
        return Label(found["name"].strip().lower(), depth, found["value"].strip())
    if line.level:
        return Label(line.text.strip("*_ ").lower(), -1, "")
    return None


def read(body: list[Line]) -> dict[str, list[Line]]:
    """The lines of each field. The first holds what followed the label."""
    starts = dict(_starts(body))
    outermost: dict[str, int] = {}
    found: dict[str, list[Line]] = {}
    indexes = list(starts)
    for index, end in zip(indexes, [*indexes[1:], len(body)], strict=False):
        head = starts[index]
        field = _FIELD_OF[head.name]
        if outermost.get(field) != head.depth:
            outermost[field], found[field] = head.depth, []
        found[field] += _value(head, body[index:end])
    return found


def named_in(body: list[Line]) -> set[str]:
    """The fields that have a label in these lines. Of the ``other`` kind, each by its own name."""
    names = {head.name for head in map(label, body) if head and head.name in _FIELD_OF}
    return {name if _FIELD_OF[name] == "other" else _FIELD_OF[name] for name in names}


def _starts(body: list[Line]) -> Iterator[tuple[int, Label]]:
    """Where fields begin. A repeat that is nested deeper is a test scenario's, not the unit's."""
    depths: dict[str, int] = {}
    current = ""
    for index, line in enumerate(body):
        head = label(line)
        if not head or head.name not in _FIELD_OF:
            continue
        field = _FIELD_OF[head.name]
        if (current, field) == ("files", "resources") and head.depth > depths["files"]:
            continue  # a group of files, such as an app's images
        if head.depth <= depths.get(field, head.depth):
            depths[field], current = head.depth, field
            yield index, head


def _value(head: Label, lines: list[Line]) -> list[Line]:
    value = [lines[0]._replace(text=head.value)]
    for line in lines[1:]:
        if _ends(head, line):
            break
        if line.text:
            value.append(line)
    return value


def _ends(head: Label, line: Line) -> bool:
    """A field ends at the next label or, if it began on its label's line, with its paragraph."""
    if not line.raw.strip():
        return bool(head.value)
    other = label(line)
    if not other or other.name in _VERBS:
        return False
    return bool(line.level) or other.depth <= head.depth


def says_nothing(value: str) -> bool:
    """Whether a lower-case value is "none", "n/a", a dash or the like."""
    return bool(_NOTHING.match(value))
