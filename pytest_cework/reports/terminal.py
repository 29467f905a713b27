"""The summary that ends a run. It reads at 80 columns, in a pipe and without colour."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from pytest_cework.reports import view
from pytest_cework.reports.model import ClauseResult, Report, Table

MOST_FINDINGS = 25

STYLES = {
    **dict.fromkeys(["pass", "enabled"], "green"),
    **dict.fromkeys(["fail", "error"], "bold red"),
    **dict.fromkeys(["known-failure", "unsupported", "skip", "partial", "unavailable"], "yellow"),
    **dict.fromkeys(["unchecked", "not-run"], "dim"),
    "judged-elsewhere": "cyan",
}


def render(report: Report, directory: Path | None = None, colour: bool | None = None) -> str:
    """The whole summary, with the verdict last, where the eye lands."""
    console = make_console(colour)
    with console.capture() as captured:
        found = view.findings(report)
        for finding in found[:MOST_FINDINGS]:
            _finding(console, finding)
        if len(found) > MOST_FINDINGS:
            console.print(
                f"\n... and {len(found) - MOST_FINDINGS} more; --report DIR has them all."
            )
        for block in (*map(table, view.tables(report)), *_clauses(report)):
            console.print()
            console.print(block)
        console.print()
        _verdict(console, report, directory)
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


def make_console(colour: bool | None = None) -> Console:
    """A console for which text is only text."""
    width = max(shutil.get_terminal_size().columns, 40)
    return Console(width=width, force_terminal=colour, markup=False, emoji=False, highlight=False)


def pairs(rows: list[tuple[str, str]], indent: int = 2) -> RenderableType:
    """Labels on the left, and text that wraps on the right."""
    grid = Grid.grid(padding=(0, 2))
    grid.add_column(style="dim", overflow="fold", max_width=24)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return Padding(grid, (0, 0, 0, indent), expand=False)


def table(data: Table) -> RenderableType:
    """A titled table in plain ASCII, with outcomes in colour."""
    grid = Grid(box=None, pad_edge=False, header_style="dim")
    for column in data.columns:
        grid.add_column(column, overflow="fold")
    for row in data.rows:
        grid.add_row(*(Text(cell, STYLES.get(cell, "")) for cell in row))
    return Group(Text(data.title, "bold"), Padding(grid, (0, 0, 0, 2), expand=False))


def _finding(console: Console, finding: view.Finding) -> None:
    console.print()
    label = (finding.outcome.upper(), STYLES[finding.outcome])
    console.print(Text.assemble(label, " ", (finding.about, "bold")))
    # Ids, paths and commands are there to be copied, so the terminal wraps them and we do not.
    console.print(f"  {finding.name}", soft_wrap=True)
    console.print(pairs([line for line in finding.lines if not line[1].startswith("/")]))
    for key, path in (line for line in finding.lines if line[1].startswith("/")):
        console.print(Text.assemble((f"  {key}  ", "dim"), path), soft_wrap=True)
    if finding.rerun:
        console.print(Text.assemble(("  $ ", "dim"), finding.rerun), soft_wrap=True)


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
        strip.append(" " * (index % 5 == 0) + view.SIGNS[clause.outcome], STYLES[clause.outcome])
    return strip


def _verdict(console: Console, report: Report, directory: Path | None) -> None:
    facts = list(report.subject.items())
    if report.clauses and report.checks:
        facts.append(("checks", view.tally(check.outcome for check in report.checks.values())))
    facts += [("note", note) for note in report.notes]
    facts += [("partial", report.partial)] if report.partial else []
    facts += [("report", str(directory / "report.html"))] if directory else []
    console.print(pairs(facts, 0))
    console.print()
    for problem in report.problems:
        console.print(Text(problem, "red"))
    took = f" in {report.seconds:g} s" if report.seconds else ""
    console.print(Text(view.headline(report) + took, f"bold {STYLES[report.verdict]}"))
