"""``cework-check expect``: take what a run found for what is expected."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_cework import usage
from pytest_cework.cli import gate
from pytest_cework.reports import expectations, known_failures, model
from pytest_cework.reports.text import count, visible
from pytest_cework.runner import expected

SHOWN = 20


def main(argv: list[str]) -> int:
    """Add the failures that the list lacks, and take off what no longer fails."""
    parser = usage.parser("expect")
    add = parser.add_argument
    add("report", nargs="?", type=Path, metavar="REPORT", help=f"default: {gate.REPORT}")
    add("--known-failures", type=Path, metavar="FILE", help=f"default: {expected.FILE}")
    add(
        "--reason",
        metavar="TEXT",
        help="why the new failures are accepted (default: what was seen)",
    )
    args, top = parser.parse_args(argv), gate.find_top()
    if not top and not (args.report and args.known_failures):
        parser.error("outside a repository with settings, give REPORT and --known-failures")
    report = model.load(args.report or Path(top or "", gate.REPORT))
    if not report.checks:
        raise pytest.UsageError(f"that is a report of {report.job}, which has no checks")
    path: Path = args.known_failures or Path(top or "", expected.FILE)
    update = expectations.Update(_read(path), report, args.reason)
    if not update.added and not update.removed:
        print(f"{path} is up to date.")
        return 0
    try:
        path.write_text(update.text, "utf-8")
    except OSError as error:
        raise pytest.UsageError(f"cannot write {path}: {error.strerror}") from None
    _tell("-", update.removed)
    _tell("+", update.added)
    print(f"{path}: {count(len(update.added), 'line')} added, {len(update.removed)} removed.")
    return 0


def _read(path: Path) -> str:
    if not path.exists():
        return expectations.EMPTY
    known_failures.load(str(path.resolve()))  # which says what is wrong with it
    return path.read_text("utf-8-sig")


def _tell(sign: str, names: list[str]) -> None:
    for name in names[:SHOWN]:
        print(sign, visible(name))
    if rest := names[SHOWN:]:
        print(sign, f"and {len(rest)} more")
