"""``cework-check bench``: time controllers side by side."""

from __future__ import annotations

import argparse
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

import pytest

from pytest_cework import usage
from pytest_cework.bench import arms, meter
from pytest_cework.bench.arms import Arm
from pytest_cework.bench.contest import Contest
from pytest_cework.bench.workloads import WORKLOADS
from pytest_cework.reports import publish
from pytest_cework.reports.model import Report

METHOD = (
    "A unit's CPU includes detached jobs and the fake worker. Peak memory is the largest single "
    "process; it and the count of processes come from one more turn, which is traced and not timed."
)


def main(argv: list[str]) -> int:
    """Time the chosen arms on the chosen workloads."""
    args = _parse(argv)
    chosen = _arms(args)
    if args.report:
        publish.prepare(args.report)
    started = time.monotonic()
    report = Report(job="benchmark", notes=[METHOD])
    report.subject = {
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start",
        "turns": f"the median of {args.repeat}",
    }
    with tempfile.TemporaryDirectory(prefix="cework-bench-") as root:
        contest = Contest(chosen, Path(root), repeat=args.repeat, large_files=args.files)
        for name in dict.fromkeys(args.workload or WORKLOADS):
            try:
                report.bench |= contest.measure(name)
            except meter.WorkFailed as error:
                report.problems.append(str(error))
            except KeyboardInterrupt:
                report.problems.append(f"Interrupted during {name}.")
                break
    if not report.bench and not report.problems:
        raise pytest.UsageError("git alone has no part in these workloads; add an --arm")
    report.seconds = round(time.monotonic() - started, 1)
    return publish.publish(report, args.report)


def _arms(args: argparse.Namespace) -> dict[str, Arm]:
    if sys.platform != "linux":
        raise pytest.UsageError("the benchmark needs Linux, to count the CPU of detached jobs")
    try:
        found = arms.available(
            args.checkout and args.checkout.expanduser().resolve(), args.controller_cmd
        )
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None
    if unknown := set(args.arm or ()) - set(found):
        raise pytest.UsageError(
            f"there is no arm {unknown.pop()!r} among {', '.join(found)}; "
            "--checkout adds the peer, and --controller-cmd adds command"
        )
    return {name: found[name] for name in args.arm or found}


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = usage.parser("bench")
    add = parser.add_argument
    add("--checkout", type=Path, metavar="DIR", help="a clone of the peer, to time it too")
    add("--controller-cmd", metavar="'PROGRAM ARGS'", help="another controller to time")
    add(
        "--arm",
        action="append",
        metavar="NAME",
        help="only this one of reference, peer, peer-short-poll, command and git (repeatable); "
        "ratios are to the first",
    )
    add(
        "--workload",
        action="append",
        choices=WORKLOADS,
        metavar="NAME",
        help=f"only this one of {', '.join(WORKLOADS)} (repeatable)",
    )
    add("--repeat", type=_positive, default=5, metavar="N", help="timed turns (default 5)")
    add(
        "--files",
        type=_positive,
        default=20_000,
        metavar="N",
        help="tracked files in large and chain (default 20000), with 2.5 times as many ignored",
    )
    add("--report", type=Path, metavar="DIR", help="write the report files there")
    return parser.parse_args(argv)
