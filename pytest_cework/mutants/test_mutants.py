"""One test for each mutant."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from pytest_cework.mutants import catalogue, trial


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.clause(mutant.clause))
        for name, mutant in catalogue.load().items()
    ],
)
def test_killed(name: str, tmp_path: Path, record_property: Callable[[str, object], None]) -> None:
    """A default check of the mutant's clause fails on it."""
    mutant, copy = catalogue.load()[name], catalogue.Copy(tmp_path)
    record_property("bug", mutant.bug)
    if not (kill := trial.kill(copy, mutant)):
        record_property("kept at", str(copy.root))
        pytest.fail(f"expected a check of {mutant.clause} to fail; saw none do so")
    record_property("killed by", kill.check)
    record_property("saying", kill.seen)
    shutil.rmtree(tmp_path, ignore_errors=True)
