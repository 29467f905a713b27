"""``cework-check expect``."""

import msgspec
import pytest

from pytest_cework import cli
from pytest_cework.reports import known_failures, verdict
from pytest_cework.reports.model import Change, Check, Report

LIST = """\
# Ours.
format: 1
failures:
  - reason: Hooks are skipped.  # on purpose
    checks:
      - test_a.py::test_hooks
      - test_a.py::test_fixed
      - "test_a.py::test_sweep > *"
      - test_a.py::test_sweep > a point that has gone
      - test_deep.py::test_not_run
  - reason: Mended.
    checks: [test_a.py::test_mended]
  - reason: A race.
    flaky: true
    checks: [test_a.py::test_race]
"""
PASS = Check(outcome="pass")
KNOWN = Check(outcome="known-failure", obligations=["S3.3"], seen="expected a hook; saw none")
CHECKS = {
    "test_a.py::test_hooks": KNOWN,
    "test_a.py::test_fixed": PASS,
    "test_a.py::test_mended": PASS,
    "test_a.py::test_race": PASS,
    "test_a.py::test_sweep > early": PASS,
    "test_a.py::test_sweep > late": KNOWN,
    "test_a.py::test_new": Check(outcome="fail", obligations=["R17.1@run"], seen="saw /tmp/x go"),
    "test_a.py::test_unsteady": Check(outcome="known-failure", known=verdict.UNSTEADY),
    "test_a.py::test_broken": Check(outcome="error"),
}


@pytest.fixture
def expect(tmp_path):
    path = tmp_path / "list.yaml"

    def run(text, *options, **report):
        if text:
            path.write_text(text)
        encoded = msgspec.json.encode(Report(job="conformance", **report))
        (tmp_path / "report.json").write_bytes(encoded)
        assert cli.main(["expect", str(tmp_path), f"--known-failures={path}", *options]) == 0
        return {entry.reason: entry.checks for entry in known_failures.load(str(path))}

    run.path = path
    return run


def test_the_list_follows_the_report_and_keeps_its_comments(expect):
    wanted = {
        "Hooks are skipped.": [
            "test_a.py::test_hooks",
            "test_a.py::test_sweep > late",
            "test_deep.py::test_not_run",
        ],
        "A race.": ["test_a.py::test_race"],
        "saw PATH go": ["test_a.py::test_new"],
    }
    assert expect(LIST, checks=CHECKS) == wanted
    once = expect.path.read_text()
    assert "# Ours." in once
    assert "# on purpose" in once
    assert (expect(None, checks=CHECKS), expect.path.read_text()) == (wanted, once)


def test_a_partial_run_removes_nothing_that_it_did_not_see(expect):
    checks = {"test_a.py::test_sweep > late": KNOWN}
    expect(LIST, checks=checks, partial="Only part.")
    assert expect.path.read_text() == LIST


def test_a_failure_in_a_new_way_gets_a_new_entry(expect):
    name = "test_a.py::test_hooks"
    changes = {name: Change(kind="failing in a new way")}
    listed = expect(LIST, "--reason=Worse.", checks={name: KNOWN}, changes=changes, partial="Part.")
    assert (listed["Worse."], name in listed["Hooks are skipped."]) == ([name], False)


def test_a_first_list(expect):
    assert expect(None, "--reason=New.", checks={"t.py::t": KNOWN}) == {"New.": ["t.py::t"]}
