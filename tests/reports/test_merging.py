"""Several reports as one, and side by side."""

import copy
import re
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest

from pytest_cework import cli
from pytest_cework.contract import clauses
from pytest_cework.reports import judging, model, publish, verdict, view
from pytest_cework.reports.merging import merge
from pytest_cework.reports.model import Check, FixtureResult, Report, RouteResult


def conformance(controller="acme", **outcomes):
    checks = {f"a::{name}": Check(outcome=each, clauses=[name]) for name, each in outcomes.items()}
    judged = judging.judge_clauses(checks, verdict.Suite(), whole=True)
    subject = {"controller": controller, "base": "main"}
    return Report(job="conformance", subject=subject, checks=checks, clauses=judged, changes={})


def evals(**outcomes):
    graded = {f"E{n}": "pass" for n in range(1, 42)} | outcomes
    fixtures = {name: FixtureResult(outcome=each) for name, each in graded.items() if each}
    problems = ["Failed."] if "fail" in outcomes.values() else []
    return Report(job="evals", subject={"base": "a skill"}, fixtures=fixtures, problems=problems)


def matrix(decision="enabled"):
    return Report(job="matrix", routes={"codex": RouteResult(decision=decision)})


def outcomes(report, names):
    return [report.clauses[name].outcome for name in names.split()]


def test_no_clause_is_left_to_be_judged_elsewhere():
    given = [evals(), matrix(), conformance()]
    before = copy.deepcopy(given)
    merged = merge(given)
    assert given == before
    assert "judged-elsewhere" not in {clause.outcome for clause in merged.clauses.values()}
    assert outcomes(merged, "R6 R44 E41 R38") == ["pass", "pass", "pass", "unchecked"]
    assert merged.subject == {"controller": "acme", "base": "main", "evals base": "a skill"}
    assert (merged.changes, view.remarks(merged)) == ({}, [])
    assert view.headline(merged) == (
        "Conformance, matrix and evals: passed, 1 of 1 route enabled, 41 of 41 fixtures met"
    )
    assert merge([merge(given[1:]), given[0]]) == merged


def test_the_worst_evidence_stands():
    ours = conformance(E5="known-failure", E6="known-failure", E7="fail")
    graded = evals(E2="fail", E3=None, E4="error", E5="fail", E8="fail")
    graded.fixtures["E8"].known = "No worse than at the base."
    merged = merge([ours, graded, matrix("unavailable")])
    assert outcomes(merged, "R6 R44 E4 E5 E7") == ["fail", "fail", "error", "fail", "fail"]
    assert outcomes(merged, "E6 E8") == ["known-failure"] * 2
    assert (merged.verdict, merged.problems) == ("fail", ["Evals: Failed."])


def test_what_lacks_its_evidence_names_the_report():
    merged = merge([conformance(), evals(E3=None)])
    assert outcomes(merged, "R6 R44 E2") == ["judged-elsewhere", "judged-elsewhere", "pass"]
    assert merged.clauses["R6"].reason == "E2: pass. E3 is not in the evals report."
    assert merged.clauses["R44"].reason == "The matrix report is missing."
    assert view.remarks(merged) == [
        "The evals report, which judges R6 E3, is incomplete.",
        "The matrix report, which judges R44 AE22 KTD14, is missing.",
    ]
    assert merge([evals(), matrix()]).notes == [
        "No clause is judged without the conformance report."
    ]


def test_what_does_not_belong_together_is_refused():
    ours, newer = conformance(), evals()
    ours.contract = clauses.contract()
    newer.contract = msgspec.structs.replace(ours.contract, version="2030-01-01")
    for reports, message in [
        ([], "no report"),
        ([ours, ours], "more than one conformance report"),
        ([ours, Report(job="benchmark")], "a benchmark report cannot be merged"),
        ([ours, newer], "different contracts"),
    ]:
        with pytest.raises(pytest.UsageError, match=message):
            merge(reports)


def stored(tmp_path, *reports):
    for number, report in enumerate(reports):
        (tmp_path / f"{number}.json").write_bytes(msgspec.json.encode(report))
    return [str(tmp_path / f"{number}.json") for number in range(len(reports))]


def test_the_command_fails_if_a_part_does(tmp_path):
    paths = stored(tmp_path, conformance(), evals(E2="fail"))
    assert cli.main(["merge", *paths, "--report", str(tmp_path)]) == 1
    assert outcomes(model.load(tmp_path), "R6 E1") == ["fail", "pass"]


def test_a_report_of_format_1_merges_and_is_shown(tmp_path):
    old = model.load(Path(__file__).with_name("report-format-1.json"))
    assert publish.publish(merge([old, matrix()]), tmp_path) == 1
    assert "A fold-in commits or restores." in (tmp_path / "report.md").read_text()


def test_three_controllers_stand_side_by_side(tmp_path, capsys):
    sides = {"one": "pass", "two": "pass", "three": "known-failure"}
    paths = stored(tmp_path, *(conformance(name, R38=each) for name, each in sides.items()))
    assert cli.main(["compare", *paths, "--report", str(tmp_path)]) == 1
    assert model.load(tmp_path).problems[0] == "1 contract clause passed in A and not in C."
    strips = re.findall(r"(?m)^  [ABC]: \w+ +(.*)", capsys.readouterr().out)[:3]
    assert [strip.replace(" ", "")[37] for strip in strips] == ["+", "+", "k"]
    row = "| R38 (core) | pass | pass | known-failure | A fold-in applies"
    assert row in (tmp_path / "report.md").read_text()
    (cells,) = re.findall('<tr class="differs">.*', (tmp_path / "report.html").read_text())
    assert re.findall('class="badge (.*?)"', cells) == list(sides.values())
    cases = ElementTree.parse(tmp_path / "junit.xml").iterfind(".//testcase[@name='R38']")
    assert [(each.get("classname"), len(each)) for each in cases] == [
        ("A: one", 0),
        ("B: two", 0),
        ("C: three", 1),
    ]


def test_a_comparison_is_not_green_over_a_failing_clause(tmp_path):
    paths = stored(tmp_path, *[conformance(R38="known-failure")] * 2)
    assert cli.main(["compare", *paths, "--report", str(tmp_path)]) == 0
    report = model.load(tmp_path)
    assert (
        view.headline(report) == "Comparison: nothing is worse than in A, 0 of 139 clauses differ"
    )
    assert view.tone(report) == "partial"
