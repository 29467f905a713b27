"""The mutants apply to today's reference, and between them name every clause that has a check."""

import json
import subprocess
import sys

import pytest

from pytest_cework.contract import clauses
from pytest_cework.mutants import catalogue
from pytest_cework.mutants.catalogue import BadMutant, Copy, Mutant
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


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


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


def test_every_mutant_applies_and_differs_from_the_others(copy):
    results, stale = set(), []
    for name, mutant in catalogue.load().items():
        before = {file: (copy.root / file).read_text() for file, _, _ in mutant.hunks()}
        try:
            copy.apply(mutant)
        except BadMutant as error:
            stale.append(f"{name}: {error}")
        results.add(tuple((copy.root / file).read_text() for file in before))
        for file, text in before.items():
            (copy.root / file).write_text(text)
    assert not stale, "\n".join(stale)
    assert len(results) == len(catalogue.load())


def test_a_patch_has_hunks_in_several_files():
    patch = "@ a.py\n- one\n-     two\n+ three\n+\n+ four\n- gone\n@ b.md\n- - item\n+ + item\n"
    assert list(Mutant("R1", "", patch).hunks()) == [
        ("a.py", "one\n    two", "three\n\nfour"),
        ("a.py", "gone", ""),
        ("b.md", "- item", "+ item"),
    ]


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        ("@ cework/repo/git.py\n- no such text\n+ x\n", "0 times"),
        ("@ cework/repo/git.py\n- import\n+ x\n", r"\d+ times, not once"),
        ("@ cework/renamed.py\n- import\n+ x\n", "0 times"),
        ("- no file\n+ x\n", "cannot read the patch"),
        ("@ cework/repo/git.py\n-no space\n", "cannot read the patch"),
    ],
)
def test_a_patch_that_does_not_fit_is_refused(copy, patch, said):
    with pytest.raises(BadMutant, match=said):
        copy.apply(Mutant("R1", "", patch))
