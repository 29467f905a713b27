"""A controller's accepted failures. They still run, and one that passes fails the run."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import pytest

from pytest_cework.data import FIXTURES
from pytest_cework.reports.model import PART, Check

SHIPPED = FIXTURES / "known-failures"


class KnownFailure(msgspec.Struct, forbid_unknown_fields=True):
    """One cause, and the checks that fail because of it."""

    reason: Annotated[str, msgspec.Meta(min_length=1)]
    checks: list[str]
    flaky: bool = False
    obligations: list[str] = []

    def covers(self, broken: Iterable[str]) -> bool:
        """An entry that lists obligations excuses a check for breaking those and no others."""
        ids = {name.partition("@")[0] for name in broken}
        return not self.obligations or ids.issubset(self.obligations)

    def accepts(self, check_id: str, check: Check) -> bool:
        return matches_any(self.checks, check_id) and self.covers(check.obligations)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal[1]
    failures: list[KnownFailure]


def load(name: str) -> list[KnownFailure]:
    """Read a file, or a list that ships with the plugin (``peer``)."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    try:
        return msgspec.yaml.decode(shipped.get(name, Path(name)).read_bytes(), type=_File).failures
    except (OSError, msgspec.DecodeError) as error:
        raise pytest.UsageError(f"cannot read the known failures in {name}: {error}") from None


def matches(pattern: str, check_id: str) -> bool:
    """Whether a pattern names a check: by its id, test, function, class or file. ``*`` is wild."""
    if "*" not in pattern:
        return check_id.startswith(pattern) and pattern in _names(check_id)
    # Brackets enclose a parameter here, not a set of characters.
    glob = pattern.replace("[", "[[]").replace("?", "[?]")
    return any(fnmatch.fnmatchcase(name, glob) for name in _names(check_id))


def _names(check_id: str) -> tuple[str, ...]:
    test = check_id.partition(PART)[0]
    function = test.partition("[")[0]
    return check_id, test, function, function.rpartition("::")[0], test.partition("::")[0]


def matches_any(patterns: Iterable[str], check_id: str) -> bool:
    """Whether one of the patterns names a check."""
    return any(matches(pattern, check_id) for pattern in patterns)


def find(entries: Iterable[KnownFailure], check_id: str) -> KnownFailure | None:
    """The first entry that lists a check."""
    return next((entry for entry in entries if matches_any(entry.checks, check_id)), None)


def unmatched(patterns: Iterable[str], check_ids: Iterable[str]) -> list[str]:
    """The patterns that name no check."""
    ids = list(check_ids)
    return [pattern for pattern in patterns if not any(matches(pattern, each) for each in ids)]
