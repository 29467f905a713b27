"""``report.md``: the verdict and what needs attention, short enough for a pull-request comment."""

from __future__ import annotations

import html
import re
import textwrap
from collections.abc import Iterable, Iterator

from pytest_cework.reports import findings, paths, view
from pytest_cework.reports.findings import Finding
from pytest_cework.reports.model import Report, Table
from pytest_cework.reports.text import Prose, clip, count, runs

LIMIT = 60_000  # GitHub refuses a comment of more than 65,536 characters.
FOLDED_ROWS = 15
MOST_NAMES = 20
WIDTH = 96  # A block of code does not wrap, and a comment is about this wide.

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]")
# GitHub links these even in escaped text, and a mention notifies somebody.
_AUTOLINK = re.compile(r"(@|#|\bGH-|:(?=//)|\bwww(?=\.))", re.IGNORECASE)


def render(report: Report) -> str:
    """As many whole blocks as fit, the most important first."""
    text, dropped = "", 0
    for block in _blocks(paths.portable(report)):
        if len(text) + len(block) < LIMIT:
            text += block + "\n\n"
        else:
            dropped += 1
    return text + (f"{dropped} more did not fit; report.html has them all.\n" if dropped else "")


def escape(text: str) -> str:
    """One line that Markdown shows as written, but for the code in a sentence of our own."""
    line = type(text)(" ".join(clip(text, 8, 600).split()))
    return "".join(_code(piece) if is_code else _plain(piece) for piece, is_code in runs(line))


def _plain(text: str) -> str:
    return _AUTOLINK.sub(r"\1&#8203;", _MARKUP.sub(r"\\\g<0>", text))


def _code(text: str) -> str:
    return _plain(" ".join(text.split())) if re.search(r"[`|\n]", text) else f"`{text}`"


def _fenced(lines: Iterable[str], language: str = "text") -> str:
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{html.escape(summary)}</summary>\n\n{body}\n\n</details>"


def _bullets(lines: Iterable[str]) -> str:
    # A number or a sign at the start would open a list within the list.
    return "\n".join("- " + re.sub(r"^(\d*)([.)+-])", r"\1\\\2", line) for line in lines)


def _blocks(report: Report) -> Iterator[str]:
    yield f"## {escape(view.headline(report))}"
    if unchanged := view.no_change(report):
        yield escape(unchanged)
    if report.problems:
        yield _bullets(escape(Prose(problem)) for problem in report.problems[:30])
    yield from _section("What changed", findings.changed(report))
    yield from _section("What failed", findings.failed(report))
    yield "### This run"
    yield _bullets(_facts(report))
    yield from map(_titled, _clause_tables(report))
    for folded in (view.already_failing, view.open_obligations, view.not_judged):
        table = folded(report)
        if table.rows:
            yield _folded(table.title, _table(table))
    yield from _side_by_side(report)
    yield from map(_titled, view.tables(report))


def _facts(report: Report) -> Iterator[str]:
    for key, value in report.subject.items():
        yield escape(f"{key}: {value}")
    if contract := report.contract:
        links = [f"[{escape(name)}]({url})" for name, url in contract.links.items()]
        yield ", ".join([escape(f"contract: {contract}"), *links])
    for key, value in view.counts(report):
        yield f"{key}: {value}"
    yield from map(escape, view.remarks(report)[:30])


def _section(title: str, found: list[Finding]) -> Iterator[str]:
    if found:
        yield f"### {title}"
    for finding in found[: view.MOST_FINDINGS]:
        yield "\n\n".join(_finding(finding))
    if rest := found[view.MOST_FINDINGS :]:
        names = [escape(f"{each.label}: {each.title}") for each in rest[:100]]
        yield _folded(f"... and {len(rest)} more; report.html has them all", _bullets(names))


def _finding(finding: Finding) -> Iterator[str]:
    yield f"#### {finding.label.capitalize()}: {escape(finding.title)}".removesuffix(": ")
    if finding.words:
        yield "\n>\n".join(f"> **{escape(name)}** {escape(text)}" for name, text in finding.words)
    pairs = [*(("check", name) for name in finding.checks[:1]), *finding.lines]
    if finding.script:
        pairs.append(("script", "\n".join(finding.script)))
    yield _fenced(_aligned(pairs))
    if finding.rerun:
        yield _fenced([finding.rerun], "sh")
    if others := finding.checks[1:]:
        names = others[:MOST_NAMES]
        if rest := len(others) - len(names):
            names.append(f"... and {rest} more")
        yield _folded(f"{count(len(others), 'more check')} like it", _fenced(names))


def _aligned(pairs: list[tuple[str, str]]) -> Iterator[str]:
    """Labels on the left, and text that wraps on the right."""
    margin = min(max((len(key) for key, _ in pairs), default=0), 16)
    for key, text in pairs:
        label = key
        for line in text.splitlines():
            for piece in textwrap.wrap(line, WIDTH - margin - 2, break_on_hyphens=False):
                yield f"{label:<{margin}}  {piece}"
                label = ""


def _clause_tables(report: Report) -> Iterator[Table]:
    for title, families in view.sections(report).items():
        grouped = view.by_outcome(families)
        rows = [[outcome, str(len(ids)), view.spans(ids)] for outcome, ids in grouped.items()]
        yield Table(f"{title} clauses", ["outcome", "count", "clauses"], rows)


def _side_by_side(report: Report) -> Iterator[str]:
    columns = ["", *(side.name for side in report.sides), "clause"]
    differing: list[list[str]] = []
    agreeing: list[list[str]] = []
    for row in view.side_by_side(report):
        name = f"{row.id} (core)" if row.clause.core else row.id
        cells = [name, *row.outcomes, Prose(row.clause.text)]
        (differing if row.differs else agreeing).append(cells)
    if differing:
        yield f"### Clause by clause\n\n{_table(Table('', columns, differing))}"
    if agreeing:
        title = f"The same for all: {count(len(agreeing), 'clause')}"
        yield _folded(title, _table(Table("", columns, agreeing)))


def _table(table: Table) -> str:
    rows = [table.columns, ["---"] * len(table.columns), *table.rows]
    return "\n".join(f"| {' | '.join(map(escape, row))} |" for row in rows)


def _titled(table: Table) -> str:
    body = _table(table)
    if len(table.rows) > FOLDED_ROWS:
        body = _folded(f"{len(table.rows)} rows", body)
    return f"### {escape(table.title)}\n\n{body}"
