"""Several judgments in one test. Each is a check in the report, and none stops the others."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pytest

from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.reports import known_failures
from pytest_cework.reports.known_failures import KnownFailure
from pytest_cework.reports.model import PART
from pytest_cework.runner.items import check_id, script_of
from pytest_cework.runner.selection import Selection


class Part(NamedTuple):
    check_id: str
    names: Sequence[str]
    """The obligations that it judges."""
    error: BaseException | None = None
    seconds: float = 0
    script: Sequence[str] = ()
    """The calls that led to the error, if the lab has moved on since."""


class Parts:
    """The ``parts`` fixture. A test that uses it is reported as its parts."""

    def __init__(self, item: pytest.Item, selection: Selection, known: list[KnownFailure]) -> None:
        self.ended: list[Part] = []
        self.were_left_out = False
        self.test = self._prefix = check_id(item)
        self._item, self._selection, self._known = item, selection, known

    def leave_out_parameters(self) -> None:
        """Where they only share the parts out, they have no place in a part's id."""
        self._prefix = self.test.partition("[")[0]

    def id_of(self, name: str) -> str:
        return self._prefix + PART + name

    def are_wanted(self, name: str, *names: str) -> bool:
        """Whether the command line asks for that part. Ask this before a costly one."""
        is_wanted = self._selection.wants_part(self.test, self.id_of(name), names)
        self.were_left_out |= not is_wanted
        return is_wanted

    def is_known(self, name: str) -> bool:
        """Whether that part is expected to fail."""
        return known_failures.find(self._known, self.id_of(name)) is not None

    @contextlib.contextmanager
    def judge(self, name: str, *names: str) -> Iterator[None]:
        """The block is the part *name*, which judges the obligations *names*."""
        began, error = time.monotonic(), None
        try:
            yield
        except (AssertionError, Unsupported) as caught:
            error = caught
        script = script_of(self._item) if error else []
        self.ended.append(Part(self.id_of(name), names, error, time.monotonic() - began, script))


PARTS = pytest.StashKey[Parts]()
SHARED = pytest.StashKey[list[Part]]()
"""Parts of no one test. Every test may add to one under the same id, and the worst counts."""
