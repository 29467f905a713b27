"""What counts as a difference between two versions of a controller."""

from __future__ import annotations

import re
from collections import Counter

from msgspec import Struct

from pytest_cework.contract.outcomes import Outcome
from pytest_cework.reports.model import PART, Change, Check

_INCIDENTAL = [
    (re.compile(r"\n *(from `|kept at |after:\n)(?s:.*)"), ""),
    (re.compile(r"<(exit -?\d+: (?:[A-Z_]+\b)?).*"), r"<\1>"),  # A reply's prose may be reworded.
    (re.compile(r"(?<![\w.])/[^\s'\",\]]+"), "PATH"),
    (re.compile(r"\b[0-9a-f]{7,}\b|\d[\d.]+|(?<=[A-Za-z])\d"), "N"),
]


class Ending(Struct):
    """As much of a check as a comparison needs."""

    outcome: Outcome
    broken: list[str] = []
    seconds: float = 0
    way: str = ""
    """How it failed, less all that differs from run to run."""


def ending_of(name: str, check: Check) -> Ending:
    """A failure is one whether or not it is listed as known."""
    if check.outcome not in ("fail", "known-failure"):
        return Ending(check.outcome, [], check.seconds)
    broken = check.obligations or check.clauses or [name]
    return Ending("fail", broken, check.seconds, way_of(check.seen))


def way_of(seen: str) -> str:
    for pattern, mask in _INCIDENTAL:
        seen = pattern.sub(mask, seen)
    first, *rest = [" ".join(line.split()) for line in seen.split("\n")]
    return " ".join([first, *sorted(set(rest))]).strip()


def owner(name: str) -> str:
    """What a check is a part of, or else the check."""
    return name.partition(PART)[0]


def change(before: Ending | None, now: Ending) -> Change | None:
    """How one check has changed. *before* is None if the base has no such check."""
    was = before or Ending("unchecked")
    if now.outcome == "error" and was.outcome != "error":
        return Change(kind="newly failing")
    if now.outcome == "unsupported" and was.outcome in ("pass", "fail"):
        return Change(kind="newly unsupported")
    if now.outcome == "fail" and was.outcome != "fail":
        return Change(kind="newly failing", obligations=now.broken)
    if was.outcome != "fail" or now.outcome not in ("pass", "fail"):
        return None
    return _since_a_failure(was, now)


def _since_a_failure(was: Ending, now: Ending) -> Change | None:
    if more := [each for each in now.broken if each not in was.broken]:
        return Change(kind="failing in a new way", obligations=more)
    if fewer := [each for each in was.broken if each not in now.broken]:
        return Change(kind="newly passing", obligations=fewer)
    if was.way and was.way != now.way:
        return Change(kind="failing in a new way", obligations=now.broken)
    return None


def changes(before: dict[str, Ending], now: dict[str, Ending]) -> dict[str, Change]:
    """Every check that differs.

    A crash point is named after the controller's files. So a failure under a new name is no news
    if its test has lost one that failed in the same way.
    """
    gone = Counter((owner(name), each.way) for name, each in before.items() if name not in now)
    found = {}
    for name, ending in now.items():
        if name not in before and ending.outcome == "fail" and gone[owner(name), ending.way]:
            gone[owner(name), ending.way] -= 1
        elif difference := change(before.get(name), ending):
            found[name] = difference
    return found
