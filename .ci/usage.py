"""Fail unless a run on the reference used every verb, flag and refusal code.

Usage: python .ci/usage.py REPORT
"""

import argparse
import re
import sys
from pathlib import Path
from typing import get_args

import pytest

from cework.cli.flags import VERBS
from cework.protocol.codes import Code
from pytest_cework.reports import model

EXCEPTIONS = {
    "code wrong-state": "It guards the table of transitions against a bug of ours. Each verb "
    "refuses a step out of turn earlier, with a code of its own.",
}
"""What the default run cannot use, and why."""


def documented() -> set[str]:
    """Each as ``VERB``, ``VERB --FLAG`` or ``code CODE``."""
    names = {f"code {code}" for code in get_args(Code)}
    for name, verb in VERBS.items():
        parser = argparse.ArgumentParser(add_help=False)
        verb.declare(parser)
        flags = re.findall(r"(?:^  |, )(--[\w-]+)", parser.format_help(), re.MULTILINE)
        names |= {name, *(f"{name} {flag}" for flag in flags)}
    return names


def used(report: model.Report) -> set[str]:
    names = set()
    for verb, words in report.used.items():
        names.add(verb)
        names |= {f"{verb} {word}" if word.startswith("--") else f"code {word}" for word in words}
    return names


def problems(report: model.Report) -> list[str]:
    if report.subject.get("controller") != "reference":
        return ["the report is not of a run on the reference"]
    known, seen = documented(), used(report)
    found = [f"never used: {name}" for name in sorted(known - seen - EXCEPTIONS.keys())]
    found += [f"stale exception: {name}" for name in EXCEPTIONS if name not in known - seen]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="a report.json, or its directory")
    try:
        found = problems(model.load(parser.parse_args().report))
    except pytest.UsageError as error:
        found = [str(error)]
    if found:
        sys.exit("\n".join(found))
    print(f"{len(documented())} verbs, flags and codes: all used but {len(EXCEPTIONS)} excepted.")


if __name__ == "__main__":
    main()
