"""What a worker is sent: one unit and what it cites, from a plan or from a prompt brief."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cework.plan import outline, plans
from cework.plan.outline import BULLET
from cework.plan.plans import DASH
from cework.plan.units import Line, Plan, PlannedUnit
from cework.protocol.errors import Refusal

MAX_BYTES = 200_000

_ID = r"([A-Z]{1,3})-?(\d{1,4}[a-z]?)\b"
_DEFINITION = re.compile(rf"\s*(?:{BULLET}|\|\s*)?\**{_ID}(?:[.:*]|\s+{DASH}\s|\s*[|(]|$)")
_CITATION = re.compile(rf"\b{_ID}(?:{DASH}(?:\1-?)?(\d{{1,4}}[a-z]?)\b)?")
_REQUIRED = ("goal", "scope", "acceptance and verification")
_SENT = (*_REQUIRED, "constraints and exclusions")
_SECTIONS = ("request", *_SENT, "units")


def parse_brief(data: bytes, name: str) -> Plan:
    """Read a brief as a plan of P-units. One that does not bound the work is refused."""
    sections: dict[str, list[Line]] = {}
    current: list[Line] = []
    for line in outline.lines(data, name, "bad-brief"):
        title = line.text.strip("*: ").lower()
        if line.level and title in _SECTIONS and line.level <= 2:
            current = sections.setdefault(title, [])
        elif line.level == 2:
            reason = f"{name}:{line.number}: a brief's headings are only {', '.join(_SECTIONS)}"
            raise Refusal("bad-brief", reason)
        current.append(line)
    for title in _REQUIRED:
        text = outline.source(sections.get(title, [])[1:]).strip("-*. ").lower()
        if text in ("", "tbd", "todo", "unknown", "none", "n/a", "?"):
            raise Refusal("bad-brief", f"{name}: '## {title.capitalize()}' is missing or empty")
    scope = plans.paths(sections["scope"][1:])
    if not scope:
        where = f"{name}:{sections['scope'][0].number}"
        raise Refusal("bad-brief", f"{where}: Scope names no file or directory in backticks")
    plan = plans.read_units(sections.get("units", []), name, "P")
    goal = " ".join(outline.source(sections["goal"][1:]).split())
    units = plan.units or {"P1": PlannedUnit("P1", goal[:60], sections["goal"][0].number, "")}
    return Plan(
        units={key: unit._replace(files=unit.files or scope) for key, unit in units.items()},
        context=[],
        warnings=plan.warnings,
        preamble="\n\n".join(outline.source(sections[t]) for t in _SENT if t in sections),
    )


def compose(
    plan: Plan,
    unit: PlannedUnit,
    *,
    checkout: str,
    restrictions: Sequence[str] = (),
    note: str = "",
) -> str:
    """The packet for one unit. It never holds the path of the user's checkout."""
    parts = {
        "": "\n\n".join(filter(None, [plan.preamble, unit.text])),
        "Cited by this unit": "\n".join(_cited(plan, unit)),
        "Expected files": "\n".join(f"- `{path}`" for path in unit.files),
        "Restrictions": "\n".join(f"- {restriction}" for restriction in restrictions),
        "Note from the host": note,
    }
    body = [f"## {title}\n\n{text}" if title else text for title, text in parts.items() if text]
    packet = "\n\n".join([f"# Unit {unit.id}", *body]) + "\n"
    packet = re.sub(rf"(?<![\w./-]){re.escape(checkout)}(?![\w-])", ".", packet)
    if len(packet.encode()) > MAX_BYTES:
        reason = f"the packet of {unit.id} is over the limit of {MAX_BYTES:,} bytes; split the unit"
        raise Refusal("too-large", reason)
    return packet


def _cited(plan: Plan, unit: PlannedUnit) -> list[str]:
    definitions = _definitions(plan.context)
    order = list(definitions)
    wanted: set[tuple[str, str]] = set()
    for kind, first, last in _CITATION.findall(unit.text):
        ends = [order.index(end) for end in ((kind, first), (kind, last)) if end in definitions]
        if ends:
            wanted.update(key for key in order[min(ends) : max(ends) + 1] if key[0] == kind)
    return [outline.source(definitions[key]) for key in order if key in wanted]


def _definitions(context: list[Line]) -> dict[tuple[str, str], list[Line]]:
    """Requirements, decisions and examples by id, each with the lines that continue it."""
    found: dict[tuple[str, str], list[Line]] = {}
    body: list[Line] = []
    for line in context:
        head = _DEFINITION.match(line.text)
        if head and head[1] != "U" and (head[1], head[2]) not in found:
            body = found[head[1], head[2]] = [line]
        elif body and line.number == body[-1].number + 1 and _continues(line, body):
            body.append(line)
        else:
            body = []
    return found


def _continues(line: Line, body: list[Line]) -> bool:
    if line.level or body[0].level:
        return not line.level
    wrapped = body[-1].text and not re.match(rf"{BULLET}|\|", line.text)
    return not line.raw or outline.deeper(line, body[0]) or bool(wrapped)
