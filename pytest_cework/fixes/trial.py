"""Try one fix: put its bug back in the first way that works, and search."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import pytest

from pytest_cework.fixes import ways
from pytest_cework.fixes.differences import Record
from pytest_cework.fixes.listing import Fix
from pytest_cework.fixes.results import Result, Results
from pytest_cework.fixes.scout import Plan
from pytest_cework.fixes.search import Search
from pytest_cework.fixes.suite import Suite
from pytest_cework.fixes.ways import NoWay
from pytest_cework.runner import child


class Trials:
    """Tries fixes against one HEAD, which it checks out in ``scratch``."""

    def __init__(
        self, suite: Suite, results: Results, head: str, baseline: Record, scratch: Path
    ) -> None:
        self.suite, self.source, self.results = suite, suite.source, results
        self.head, self.scratch = head, scratch
        self.on_head = baseline or results.head()
        self.clean = self.source.clone(head, scratch / "head")

    def refuse_mistakes(self) -> None:
        """A wrong option or checkout must not pass for a list of bugs that cannot be tried."""
        try:
            selected = self.suite.follow(self.clean, Plan(only_list=True)).left
        except child.Refused as error:
            raise pytest.UsageError(f"on a clone of HEAD: {error}") from None
        if not selected:
            raise pytest.UsageError("no check was selected")
        why = self.suite.why_no_unit_lands(self.clean)
        if why:
            raise pytest.UsageError(f"on a clone of HEAD, not even a plain unit lands: {why}")

    def run(self, fix: Fix) -> Result:
        started = time.monotonic()
        result, remarks = Result(verdict="could not be tried"), []
        for way in ["patch", "revert", "parent"] if fix.patch else ["revert", "parent"]:
            try:
                result = self._try(fix, way)
                break
            except NoWay as why:
                remarks.append(f"{way}: {why}")
        result.remarks = [*remarks, *result.remarks]
        result.seconds = round(time.monotonic() - started, 1)
        return result

    def _try(self, fix: Fix, way: str) -> Result:
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            if way == "parent":
                search = self._before_the_fix(fix, Path(scratch))
            else:
                search = self._on_head(fix, way, Path(scratch))
            try:
                catch = search.run()
            except child.Refused:
                raise NoWay("the driver cannot drive it") from None
        if not catch:
            return Result(verdict="missed", way=way, remarks=search.remarks())
        return Result(verdict="caught", way=way, **catch._asdict())

    def _on_head(self, fix: Fix, way: str, scratch: Path) -> Search:
        with_bug = self.source.clone(self.head, scratch / "bug")
        if fix.patch and way == "patch":
            ways.apply(with_bug, fix.patch)
        else:
            self._parent(fix)
            ways.revert(with_bug, fix.commit, self.source.tracked.values())
            # Later code may need what the fix added. Any check would catch that, and no bug.
            if self.suite.why_no_unit_lands(with_bug):
                raise NoWay("no unit lands after it")
        if not self.on_head:
            print("Running the suite on HEAD, once.", flush=True)
            self.on_head = self.suite.whole(self.clean)
            self.results.put_head(self.on_head)
        return Search(self.suite, with_bug, self.clean, self._plan(fix, self.on_head))

    def _before_the_fix(self, fix: Fix, scratch: Path) -> Search:
        parent = self._parent(fix)
        try:
            with_bug = self.source.clone(parent, scratch / "bug")
            without = self.source.clone(fix.commit, scratch / "fix")
        except pytest.UsageError:
            raise NoWay("Git cannot check it out") from None
        if self.suite.why_no_unit_lands(without):
            raise NoWay("the driver cannot drive the fix itself")
        return Search(self.suite, with_bug, without, self._plan(fix, {}))

    def _parent(self, fix: Fix) -> str:
        parent = self.source.find(f"{fix.commit}^")
        if not parent:
            raise NoWay("the checkout has no parent of it")
        return parent

    def _plan(self, fix: Fix, without: Record) -> Plan:
        last = self.results.last(fix)
        hints = [last.test, *fix.hints] if last and last.test else fix.hints
        files = self.results.best_files()
        return Plan(without=without, hints=hints, files=files, head=self.on_head)
