"""``junit.xml``: one case for each check, route or eval fixture, and one for the verdict."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from pytest_cework.contract.clauses import is_safety
from pytest_cework.reports import verdict
from pytest_cework.reports.model import Check, Report

_TAGS = {"pass": None, "fail": "failure", "error": "error"}


class _Case(NamedTuple):
    suite: str
    name: str
    outcome: str
    message: str
    detail: str = ""
    seconds: float = 0


def render(report: Report) -> str:
    """Anything that neither passed nor failed is ``skipped``, with its outcome as the type."""
    root = ElementTree.Element("testsuites", name=f"cework {report.job}")
    suites: dict[str, ElementTree.Element] = {}
    for case in _cases(report):
        if case.suite not in suites:
            suites[case.suite] = ElementTree.SubElement(root, "testsuite", name=case.suite)
        attributes = {"classname": case.suite, "name": case.name, "time": str(case.seconds)}
        element = ElementTree.SubElement(suites[case.suite], "testcase", attributes)
        if tag := _TAGS.get(case.outcome, "skipped"):
            result = ElementTree.SubElement(element, tag, type=case.outcome, message=case.message)
            result.text = case.detail
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *suites.values()):
        for attribute, tag in counted.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _cases(report: Report) -> Iterator[_Case]:
    for name, check in report.checks.items():
        yield _check_case(name, check)
    for name, route in report.routes.items():
        # An unavailable route is a finding, not a failure: the verdict says if none is left.
        yield _Case("routes", name, "pass" if route.decision == "enabled" else "skip", route.reason)
    for name, fixture in report.fixtures.items():
        faults = "\n".join(f"{t.arm}: {why}" for t in fixture.trials for why in t.failed)
        yield _Case("evals", name, fixture.outcome, fixture.title, faults)
    yield _Case("verdict", report.job, report.verdict, " ".join(report.problems) or report.partial)


def _check_case(name: str, check: Check) -> _Case:
    suite = "safety" if check.clauses and all(map(is_safety, check.clauses)) else "contract"
    suite = "own verbs" if check.own else suite
    outcome = check.outcome
    if verdict.breaks(check) and outcome != "error":
        outcome = "fail"  # A skip in the core, too.
    parts = [
        " ".join(check.clauses),
        check.demand,
        "\n".join(check.script),
        check.trace,
        check.rerun,
    ]
    detail = "\n\n".join(filter(None, parts))
    return _Case(suite, name, outcome, check.known or check.seen, detail, check.seconds)
