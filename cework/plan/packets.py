"""What a worker is sent: one unit and what it cites, from a plan or from a prompt brief."""

from __future__ import annotations

import re

from cework.plan import citations, files, outline, plans
from cework.plan.units import Line, Plan, PlannedUnit
from cework.protocol.errors import Refusal

MAX_BYTES = 200_000

_REQUIRED = ("goal", "scope", "acceptance and verification")
_SENT = (*_REQUIRED, "constraints and exclusions")
_SECTIONS = ("request", *_SENT, "units")
_LEFT_OPEN = ("", "tbd", "todo", "unknown", "none", "n/a", "?")


def parse_brief(data: bytes, name: str) -> Plan:
    """Read a brief as a plan of P-units. One that does not bound the work is refused."""
    sections = _sections(outline.lines(data, name, "bad-brief"), name)
    _refuse_missing(sections, name)
    scope = files.paths(sections["scope"][1:])
    if not scope:
        where = f"{name}:{sections['scope'][0].number}"
        raise Refusal("bad-brief", f"{where}: Scope names no file or directory in backticks")
    plan = plans.read_units(sections.get("units", []), name, "P")
    units = list(plan.units.values()) or [_only_unit(sections["goal"])]
    sent = [outline.source(sections[title]) for title in _SENT if title in sections]
    return Plan(
        units={unit.id: unit._replace(files=unit.files or scope) for unit in units},
        context=[],
        warnings=plan.warnings,
        preamble="\n\n".join(sent),
    )


def _sections(lines: list[Line], name: str) -> dict[str, list[Line]]:
    """The lines of each section, its heading first."""
    sections: dict[str, list[Line]] = {}
    current: list[Line] = []
    for line in lines:
        title = line.text.strip("*: ").lower()
        if line.level in (1, 2) and title in _SECTIONS:
            current = sections.setdefault(title, [])
        elif line.level == 2:
            reason = f"{name}:{line.number}: a brief's headings are only {', '.join(_SECTIONS)}"
            raise Refusal("bad-brief", reason)
        current.append(line)
    return sections


def _refuse_missing(sections: dict[str, list[Line]], name: str) -> None:
    for title in _REQUIRED:
        text = outline.source(sections.get(title, [])[1:])
        if text.strip("-=*. \n").lower() in _LEFT_OPEN:
            raise Refusal("bad-brief", f"{name}: '## {title.capitalize()}' is missing or empty")


def _only_unit(goal: list[Line]) -> PlannedUnit:
    title = " ".join(outline.source(goal[1:]).lstrip("-=").split())
    return PlannedUnit("P1", title[:60], goal[0].number, text="")


def compose(
    plan: Plan,
    unit: PlannedUnit,
    *,
    checkout: str,
    note: str = "",
) -> str:
    """The packet for one unit. It never holds the path of the user's checkout."""
    parts = [
        f"# Unit {unit.id}",
        plan.preamble,
        unit.text,
        _section("Cited by this unit", citations.cited(unit.text, plan.context)),
        _section("Expected files", [f"- `{path}`" for path in unit.files]),
        _section("Note from the host", [note]),
    ]
    packet = "\n\n".join(part for part in parts if part) + "\n"
    whole_path = rf"(?<![\w./-]){re.escape(checkout)}(?![\w-])"
    packet = re.sub(whole_path, ".", packet)
    if len(packet.encode()) > MAX_BYTES:
        reason = f"the packet of {unit.id} is over the limit of {MAX_BYTES:,} bytes; split the unit"
        raise Refusal("too-large", reason)
    return packet


def _section(title: str, lines: list[str]) -> str:
    text = "\n".join(lines)
    return f"## {title}\n\n{text}" if text else ""
