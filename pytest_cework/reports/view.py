"""What the terminal, the Markdown and the HTML all say, worked out once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from textwrap import dedent
from typing import NamedTuple

from pytest_cework.contract.clauses import FAMILIES, family, is_safety
from pytest_cework.reports import verdict
from pytest_cework.reports.model import (
    PART,
    Check,
    ClauseResult,
    FixtureResult,
    Report,
    Sample,
    Score,
    Table,
)
from pytest_cework.reports.text import clip, count

MOST_FINDINGS = 25
"""How many failures the terminal and the Markdown spell out."""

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


class Finding(NamedTuple):
    """Something that fails the run, with what a person needs to act on it."""

    outcome: str
    about: str
    check: str
    lines: list[tuple[str, str]]
    rerun: str


def headline(report: Report) -> str:
    """The verdict in a few words."""
    if report.job == "fixes":
        return f"Fixes: {report.subject['result']}"
    ending = {"pass": "passed", "partial": "partial run, nothing failed", "fail": "failed"}
    words = ["done" if report.bench and not report.problems else ending[report.verdict]]
    known = sum(check.outcome == "known-failure" for check in report.checks.values())
    if known and not report.problems:
        words.append(f"apart from {count(known, 'known failure')}")
    elif report.job == "matrix":
        enabled = sum(route.decision == "enabled" for route in report.routes.values())
        words.append(f"{enabled} of {count(len(report.routes), 'route')} enabled")
    elif report.job == "evals":
        passed = sum(fixture.outcome == "pass" for fixture in report.fixtures.values())
        words.append(f"{passed} of {count(len(report.fixtures), 'fixture')} met")
    return f"{report.job.capitalize()}: {', '.join(words)}"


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


def account(check: Check) -> list[tuple[str, str]]:
    """What went wrong, with "expected A; saw B" as two lines."""
    if match := re.fullmatch(r"expected (.+?); (?:saw:?\s)?((?s:.+))", check.seen):
        return [("expected", clip(match[1], 1)), ("seen", clip(dedent(match[2]), 8))]
    return [("seen", clip(check.seen, 8))]


def findings(report: Report) -> list[Finding]:
    """Failing checks, the contract's first, then failing eval fixtures."""
    broken = [(name, check) for name, check in report.checks.items() if verdict.breaks(check)]
    broken.sort(key=lambda pair: all(map(is_safety, pair[1].clauses)))
    found = [_check_finding(name, check) for name, check in broken]
    for name, fixture in report.fixtures.items():
        if fixture.outcome != "pass":
            found.append(_fixture_finding(name, fixture))
    return found


def _check_finding(name: str, check: Check) -> Finding:
    lines = [("promise", check.demand), *account(check), *check.facts.items()]
    lines += [("after", "\n".join(check.script)), ("worker", check.worker)]
    shown = [(title, text) for title, text in lines if text]
    about = [each for each in check.clauses if not check.obligations or family(each) == "E"]
    return Finding(check.outcome, " ".join([*check.obligations, *about]), name, shown, check.rerun)


def _fixture_finding(name: str, fixture: FixtureResult) -> Finding:
    faults = Counter((trial.arm, why) for trial in fixture.trials for why in trial.failed)
    lines = []
    for (arm, why), times in list(faults.items())[:8]:
        repeats = f" (x{times})" if times > 1 else ""
        lines.append((arm, clip(why, 3) + repeats))
    if fixture.note:
        lines.append(("note", fixture.note))
    return Finding(fixture.outcome, f"{name} {fixture.title}", "", lines, fixture.rerun)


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
        [name, each.outcome, each.text]
        for clause in report.clauses.values()
        for name, each in clause.obligations.items()
        if not (each.same_as or report.partial or each.outcome in ("pass", "unsupported"))
    ]
    return Table("Obligations that did not pass", ["", "outcome", "statement"], rows)


def listed(report: Report, clause: ClauseResult) -> list[str]:
    """A clause's checks, less the parts that passed, which may be thousands."""
    return [n for n in clause.checks if PART not in n or report.checks[n].outcome != "pass"]


def excuses(report: Report) -> Table:
    """Known failures, skips and missing surfaces, counted by reason."""
    reasons = Counter(
        (label(check), clip(check.known or check.seen, 2))
        for check in report.checks.values()
        if check.outcome != "pass" and not verdict.breaks(check)
    )
    rows = [[outcome, str(number), why] for (outcome, why), number in sorted(reasons.items())]
    return Table(
        "Checks that did not pass, and do not fail the run", ["outcome", "checks", "reason"], rows
    )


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
    """Every section that plain text shows as a table."""
    routes = [[name, route.decision, route.reason] for name, route in report.routes.items()]
    trials = {name: fixture.scores for name, fixture in report.fixtures.items()}
    found = [
        excuses(report),
        open_obligations(report),
        probe_table(report),
        _failed_probes(report),
        _route_facts(report),
        Table("Routes", ["route", "decision", "reason"], routes),
        _score_table("Trials passed", trials),
        _score_table("Fixtures passed in each coverage group", report.groups),
        *bench_tables(report),
        *report.tables,
    ]
    return [table for table in found if table.rows]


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
