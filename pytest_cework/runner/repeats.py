"""Show a difference again, on both sides, before it is believed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

from pytest_cework.reports import differences
from pytest_cework.reports.differences import Ending
from pytest_cework.reports.model import Change, Check

ROUNDS = 3
"""A check that fails by the toss of a coin on both sides gets through these once in 256 runs."""
BATCH = 8

Side = Callable[[Collection[str]], dict[str, Check]]
"""Runs some checks on one version of the controller."""


class Repeats:
    """Many checks may show one cause. One of them is repeated, or the next if that one wavers."""

    def __init__(self, at_base: Side, at_head: Side) -> None:
        self._at_base, self._at_head = at_base, at_head
        self.unsteady: dict[str, Check | None] = {}
        """The checks that did not differ again, each as it last ended on the branch."""

    def confirm(self, changes: dict[str, Change], now: dict[str, Ending]) -> dict[str, Change]:
        """The changes that stand."""
        alike: dict[object, list[str]] = defaultdict(list)
        for name in sorted(changes, key=lambda name: now[name].seconds):
            alike[changes[name].kind, *changes[name].obligations, now[name].way].append(name)
        doubtful = sorted(alike.values(), key=len, reverse=True)
        while doubtful := self._worth_repeating(doubtful, changes):
            tried = {names.pop(0): names for names in doubtful[:BATCH]}
            for name in self._repeat({name: changes[name] for name in tried}):
                changes[name].is_repeated = True
                tried[name].clear()
        return {name: each for name, each in changes.items() if name not in self.unsteady}

    def _worth_repeating(
        self, doubtful: list[list[str]], changes: dict[str, Change]
    ) -> list[list[str]]:
        """Once a whole batch of a kind has stood, the rest would not change the verdict."""
        shown = [each.kind for each in changes.values() if each.is_repeated]
        return [
            names for names in doubtful if names and shown.count(changes[names[0]].kind) < BATCH
        ]

    def _repeat(self, changes: dict[str, Change]) -> list[str]:
        standing, shown = list(changes), set()
        for _ in range(ROUNDS):
            if not standing:
                break
            with ThreadPoolExecutor(1) as beside:
                at_base = beside.submit(self._at_base, standing)
                now, before = self._at_head(standing), at_base.result()
            # A fault may miss its point, which says nothing either way.
            for name in set(standing) & now.keys():
                shown.add(name)
                if not _differs_again(name, before, now, changes[name]):
                    self.unsteady[name] = now[name]
            standing = [name for name in standing if name not in self.unsteady]
        self.unsteady |= dict.fromkeys(changes.keys() - shown)
        return [name for name in standing if name in shown]


def _differs_again(
    name: str, before: dict[str, Check], now: dict[str, Check], first: Change
) -> bool:
    was = differences.ending_of(name, before[name]) if name in before else None
    again = differences.change(was, differences.ending_of(name, now[name]))
    return again is not None and again.kind == first.kind
