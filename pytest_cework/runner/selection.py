"""Which checks ``--clause`` and ``--check`` ask for."""

from __future__ import annotations

from collections.abc import Collection

import pytest

from pytest_cework.contract import clauses, obligations
from pytest_cework.reports.known_failures import matches_any
from pytest_cework.reports.model import PART


class Selection:
    def __init__(self, config: pytest.Config) -> None:
        terms = [part.strip() for term in config.option.clause for part in term.split(",")]
        self._clauses = set(clauses.select(t for t in terms if not obligations.is_one(t)))
        self._obligations = {
            name
            for term in terms
            if obligations.is_one(term)
            for name in obligations.meant_by(term)
        }
        self._patterns: list[str] = config.option.check

    def wants_test(self, check_id: str, names: Collection[str]) -> bool:
        """Whether a test is asked for, whole or for one of its parts."""
        tests = [pattern.partition(PART)[0] for pattern in self._patterns]
        return self._wants_any(names) and (not tests or matches_any(tests, check_id))

    def wants_part(self, test: str, part: str, names: Collection[str]) -> bool:
        is_named = matches_any(self._patterns, test) or matches_any(self._patterns, part)
        return (is_named or not self._patterns) and self._wants_any(names)

    def _wants_any(self, names: Collection[str]) -> bool:
        if not self._clauses and not self._obligations:
            return True
        if self._obligations.intersection(obligations.spelled_out(names)):
            return True
        return bool(self._clauses.intersection(obligations.clauses_behind(names)))
