"""One test for each mutant."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from pytest_cework.mutants import catalogue, hunt
from pytest_cework.mutants.specimen import Specimen


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.clause(mutant.clause))
        for name, mutant in catalogue.load().items()
    ],
)
def test_killed(name: str, tmp_path: Path, record_property: Callable[[str, object], None]) -> None:
    """A default check of the mutant's clause fails on it."""
    mutant, specimen = catalogue.load()[name], Specimen(tmp_path / "mutant")
    record_property("bug", mutant.bug)
    kill = hunt.kill(specimen, mutant)
    if not kill:
        record_property("kept at", str(specimen.root))
        seen = hunt.why_it_survives(Specimen(tmp_path / "traced"), mutant)
        pytest.fail(f"expected a check of {mutant.clause} to fail; saw {seen}")
    record_property("killed by", kill.check)
    record_property("saying", kill.seen)
    shutil.rmtree(tmp_path, ignore_errors=True)
