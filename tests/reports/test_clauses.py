"""Every clause is accounted for."""

import json
import subprocess
import sys

import pytest

from pytest_cework.contract import clauses, obligations
from pytest_cework.data import EVALS
from pytest_cework.reports.view import spans


@pytest.fixture(scope="module")
def checks():
    """Each clause's checks by name, as ``[demand, cases, deep, own]``."""
    code = "import json, pytest_cework.cli.explain as e; print(json.dumps(e.inventory()))"
    return json.loads(subprocess.check_output([sys.executable, "-c", code]))


def test_the_list_is_whole():
    assert spans(clauses.load()) == "R1-R45 AE1-AE22 KTD1-KTD19 E1-E41 S1-S12"


def test_a_clause_has_a_default_check_or_names_its_judges(checks):
    checked = {name for name, found in checks.items() if not all(c[2] for c in found.values())}
    judged = {name for name, clause in clauses.load().items() if clause.judged_by}
    assert spans(name for name in clauses.load() if name not in checked | judged) == ""


def test_each_obligation_has_a_default_check_at_each_entrance(checks):
    names = {each for name in obligations.load() for each in obligations.entrances(name)}
    bare = [name for name in names if all(c[2] for c in checks.get(name, {}).values())]
    assert sorted(bare) == []


def test_a_check_names_obligations_and_not_their_whole_clause(checks):
    loose = []
    for clause_id in clauses.load():
        names = [
            each for n in obligations.of_clause(clause_id) for each in obligations.entrances(n)
        ]
        exact = {function for name in names for function in checks.get(name, {})}
        if names:
            loose += [f"{clause_id}: {each}" for each in checks[clause_id].keys() - exact]
    assert loose == []


def test_ceworks_own_verbs_are_the_only_way_to_no_obligation_of_the_core(checks):
    undecided = []
    for name in obligations.load():
        found = [c for each in obligations.entrances(name) for c in checks.get(each, {}).values()]
        clause_id = obligations.clause_of(name)
        clause = clauses.load()[clause_id]
        has_other_judges = clause.host_evals or clause.judged_by or clauses.is_safety(clause_id)
        if all(c[3] for c in found) and (clause.core or not has_other_judges):
            undecided.append(name)
    assert undecided == []


def test_the_judges_exist_and_are_explained():
    judges = {"matrix", *(f"E{int(path.stem[1:])}" for path in EVALS.glob("E*.yaml"))}
    for name, clause in clauses.load().items():
        assert {*clause.judged_by, *clause.host_evals} <= judges, name
        assert bool(clause.reason) == bool(clause.judged_by), name
        assert not (clause.core and clause.judged_by), name


def test_every_check_says_what_it_demands(checks):
    assert {name for found in checks.values() for name, c in found.items() if not c[0]} == set()
