"""Write a report in each of its forms."""

import sys
from pathlib import Path

import msgspec
import pytest

from pytest_cework.reports import annotations, html, junit, markdown, terminal
from pytest_cework.reports.model import Report
from pytest_cework.reports.text import throughout, visible


def publish(report: Report, directory: Path | None) -> int:
    """Print a report, write its files if there is a directory, and return the exit status."""
    report = inert(report)
    status = report.conclude()
    if directory:
        write(report, directory)
    sys.stdout.write(terminal.render(report, directory))
    return status


def prepare(directory: Path) -> None:
    """Refuse a directory that cannot be made before the job starts, not after."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise pytest.UsageError(f"cannot write a report in {directory}: {error.strerror}") from None


def write(report: Report, directory: Path) -> None:
    """Write the files of an `inert` report."""
    prepare(directory)
    forms = {
        "report.json": _json,
        "report.md": markdown.render,
        "report.html": html.render,
        "junit.xml": junit.render,
        "annotations.txt": annotations.render,
    }
    try:
        for name, render in forms.items():
            (directory / name).write_text(render(report), encoding="utf-8")
    except OSError as error:
        raise pytest.UsageError(f"cannot write a report in {directory}: {error.strerror}") from None


def _json(report: Report) -> str:
    return msgspec.json.format(msgspec.json.encode(report), indent=1).decode() + "\n"


def inert(report: Report) -> Report:
    """A copy with no control characters, so that each form need only escape its own markup."""
    return msgspec.convert(throughout(msgspec.to_builtins(report), visible), Report)
