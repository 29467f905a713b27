"""Look for a check that tells the controller with a bug from the one without."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pytest_cework.fixes.differences import Record, differences, suspects
from pytest_cework.fixes.scout import Plan
from pytest_cework.fixes.suite import Suite
from pytest_cework.fixes.ways import NoWay
from pytest_cework.reports.differences import owner
from pytest_cework.reports.text import count

PATIENCE = 30.0
"""After a false alarm, a child gathers suspects for so many seconds, since each stop costs some."""


class Catch(NamedTuple):
    """A difference that repeated."""

    test: str
    check: str
    obligations: list[str]


class Search:
    """The order of the plan decides how soon it ends, and never whether there is a catch."""

    def __init__(self, suite: Suite, with_bug: Path, without: Path, plan: Plan) -> None:
        self.suite, self.with_bug, self.without, self.plan = suite, with_bug, without, plan
        self.known = dict(plan.without)
        self.ended: Record = {}
        self.unrepeated: list[str] = []

    def run(self) -> Catch | None:
        """The first confirmed difference, if there is one."""
        patience = 0.0
        while True:
            plan = replace(self.plan, done=set(self.ended), patience=patience)
            ended, left, _ = self.suite.follow(self.with_bug, plan)
            if left and not ended:
                raise NoWay("the suite stops before its end")
            self.ended |= ended
            catch = self._examine(ended)
            if catch or not left:
                return catch
            patience = PATIENCE

    def remarks(self) -> list[str]:
        """What was passed over, and might have been a catch."""
        errors = [
            name
            for endings in self.ended.values()
            for name, ending in endings.items()
            if ending.outcome == "error"
        ]
        kinds = {"did not repeat": self.unrepeated, "ended in an error of the harness": errors}
        return [
            f"{count(len(set(names)), 'check')} {what}, first {names[0]}"
            for what, names in kinds.items()
            if names
        ]

    def _examine(self, ended: Record) -> Catch | None:
        suspected = [test for test in ended if suspects(test, ended[test], self.known)]
        unknown = [test for test in suspected if test not in self.known]
        if unknown:
            self.known |= self.suite.run(self.without, unknown)
        for test in suspected:
            names = list(differences(test, ended[test], self.known))
            # One part may be much cheaper than its test, and each of many is not.
            for group in (names[:1], names[1:]):
                catch = self._confirm(test, group) if group else None
                if catch:
                    return catch
                self.unrepeated += group
        return None

    def _confirm(self, test: str, names: list[str]) -> Catch | None:
        """Run the checks again with the bug and, if they fail again, without it."""
        can_run_alone = owner(names[0]) == test and names[0] in self.known[test]
        which = names if len(names) == 1 and can_run_alone else [test]
        again = self.suite.run(self.with_bug, which).get(test, {})
        failed = {name: again[name] for name in names if name in again and again[name].broken}
        if not failed:
            return None
        first = differences(test, self.ended[test], self.known)
        # Any story may fail a part of another test, which has to pass in that test as well.
        others = sorted({owner(name) for name in failed} - {test})
        without = self.suite.run(self.without, [*which, *others])
        for name, broken in differences(test, failed, without).items():
            both_times = [each for each in broken if each in first[name]]
            if both_times:
                return Catch(test, name, both_times)
        return None
