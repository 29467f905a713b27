"""What a report says of a run that had a base, in each form."""

import re
from html import unescape
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pytest_cework.contract import clauses, obligations
from pytest_cework.data import FIXTURES
from pytest_cework.reports import (
    annotations,
    findings,
    html,
    judging,
    junit,
    markdown,
    terminal,
    verdict,
    view,
)
from pytest_cework.reports.model import Change, Check, FixtureResult, Report

GITHUB = MarkdownIt("commonmark").enable("table")
USAGE = "expected READY; saw <exit 2: usage: ctl {} ctl: error: unrecognized arguments: --unit U{}>"


def check(outcome, obligation, **fields):
    names = obligations.spelled_out([obligation])
    return Check(
        outcome=outcome, obligations=names, clauses=obligations.clauses_behind(names), **fields
    )


def report_of(checks, changes=None, **fields):
    report = Report(job="conformance", checks=checks, changes=changes, **fields)
    report.subject = {} if changes is None else {"base": "origin/main"}
    report.problems += verdict.check_problems(checks)
    report.clauses = judging.judge_clauses(checks, verdict.Suite(), whole=True)
    report.contract = clauses.contract()
    report.conclude()
    return report


def old_failures():
    reasons = {"R38.6": "C12: `abandon` keeps it.", "R32.6": "C2: locks.", "S1.3": "C1: lost."}
    return {
        f"test_old.py::test_{name}": check("known-failure", name, known=why, seen="`theirs`")
        for name, why in reasons.items()
    }


@pytest.fixture(scope="module")
def branch():
    """One renamed flag that shows in 200 checks, a second bug, and a fix."""
    checks, changes = old_failures(), {}
    for n in range(200):
        checks[f"test_a.py::test_flag[{n}]"] = check(
            "fail",
            ["R38.3", "R38.4", "R17.2"][n % 3],
            seen=USAGE.format("[--option VALUE] " * 35, n),
            script=["init -> exit 2"] * (1 if n == 9 else 5),
            rerun=f"cework-check conformance --check 'test_a.py::test_flag[{n}]'",
        )
    changes |= {name: Change(kind="newly failing") for name in checks if "flag" in name}
    checks["test_b.py::test_fixed"] = check("pass", "S3.1")
    changes["test_b.py::test_fixed"] = Change(kind="newly passing", before="expected 644; saw 600")
    checks["test_c.py::test_twice"] = check("fail", "KTD11.2", seen="expected no; saw <exit 0: GO>")
    changes["test_c.py::test_twice"] = Change(kind="failing in a new way", before="a late start")
    return report_of(checks, changes)


def shown(form, report):
    text = form.render(report)
    if form is html:
        text = unescape(re.sub(r"<[^>]+>", " ", text.partition("<body>")[2]))
    return " ".join(text.replace("%0A", " ").replace("\\", "").split())


@pytest.mark.parametrize("form", [terminal, markdown, html, annotations])
def test_what_changed_comes_first_and_once_for_each_cause(branch, form):
    text = shown(form, branch)
    story = [
        "R38.3 (200 checks)",
        "A fold-in applies the transport",
        obligations.text_of("R38.3"),
        "did not fail",
        "unrecognized arguments: --unit U9",
        "breaks R17.2 R38.4",
        "init -> exit 2",
        "cework-check conformance --check",
        "KTD11.2",
        "a late start",
        "GO",
        obligations.text_of("S3.1"),
        "expected 644; saw 600",
    ]
    if form is not annotations:
        story += ["Already failing: 3 checks", "C1: lost.", "S1.3", "C2: locks.", "C12:"]
    assert re.search(".*".join(map(re.escape, story)), text)
    assert text.count("unrecognized arguments") == 1
    assert "test_b.py::test_fixed" in text


def test_junit_starts_with_the_changes_and_fails_a_lost_verb():
    checks = old_failures() | {
        "test_z.py::test_run": check("unsupported", "R2.1", seen="no `run` verb"),
        "test_z.py::test_fixed": check("pass", "R38.3"),
    }
    changes = {
        "test_z.py::test_run": Change(kind="newly unsupported"),
        "test_z.py::test_fixed": Change(kind="newly passing", before="wrong"),
    }
    root = ElementTree.fromstring(junit.render(report_of(checks, changes, problems=["Lost."])))
    lost, fixed, *_ = root.iter("testcase")
    assert lost.find("failure").get("message") == "newly unsupported: no `run` verb"
    assert fixed.findtext("system-out") == "newly passing\n\nbefore: wrong"


@pytest.mark.parametrize("form", [terminal, markdown, html])
def test_nothing_changed_is_said_only_when_it_is_so(branch, form):
    assert "Nothing changed" in shown(form, report_of(old_failures(), {}))
    broken = report_of({"a": check("error", "R38.3")}, {})
    for report in (branch, broken, report_of(old_failures()), report_of({}, {})):
        assert "Nothing changed" not in shown(form, report)


@pytest.mark.parametrize(
    ("changes", "partial", "words"),
    [
        (None, "", "no unexpected failure; 2 core and 3 other clauses fail"),
        ({}, "", "nothing newly broken; 2 core and 3 other clauses fail as before"),
        ({}, "1 ran.", "partial run, nothing newly broken; 2 core and"),
        ({"a": Change(kind="newly passing")}, "", "nothing newly broken, 1 check newly passing; 2"),
        ({"a": Change(kind="newly failing", accepted="Later.")}, "", "each new failure is listed"),
    ],
)
def test_the_headline_is_not_green_over_a_known_failure(changes, partial, words):
    report = report_of(old_failures(), changes, partial=partial)
    assert view.headline(report).startswith(f"Conformance: {words}")
    assert report.conclude() == 0
    assert '<header class="partial">' in html.render(report)
    assert "\x1b[1;32mConformance" not in terminal.render(report, colour=True)
    case = ElementTree.fromstring(junit.render(report)).find("*[@name='verdict']/testcase")
    assert case.find("skipped") is not None


def test_only_a_run_with_no_failure_has_passed():
    report = report_of({"a": check("pass", "R38.3")}, {})
    assert (view.headline(report), view.tone(report)) == ("Conformance: passed", "pass")
    evals = Report(job="evals", subject={"base": "x"})
    evals.fixtures["E1"] = FixtureResult(outcome="fail", known="No worse than at the base.")
    assert view.headline(evals) == "Evals: nothing newly broken, 0 of 1 fixture met"


def test_only_our_own_backticks_are_code():
    checks = old_failures() | {"a": check("fail", "R38.3", seen="`theirs`", demand="`ours` <b>")}
    report = report_of(checks, notes=["Run `a | b` or `expect`."])
    report.subject["controller"] = "`theirs`"
    terms = set(re.findall(r'<code class="term">(.*?)</code>', html.render(report)))
    assert {"ours", "abandon", "expect"} <= terms
    page = GITHUB.render(markdown.render(report))
    assert {"abandon", "expect"} <= set(re.findall("<code>(.*?)</code>", page))
    assert "theirs" not in terms
    assert "controller: `theirs`" in page


def test_a_search_s_own_steps_are_its_script():
    seen = "expected a; saw b\n  from `ctl x`\nafter:\n  world.go()\nkept at /tmp/failed-12345678"
    (finding,) = findings.failed(report_of({"a": check("fail", "S1.3", seen=seen, script=["x"])}))
    assert finding.script == ["world.go()"]
    assert finding.lines == [("expected", "a"), ("seen", "b"), ("kept at", "/tmp/failed-12345678")]


def test_a_bare_refusal_or_a_success_does_not_join_different_promises():
    checks = {
        f"{name} {seen}": check("fail", name, seen=f"expected more; saw <exit {seen}>")
        for name in ("R38.3", "S1.3")
        for seen in ("1: BLOCKED {}", "0: UNIT_COMMITTED and other words")
    }
    titles = [finding.title for finding in findings.failed(report_of(checks))]
    assert titles == ["R38.3 (2 checks)", "S1.3 (2 checks)"]


def test_a_failure_counts_the_checks_that_it_kept_from_being_reached():
    checks = {f"b{n}": check("unchecked", "S1.3", unreached="a") for n in range(3)}
    (finding,) = findings.failed(report_of(checks | {"a": check("fail", "R38.3")}))
    assert finding.lines == [("stops", "3 other checks from being reached")]


def test_a_failure_that_the_change_lists_as_expected_is_still_news():
    checks = {"a": check("known-failure", "R38.3", known="Later.")}
    report = report_of(checks, {"a": Change(kind="newly failing", accepted="Later.")})
    (line,) = annotations.render(report).splitlines()
    assert line.startswith("::warning title=Newly failing%3A R38.3::")
    assert "accepted: Later." in line
    assert findings.reasons(report) == []


def test_annotations_are_ten_lines_that_run_nothing_else():
    said = "100%0A,\r\n::error::forged\n::stop-commands::x"
    checks = {f"test_{n}": check("fail", "R38.3", seen=f"{n} {said}") for n in range(30)}
    report = report_of(checks, {"test_29": Change(kind="newly failing")})
    lines = annotations.render(report).splitlines()
    assert len(lines) == 10
    assert all(re.match(r"::error title=[^:,]+::", line) for line in lines)
    assert lines[0].startswith("::error title=Newly failing%3A R38.3::")
    assert "29 100%250A,%0A::error::forged" in lines[0]
    assert lines[-1].endswith("::30 checks failed.%0AThe report has 21 more.")


def test_annotations_fail_exactly_when_the_run_does():
    assert annotations.render(report_of(old_failures(), {})) == ""
    fixed = report_of({"a": check("pass", "S3.1")}, {"a": Change(kind="newly passing")})
    assert re.findall(r"(?m)^::(\w+)", annotations.render(fixed)) == ["notice"]
    fixed.problems = ["The driver does not fit."]
    assert re.findall(r"(?m)^::(\w+)", annotations.render(fixed)) == ["notice", "error"]


def test_the_contract_is_named_and_linked(branch):
    contract = clauses.contract()
    page = (FIXTURES.parent / "docs/contract.md").read_text()
    assert len(contract.links) == 2
    for text in (markdown.render(branch), html.render(branch), junit.render(branch), page):
        assert all(word in text for word in [contract.version, *contract.links.values()])
    assert str(contract) in terminal.render(branch)


@pytest.mark.parametrize("repository", ["javascript:alert(1)//", "https://a.test/) [x](y"])
def test_a_stored_report_cannot_plant_a_link(repository):
    assert clauses.Contract("1", repository, "abc", {"plan": "plan.md"}).links == {}
