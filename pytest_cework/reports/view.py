"""What the terminal, the Markdown and the HTML all say, worked out once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, get_args

from pytest_cework.contract.clauses import FAMILIES, family, is_safety
from pytest_cework.reports import findings, merging, verdict
from pytest_cework.reports.model import (
    PART,
    ChangeKind,
    Check,
    ClauseResult,
    Report,
    Sample,
    Score,
    Table,
)
from pytest_cework.reports.text import Prose, clip, count, listing, natural

MOST_FINDINGS = 25
"""How many failures the terminal and the Markdown spell out."""
MOST_COMPARED = 40

# Colour is never the only sign of an outcome.
SIGNS = {
    "pass": "+",
    "fail": "F",
    "error": "E",
    "known-failure": "k",
    "unsupported": "u",
    "skip": "s",
    "judged-elsewhere": ">",
    "unchecked": ".",
    "not-run": ".",
}
FAILING = ("error", "fail", "known-failure")
_KINDS = get_args(ChangeKind)


def headline(report: Report) -> str:
    """The verdict in a few words. It says "passed" only if nothing is failing, known or not."""
    if report.job == "fixes":
        return f"Fixes: {report.subject['result']}"
    words = ", ".join([*_ending(report), *_figures(report)])
    old = "" if report.problems else _still_failing(report)
    return f"{listing(report.jobs).capitalize()}: {words}{old and '; '}{old}"


def tone(report: Report) -> str:
    """The verdict whose colour the headline takes."""
    if report.problems:
        return "fail"
    sides = [clause for side in report.sides for clause in side.clauses.values()]
    if _has_failures(report) or any(map(_is_broken, sides)):
        return "partial"
    return report.verdict


def _is_broken(clause: ClauseResult) -> bool:
    return clause.outcome in FAILING or (clause.core and clause.outcome in ("unsupported", "skip"))


def _has_failures(report: Report) -> bool:
    outcomes: set[str] = {check.outcome for check in report.checks.values()}
    outcomes |= {fixture.outcome for fixture in report.fixtures.values()}
    return not outcomes.isdisjoint(FAILING) or any(map(_is_broken, report.clauses.values()))


def _ending(report: Report) -> list[str]:
    if report.problems:
        return ["failed"]
    words = ["partial run"] if report.partial else []
    if report.job == "comparison":
        return [*words, "nothing is worse than in A"]
    if any(change.accepted for change in (report.changes or {}).values()):
        return [*words, "each new failure is listed as expected"]
    if not _has_failures(report):
        return [*words, "nothing failed"] if words else ["done" if report.bench else "passed"]
    has_base = report.changes is not None or ("base" in report.subject and not report.clauses)
    return [*words, "nothing newly broken" if has_base else "no unexpected failure"]


def _figures(report: Report) -> list[str]:
    words = _change_counts(report)
    if "matrix" in report.jobs:
        enabled = sum(route.decision == "enabled" for route in report.routes.values())
        words.append(f"{enabled} of {count(len(report.routes), 'route')} enabled")
    if "evals" in report.jobs:
        passed = sum(fixture.outcome == "pass" for fixture in report.fixtures.values())
        words.append(f"{passed} of {count(len(report.fixtures), 'fixture')} met")
    if rows := side_by_side(report):
        words.append(f"{sum(row.differs for row in rows)} of {len(rows)} clauses differ")
    return words


def _change_counts(report: Report) -> list[str]:
    kinds = Counter(change.kind for change in (report.changes or {}).values())
    words: list[str] = []
    for kind in sorted(kinds, key=_KINDS.index):
        number = str(kinds[kind]) if words else count(kinds[kind], "check")
        words.append(f"{number} {kind}")
    return words


def _still_failing(report: Report) -> str:
    """``3 core and 28 other clauses fail as before``."""
    broken = [clause for clause in report.clauses.values() if _is_broken(clause)]
    core = sum(clause.core for clause in broken)
    if not broken:
        return ""
    if core in (0, len(broken)):
        which = count(len(broken), "core clause" if core else "clause")
    else:
        which = f"{core} core and {count(len(broken) - core, 'other clause')}"
    is_old = report.changes is not None and not any(c.accepted for c in report.changes.values())
    return f"{which} {'fail' if broken[1:] else 'fails'}{' as before' if is_old else ''}"


def no_change(report: Report) -> str:
    """What to say of a run that had a base, and found no difference from it."""
    if report.changes is None or report.changes or not report.checks:
        return ""
    if any(map(verdict.breaks, report.checks.values())):
        return ""
    base = report.subject.get("base", "the base")
    return f"Nothing changed: every check that ran ends as it does at {base}."


def remarks(report: Report) -> list[Prose]:
    """Why the run is partial, its notes, and which evidence it lacks."""
    said = [report.partial, *report.notes, *_awaited(report)]
    return [Prose(remark) for remark in said if remark]


def _awaited(report: Report) -> list[str]:
    if report.partial and len(report.jobs) == 1:
        return []
    waiting: dict[str, list[str]] = {}
    for name, clause in report.clauses.items():
        if clause.outcome == "judged-elsewhere":
            for job in merging.missing_reports(clause, report):
                waiting.setdefault(job, []).append(name)
    said = []
    for job, ids in sorted(waiting.items()):
        state = "is incomplete" if job in report.jobs else "is missing"
        which = spans(ids) if len(ids) <= 8 else count(len(ids), "clause")
        said.append(f"The {job} report, which judges {which}, {state}.")
    return said


class Row(NamedTuple):
    """One clause in a comparison."""

    id: str
    clause: ClauseResult
    outcomes: list[str]

    @property
    def differs(self) -> bool:
        return len(set(self.outcomes)) > 1


def side_by_side(report: Report) -> list[Row]:
    """Each clause, with its outcome for each controller."""
    clauses = {name: each for side in report.sides for name, each in side.clauses.items()}
    rows = []
    for name, clause in clauses.items():
        found = [side.clauses.get(name) for side in report.sides]
        rows.append(Row(name, clause, [each.outcome if each else "unchecked" for each in found]))
    return rows


def tally(outcomes: Iterable[str]) -> str:
    """``40 pass, 2 fail``."""
    counts = Counter(outcomes)
    return ", ".join(
        f"{counts[each]} {each}" for each in dict.fromkeys([*SIGNS, *counts]) if counts[each]
    )


def sections(report: Report) -> dict[str, dict[str, dict[str, ClauseResult]]]:
    """Clauses by family, with the contract's kept apart from our own."""
    found: dict[str, dict[str, dict[str, ClauseResult]]] = {}
    for clause_id, clause in report.clauses.items():
        section = found.setdefault("Safety" if is_safety(clause_id) else "Contract", {})
        section.setdefault(FAMILIES[family(clause_id)], {})[clause_id] = clause
    return found


def by_outcome(families: dict[str, dict[str, ClauseResult]]) -> dict[str, list[str]]:
    """A section's clause ids for each outcome that occurs."""
    grouped: dict[str, list[str]] = {outcome: [] for outcome in SIGNS}
    for members in families.values():
        for clause_id, clause in members.items():
            grouped[clause.outcome].append(clause_id)
    return {outcome: ids for outcome, ids in grouped.items() if ids}


def spans(ids: Iterable[str]) -> str:
    """``R1-R3 R7`` for R1, R2, R3 and R7."""
    runs: list[list[str]] = []
    for each in ids:
        previous = re.sub(r"\d+$", lambda number: str(int(number[0]) - 1), each)
        if runs and runs[-1][-1] == previous:
            runs[-1].append(each)
        else:
            runs.append([each])
    return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs)


def label(check: Check) -> str:
    """A check's outcome, in more exact words where there are some."""
    if check.is_not_applicable:
        return "not applicable"
    return "not reached" if check.unreached else check.outcome


def counts(report: Report) -> list[tuple[str, str]]:
    """How the obligations and the checks ended, with the checks of cework's own verbs apart."""
    listed = [each for clause in report.clauses.values() for each in clause.obligations.values()]
    checks = report.checks.values() if report.clauses else ()
    rows = [
        ("obligations", tally(each.outcome for each in listed if not each.same_as)),
        ("checks", tally(label(check) for check in checks if not check.own)),
        ("own verbs", tally(label(check) for check in checks if check.own)),
    ]
    return [(title, text) for title, text in rows if text]


def open_obligations(report: Report) -> Table:
    """In a whole run, what keeps each clause from passing."""
    rows = [
        [name, each.outcome, Prose(each.text)]
        for clause in report.clauses.values()
        for name, each in clause.obligations.items()
        if not (each.same_as or report.partial or each.outcome in ("pass", "unsupported"))
    ]
    return Table("Obligations that did not pass", ["", "outcome", "statement"], rows)


def listed(report: Report, clause: ClauseResult) -> list[tuple[str, list[str]]]:
    """A clause's checks, gathered by test function and by how they ended."""
    alike: dict[tuple[str, str], list[str]] = {}
    for name in clause.checks:
        function = name.partition(PART)[0].partition("[")[0]
        alike.setdefault((function, label(report.checks[name])), []).append(name)
    return [(names[0] if len(names) == 1 else key[0], names) for key, names in alike.items()]


def not_judged(report: Report) -> Table:
    """Skips, missing surfaces and checks that were not reached, counted by reason."""
    reasons = Counter(
        (label(check), clip(check.seen, 2))
        for name, check in report.checks.items()
        if check.outcome not in ("pass", "known-failure")
        and not (verdict.breaks(check) or name in (report.changes or {}))
        and not findings.is_told(report, check)
    )
    ordered = sorted(reasons, key=lambda pair: natural(" ".join(pair)))
    rows = [[outcome, str(reasons[outcome, why]), Prose(why)] for outcome, why in ordered]
    return Table("Checks that gave no verdict", ["outcome", "checks", "reason"], rows)


def already_failing(report: Report) -> Table:
    """The failures that are accepted, each reason with what it breaks."""
    reasons = findings.reasons(report)
    rows = [[each.text, each.about, str(len(each.checks))] for each in reasons]
    title = "Known failures" if report.changes is None else "Already failing"
    checks = count(sum(len(each.checks) for each in reasons), "check")
    return Table(f"{title}: {checks}", ["reason", "breaks", "checks"], rows)


def arms(rows: Iterable[dict[str, Score]]) -> list[str]:
    """Every arm that has a score, in order of appearance."""
    return list(dict.fromkeys(arm for scores in rows for arm in scores))


def score(value: Score | None) -> str:
    """``4/5 (38-96%)``."""
    if value is None:
        return "-"
    return f"{value.passed}/{value.trials} ({value.low * 100:.0f}-{value.high:.0%})"


def seconds(value: float) -> str:
    """A duration to about three figures."""
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def probe_table(report: Report) -> Table:
    """The matrix: a row for each probe and a column for each route."""
    routes = report.routes.values()
    probes = dict.fromkeys(name for route in routes for name in route.probes)
    rows = [
        [name, *(route.probes[name].outcome if name in route.probes else "-" for route in routes)]
        for name in probes
    ]
    return Table("Probes", ["", *report.routes], rows)


def bench_tables(report: Report) -> list[Table]:
    """Medians for each workload, with each figure as a multiple of the first arm's."""
    tables = []
    for workload, timings in report.bench.items():
        first = next(iter(timings.values())).median
        rows = [[arm, *_costs(timing.median, first)] for arm, timing in timings.items()]
        tables.append(Table(workload, ["", "wall", "CPU", "peak memory", "processes"], rows))
    return tables


def _costs(sample: Sample, first: Sample) -> list[str]:
    def cell(text: str, value: float | None, unit: float | None) -> str:
        if not value or not unit or sample is first:
            return text
        return f"{text} ({_multiple(value / unit)})"

    processes = "-" if sample.processes is None else str(sample.processes)
    return [
        cell(seconds(sample.wall), sample.wall, first.wall),
        cell(seconds(sample.cpu), sample.cpu, first.cpu),
        cell(f"{sample.peak_mb:.0f} MB", sample.peak_mb, first.peak_mb),
        cell(processes, sample.processes, first.processes),
    ]


def _multiple(ratio: float) -> str:
    if ratio < 1:
        return f"{ratio:.2f}x"
    return f"{ratio:.1f}x" if ratio < 100 else f"{ratio:.0f}x"


def tables(report: Report) -> list[Table]:
    """The sections of the other jobs, which plain text shows as tables."""
    routes = [[name, route.decision, Prose(route.reason)] for name, route in report.routes.items()]
    trials = {name: fixture.scores for name, fixture in report.fixtures.items()}
    found = [
        probe_table(report),
        _failed_probes(report),
        _route_facts(report),
        Table("Routes", ["route", "decision", "reason"], routes),
        _score_table("Trials passed", trials),
        _score_table("Fixtures passed in each coverage group", report.groups),
        *bench_tables(report),
        *report.tables,
    ]
    if report.job == "comparison":
        found = [shortened(table, MOST_COMPARED) for table in found]
    return [table for table in found if table.rows and not table.effort]


def shortened(table: Table, most: int) -> Table:
    """The first rows, and one that counts the rest."""
    rows = table.rows[:most]
    if rest := table.rows[most:]:
        rows.append([f"... and {len(rest)} more in report.html", *("" for _ in table.columns[1:])])
    return Table(table.title, table.columns, rows)


def _failed_probes(report: Report) -> Table:
    rows = [
        [name, probe_name, clip(probe.evidence, 3)]
        for name, route in report.routes.items()
        for probe_name, probe in route.probes.items()
        if probe.outcome in ("fail", "error")
    ]
    return Table("Probes that did not pass", ["route", "probe", "evidence"], rows)


def _route_facts(report: Report) -> Table:
    keys = list(dict.fromkeys(key for route in report.routes.values() for key in route.facts))
    rows = [
        [name, *(route.facts.get(key, "-") for key in keys)]
        for name, route in report.routes.items()
        if route.facts
    ]
    return Table("What was probed", ["route", *keys], rows)


def _score_table(title: str, rows: dict[str, dict[str, Score]]) -> Table:
    columns = arms(rows.values())
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, row in rows.items():
        alike.setdefault(tuple(score(row.get(arm)) for arm in columns), []).append(name)
    cells = [[spans(names), *scores] for scores, names in alike.items()]
    return Table(f"{title}, with 95% intervals", ["", *columns], cells)
