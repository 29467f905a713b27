"""The options that name the controller under test."""

from __future__ import annotations

import subprocess
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_cework.reports.model import Report


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cework-conformance", "cework: conformance")
    group.addoption(
        "--controller",
        metavar="NAME",
        help="reference (the default), peer, or a driver registered under 'cework.drivers'",
    )
    group.addoption(
        "--controller-cmd",
        metavar="'PROGRAM ARGS'",
        help="any program that speaks the controller protocol",
    )
    group.addoption(
        "--checkout",
        metavar="DIR",
        help="the controller's source: needed for the peer, else searched for a skill and docs",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config, option = session.config, session.config.option
    named = option.controller or option.checkout or option.controller_cmd is not None
    if named and not (hasattr(config, "workerinput") or option.collectonly):
        from pytest_cework.drivers.choice import chosen, smoke_test

        smoke_test(chosen(config))


@pytest.hookimpl(optionalhook=True)
def pytest_cework_report(config: pytest.Config, report: Report) -> None:
    if report.job != "conformance":
        return
    name = config.option.controller_cmd or config.option.controller or "reference"
    if checkout := config.option.checkout:
        asked = ["git", "-C", checkout, "rev-parse", "--short=8", "HEAD"]
        commit = subprocess.run(asked, capture_output=True, text=True).stdout.strip()
        name += f" at {commit}" if commit else ""
    report.subject["controller"] = name
