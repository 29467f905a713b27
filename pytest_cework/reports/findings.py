"""What changed, what failed and what was already failing, as entries that a person can act on."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, get_args

import msgspec

from pytest_cework.contract.clauses import family, is_safety
from pytest_cework.reports import causes, verdict
from pytest_cework.reports.model import Change, ChangeKind, Check, FixtureResult, Report
from pytest_cework.reports.text import Prose, clip, count, natural

MOST_STATEMENTS = 3
_WIDEST = 480


class Finding(NamedTuple):
    """One cause, shown by the first of its checks."""

    label: str
    """An outcome, or a kind of change."""
    tone: str
    """The outcome whose colour it takes."""
    about: str
    checks: list[str]
    words: list[tuple[str, str]]
    """What the clauses and their obligations say, by id."""
    lines: list[tuple[str, str]]
    script: list[str]
    rerun: str

    @property
    def title(self) -> str:
        """``R38.6``, or ``R38.6 (200 checks)``."""
        many = f" ({count(len(self.checks), 'check')})" if self.checks[1:] else ""
        return f"{self.about}{many}".strip()


class Reason(NamedTuple):
    """Why some failures are accepted, and which they are."""

    text: Prose
    about: str
    checks: list[str]


def changed(report: Report) -> list[Finding]:
    """What differs from the base: first what fails the run, and the fixes last."""
    alike: dict[tuple[ChangeKind, str], dict[str, str]] = {}
    for name, change in (report.changes or {}).items():
        if name in report.checks:
            seen = change.before if change.kind == "newly passing" else report.checks[name].seen
            alike.setdefault((change.kind, change.accepted), {})[name] = seen
    found = []
    for kind, accepted in sorted(alike, key=_urgency):
        for names in _by_cause(report, alike[kind, accepted]):
            found.append(_change_finding(report, names, report.changes or {}))
    return found


def _urgency(key: tuple[ChangeKind, str]) -> tuple[bool, bool, int]:
    kind, accepted = key
    return kind == "newly passing", bool(accepted), get_args(ChangeKind).index(kind)


def failed(report: Report) -> list[Finding]:
    """Whatever else fails the run: checks, the contract's first, then eval fixtures."""
    alike: dict[str, dict[str, str]] = {}
    for name, check in _unchanged(report).items():
        if verdict.breaks(check) and not is_told(report, check):
            alike.setdefault(check.outcome, {})[name] = check.seen
    found = [
        of_checks(report, names) for seen in alike.values() for names in _by_cause(report, seen)
    ]
    found.sort(key=lambda finding: _is_ours(report.checks[finding.checks[0]]))
    for name, fixture in report.fixtures.items():
        if fixture.outcome != "pass" and not fixture.known:
            found.append(_fixture_finding(name, fixture))
    return found


def is_told(report: Report, check: Check) -> bool:
    """Whether one of the report's problems says, for all its checks, what the controller lacks."""
    return check.lacks is not None and any(each.endswith(check.seen) for each in report.problems)


def reasons(report: Report) -> list[Reason]:
    """What was already failing, by its reason, with C2 before C12."""
    alike: dict[str, list[str]] = {}
    for name, check in _unchanged(report).items():
        if check.outcome == "known-failure":
            alike.setdefault(check.known, []).append(name)
    found = []
    for text in sorted(alike, key=natural):
        broken = [each for name in alike[text] for each in _broken(report.checks[name])]
        found.append(Reason(Prose(text), _some(report, broken, 6), alike[text]))
    return found


def behind(report: Report, reason: Reason) -> list[Finding]:
    """The failures that one reason excuses."""
    seen = {name: report.checks[name].seen for name in reason.checks}
    return [of_checks(report, names) for names in _by_cause(report, seen)]


def of_checks(report: Report, names: list[str], broken: Iterable[str] = ()) -> Finding:
    """The entry for checks that have one cause. *broken* narrows what the first is about."""
    check = report.checks[names[0]]
    ids = _ids(broken) or _broken(check)
    words = _words(report, ids)
    said = causes.account(check.seen)
    script = said.script or check.script
    is_restated = any(text in check.demand for _, text in words)
    lines = [
        ("promise", Prose("" if is_restated else check.demand)),
        ("expected", Prose(clip(said.expected, 1))),
        ("seen", _abridged(said.seen)),
        ("from", "" if script else _abridged(said.call)),
        ("stops", _stopped(report, names)),
        *({"kept at": said.kept} | check.facts).items(),
        ("worker", check.worker),
    ]
    shown = [(key, text) for key, text in lines if text]
    about = _some(report, ids, 5)
    return Finding(check.outcome, check.outcome, about, names, words, shown, script, check.rerun)


def _change_finding(report: Report, names: list[str], changes: dict[str, Change]) -> Finding:
    names = sorted(names, key=lambda name: not changes[name].is_repeated)
    change = changes[names[0]]
    finding = of_checks(report, names, change.obligations)
    others = [
        each
        for name in names
        for each in _ids(changes[name].obligations) or _broken(report.checks[name])
        if each not in finding.about.split()
    ]
    check = report.checks[names[0]]
    if is_told(report, check):
        check = msgspec.structs.replace(check, seen=check.seen.partition(". ")[0])
    lines = _before_and_after(check, finding, change)
    if others:
        verb = "mends" if change.kind == "newly passing" else "breaks"
        lines.append(("also", f"{verb} {_some(report, others, 12)}"))
    lines.append(("accepted", Prose(change.accepted)))
    if change.is_repeated:
        lines.append(("repeated", "Run again on both sides, it differed again."))
    tone = "known-failure" if change.accepted else "fail"
    return finding._replace(
        label=change.kind,
        tone="pass" if change.kind == "newly passing" else tone,
        lines=[(key, text) for key, text in lines if text],
    )


def _before(change: Change) -> str:
    unsaid = {"newly unsupported": "was supported", "newly failing": "did not fail"}
    return _abridged(causes.account(change.before).whole) or unsaid.get(change.kind, "failed")


def _before_and_after(check: Check, finding: Finding, change: Change) -> list[tuple[str, str]]:
    said = dict(finding.lines)
    now = _abridged(causes.account(check.seen).whole)
    lines = [("promise", said.pop("promise", "")), ("before", _before(change))]
    lines.append(("now", "passes" if check.outcome == "pass" else now))
    return lines + [line for line in said.items() if line[0] not in ("expected", "seen")]


def _fixture_finding(name: str, fixture: FixtureResult) -> Finding:
    faults = Counter((trial.arm, why) for trial in fixture.trials for why in trial.failed)
    lines = []
    for (arm, why), times in list(faults.items())[:8]:
        repeats = f" (x{times})" if times > 1 else ""
        lines.append((arm, clip(why, 3) + repeats))
    if fixture.note:
        lines.append(("note", fixture.note))
    about = f"{name} {fixture.title}"
    return Finding(fixture.outcome, fixture.outcome, about, [], [], lines, [], fixture.rerun)


def _unchanged(report: Report) -> dict[str, Check]:
    changes = report.changes or {}
    return {name: check for name, check in report.checks.items() if name not in changes}


def _by_cause(report: Report, seen: dict[str, str]) -> list[list[str]]:
    """The contract's before the safety clauses, and within each the widest cause first."""
    if "conformance" not in report.jobs:
        return [[name] for name in seen]  # Each mutant or probe is a matter of its own.
    groups = causes.gather(report.checks, seen)
    return sorted(groups, key=lambda names: (_is_ours(report.checks[names[0]]), -len(names)))


def _is_ours(check: Check) -> bool:
    return all(map(is_safety, check.clauses))


def _ids(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name.partition("@")[0] for name in names))


def _broken(check: Check) -> list[str]:
    """Its obligations, and the clauses that are judged whole."""
    whole = [each for each in check.clauses if not check.obligations or family(each) == "E"]
    return _ids([*check.obligations, *whole])


def _some(report: Report, ids: list[str], most: int) -> str:
    """Up to so many ids, in the contract's order."""
    places = {name: place for place, name in enumerate(report.clauses)}
    kept = sorted(set(ids), key=lambda name: (places.get(name.split(".")[0], 0), natural(name)))
    rest = f" and {len(kept) - most} more" if kept[most:] else ""
    return " ".join(kept[:most]) + rest


def _words(report: Report, ids: list[str]) -> list[tuple[str, str]]:
    words: dict[str, str] = {}
    for name in ids[:MOST_STATEMENTS]:
        clause_id = name.partition(".")[0]
        if clause := report.clauses.get(clause_id):
            words[f"{clause_id} (core)" if clause.core else clause_id] = Prose(clause.text)
            if name in clause.obligations:
                words[name] = Prose(clause.obligations[name].text)
    return list(words.items())


def _stopped(report: Report, names: list[str]) -> str:
    stoppers = set(names)
    number = sum(check.unreached in stoppers for check in report.checks.values())
    return f"{count(number, 'other check')} from being reached" if number else ""


def _abridged(text: str) -> str:
    """The first lines, with digests cut short."""
    text = re.sub(r"\b([0-9a-f]{8})[0-9a-f]{24,}\b", r"\1...", text)
    return clip("\n".join(map(_narrowed, text.strip().splitlines()[:9])), 8, 2 * _WIDEST)


def _narrowed(line: str) -> str:
    """A long reply loses the end of its JSON, then its middle: a program complains last."""
    if len(line) > _WIDEST // 2:
        line = re.sub(r'(\{".{160}).{20,}\}', r"\1...}", line, count=1)
    if len(line) > _WIDEST:
        line = f"{line[: _WIDEST // 2]} ... {line[-_WIDEST // 2 :]}"
    return line
