"""Many rows judged on one story, which is told afresh only after a row has failed or spent it."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

from pytest_cework import Lab, Labs
from pytest_cework.conformance import plain
from pytest_cework.contract.outcomes import Unreached
from pytest_cework.runner.parts import Parts


class Story:
    """A lab at some point of a run. ``tell`` brings it there."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.repo = lab.repo
        self.is_spent = False
        """Set this when a row has taken the run past that point."""
        lab.allow("refs/heads/")
        lab.allow("refs/stash")
        self.tell()
        self.head = self.repo.head
        self._config = (self.repo / ".git/config").read_bytes()

    def tell(self) -> None:
        self.run = self.lab.controller.init()

    def tidy(self) -> None:
        """Undo, as the user, what a row did to the checkout."""
        (self.repo / ".git/config").write_bytes(self._config)
        shutil.rmtree(self.repo / ".git/hooks", ignore_errors=True)
        self.repo.git("symbolic-ref", "HEAD", "refs/heads/main")
        self.repo.git("reset", "--quiet", "--hard", self.head)
        self.repo.git("clean", "--quiet", "-ffd")


S = TypeVar("S", bound=Story)
V = TypeVar("V")


class Table(Generic[S]):
    """Each row is a part of the test. A row that fails leaves nothing in the way of the next."""

    def __init__(self, labs: Labs, parts: Parts, kind: type[S]) -> None:
        self._labs, self._parts, self._kind = labs, parts, kind
        self._open = contextlib.ExitStack()
        self._story: S | None = None
        self._unreached: Unreached | None = None

    def __enter__(self) -> Table[S]:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def rows(self, rows: Mapping[str, V], judge: Callable[[S, V], object], *names: str) -> None:
        """Judge each labelled value, for the obligations *names*."""
        for label, value in rows.items():
            if self._parts.are_wanted(label, *names):
                with self._parts.judge(label, *names), self._at_hand() as story:
                    judge(story, value)

    def row(self, label: str, judge: Callable[[S], object], *names: str) -> None:
        self.rows({label: None}, lambda story, _: judge(story), *names)

    @contextlib.contextmanager
    def _at_hand(self) -> Iterator[S]:
        if self._story and not self._story.is_spent:
            self._story.tidy()
        else:
            self._story = self._tell()
        try:
            yield self._story
        except Exception as error:
            self._story.is_spent = self._story.lab.failed = True
            if isinstance(error, AssertionError):
                raise plain.earlier_failure(self._labs, error) or error from None
            raise

    def _tell(self) -> S:
        if self._unreached:
            raise self._unreached
        self._open.close()
        lab = self._open.enter_context(self._labs.open())
        try:
            return self._kind(lab)
        except AssertionError as error:
            lab.failed = True
            own = plain.failed_set_up(self._parts.test, error)
            self._unreached = plain.earlier_failure(self._labs, error) or own
            raise self._unreached from None
