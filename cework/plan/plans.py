"""Units, their dependencies and their files, from a plan as people write it."""

from __future__ import annotations

import graphlib
import re

from cework.plan import outline
from cework.plan.outline import BULLET
from cework.plan.units import Line, Plan, PlannedUnit
from cework.protocol.errors import Refusal

MAX_UNITS = 1000
DASH = "[-\u2010-\u2015\u2212]"

_UNIT = re.compile(
    rf"\s*(?:{BULLET})?(?:\[(?P<box>[ xX])\]\s+)?[*_]{{0,2}}"
    r"(?:(?:Unit\s+U?|U-?)(?=\d)|(?P<brief>P))0*(?P<number>\d{1,6}[a-z]?)[*_]{0,2}"
    rf"(?P<mark>[.:)](?!\d)|\s+{DASH}+(?=\s)|\u2014)?(?P<title>(?(mark).*|(?:\s.*)?))",
    re.IGNORECASE,
)
_FINISHED = re.compile(rf"(?:\s{DASH}+\s(?:COMPLETED?|DONE)|\s[(\[](?i:completed?|done)[)\]])$")
_FIELDS = {
    spelling: key
    for key, spellings in {
        "dependencies": "dependencies,dependency,depends on,depends,deps,blocked by,prerequisites",
        "files": "files,file,file(s),expected files,files touched,files to change",
        "shared": "shared,shares,shared surfaces,shared contracts",
        "other": "goal,outcome,requirements,approach,verification,test scenarios",
    }.items()
    for spelling in spellings.split(",")
}
_ID = r"(?:units?\s+u?|u-?)?0*(\d{1,6}[a-z]?)\b"
_SPAN = re.compile(
    rf"(?:(?:after|needs|requires|also|both|then)\s+)?{_ID}"
    rf"(?:(?:{DASH}+|\.\.\.?|\s+(?:to|through)\s+|\s*{DASH}+\s*(?=u|\d+\W*$)){_ID})?"
)
_NAMED = re.compile(r"\b(?:units?\s+|[up])(\d{1,6}[a-z]?)\b")
_NOTHING = re.compile(rf"(?:none|nothing|no|n/?a)\b|(?:{DASH}*|\[\])\.?$")
_ALL_EARLIER = re.compile(r"all (?:of )?(?:the )?(?:previous|prior|earlier|preceding|above)")
_PATH_TOKEN = re.compile(
    r"`([^`]+)`|(\((?:and |or |plus |e\.g\.)?|[);]|\s[\u2013\u2014]\s(?!`))|([^\s`(),;]+)"
)
_QUOTED_PATH = re.compile(r"[^\W\d][\w-]*|\S*[\w*][./]\S+")
_BARE_PATH = re.compile(r".*/|(?!e\.g$|i\.e$).*[\w*}\]]\.[a-z]\w*|\.\w.*|.*/\*+|[A-Z]\w+file")


def parse(data: bytes, name: str) -> Plan:
    """Read a plan. ``name`` is for messages, which point at a line."""
    plan = read_units(outline.lines(data, name, "bad-plan"), name, "U")
    if not plan.units:
        raise Refusal(
            "bad-plan", f"{name}:1: no units; start each with a heading such as '### U1. Title'"
        )
    return plan


def read_units(lines: list[Line], name: str, prefix: str) -> Plan:
    """Find the units whose ids start with ``prefix``, and check their dependency graph."""
    warnings: list[str] = []
    blocks = _blocks(lines, name, prefix, warnings)
    if len(blocks) > MAX_UNITS:
        raise Refusal("too-large", f"{name} has {len(blocks):,} units; the limit is {MAX_UNITS:,}")
    order = list(blocks)
    units = {key: _unit(key, body, order, name, warnings) for key, body in blocks.items()}
    try:
        graphlib.TopologicalSorter({u.id: u.dependencies for u in units.values()}).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        where = f"{name}:{units[cycle[0]].line}"
        raise Refusal("bad-plan", f"{where}: dependency cycle: {' needs '.join(cycle)}") from None
    inside = {line.number for body in blocks.values() for line in body}
    return Plan(units, [line for line in lines if line.number not in inside], warnings)


def _blocks(
    lines: list[Line], name: str, prefix: str, warnings: list[str]
) -> dict[str, list[Line]]:
    """Each unit's lines. A list item that starts with an id may only be talking about a unit."""
    candidates: list[tuple[str, list[Line], bool]] = []
    body: list[Line] = []
    listing = False  # under a heading such as "Implementation Units"
    for line in lines:
        head = _UNIT.fullmatch(line.text)
        if head and bool(head["brief"]) != (prefix == "P"):
            head = None
        nested = bool(body) and outline.deeper(line, body[0])
        # Inside a unit, only a bold or a tick-box line can open the next one.
        opens = not nested or re.match(r"\*\*|[-*] \[", line.text)
        if head and (line.level or (head["mark"] and opens)):
            body = []
            candidates.append((prefix + head["number"].lower(), body, listing))
        elif line.level and not nested:
            body, listing = [], bool(re.search(r"(?i)\b(units|phase)\b", line.text))
            continue
        if candidates and body is candidates[-1][1]:
            body.append(line)
    certain = [bool(b[0].level or outline.fields(b[1:], _FIELDS)) for _, b, _ in candidates]
    defined = {key for (key, _, _), sure in zip(candidates, certain, strict=True) if sure}
    blocks: dict[str, list[Line]] = {}
    for (key, body, listing), sure in zip(candidates, certain, strict=True):
        where = f"{name}:{body[0].number}"
        if sure and key in blocks:
            first = blocks[key][0].number
            raise Refusal("bad-plan", f"{where}: {key} is already defined on line {first}")
        if sure or (listing and key not in defined and key not in blocks):
            blocks[key] = body
        elif key not in defined and key not in blocks:
            warnings.append(f"{where}: {key} has no Goal or Files, so it is not read as a unit")
    return blocks


def _unit(
    key: str, body: list[Line], order: list[str], name: str, warnings: list[str]
) -> PlannedUnit:
    head = _UNIT.fullmatch(body[0].text)
    assert head
    fields = outline.fields(body[1:], _FIELDS)
    _refuse_misspelt_label(body[1:], fields, name)
    needs = _dependencies(key, fields.get("dependencies", []), order, name, warnings)
    shared = ",".join(re.sub(BULLET, "", line.text) for line in fields.get("shared", []))
    surfaces = [word.strip("`. ").casefold() for word in re.split("[,;]", shared)]
    title = " ".join(head["title"].replace("**", "").split()) or key
    return PlannedUnit(
        id=key,
        title=title,
        line=body[0].number,
        text=outline.source(body),
        dependencies=tuple(other for other in order if other in needs) if needs else (),
        files=paths(fields.get("files", [])),
        shared=tuple(word for word in surfaces if not _NOTHING.match(word)),
        declared=needs is not None,
        ticked=head["box"] in ("x", "X") or bool(_FINISHED.search(title)),
    )


def _refuse_misspelt_label(body: list[Line], fields: dict[str, list[Line]], name: str) -> None:
    for line in body if "dependencies" not in fields else ():
        head = outline.label(line)
        if head and head.name.startswith(("dep", "requires", "needs", "after")):  # noqa: SIM102
            if _NAMED.match(head.value.lower()):
                reason = f"{name}:{line.number}: unknown label {head.name!r}; write 'Dependencies:'"
                raise Refusal("bad-plan", reason)


def _dependencies(
    key: str, field: list[Line], order: list[str], name: str, warnings: list[str]
) -> set[str] | None:
    """The ids that lead the value's clauses, or None when the plan does not say."""
    if not field:
        return None
    where = f"{name}:{field[0].number}: {key}"
    whole = " ".join(re.sub(rf"^\s*{BULLET}", "\n", line.text) for line in field).lower()
    whole = re.sub(r"[*`]|\]\([^()]*\)|\[(?!\])", "", whole).strip()
    whole = re.sub(r"\bp(?=\d)", "u", whole) if key[0] == "P" else whole
    bare = re.sub(r"\((?:[^()]|\([^()]*\))*\)", "", whole)
    needs: set[str] = set()
    if _ALL_EARLIER.match(bare):
        needs.update(order[: order.index(key)])
    elif not _NOTHING.match(bare.strip() or whole.strip("()")):
        for item in bare.split("\n"):
            sentence = re.split(rf"\.\s|\s{DASH}+\s(?![u\d])|:\s", item)[0]
            for clause in re.split(r"[,;&+/]|\band\b|(?<=\d)\s(?=u\d)", sentence):
                span = _SPAN.match(clause.strip())
                # "3 fixtures" is not a unit, but the 3 of "Units 1, 3" is.
                counted = span and span[0][0].isdigit() and not item.strip().startswith("units")
                if span and (not counted or span[0] == clause.strip(" .]")):
                    needs.update(_expand(key, span[1], span[2], order, where))
        if not needs and _NAMED.search(bare):
            raise Refusal("bad-plan", f"{where}: start Dependencies with unit ids or 'none'")
        if not needs:
            warnings.append(f"{where} names no unit under Dependencies, so it runs alone, in order")
            return None
    unread = {key[0] + number for number in _NAMED.findall(whole)} - needs - {key}
    if unread and not re.search("parallel|independent", whole):
        warnings.append(f"{where} mentions {', '.join(sorted(unread))}, not read as a dependency")
    return needs


def _expand(key: str, first: str, last: str | None, order: list[str], where: str) -> list[str]:
    ends = [key[0] + first, key[0] + (last or first)]
    for end in ends:
        if end not in order:
            raise Refusal("bad-plan", f"{where} depends on {end}, which the plan does not define")
    low, high = sorted(order.index(end) for end in ends)
    return [other for other in order[low : high + 1] if other != key or not last]


def paths(field: list[Line]) -> tuple[str, ...]:
    """The files, directories and globs of a field, without the remarks around them."""
    found: list[str] = []
    for line in field:
        opened: list[str] = []
        text = re.sub(r"\[([^][]+)\]\([^()]*\)", r"\1", line.text)
        # "bin/tool" is a path where it stands alone, and "and/or" in a sentence is not.
        alone = {part.strip("-*•. ") for part in re.split("[,;:]", text) if "/" in part}
        for quoted, mark, word in _PATH_TOKEN.findall(text):
            # A remark runs to its closing bracket, or from a dash to a semicolon.
            if mark.startswith("("):
                opened.append("(" if mark == "(" or opened else "more files")
            elif mark.startswith((" ", "\t")) and not opened:
                opened.append("-")
            elif opened and mark == (";" if opened[-1] == "-" else ")"):
                opened.pop()
            if mark or opened[-1:] in (["("], ["-"]):
                continue
            path = (quoted or word.strip("\"'“”").rstrip(".:")).replace("\\", "/")
            path = re.sub(r"(?::|#L)\d[-\d,:L]*$|::.*|^\.?/", "", path)
            path = re.sub(r"<[^<>]*>", "*", path.strip())
            named = _QUOTED_PATH.fullmatch(path) if quoted else path in alone - {"n/a", "N/A"}
            if path[:1] != "-" and (named or _BARE_PATH.fullmatch(path)):
                found += _braces(path)
    return tuple(dict.fromkeys(found))


def _braces(path: str) -> list[str]:
    if group := re.fullmatch(r"([^{]*)\{([^{}]*,[^{}]*)\}(.*)", path):
        return [group[1] + choice.strip() + group[3] for choice in group[2].split(",")]
    return [path]
