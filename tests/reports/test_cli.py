"""``cework-check`` as a person meets it."""

import copy
import os
import subprocess
import sys

import msgspec
import pytest

from pytest_cework import cli, usage
from pytest_cework.cli import compare as comparison
from pytest_cework.contract import clauses
from pytest_cework.reports import model, publish


@pytest.fixture
def check(tmp_path):
    def run(*args):
        env = os.environ | {"COLUMNS": "80", "XDG_CACHE_HOME": str(tmp_path / "cache")}
        argv = [sys.executable, "-m", "pytest_cework.cli", *args]
        return subprocess.run(argv, cwd=here, env=env, capture_output=True, text=True)

    (here := tmp_path / "here").mkdir()
    # None of this is the suite's business.
    (here / "conftest.py").write_text("raise SystemExit('conftest.py was read')")
    (here / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    yield run
    assert sorted(os.listdir(here)) == ["conftest.py", "pytest.ini"]


@pytest.mark.parametrize("command", ["", *usage.COMMANDS])
def test_help_fits_and_has_an_example(check, command):
    done = check(*command.split(), "--help")
    assert (done.returncode, done.stderr) == (0, "")
    assert f"example:\n  cework-check {command}" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("conform", "invalid choice: 'conform'"),
        ("conformance --agent=claude", "--agent=claude; see `cework-check conformance --help`"),
        ("conformance --shuffle soon", "--shuffle: invalid int value"),
        ("conformance --base HEAD", "--base needs a controller in Git"),
        ("conformance --base HEAD --controller-cmd '", "--controller-cmd: No closing quotation"),
        ("matrix --base HEAD", "the matrix has no --base"),
        ("explain R99", "there is no clause 'R99'"),
        ("compare a", "required: B"),
        ("compare pytest.ini b", "cannot read the report pytest.ini"),
        ("bench --arm peer", "--checkout adds the peer"),
        ("bench --checkout .", "is not a checkout of the peer"),
        ("bench --repeat 0", "'0' is not a number above 0"),
    ],
)
def test_a_mistake_gets_one_line(check, args, message):
    done = check(*args.split())
    assert done.returncode == 4
    (line,) = done.stderr.strip().splitlines()
    assert message in line


def test_explain(check):
    done = check("explain", "r6,R37")
    assert done.returncode == 0
    assert done.stdout.startswith("R6 (contract) Naming a target")
    assert "judged by  E2, E3." in done.stdout
    assert "\nR37 (core) " in done.stdout
    assert "test_unit.py::TestUnit::test_transport_parent\n" in done.stdout


@pytest.mark.parametrize(
    ("terms", "expected"),
    [(["r38, ae17"], ["R38", "AE17"]), (["S2", "R44-AE1", "S2"], ["R44", "R45", "AE1", "S2"])],
)
def test_selecting_clauses(terms, expected):
    assert clauses.select(terms) == expected


@pytest.fixture
def compare(sample, tmp_path):
    def run(clause, outcome):
        publish.write(publish.inert(sample), tmp_path / "a")
        sample.clauses[clause].outcome = outcome
        publish.write(publish.inert(sample), tmp_path / "b")
        paths = [str(tmp_path / name) for name in ("a", "b/report.json", "c")]
        return cli.main(["compare", paths[0], paths[1], "--report", paths[2]])

    return run


@pytest.mark.parametrize(
    ("clause", "before", "after", "verdict"),
    [
        ("R37", "pass", "fail", "fail"),
        ("R37", "pass", "known-failure", "fail"),
        ("R37", "pass", "unsupported", "fail"),
        ("R37", "pass", "unchecked", "partial"),
        ("R38", "fail", "pass", "pass"),
    ],
)
def test_compare_fails_on_what_newly_breaks(compare, tmp_path, clause, before, after, verdict):
    assert compare(clause, after) == (verdict == "fail")
    report = model.load(tmp_path / "c")
    assert (report.verdict, report.tables[0].rows) == (verdict, [[clause, before, after]])


def test_compare_sees_a_new_failure_under_a_clause_that_already_failed(sample):
    after = copy.deepcopy(sample)
    after.checks["test_a.py::test_passes"].outcome = "fail"
    after.checks["test_a.py::test_new"] = model.Check(outcome="pass")
    del after.checks["test_b.py::test_leaks"]
    report = comparison.compare(sample, after)
    assert report.problems == ["1 check passed in A and not in B."]
    assert report.tables[0].rows == [["test_a.py::test_passes", "pass", "fail"]]


@pytest.mark.parametrize(
    ("stored", "message"),
    [({"format": 2}, "upgrade cework"), ({"format": 1, "job": "evals"}, "cannot be compared")],
)
def test_compare_refuses_what_it_cannot_judge(sample, tmp_path, capsys, stored, message):
    publish.write(publish.inert(sample), tmp_path)
    (tmp_path / "other").write_bytes(msgspec.json.encode(stored))
    assert cli.main(["compare", str(tmp_path), str(tmp_path / "other")]) == 4
    assert message in capsys.readouterr().err
