"""Choose mutants, make sure that each kill is the bug's doing, and draw the kill table."""

from __future__ import annotations

import difflib
import tempfile
from pathlib import Path

import pytest

from pytest_cework.mutants import catalogue, hunt
from pytest_cework.mutants.patch import BadMutant
from pytest_cework.mutants.specimen import Specimen
from pytest_cework.reports import verdict
from pytest_cework.reports.model import Check, Report, Table
from pytest_cework.runner.items import check_id, judged_by, keep_only
from pytest_cework.runner.selection import Selection


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cework-mutants", "cework: mutants")
    group.addoption("--every", type=int, default=1, metavar="N", help="try only every Nth mutant")
    group.addoption(
        "--mutant",
        action="append",
        default=[],
        metavar="NAME",
        help="try only this mutant; may be repeated. --clause IDS chooses by clause",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.option.base:
        raise pytest.UsageError("the mutants have no --base")
    if config.option.every < 1:
        raise pytest.UsageError("--every takes a number from 1 up")
    for name in config.option.mutant:
        if name not in catalogue.load():
            close = difflib.get_close_matches(name, catalogue.load(), 3, 0)
            raise pytest.UsageError(f"there is no mutant {name!r}; the nearest: {', '.join(close)}")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.option.mutant:
        keep_only(config, items, lambda item: _name(item.name) in config.option.mutant)
    selection = Selection(config)
    chosen = [item for item in items if selection.wants_test(check_id(item), judged_by(item))]
    keep_only(config, items, lambda item: item in chosen[:: config.option.every])


@pytest.hookimpl(optionalhook=True)
def pytest_cework_report(config: pytest.Config, report: Report) -> None:
    by_name = {_name(test): check for test, check in report.checks.items()}
    tried = {name: by_name[name] for name in catalogue.load() if name in by_name}
    for problem in verdict.check_problems(report.checks):
        report.problems.remove(problem)  # They count checks; ours name the mutants.
    discount_false_alarms(list(tried.values()), config.getoption("numprocesses", None) or 0)
    for name, check in tried.items():
        check.rerun = f"cework-check mutants --mutant {name}"
    report.tables.append(_kill_table(tried))
    report.subject["killed"] = f"{len(_ending_in('pass', tried))} of {len(tried)}"
    for outcome, what in (("fail", "Survived"), ("error", "Proved nothing")):
        names = _ending_in(outcome, by_name)
        if names:
            report.problems.append(f"{what}: {', '.join(names)}.")


def discount_false_alarms(tried: list[Check], workers: int = 0) -> None:
    """A check that fails on the reference too has killed nothing."""
    killed = [check for check in tried if check.outcome == "pass"]
    if not killed:
        return
    killers = {check.facts["killed by"] for check in killed}
    with tempfile.TemporaryDirectory() as root:
        try:
            alarms = hunt.false_alarms(Specimen(Path(root)), killers, workers)
        except BadMutant as error:
            alarms = dict.fromkeys(killers, str(error))
    for check in killed:
        killer = check.facts["killed by"]
        if killer in alarms:
            check.outcome = "error"
            check.seen = f"expected the check to pass with no bug; saw: {alarms[killer]}"


def _ending_in(outcome: str, checks: dict[str, Check]) -> list[str]:
    return [name for name, check in checks.items() if check.outcome == outcome]


def _kill_table(tried: dict[str, Check]) -> Table:
    rows = []
    for name, check in tried.items():
        endings = {"pass": check.facts.get("killed by", ""), "fail": "SURVIVED"}
        rows.append([name, catalogue.load()[name].clause, endings.get(check.outcome, "error")])
    return Table("Kills", ["mutant", "clause", "killed by"], rows)


def _name(test: str) -> str:
    return test.partition("[")[2].removesuffix("]") or test
