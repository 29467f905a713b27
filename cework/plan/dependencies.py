"""The units that a Dependencies field names. Only the ids that lead its clauses count."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cework.plan import fields
from cework.plan.outline import BULLET, DASH
from cework.plan.units import Line
from cework.protocol.errors import Refusal

# These read lower-case text. An id is "u3", "u-03", "unit 3a" or, in a list, only "3".
_ID = r"(?:units?\s+u?|u-?)?0*(\d{1,6}[a-z]?)\b"
_ID_OR_RANGE = re.compile(
    rf"""(?: (?:after|needs|requires|also|both|then) \s+ )?
         {_ID}
         (?: (?: {DASH}+ | \.\.\.? | \s+(?:to|through)\s+
               | \s*{DASH}+\s* (?=u|\d+\W*$)     # a spaced dash may start a remark instead
             ) {_ID}
         )?""",
    re.VERBOSE,
)
_MENTION = re.compile(r"\b(?:units?\s+|[up])(\d{1,6}[a-z]?)\b")
_ALL_EARLIER = re.compile(r"all (?:of )?(?:the )?(?:previous|prior|earlier|preceding|above)")
_MARKUP = re.compile(r"[*`]|\]\([^()]*\)|\[(?!\])")  # emphasis, code, and links but for their text
_PARENTHESES = re.compile(r"\((?:[^()]|\([^()]*\))*\)")
_REMARK_START = re.compile(rf"\.\s|:\s|\s{DASH}+\s(?![u\d])")
_BETWEEN_CLAUSES = re.compile(r"[,;&+/]|\band\b|(?<=\d)\s(?=u\d)")
_DENIES_DEPENDENCE = re.compile("parallel|independent")


class Dependencies(NamedTuple):
    ids: tuple[str, ...] = ()  # in the plan's order
    declared: bool = True
    warning: str = ""


def read(unit_id: str, field: list[Line], order: list[str], name: str) -> Dependencies:
    """``order`` is every id of the plan, and ``name`` the plan's, for messages."""
    if not field:
        return Dependencies(declared=False)
    where = f"{name}:{field[0].number}: {unit_id}"
    text = _plain_text(field, unit_id)
    statement = _PARENTHESES.sub("", text)
    if _ALL_EARLIER.match(statement):
        needed = set(order[: order.index(unit_id)])
    elif fields.says_nothing(statement.strip() or text.strip("()")):
        needed = set()
    else:
        needed = _listed(statement, unit_id, order, where)
        if not needed:
            return _undeclared(statement, where)
    ids = tuple(other for other in order if other in needed)
    return Dependencies(ids, warning=_unread(text, unit_id, needed, where))


def _plain_text(field: list[Line], unit_id: str) -> str:
    """The value in lower case, a list item to a line, with a brief's "p1" spelt as "u1"."""
    text = " ".join(re.sub(rf"^\s*{BULLET}", "\n", line.text) for line in field)
    text = _MARKUP.sub("", text.lower()).strip()
    if unit_id.startswith("P"):
        return re.sub(r"\bp(?=\d)", "u", text)
    return text


def _listed(statement: str, unit_id: str, order: list[str], where: str) -> set[str]:
    needed = set()
    for first, last in _ranges(statement):
        ends = [_position(unit_id[0] + number, order, where) for number in (first, last or first)]
        between = set(order[min(ends) : max(ends) + 1])
        if last:
            between.discard(unit_id)  # "U1-U5", written in U5, means the others
        needed |= between
    return needed


def _ranges(statement: str) -> Iterator[tuple[str, str | None]]:
    """The number that leads each clause, and the last number if it starts a range."""
    for item in statement.split("\n"):
        sentence = _REMARK_START.split(item)[0]
        for clause in _BETWEEN_CLAUSES.split(sentence):
            found = _ID_OR_RANGE.match(clause.strip())
            if found and not _is_a_count(found[0], clause, item):
                yield found[1], found[2]


def _is_a_count(lead: str, clause: str, item: str) -> bool:
    """The 3 of "3 fixtures" is no unit, but that of "U1, 3" and "Units 1, 3 merged" is."""
    stands_alone = lead == clause.strip(" .]")
    return lead[0].isdigit() and not stands_alone and not item.strip().startswith("units")


def _position(other: str, order: list[str], where: str) -> int:
    if other not in order:
        raise Refusal("bad-plan", f"{where} depends on {other}, which the plan does not define")
    return order.index(other)


def _undeclared(statement: str, where: str) -> Dependencies:
    if _MENTION.search(statement):
        raise Refusal("bad-plan", f"{where}: start Dependencies with unit ids or 'none'")
    warning = f"{where} names no unit under Dependencies, so it runs alone, in order"
    return Dependencies(declared=False, warning=warning)


def _unread(text: str, unit_id: str, needed: set[str], where: str) -> str:
    mentioned = {unit_id[0] + number for number in _MENTION.findall(text)}
    unread = sorted(mentioned - needed - {unit_id})
    if not unread or _DENIES_DEPENDENCE.search(text):
        return ""
    return f"{where} mentions {', '.join(unread)}, not read as a dependency"


def refuse_misspelt_label(body: list[Line], name: str) -> None:
    """For a unit with no Dependencies: "Requires: U1" must not pass for none."""
    for line in body:
        head = fields.label(line)
        if not head or not head.name.startswith(("dep", "requires", "needs", "after")):
            continue
        if _MENTION.match(head.value.lower()):
            reason = f"{name}:{line.number}: unknown label {head.name!r}; write 'Dependencies:'"
            raise Refusal("bad-plan", reason)
