"""`cework-check mutants` on a catalogue of its own: only a true kill counts as one."""

import os
import subprocess
import sys

import msgspec
import pytest

from pytest_cework.mutants import catalogue, plugin
from pytest_cework.mutants.specimen import Specimen
from pytest_cework.reports import model

pytestmark = pytest.mark.slow

REAL = catalogue.load()["missing-reference"]
# A hunk that ends where one more statement goes, which then runs before every verb.
CLI = "@ main\n- signals.interrupt_once()\n+ signals.interrupt_once()\n+ import sys\n+ "
MUTANTS = {
    "killed": msgspec.structs.replace(REAL, first="test_documents.py::test_since_renamed"),
    "wrong-clause": msgspec.structs.replace(REAL, clause="R26"),
    "stale": catalogue.Mutant("R27", "", "@ main\n- no_such_call()\n+ pass\n"),
    "dead": catalogue.Mutant("R27", "", REAL.patch + CLI + "import no_such_module\n"),
    "useless": catalogue.Mutant("R27", "", REAL.patch + CLI + "sys.exit(1)\n"),
    "crashes-later": catalogue.Mutant(
        "R7",
        "",
        CLI + "assert 'carrier' not in sys.argv, 'a slip'\n",
        "test_callers.py::test_a_carrier_has_four_fields",
    ),
    "harmless": catalogue.Mutant("R45", "", CLI + "pass\n"),
    "unreached": catalogue.Mutant("R26", "", CLI + "if False: idle = 1\n- idle = 1\n+ pass\n"),
    "not-chosen": REAL,
}


def mutants(*args, **env):
    argv = [sys.executable, "-m", "pytest_cework.cli", "mutants", *map(str, args)]
    env = os.environ | {"COLUMNS": "120"} | env
    return subprocess.run(argv, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    here = tmp_path_factory.mktemp("mutants")
    (here / "own_catalogue.py").write_text(
        "from pytest_cework.mutants import catalogue\n"
        "from pytest_cework.mutants.catalogue import Mutant\n"
        f"catalogue.load = lambda: {MUTANTS!r}\n"
    )
    done = mutants(
        *("-p", "own_catalogue", "-n2", "--report", here, "--basetemp", here / "tmp"),
        *(f"--mutant={name}" for name in MUTANTS if name != "not-chosen"),
        PYTHONPATH=os.pathsep.join(filter(None, [str(here), os.environ.get("PYTHONPATH")])),
        XDG_CACHE_HOME=str(here),
    )
    return done, model.load(here)


def test_the_table_has_a_row_for_each_chosen_mutant(run):
    done, report = run
    rows = [
        ["killed", "R27.1", "test_documents.py::test_references_are_bundled"],
        ["wrong-clause", "R26", "SURVIVED"],
        ["stale", "R27", "error"],
        ["dead", "R27", "error"],
        ["useless", "R27", "error"],
        ["crashes-later", "R7", "error"],
        ["harmless", "R45", "SURVIVED"],
        ["unreached", "R26", "SURVIVED"],
    ]
    assert report.tables[0].rows == rows
    assert [row for row in map(str.split, done.stdout.splitlines()) if row in rows] == rows


def test_a_survivor_fails_the_run(run):
    done, report = run
    assert done.returncode == 1
    assert report.problems[0] == "Survived: harmless, unreached, wrong-clause."
    assert "cework-check mutants --mutant wrong-clause" in done.stdout


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("stale", "no longer applies"),
        ("dead", "it crashes: ModuleNotFoundError"),
        ("useless", "cannot land a plain unit"),
        ("crashes-later", "it crashes: AssertionError: a slip"),
        ("harmless", "no longer alters behaviour"),
        ("unreached", "no check runs the change in main"),
    ],
)
def test_what_is_no_kill_says_why(run, name, said):
    assert said in run[1].checks[f"test_mutants.py::test_killed[{name}]"].seen


def test_a_check_that_fails_with_no_bug_kills_nothing(monkeypatch):
    class BrokenReference(Specimen):
        def __init__(self, root):
            super().__init__(root)
            self.apply(REAL.patch)

    monkeypatch.setattr(plugin, "Specimen", BrokenReference)
    killers = ["test_references_are_bundled", "test_skill_opens_with_its_outcome"]
    tried = [
        model.Check(outcome="pass", facts={"killed by": f"test_documents.py::{name}"})
        for name in killers
    ]
    plugin.discount_false_alarms(tried)
    assert [check.outcome for check in tried] == ["error", "pass"]


def test_one_clause_passes(tmp_path):
    done = mutants("--clause", "R26", "--basetemp", tmp_path, XDG_CACHE_HOME=str(tmp_path))
    assert (done.returncode, "1 of 1" in done.stdout) == (0, True), done.stdout


def test_a_misspelt_name_gets_the_nearest():
    done = mutants("--mutant", "hard-rest")
    assert (done.returncode, done.stdout) == (4, "")
    assert "no mutant 'hard-rest'; the nearest: hard-reset" in done.stderr
