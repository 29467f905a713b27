"""Read what a check saw, and gather the checks that seem to have one cause."""

from __future__ import annotations

import re
from collections.abc import Mapping
from textwrap import dedent
from typing import NamedTuple

from pytest_cework.reports.model import Check

_REFUSAL = re.compile(r"<exit (?!0:)(-?\d+: .*)")
_REASON = re.compile(r'"(?:reason|failure_reason)": ?"([^"]*)"')
# What differs from one check to the next, though the cause is the same.
_PARTICULARS = re.compile(r"\{.*\}|\[.*\]|\S*/\S*|'[^']*'|\S*\d\S*")


class Account(NamedTuple):
    """A check's ``seen``, taken apart."""

    whole: str
    """What was expected and what was seen, as the check said it."""
    expected: str
    seen: str
    call: str
    """The command line that gave the reply."""
    script: list[str]
    kept: str


def account(text: str) -> Account:
    """Split ``expected A; saw B``, and the lines that the harness adds to it."""
    text, _, kept = text.partition("\nkept at ")
    text, _, script = text.partition("\nafter:\n")
    call = expected = ""
    if match := re.fullmatch(r"(?s)(.*)\n +from `(.*)`", text):
        text, call = match.groups()
    whole = text
    if match := re.fullmatch(r"expected (.+?); (?:saw:?\s)?((?s:.+))", text):
        expected, text = match.groups()
    return Account(whole, expected, dedent(text), call, dedent(script).splitlines(), kept)


def gather(checks: Mapping[str, Check], seen: Mapping[str, str]) -> list[list[str]]:
    """The checks in *seen*, by cause. Each group starts with the one that shows it soonest."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in seen:
        source = checks[name].unreached if checks[name].unreached in seen else name
        groups.setdefault(_cause(source, checks[source], seen[source]), []).append(name)
    return [sorted(names, key=lambda name: _length(checks[name])) for names in groups.values()]


def _length(check: Check) -> tuple[bool, bool, int]:
    return bool(check.unreached), not check.script, len(check.script)


def _cause(name: str, check: Check, text: str) -> tuple[str, ...]:
    """What the controller complained of or, if it did not, the promise that it broke."""
    said = account(text)
    if refusal := _REFUSAL.search(said.seen):
        reasons = _REASON.findall(refusal[1])[:1]
        words = _PARTICULARS.sub("", " ".join([refusal[1], *reasons])).split()
        if len(words) > 2:  # A word alone, such as BLOCKED, says nothing of the cause.
            return ("said", *words)
    if not check.clauses:
        return ("check", name)
    if not said.expected and text:
        return ("seen", said.seen.partition("\n")[0])
    broken = {each.partition("@")[0] for each in check.obligations} or set(check.clauses)
    return ("broke", *sorted(broken))
