"""The mutants apply to today's reference, and between them name every clause that has a check."""

import json
import subprocess
import sys

import pytest

from pytest_cework.contract import clauses
from pytest_cework.mutants import catalogue
from pytest_cework.mutants.patch import BadMutant, hunks
from pytest_cework.mutants.specimen import Specimen
from pytest_cework.reports.known_failures import matches


@pytest.fixture(scope="module")
def checks():
    """Each clause's default checks, by the names that `--check` takes."""
    code = "import json, pytest_cework.cli.explain as e; print(json.dumps(e.inventory()))"
    found = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    return {
        clause: [
            f"{function.rpartition('::')[0]}::{case}"
            for function, (_, cases, deep) in functions.items()
            for case in cases
            if not deep
        ]
        for clause, functions in found.items()
    }


def test_every_mechanical_clause_has_a_mutant(checks):
    mechanical = {name for name in checks if checks[name] and clauses.family(name) != "E"}
    assert {mutant.clause for mutant in catalogue.load().values()} == mechanical


def test_a_first_check_belongs_to_the_clause(checks):
    astray = [
        name
        for name, mutant in catalogue.load().items()
        if mutant.first and not any(matches(mutant.first, each) for each in checks[mutant.clause])
    ]
    assert astray == []


def test_every_mutant_applies_and_differs_from_the_others(tmp_path):
    specimen, results, stale = Specimen(tmp_path), set(), []
    for name, mutant in catalogue.load().items():
        try:
            originals = specimen.apply(mutant.patch)
        except BadMutant as error:
            stale.append(f"{name}: {error}")
            continue
        results.add(tuple(file.read_text() for file in originals))
        for file, text in originals.items():
            file.write_text(text)
    assert not stale, "\n".join(stale)
    assert len(results) == len(catalogue.load())


def test_no_mutant_is_tied_to_a_python_file():
    tied = [
        name
        for name, mutant in catalogue.load().items()
        if any(hunk.anchor.endswith(".py") for hunk in hunks(mutant.patch))
    ]
    assert tied == []
