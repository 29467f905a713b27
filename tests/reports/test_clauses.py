"""Every clause is accounted for."""

import json
import subprocess
import sys

import pytest

from pytest_cework.contract import clauses
from pytest_cework.data import EVALS
from pytest_cework.reports.view import spans


@pytest.fixture(scope="module")
def checks():
    """Each clause's checks by name, as ``[demand, cases, deep]``."""
    code = "import json, pytest_cework.cli.explain as e; print(json.dumps(e.inventory()))"
    return json.loads(subprocess.check_output([sys.executable, "-c", code]))


def test_the_list_is_whole():
    assert spans(clauses.load()) == "R1-R45 AE1-AE22 KTD1-KTD19 E1-E41 S1-S12"


def test_a_clause_has_a_default_check_or_names_its_judges(checks):
    checked = {name for name, found in checks.items() if not all(c[2] for c in found.values())}
    judged = {name for name, clause in clauses.load().items() if clause.judged_by}
    assert spans(name for name in clauses.load() if name not in checked | judged) == ""


def test_the_judges_exist_and_are_explained():
    judges = {"matrix", *(f"E{int(path.stem[1:])}" for path in EVALS.glob("E*.yaml"))}
    for name, clause in clauses.load().items():
        assert set(clause.judged_by) <= judges, name
        assert bool(clause.reason) == bool(clause.judged_by), name
        assert not (clause.core and clause.judged_by), name


def test_every_check_says_what_it_demands(checks):
    assert {name for found in checks.values() for name, c in found.items() if not c[0]} == set()
