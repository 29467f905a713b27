"""``report.md``: the verdict and what needs attention, short enough for a pull-request comment."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_cework.reports import view
from pytest_cework.reports.model import Report, Table
from pytest_cework.reports.text import clip

LIMIT = 60_000  # GitHub refuses a comment of more than 65,536 characters.
FOLDED_ROWS = 15

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]")
# GitHub links these even in escaped text, and a mention notifies somebody.
_AUTOLINK = re.compile(r"(@|#|\bGH-|:(?=//)|\bwww(?=\.))", re.IGNORECASE)


def render(report: Report) -> str:
    """As many whole blocks as fit, the most important first."""
    text, dropped = "", 0
    for block in _blocks(report):
        if len(text) + len(block) < LIMIT:
            text += block + "\n\n"
        else:
            dropped += 1
    return text + (f"{dropped} more did not fit; report.html has them all.\n" if dropped else "")


def escape(text: str) -> str:
    """One line that Markdown shows as written."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(clip(text, 8, 600).split()))
    return _AUTOLINK.sub(r"\1&#8203;", escaped)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _blocks(report: Report) -> Iterator[str]:
    yield f"## {escape(view.headline(report))}"
    remarks = [*report.problems[:30], *filter(None, [report.partial]), *report.notes[:30]]
    facts = [f"{key}: {value}" for key, value in [*report.subject.items(), *view.counts(report)]]
    yield "\n".join(f"- {escape(line)}" for line in (*remarks, *facts))
    yield from map(_table, _clause_tables(report))
    if found := view.findings(report):
        yield "### What failed"
    for finding in found[: view.MOST_FINDINGS]:
        pairs = [("check", finding.check), *finding.lines]
        lines = [f"{key}: {value}" for key, value in pairs if value]
        if finding.rerun:
            lines.append(f"$ {finding.rerun}")
        title = f"**{finding.outcome}** {escape(finding.about)}"
        yield title + "\n\n" + _fenced("\n".join(lines))
    if rest := found[view.MOST_FINDINGS :]:
        yield f"... and {len(rest)} more; report.html has them all."
    yield from map(_table, view.tables(report))


def _clause_tables(report: Report) -> Iterator[Table]:
    for title, families in view.sections(report).items():
        grouped = view.by_outcome(families)
        rows = [[outcome, str(len(ids)), view.spans(ids)] for outcome, ids in grouped.items()]
        yield Table(f"{title} clauses", ["outcome", "count", "clauses"], rows)


def _table(table: Table) -> str:
    rows = [table.columns, ["---"] * len(table.columns), *table.rows]
    body = "\n".join(f"| {' | '.join(map(escape, row))} |" for row in rows)
    if len(table.rows) > FOLDED_ROWS:
        body = f"<details><summary>{len(table.rows)} rows</summary>\n\n{body}\n\n</details>"
    return f"### {escape(table.title)}\n\n{body}"
