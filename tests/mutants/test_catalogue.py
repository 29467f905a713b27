"""The mutants apply to today's reference, and between them break every obligation."""

import json
import subprocess
import sys

import pytest

from pytest_cework.contract import obligations
from pytest_cework.mutants import catalogue
from pytest_cework.mutants.patch import BadMutant, hunks
from pytest_cework.mutants.specimen import Specimen
from pytest_cework.reports.known_failures import matches
from pytest_cework.reports.model import PART


@pytest.fixture(scope="module")
def checks():
    """Each obligation's default checks, by the names that `--check` takes."""
    code = "import json, pytest_cework.cli.explain as e; print(json.dumps(e.inventory()))"
    found = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    return {
        clause: [
            f"{function.rpartition('::')[0]}::{case}"
            for function, (_, cases, deep, _) in functions.items()
            for case in cases
            if not deep
        ]
        for clause, functions in found.items()
    }


def test_every_obligation_has_a_mutant():
    stated = {name for name, each in obligations.load().items() if not each.same_as}
    broken = {mutant.clause.partition("@")[0] for mutant in catalogue.load().values()}
    assert (sorted(stated - broken), sorted(broken - stated)) == ([], [])


def test_a_first_check_judges_the_obligation(checks):
    astray = []
    for name, mutant in catalogue.load().items():
        own = [each for at in obligations.meant_by(mutant.clause) for each in checks.get(at, [])]
        test = (mutant.first or "*").partition(PART)[0]
        if not any(matches(test, each) for each in own):
            astray.append(name)
    assert astray == []


def test_every_mutant_applies_and_differs_from_the_others(tmp_path):
    specimen, results, stale = Specimen(tmp_path), {}, []
    for name, mutant in catalogue.load().items():
        try:
            originals = specimen.apply(mutant.patch)
        except BadMutant as error:
            stale.append(f"{name}: {error}")
            continue
        twin = results.setdefault(tuple(file.read_text() for file in originals), name)
        if twin != name:
            stale.append(f"{name}: it is the same as {twin}")
        for file, text in originals.items():
            file.write_text(text)
    assert not stale, "\n".join(stale)


def test_no_mutant_is_tied_to_a_python_file():
    tied = [
        name
        for name, mutant in catalogue.load().items()
        if any(hunk.anchor.endswith(".py") for hunk in hunks(mutant.patch))
    ]
    assert tied == []
