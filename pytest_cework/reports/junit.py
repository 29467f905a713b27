"""``junit.xml``: one case for each check, route or eval fixture, and one for the verdict."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from pytest_cework.contract.clauses import is_safety
from pytest_cework.reports import paths, verdict, view
from pytest_cework.reports.model import Change, Check, Report
from pytest_cework.reports.text import clip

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
    for case in _cases(paths.portable(report)):
        if case.suite not in suites:
            suites[case.suite] = ElementTree.SubElement(root, "testsuite", name=case.suite)
        attributes = {"classname": case.suite, "name": case.name, "time": str(case.seconds)}
        element = ElementTree.SubElement(suites[case.suite], "testcase", attributes)
        if tag := _TAGS.get(case.outcome, "skipped"):
            result = ElementTree.SubElement(element, tag, type=case.outcome, message=case.message)
            result.text = case.detail
        elif case.detail:
            ElementTree.SubElement(element, "system-out").text = case.detail
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *suites.values()):
        for attribute, tag in counted.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _cases(report: Report) -> Iterator[_Case]:
    changes = report.changes or {}
    for name in sorted(report.checks, key=lambda name: name not in changes):
        yield _check_case(name, report.checks[name], changes.get(name))
    for name, route in report.routes.items():
        # An unavailable route is a finding, not a failure: the verdict says if none is left.
        yield _Case("routes", name, "pass" if route.decision == "enabled" else "skip", route.reason)
    for name, fixture in report.fixtures.items():
        faults = "\n".join(f"{t.arm}: {why}" for t in fixture.trials for why in t.failed)
        outcome = "known-failure" if fixture.known else fixture.outcome
        yield _Case("evals", name, outcome, fixture.title, "" if outcome == "pass" else faults)
    for side in report.sides:
        for name, clause in side.clauses.items():
            yield _Case(side.name, name, clause.outcome, clause.text)
    yield _verdict_case(report)


def _verdict_case(report: Report) -> _Case:
    outcome: str = report.verdict
    if outcome == "pass" and view.tone(report) != "pass":
        outcome = "known-failure"
    message = " ".join(report.problems) or report.partial or view.headline(report)
    said = []
    if contract := report.contract:
        said = [f"contract: {contract}", *contract.links.values()]
    return _Case("verdict", report.job, outcome, message, "\n".join(said))


def _check_case(name: str, check: Check, change: Change | None) -> _Case:
    suite = "safety" if check.clauses and all(map(is_safety, check.clauses)) else "contract"
    suite = "own verbs" if check.own else suite
    outcome = check.outcome
    is_news = bool(change and change.kind != "newly passing" and not change.accepted)
    if (is_news or verdict.breaks(check)) and outcome != "error":
        outcome = "fail"  # A skip in the core, too.
    message = check.known or clip(check.seen, 8, 1000)
    parts = []
    if change:
        message = f"{change.kind}: {message}".removesuffix(": ")
        parts = [change.kind, change.before and f"before: {change.before}"]
    if outcome != "pass":
        parts += [" ".join(check.clauses), check.demand, "\n".join(check.script)]
        parts += [clip(check.seen, 8, 400) if check.known else check.trace, check.rerun]
    return _Case(suite, name, outcome, message, "\n\n".join(filter(None, parts)), check.seconds)
