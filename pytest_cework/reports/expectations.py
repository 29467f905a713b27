"""Bring a list of known failures up to date with a report. Its comments and its order stay."""

from __future__ import annotations

import io
from collections import defaultdict
from typing import Any

from ruamel.yaml import YAML

from pytest_cework.reports import differences, verdict
from pytest_cework.reports.known_failures import KnownFailure, matches
from pytest_cework.reports.model import PART, Check, Report
from pytest_cework.reports.text import clip

EMPTY = "format: 1\nfailures: []\n"


class Update:
    """``text`` is the new list. ``added`` and ``removed`` are the lines that came and went."""

    def __init__(self, text: str, report: Report, reason: str | None) -> None:
        self._report = report
        self.added: list[str] = []
        self.removed: list[str] = []
        yaml = YAML()
        yaml.preserve_quotes, yaml.width = True, 4096
        yaml.indent(mapping=2, sequence=4, offset=2)
        document = yaml.load(text)
        entries = document["failures"]
        for entry in list(entries):
            self._prune(entry)
            if not entry["checks"]:
                entries.remove(entry)
        if new := self._new_entries(entries, reason):
            entries.fa.set_block_style()
            entries.extend(new)
        written = io.StringIO()
        yaml.dump(document, written)
        self.text = written.getvalue()

    def _prune(self, entry: Any) -> None:
        for pattern in list(entry["checks"]):
            left = self._what_is_left_of(pattern, is_flaky=entry.get("flaky", False))
            if left != [pattern]:
                place = entry["checks"].index(pattern)
                del entry["checks"][place]
                for name in reversed(left):
                    entry["checks"].insert(place, name)
                self.removed.append(pattern)
                self.added += left

    def _what_is_left_of(self, pattern: str, *, is_flaky: bool) -> list[str]:
        """The pattern itself, or the checks of it that still fail as they did."""
        checks = self._report.checks
        named = [name for name in checks if matches(pattern, name)]
        if not named:
            return [] if self._has_gone(pattern) and not is_flaky else [pattern]
        failing = [name for name in named if _fails(checks[name]) and not self._is_worse(name)]
        # A pattern for a whole test stays true while any part of that test fails.
        tests = set() if PART in pattern else set(map(differences.owner, failing))
        passing = [
            n for n in named if checks[n].outcome == "pass" and differences.owner(n) not in tests
        ]
        if any(map(self._is_worse, named)) or (passing and not is_flaky):
            return failing
        return [pattern]

    def _has_gone(self, pattern: str) -> bool:
        """Whether it names a part that its test no longer has. Other tests may need ``--deep``."""
        test, is_part, _ = pattern.partition(PART)
        ran = any(matches(test, name) for name in self._report.checks)
        return bool(is_part) and ran and not self._report.partial

    def _is_worse(self, name: str) -> bool:
        change = (self._report.changes or {}).get(name)
        return change is not None and change.kind != "newly passing" and not change.accepted

    def _new_entries(self, entries: list[Any], reason: str | None) -> list[dict[str, object]]:
        listed = [KnownFailure(**entry) for entry in entries]
        alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name, check in self._report.checks.items():
            is_due = _fails(check) or (self._is_worse(name) and check.outcome != "error")
            if is_due and not any(entry.accepts(name, check) for entry in listed):
                broken = dict.fromkeys(each.partition("@")[0] for each in check.obligations)
                alike[reason or clip(differences.way_of(check.seen), 1), *broken].append(name)
                self.added.append(name)
        return [
            {"reason": why, "obligations": broken, "checks": names}
            for (why, *broken), names in alike.items()
        ]


def _fails(check: Check) -> bool:
    if check.outcome == "known-failure":
        return check.known != verdict.UNSTEADY
    return verdict.breaks(check) and check.outcome in ("fail", "unsupported")
