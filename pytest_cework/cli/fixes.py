"""``cework-check fixes``: which of a controller's past bugs the suite would have caught."""

from __future__ import annotations

import argparse
import shlex
import signal
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

import pytest

from pytest_cework import usage
from pytest_cework.drivers.choice import Choice
from pytest_cework.fixes import differences, listing, summary
from pytest_cework.fixes.differences import Record
from pytest_cework.fixes.listing import Fix
from pytest_cework.fixes.results import Basis, Results, Verdict
from pytest_cework.fixes.suite import Suite
from pytest_cework.fixes.trial import Trials
from pytest_cework.options import FIXTURE_OPTIONS
from pytest_cework.reports import model, publish
from pytest_cework.reports.text import clip, count
from pytest_cework.runner import child
from pytest_cework.runner.source import Source

AGAIN: dict[str, Verdict] = {
    "caught": "caught",
    "missed": "missed",
    "untried": "could not be tried",
}
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main(argv: list[str]) -> int:
    """Exit 0 once it has measured, whatever the score."""
    args, started = _parse(argv), time.monotonic()
    measure = _Measure(args)
    for signum in STOPS:
        if signal.getsignal(signum) != signal.SIG_IGN:
            signal.signal(signum, _interrupt)
    problems, status = [], 0
    try:
        measure.run()
    except KeyboardInterrupt:
        problems, status = ["Interrupted."], 128 + signal.SIGINT
    except child.NoReport as error:
        # Its last line names the cause. Those before it may quote the controller's code.
        problems = [f"The suite broke off: {clip(str(error).splitlines()[-1], 1)}"]
    report = measure.report()
    report.problems += problems
    report.seconds = round(time.monotonic() - started, 1)
    return max(status, publish.publish(report, args.report))


def _interrupt(*_: object) -> NoReturn:
    """Stop as for Ctrl-C, and let no second signal cut the clearing up short."""
    for signum in STOPS:
        signal.signal(signum, signal.SIG_IGN)
    raise KeyboardInterrupt


class _Measure:
    """One run of the command."""

    def __init__(self, args: argparse.Namespace) -> None:
        choice = Choice(args.cework_controller, args.cework_controller_cmd, args.cework_checkout)
        source = Source(choice, "fixes")
        choice.driver()  # Refuse a wrong choice in the user's terms, not in a clone's.
        head = source.find("HEAD")
        if not head:
            raise pytest.UsageError(f"{source.root} has no commit")
        self.head = head
        self.fixes = listing.read(args.fixes, source, args.patches)
        self.baseline = _baseline(args.baseline, head) if args.baseline else {}
        self.suite = Suite(source, _settings(args), _selection(args), args.numprocesses)
        self.directory: Path | None = args.report
        if self.directory:
            publish.prepare(self.directory)
        controller = shlex.join([choice.name or "", *source.options(Path(head))])
        self.results = Results(self.directory, Basis(controller, self.suite.fingerprint()))
        self.again = [AGAIN[word] for word in args.again]
        self.subject = {
            "controller": f"{choice.command or choice.name} at {source.short(head)}",
            "suite": f"cework {version('cework')} {shlex.join(_shown(self.suite))}".strip(),
        }

    def run(self) -> None:
        if not self.again and not self._to_do():
            return
        with tempfile.TemporaryDirectory(prefix="cework-fixes-") as scratch:
            trials = Trials(self.suite, self.results, self.head, self.baseline, Path(scratch))
            trials.refuse_mistakes()
            if self.again:
                self.results.again(self.fixes, self.again)
            self._announce()
            for fix in self._to_do():
                result = trials.run(fix)
                self.results.put(fix, result)
                self._write()
                print(summary.line(fix, result), flush=True)

    def report(self) -> model.Report:
        return summary.report(self.fixes, self.results, self.subject)

    def _to_do(self) -> list[Fix]:
        return [fix for fix in self.fixes if not self.results.get(fix)]

    def _announce(self) -> None:
        to_do = self._to_do()
        kept = count(len(self.fixes) - len(to_do), "earlier result")
        print(f"Trying {count(len(to_do), 'commit')}, and keeping {kept}.", flush=True)
        if not self.again and any(map(self.results.last, to_do)):
            print("Some are redone, since HEAD, their patch or the suite has changed.", flush=True)

    def _write(self) -> None:
        if self.directory:
            report = publish.inert(self.report())
            report.conclude()
            publish.write(report, self.directory)


def _baseline(path: Path, head: str) -> Record:
    report = model.load(path)
    if report.job != "conformance":
        raise pytest.UsageError(f"--baseline {path} is a report of {report.job}, not conformance")
    label = report.subject.get("controller", "")
    _, at, commit = label.rpartition(" at ")
    if at and commit.isalnum() and not head.startswith(commit):
        raise pytest.UsageError(f"--baseline {path} is of {label}, and HEAD is {head[:8]}")
    return differences.record_of(report.checks)


def _settings(args: argparse.Namespace) -> list[str]:
    given = {"controller": args.cework_controller, "injector": args.cework_injector}
    given["seed"] = args.seed
    options = [f"--{name}={value}" for name, value in given.items() if value]
    return [*options, "--deep"] if args.deep else options


def _selection(args: argparse.Namespace) -> list[str]:
    options = [f"--clause={each}" for each in args.clause]
    options += [f"--check={each}" for each in args.check]
    return [*options, "-k", args.k] if args.k else options


def _shown(suite: Suite) -> list[str]:
    options = [*suite.settings, *suite.selection]
    return [option for option in options if not option.startswith("--controller=")]


def _workers(text: str) -> str:
    if not text.isdecimal() and text not in ("auto", "logical"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor auto")
    return text


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = usage.parser("fixes")
    parser.usage = "%(prog)s [options] FILE_OR_COMMIT..."
    add = parser.add_argument
    add(
        "fixes",
        nargs="+",
        metavar="FILE_OR_COMMIT",
        help="a commit that fixed a bug, or a list with one on each line",
    )
    add("--patches", type=Path, metavar="DIR", help="there, COMMIT.patch puts a bug back on HEAD")
    add("--baseline", type=Path, metavar="REPORT", help="a conformance report on HEAD, to reuse")
    add("--report", type=Path, metavar="DIR", help="write the report there, and resume from it")
    add(
        "--again",
        action="append",
        default=[],
        choices=AGAIN,
        help="redo only these results, and keep the others even if the suite has changed",
    )
    add = parser.add_argument_group("as for conformance").add_argument
    for flag, settings in FIXTURE_OPTIONS.items():
        add(flag, **settings)
    add("--deep", action="store_true", help="take every crash point and repository shape")
    add("--seed", type=int, metavar="N", help="choose another sample")
    add("--clause", action="append", default=[], metavar="IDS", help="only the checks of these")
    add("--check", action="append", default=[], metavar="ID", help="only this check or file")
    add("-k", metavar="EXPRESSION", help="only the tests that match")
    add("-n", "--numprocesses", type=_workers, default="0", metavar="N", help="workers, or auto")
    args = parser.parse_intermixed_args(argv)
    if args.again and not args.report:
        parser.error("--again needs the --report of an earlier run")
    if args.baseline and args.report and _folder(args.baseline) == args.report.resolve():
        parser.error("--report would overwrite the --baseline")
    return args


def _folder(report: Path) -> Path:
    return (report.parent if report.name == "report.json" else report).resolve()
