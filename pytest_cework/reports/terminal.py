"""The summary that ends a run. It reads at 80 columns, in a pipe and without colour."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from pytest_cework.reports import view
from pytest_cework.reports.model import ClauseResult, Report, Table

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
    found = view.findings(report)
    blocks = [list(_finding(finding)) for finding in found[: view.MOST_FINDINGS]]
    if rest := found[view.MOST_FINDINGS :]:
        blocks.append([f"... and {len(rest)} more; --report DIR has them all."])
    blocks += [[_table(table)] for table in view.tables(report)]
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
        grid.add_row(*row)
    return Padding(grid, (0, 0, 0, indent), expand=False)


def _table(data: Table) -> RenderableType:
    grid = Grid(box=None, pad_edge=False, header_style="dim")
    for column in data.columns:
        grid.add_column(column, overflow="fold")
    for row in data.rows:
        grid.add_row(*(Text(cell, STYLES.get(cell, "")) for cell in row))
    return Group(Text(data.title, "bold"), Padding(grid, (0, 0, 0, 2), expand=False))


def _finding(finding: view.Finding) -> Iterator[RenderableType]:
    label = (finding.outcome.upper(), STYLES[finding.outcome])
    yield Text.assemble(label, " ", (finding.about, "bold"))
    if finding.check:
        yield _Literal(f"  {finding.check}")
    copied = [(key, value) for key, value in finding.lines if key == "kept at"]
    yield pairs([line for line in finding.lines if line not in copied])
    for key, value in [*copied, ("rerun", finding.rerun)]:
        if value:
            yield _Literal().append(f"  {key:<10}", "dim").append(value)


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
        yield Group(Text(title, "bold"), *map(_strip, families.values()), legend)


def _strip(clauses: dict[str, ClauseResult]) -> Text:
    """A family of clauses on one line, a sign for each, in fives."""
    ids = list(clauses)
    strip = Text(f"  {f'{ids[0]}-{ids[-1]}':<22}")
    for index, clause in enumerate(clauses.values()):
        if index % 5 == 0:
            strip.append(" ")
        strip.append(view.SIGNS[clause.outcome], STYLES[clause.outcome])
    return strip


def _facts(report: Report, directory: Path | None) -> RenderableType:
    facts = [*report.subject.items(), *view.counts(report)]
    facts += [("note", note) for note in report.notes]
    if report.partial:
        facts.append(("partial", report.partial))
    if directory:
        facts.append(("report", str(directory / "report.html")))
    return pairs(facts, 0)


def _verdict(report: Report) -> Iterator[RenderableType]:
    yield from (Text(problem, "red") for problem in report.problems)
    took = f" ({report.seconds:g} s)" if report.seconds else ""
    yield Text(view.headline(report) + took, f"bold {STYLES[report.verdict]}")
