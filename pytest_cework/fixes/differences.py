"""What counts as a difference between a controller with a bug and one without it."""

from __future__ import annotations

from collections.abc import Collection

from msgspec import Struct

from pytest_cework.contract import obligations
from pytest_cework.contract.outcomes import Outcome
from pytest_cework.reports.model import PART, Check


class Ending(Struct):
    """As much of a check as a comparison needs. None of it is the controller's text."""

    outcome: Outcome
    broken: list[str] = []
    seconds: float = 0


Endings = dict[str, Ending]
"""By check."""
Record = dict[str, Endings]
"""By test: all that it reported of one version, which may include a step or a shared part."""


def ending_of(name: str, check: Check) -> Ending:
    """A failure is one whether or not it is listed as known."""
    if check.outcome in ("fail", "known-failure"):
        return Ending("fail", check.obligations or check.clauses or [name], check.seconds)
    return Ending(check.outcome, [], check.seconds)


def record_of(checks: dict[str, Check]) -> Record:
    """The record that a report's checks make."""
    record: Record = {}
    for name, check in checks.items():
        record.setdefault(owner(name), {})[name] = ending_of(name, check)
    return record


def owner(name: str) -> str:
    """What a check is a part of, or else the check."""
    return name.partition(PART)[0]


def suspects(test: str, with_bug: Endings, without: Record) -> list[str]:
    """The failures that are differences, or may be once the test has run without the bug."""
    if test in without:
        return list(differences(test, with_bug, without))
    return [name for name, ending in with_bug.items() if ending.outcome == "fail"]


def differences(test: str, with_bug: Endings, without: Record) -> dict[str, list[str]]:
    """For each check of a test, the obligations that it breaks only with the bug."""
    found = {}
    for name, ending in with_bug.items():
        others = _counterparts(test, name, without)
        outcomes = {other.outcome for other in others}
        if "error" in outcomes or outcomes.isdisjoint({"pass", "fail"}):
            continue
        anyway = {each for other in others for each in other.broken}
        new = [each for each in ending.broken if each not in anyway]
        if new:
            found[name] = new
    return found


def _counterparts(test: str, name: str, without: Record) -> list[Ending]:
    """The same check, or else the whole test.

    Some checks exist only with the bug: a set-up that fails, or a crash point that the fix removed.
    """
    reported = without.get(test, {})
    same = reported.get(name) or without.get(owner(name), {}).get(name)
    if same:
        return [same]
    return [ending for other, ending in reported.items() if owner(other) == test]


def can_differ(test: str, judged: Collection[str], without: Record) -> bool:
    """False if, without the bug, a test gives no verdict or breaks all that it judges."""
    endings = without.get(test, {})
    if test not in endings or any(ending.outcome == "pass" for ending in endings.values()):
        return True
    anyway = {each for ending in endings.values() for each in ending.broken}
    at_stake = obligations.spelled_out(judged) or obligations.clauses_behind(judged)
    return bool(anyway) and not anyway.issuperset(at_stake)
