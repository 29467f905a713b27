"""The two versions of a controller that ``--base`` compares."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from pytest_cework.drivers import settings
from pytest_cework.drivers.choice import Choice
from pytest_cework.reports import known_failures
from pytest_cework.reports.known_failures import KnownFailure
from pytest_cework.reports.model import Check
from pytest_cework.runner import cache, child, expected
from pytest_cework.runner.source import Source, git


class Version:
    """A checkout of the controller's repository, with its own settings and expectations."""

    def __init__(self, source: Source, top: Path, subject: list[str], known: str | None) -> None:
        self.top = top
        self._source = source
        self._options = [*subject, *source.options(top)]
        self._known = self._own(known)

    @property
    def expected(self) -> list[KnownFailure]:
        return known_failures.load(self._known) if self._known else []

    def run(self, options: Sequence[str]) -> dict[str, Check]:
        """The checks as they ended. The list only spares the search for a known failure's cause."""
        known = [f"--known-failures={self._known}"] if self._known else []
        return child.conformance([*self._options, *known, *options]).checks

    def code(self, choice: Choice) -> str:
        """A digest of the files that can change how the controller behaves."""
        directory, pathspecs = self.top, ["."]
        if choice.own_settings():
            directory = self._source.checkout_in(self.top)
            own = settings.load(directory)
            assert own
            pathspecs = [*own.code, settings.FOLDER, f":(exclude){expected.FILE}"]
        listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        return cache.of_files(directory, git(directory, *listing, "--", *pathspecs).split("\0"))

    def _own(self, known: str | None) -> str | None:
        """This version's copy of a list that lies in the repository."""
        if not known or not Path(known).is_file():
            return known
        path = Path(known).resolve()
        if not path.is_relative_to(self._source.root):
            return known
        own = self.top / path.relative_to(self._source.root)
        return str(own) if own.exists() else None


def lend_settings(source: Source, clone: Path) -> None:
    """A base from before the repository had settings is judged with the branch's."""
    theirs = source.checkout_in(clone) / settings.FOLDER
    if not (source.checkout_in(clone) / settings.FILE).exists():
        ours = source.checkout_in(source.root) / settings.FOLDER
        leave = shutil.ignore_patterns("report", "__pycache__")
        shutil.copytree(ours, theirs, ignore=leave, dirs_exist_ok=True)
