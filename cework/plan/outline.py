"""The line structure of a plan or a brief: headings, and labelled fields.

Plans are read line by line rather than by a Markdown parser, because many are not Markdown
(text pasted from a rendered page) and because every dispatch reads one.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from cework.plan.units import Line
from cework.protocol.errors import Refusal

MAX_BYTES = 1 << 20
BULLET = r"(?:[-*+•◦–]|\d{1,3}[.)])\s+"  # noqa: RUF001

_HIDDEN = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,}|<!--)")
_HEADING = re.compile(r"\s{0,3}(#{1,6})(?:\s+|(?=U\d))(.*)")
_PLAIN_HEADING = re.compile(r"[A-Z][\w &/-]{0,60}")
_VERBS = ("add", "create", "delete", "edit", "modify", "new", "rename", "test", "tests", "update")
_LABEL = re.compile(
    rf"(?P<indent>\s*(?:{BULLET})?)(?P<bold>[*_]{{0,2}})(?P<name>[A-Za-z][A-Za-z ()/-]{{1,30}}?)"
    r"(?:[*_]{0,2}\s?:[*_]{0,2}(?!\*)|\.?(?P=bold)(?<=[*_])(?:\s[-—])?)(?P<value>.*)"
)


class Label(NamedTuple):
    name: str
    depth: int
    value: str


def read(path: Path, code: str) -> bytes:
    """The bytes of a plan or a brief, which must be a regular file within the size limit."""
    try:
        if not path.is_file():
            raise Refusal(code, f"{path}: no such file")
        if path.stat().st_size > MAX_BYTES:
            raise Refusal("too-large", f"{path} is over the limit of {MAX_BYTES:,} bytes; split it")
        return path.read_bytes()
    except OSError as error:
        raise Refusal(code, f"{path}: {error.strerror}") from None


def lines(data: bytes, name: str, code: str) -> list[Line]:
    """Split a document into lines, and mark its headings."""
    try:
        # A NUL means a binary file or UTF-16, so it is made as undecodable as they are.
        raws = re.split(r"\r\n?|\n", data.replace(b"\0", b"\xff").decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise Refusal(code, f"{name}:{number}: not UTF-8 text; save the file as UTF-8") from None
    texts = _visible(raws, name, code)
    marked = any(_HEADING.match(text) for text in texts)
    found = []
    for index, text in enumerate(texts):
        level = 0
        if heading := _HEADING.match(text):
            level, text = len(heading[1]), heading[2].rstrip("# ")
        elif not marked and _PLAIN_HEADING.fullmatch(text):
            around = texts[max(index - 1, 0) : index] + texts[index + 1 : index + 2]
            level = 0 if "".join(around).strip("-=") else 2
        found.append(Line(index + 1, raws[index], text, level))
    return found


def _visible(raws: list[str], name: str, code: str) -> list[str]:
    texts, closer, opened = [], "", 0
    for number, raw in enumerate(raws, 1):
        if not closer and (opener := _HIDDEN.match(raw)):
            closer, opened = opener[1].replace("<!--", "-->"), number
        texts.append("" if closer else raw.replace("\xa0", " ").rstrip())
        if closer == "-->" and closer in raw:
            closer, texts[-1] = "", raw.partition("-->")[2].strip()
        elif closer and number > opened and closer in raw and not raw.strip().strip(closer[0]):
            closer = ""
    if closer and "".join(raws[opened:]).strip():
        raise Refusal(code, f"{name}:{opened}: this block is never closed with {closer}")
    return texts


def label(line: Line) -> Label | None:
    """Read ``**Files:** a.py`` in any of its spellings; a heading is a label too."""
    if found := _LABEL.match(line.text):
        depth = len(found["indent"].expandtabs(4))
        return Label(found["name"].strip().lower(), depth, found["value"].strip())
    return Label(line.text.strip("*_ ").lower(), -1, "") if line.level else None


def fields(body: list[Line], names: dict[str, str]) -> dict[str, list[Line]]:
    """The lines under each label in ``names``, which maps spellings to keys."""
    found: dict[str, list[Line]] = {}
    depths: dict[str, int] = {}
    current: list[Line] = []
    depth = 0
    for line in body:
        head = label(line)
        key = names.get(head.name) if head else None
        # A repeat that is nested deeper is somebody's test scenario, not the unit's own field.
        if head and key and head.depth <= depths.get(key, head.depth):
            if head.depth < depths.get(key, head.depth):
                del found[key]
            current = found.setdefault(key, [])
            depths[key] = depth = head.depth
            current.append(line._replace(text=head.value))
        elif head and (head.depth <= depth or line.level) and head.name not in _VERBS:
            current = []
        elif line.text:
            current.append(line)
        elif current and not line.raw.strip() and current[0].text:
            current = []  # a value that began on the label's line ends with its paragraph
    return found


def deeper(line: Line, head: Line) -> bool:
    """Whether a line belongs under ``head``: a lesser heading, or an item nested in it."""
    if head.level or line.level:
        return 0 < head.level < (line.level or 7)
    ranks = [
        (len(each.text) - len(each.text.lstrip()), bool(re.match(rf"\s*{BULLET}", each.text)))
        for each in (line, head)
    ]
    return ranks[0] > ranks[1]


def source(body: list[Line]) -> str:
    """Lines as their author wrote them."""
    return "\n".join(line.raw for line in body).strip().removesuffix("---").strip()
