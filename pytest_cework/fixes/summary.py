"""Results, as lines and as a report. Of the controller they give commit ids and nothing else."""

from __future__ import annotations

from collections import Counter

from pytest_cework.fixes.listing import Fix
from pytest_cework.fixes.results import Result, Results
from pytest_cework.reports.model import Report, Table
from pytest_cework.reports.text import count, visible


def line(fix: Fix, result: Result) -> str:
    """One result, to be printed as it comes."""
    way = f" ({result.way}, {result.seconds:.0f} s)" if result.way else ""
    catch = f": {' '.join(result.obligations)} by {result.check}" if result.check else ""
    remarks = "".join(f"\n    {remark}" for remark in result.remarks)
    return visible(f"{fix.short} {result.verdict}{way}{catch}{remarks}")


def report(fixes: list[Fix], results: Results, subject: dict[str, str]) -> Report:
    """The report on as many of the fixes as have a result."""
    done = {fix.short: result for fix in fixes if (result := results.get(fix))}
    verdicts = Counter(result.verdict for result in done.values())
    tried, untried = verdicts["caught"] + verdicts["missed"], verdicts["could not be tried"]
    score = f"{verdicts['caught']} of {tried} caught"
    if untried:
        score += f", {untried} could not be tried"
    made = Report(job="fixes", tables=_tables(done))
    if len(done) < len(fixes):
        score += f", {len(fixes) - len(done)} still to do"
        made.partial = f"{len(done)} of {count(len(fixes), 'commit')} had their turn."
    elif not tried:
        made.problems.append("No bug could be tried, so nothing was measured.")
    older = [fix.short for fix in fixes if results.is_from_another_suite(fix)]
    if older:
        made.notes.append(f"Kept from an earlier suite or other options: {' '.join(older)}.")
    made.subject = subject | {"result": score}
    return made


def _tables(done: dict[str, Result]) -> list[Table]:
    rows = [
        [short, result.way, result.verdict, result.check, " ".join(result.obligations)]
        for short, result in done.items()
    ]
    remarks = [[short, remark] for short, result in done.items() for remark in result.remarks]
    return [
        Table("Bugs", ["commit", "way", "verdict", "check", "obligation"], rows),
        Table("Remarks", ["commit", "remark"], remarks),
    ]
