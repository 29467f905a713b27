"""Choose mutants, make sure that each kill is the bug's doing, and draw the kill table."""

from __future__ import annotations

import difflib
import tempfile
from pathlib import Path

import pytest

from pytest_cework.mutants import catalogue, trial
from pytest_cework.reports import verdict
from pytest_cework.reports.model import Check, Report, Table


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("cework-mutants", "cework: mutants").addoption(
        "--mutant",
        action="append",
        default=[],
        metavar="NAME",
        help="try only this mutant; may be repeated. --clause IDS chooses by clause",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.option.base:
        raise pytest.UsageError("the mutants have no --base")
    for name in config.option.mutant:
        if name not in catalogue.load():
            close = difflib.get_close_matches(name, catalogue.load(), 3, 0)
            raise pytest.UsageError(f"there is no mutant {name!r}; the nearest: {', '.join(close)}")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if chosen := config.option.mutant:
        config.hook.pytest_deselected(items=[i for i in items if _name(i.name) not in chosen])
        items[:] = [item for item in items if _name(item.name) in chosen]


@pytest.hookimpl(optionalhook=True)
def pytest_cework_report(config: pytest.Config, report: Report) -> None:
    tried = {_name(test): check for test, check in report.checks.items()}
    tried = {name: tried[name] for name in catalogue.load() if name in tried}
    counted = verdict.check_problems(report.checks)
    report.problems = [problem for problem in report.problems if problem not in counted]
    discount_false_alarms(list(tried.values()), getattr(config.option, "numprocesses", 0) or 0)
    rows = []
    for name, check in tried.items():
        ending = {"pass": check.facts.get("killed by", ""), "fail": "SURVIVED"}
        rows.append([name, *check.clauses, ending.get(check.outcome, "error")])
        check.rerun = f"cework-check mutants --mutant {name}"
    report.tables.append(Table("Kills", ["mutant", "clause", "killed by"], rows))
    killed = sum(check.outcome == "pass" for check in tried.values())
    report.subject["killed"] = f"{killed} of {len(tried)}"
    for outcome, what in (("fail", "Survived"), ("error", "Proved nothing")):
        if names := [_name(test) for test, c in report.checks.items() if c.outcome == outcome]:
            report.problems.append(f"{what}: {', '.join(names)}.")


def discount_false_alarms(tried: list[Check], workers: int = 0) -> None:
    """A check that fails on the reference too has killed nothing."""
    if killers := {check.facts["killed by"] for check in tried if check.outcome == "pass"}:
        with tempfile.TemporaryDirectory() as root:
            try:
                alarms = trial.false_alarms(catalogue.Copy(Path(root)), killers, workers)
            except catalogue.BadMutant as error:
                alarms = dict.fromkeys(killers, str(error))
        for check in tried:
            if (killer := check.facts.get("killed by")) in alarms:
                check.outcome = "error"
                check.seen = f"expected the check to pass with no bug; saw: {alarms[killer]}"


def _name(test: str) -> str:
    return test.partition("[")[2].removesuffix("]") or test
