import json
import re
from pathlib import Path

import pytest

from pytest_cework.reports import known_failures

SUITE = """
    @clause("R38")
    @pytest.mark.parametrize("n", [1, 2])
    def test_fails(n): assert not n

    @clause("R37")
    def test_absent(): raise Unsupported("no such verb")

    @clause("R2")
    def test_passes(): pass

    @clause("R3")
    def test_breaks(): raise KeyError
"""


def listing(toy, *checks, **more):
    entry = {"reason": "because", "checks": [f"test_toy.py::{check}" for check in checks], **more}
    toy.write(SUITE)
    path = toy.pytester.makefile(".yaml", known=json.dumps({"format": 1, "failures": [entry]}))
    return f"--known-failures={path}"


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_known_failures_run_and_are_not_passes(toy, workers):
    report = toy.run(listing(toy, "test_fails", "test_absent"), "-k", "not breaks", "-x", workers)
    assert toy.result.ret == 0
    assert report.clauses["R38"].outcome == report.clauses["R37"].outcome == "known-failure"
    check = report.checks["test_toy.py::test_fails[2]"]
    assert (check.seen, check.known) == ("assert not 2", "because")


@pytest.mark.parametrize(("flaky", "status"), [(False, 1), (True, 0)])
def test_an_unexpected_pass_fails(toy, flaky, status):
    report = toy.run(listing(toy, "test_passes", flaky=flaky), "-k", "passes")
    assert toy.result.ret == len(report.problems) == status


def test_an_error_is_never_accepted(toy):
    report = toy.run(listing(toy, "test_breaks"), "-k", "breaks")
    assert (toy.result.ret, report.clauses["R3"].outcome) == (1, "error")


def test_only_entries_that_name_no_check_are_reported(toy):
    report = toy.run(listing(toy, "test_gone", "test_fails"), "-k", "passes")
    assert report.notes == ["The known failure test_toy.py::test_gone matches no check."]


@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_the_documented_file_loads(tmp_path, saved):
    page = (Path(__file__).parents[2] / "docs" / "conformance.md").read_text()
    (tmp_path / "known").write_text(re.search(r"(?s)```yaml\n(format.*?)```", page)[1], **saved)
    entries = known_failures.load(str(tmp_path / "known"))
    assert [entry.flaky for entry in entries] == [False, False, True]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("a.py", True),
        ("a.py::test_b", True),
        ("a.py::test_b[x-1]", True),
        ("a.py::test_b[x-*]", True),
        ("*::test_b", True),
        ("a.py::test_", False),
        ("a.py::test_[ab]*", False),
        ("a.py::test_b[x-?]", False),
    ],
)
def test_patterns(pattern, expected):
    assert known_failures.matches(pattern, "a.py::test_b[x-1]") is expected
