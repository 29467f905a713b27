"""The differences that count as a catch, test by test."""

from __future__ import annotations

from pytest_cework.reports.differences import Ending, change, ending_of, owner
from pytest_cework.reports.model import Check

Endings = dict[str, Ending]
"""By check."""
Record = dict[str, Endings]
"""By test: all that it reported of one version, which may include a step or a shared part."""


def record_of(checks: dict[str, Check]) -> Record:
    """The record that a report's checks make."""
    record: Record = {}
    for name, check in checks.items():
        record.setdefault(owner(name), {})[name] = ending_of(name, check)
    return record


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
        changes = [change(other, ending) for other in others]
        worse = [each for each in changes if each and each.kind != "newly passing"]
        if ending.outcome == "fail" and len(worse) == len(others):
            found[name] = worse[0].obligations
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


def can_differ(test: str, without: Record) -> bool:
    """False if, without the bug, a test gives no verdict."""
    endings = without.get(test, {})
    return test not in endings or any(each.outcome in ("pass", "fail") for each in endings.values())
