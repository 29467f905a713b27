"""The summary that ends a run. It reads at 80 columns, in a pipe and without colour."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from pytest_cework.contract.clauses import family
from pytest_cework.reports import findings, view
from pytest_cework.reports.findings import Finding
from pytest_cework.reports.model import ClauseResult, Report, Table
from pytest_cework.reports.text import runs

MOST_NAMES = 3
MOST_REASONS = 8
"""Below what changed, which a longer list would push off the screen."""

STYLES = {
    **dict.fromkeys(["pass", "enabled"], "green"),
    **dict.fromkeys(["fail", "error"], "bold red"),
    **dict.fromkeys(["known-failure", "unsupported", "skip", "partial", "unavailable"], "yellow"),
    **dict.fromkeys(["unchecked", "not-run"], "dim"),
    "judged-elsewhere": "cyan",
}


class _Literal(Text):
    """An id, path or command. It is there to be copied, so the terminal wraps it and we do not."""


def render(report: Report, directory: Path | None = None, colour: bool | None = None) -> str:
    """The whole summary, with the verdict last, where the eye lands."""
    blocks: list[list[RenderableType]] = []
    if unchanged := view.no_change(report):
        blocks.append([Text(unchanged, "bold")])
    for found in (findings.changed(report), findings.failed(report)):
        blocks += [list(_finding(finding)) for finding in found[: view.MOST_FINDINGS]]
        if rest := found[view.MOST_FINDINGS :]:
            blocks.append([f"... and {len(rest)} more; --report DIR has them all."])
    blocks += [[_table(table)] for table in _tables(report) if table.rows]
    blocks += [[section] for section in _side_by_side(report)]
    blocks += [[section] for section in _clauses(report)]
    blocks += [[_facts(report, directory)], list(_verdict(report))]
    return draw((part for block in blocks for part in ("", *block)), colour)


def draw(parts: Iterable[RenderableType], colour: bool | None = None) -> str:
    """Lay things out for this terminal. Text is only text, and no line ends in padding."""
    width = max(shutil.get_terminal_size().columns, 40)
    console = Console(
        width=width, force_terminal=colour, markup=False, emoji=False, highlight=False
    )
    with console.capture() as captured:
        for part in parts:
            console.print(part, soft_wrap=isinstance(part, _Literal))
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


def pairs(rows: list[tuple[str, str]], indent: int = 2) -> RenderableType:
    """Labels on the left, and text that wraps on the right."""
    grid = Grid.grid(padding=(0, 2))
    grid.add_column(style="dim", overflow="fold", min_width=8, max_width=24)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*map(_text, row))
    return Padding(grid, (0, 0, 0, indent), expand=False)


def _table(data: Table) -> RenderableType:
    grid = Grid(box=None, pad_edge=False, header_style="dim")
    for column in data.columns:
        grid.add_column(column, overflow="fold")
    for row in data.rows:
        grid.add_row(*(_text(cell, STYLES.get(cell, "")) for cell in row))
    return Group(Text(data.title, "bold"), Padding(grid, (0, 0, 0, 2), expand=False))


def _text(text: str, style: str = "") -> Text:
    """Code keeps its backticks, which are all that marks it in a pipe."""
    pieces = [(f"`{piece}`", "cyan") if is_code else piece for piece, is_code in runs(text)]
    return Text.assemble(*pieces, style=style)


def _finding(finding: Finding) -> Iterator[RenderableType]:
    label = (finding.label.upper(), STYLES[finding.tone])
    yield Text.assemble(label, " ", (finding.title, "bold"))
    yield from (_Literal(f"  {name}") for name in finding.checks[:MOST_NAMES])
    if rest := finding.checks[MOST_NAMES:]:
        yield Text(f"  ... and {len(rest)} more", "dim")
    copied = [(key, value) for key, value in finding.lines if key == "kept at"]
    rows = [*finding.words, *(line for line in finding.lines if line not in copied)]
    if finding.script:
        rows.append(("script", "\n".join(finding.script)))
    yield pairs(rows)
    margin = min(max([8, *(len(key) for key, _ in rows)]), 24)
    for key, value in [*copied, ("rerun", finding.rerun)]:
        if value:
            yield _Literal().append(f"  {key:<{margin}}  ", "dim").append(value)


def _tables(report: Report) -> Iterator[Table]:
    known, unjudged = view.already_failing(report), view.not_judged(report)
    left = view.open_obligations(report)
    left.rows = [row for row in left.rows if row[1] not in view.FAILING]  # Those are named above.
    if report.changes is not None:
        known = view.shortened(known, MOST_REASONS)
        unjudged.rows = [row for row in unjudged.rows if row[0] != "not applicable"]
    yield from (known, unjudged, left)
    yield from view.tables(report)


def _side_by_side(report: Report) -> Iterator[RenderableType]:
    """For each family of clauses, a strip of signs for each controller."""
    families: dict[str, list[view.Row]] = {}
    for row in view.side_by_side(report):
        families.setdefault(family(row.id), []).append(row)
    for rows in families.values():
        strips = [
            _strip(side.name[:21], [row.outcomes[index] for row in rows])
            for index, side in enumerate(report.sides)
        ]
        yield Group(Text(f"{rows[0].id}-{rows[-1].id}", "bold"), *strips)
    if families:
        found = {outcome for row in view.side_by_side(report) for outcome in row.outcomes}
        yield ", ".join(f"{sign} {name}" for name, sign in view.SIGNS.items() if name in found)


def _clauses(report: Report) -> Iterator[RenderableType]:
    if not any(clause.checks for clause in report.clauses.values()):
        return
    for title, families in view.sections(report).items():
        legend = Grid.grid(padding=(0, 1))
        legend.add_column(no_wrap=True)
        legend.add_column(overflow="fold")
        for outcome, ids in view.by_outcome(families).items():
            label = Text(f"  {view.SIGNS[outcome]} {len(ids):>3} {outcome:<16}", STYLES[outcome])
            legend.add_row(label, "" if outcome == "pass" else view.spans(ids))
        yield Group(Text(title, "bold"), *map(_family, families.values()), legend)


def _family(clauses: dict[str, ClauseResult]) -> Text:
    ids = list(clauses)
    return _strip(f"{ids[0]}-{ids[-1]}", [clause.outcome for clause in clauses.values()])


def _strip(label: str, outcomes: list[str]) -> Text:
    """A family of clauses on one line, a sign for each, in fives."""
    strip = Text(f"  {label:<22}")
    for index, outcome in enumerate(outcomes):
        if index % 5 == 0:
            strip.append(" ")
        strip.append(view.SIGNS[outcome], STYLES[outcome])
    return strip


def _facts(report: Report, directory: Path | None) -> RenderableType:
    facts = list(report.subject.items())
    if contract := report.contract:
        facts.append(("contract", f"{contract} of {contract.repository}"))
    facts += view.counts(report)
    for remark in view.remarks(report):
        facts.append(("partial" if remark == report.partial else "note", remark))
    if directory:
        facts.append(("report", str(directory / "report.html")))
    return pairs(facts, 0)


def _verdict(report: Report) -> Iterator[RenderableType]:
    yield from (Text(problem, "red") for problem in report.problems)
    took = f" ({report.seconds:g} s)" if report.seconds else ""
    yield Text(view.headline(report) + took, f"bold {STYLES[view.tone(report)]}")
