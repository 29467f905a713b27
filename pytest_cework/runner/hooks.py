"""The hook through which a job adds its own findings to the report."""

from typing import Any

import pytest

from pytest_cework.reports.model import Report


def pytest_cework_report(config: pytest.Config, report: Report, records: list[Any]) -> None:
    """Fill in ``report`` before it is shown. Called once, on the controlling process.

    ``records`` holds each value that a test gave to ``record_property("cework", value)``, on any
    worker, in the order of the tests' ids. A test that fails after recording is this hook's to
    judge: the run fails only if ``report.problems`` says why.
    """
