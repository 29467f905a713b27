"""Several judgments in one test. Each is a check in the report, and none stops the others."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pytest

from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.reports.model import PART
from pytest_cework.runner.selection import Selection


class Part(NamedTuple):
    check_id: str
    names: Sequence[str]
    """The obligations that it judges."""
    error: BaseException | None = None
    seconds: float = 0


class Parts:
    """The ``parts`` fixture. A test that uses it is reported as its parts."""

    def __init__(self, check_id: str, selection: Selection) -> None:
        self.check_id = check_id
        self.ended: list[Part] = []
        self.were_left_out = False
        self._selection = selection

    def are_wanted(self, name: str, *names: str) -> bool:
        """Whether the command line asks for that part. Ask this before a costly one."""
        is_wanted = self._selection.wants_part(self.check_id + PART + name, names)
        self.were_left_out |= not is_wanted
        return is_wanted

    @contextlib.contextmanager
    def judge(self, name: str, *names: str) -> Iterator[None]:
        """The block is the part *name*, which judges the obligations *names*."""
        began, error = time.monotonic(), None
        try:
            yield
        except (AssertionError, Unsupported) as caught:
            error = caught
        self.ended.append(Part(self.check_id + PART + name, names, error, time.monotonic() - began))


PARTS = pytest.StashKey[Parts]()
SHARED = pytest.StashKey[list[Part]]()
"""Parts of no one test. Every test may add to one under the same id, and the worst counts."""
