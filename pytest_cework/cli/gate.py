"""``cework-check`` alone, in a repository that has settings: all that a pull request must pass."""

from __future__ import annotations

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pytest_cework import usage
from pytest_cework.drivers import settings
from pytest_cework.drivers.settings import Settings
from pytest_cework.harness import signals
from pytest_cework.reports import merging, model, publish
from pytest_cework.runner.source import git

REPORT = f"{settings.FOLDER}/report"


def find_top() -> Path | None:
    """The nearest directory, from here upwards, that has settings."""
    here = Path.cwd()
    return next((top for top in (here, *here.parents) if (top / settings.FILE).exists()), None)


def main(argv: list[str]) -> int:
    """Run each job, and write one report."""
    args, top = _parse(argv), find_top()
    own = settings.load(top) if top else None
    if not top or not own:
        raise pytest.UsageError(f"there is no {settings.FILE} here; `cework-check init` writes one")
    directory = (args.report or top / REPORT).resolve()
    common = [f"--numprocesses={args.numprocesses}"]
    if base := own.base if args.base is None else args.base:
        common.append(f"--base={_fork_point(top, base)}")
    conformance = ["conformance", "--checkout=.", *common]
    if not own.evals:
        return _run(top, conformance, directory)
    evals = ["evals", *_eval_options(own, may_call=not args.no_agent), *common]
    with tempfile.TemporaryDirectory(prefix="cework-") as scratch:
        reports = []
        for job in (conformance, evals):
            status = _run(top, job, Path(scratch, job[0]))
            if status not in (0, 1):
                return status
            reports.append(model.load(Path(scratch, job[0])))
    return publish.publish(merging.merge(reports), directory)


def _fork_point(top: Path, base: str) -> str:
    """A branch that is behind is not to blame for the fixes that it lacks."""
    with contextlib.suppress(pytest.UsageError):  # The job says what is wrong with the ref.
        fork = git(top, "merge-base", "--end-of-options", "HEAD", base)
        if fork != git(top, "rev-parse", f"{base}^{{commit}}"):
            return git(top, "rev-parse", "--short=10", fork)
    return base


def _eval_options(own: Settings, *, may_call: bool) -> list[str]:
    given = {"skill": own.skill, **own.evals} if own.skill else dict(own.evals)
    if not may_call:
        given.pop("agent", None)
    options = []
    for name, value in given.items():
        for each in value if isinstance(value, list) else [value]:
            if each is not False:
                options.append(f"--{name}" if each is True else f"--{name}={each}")
    return options


def _run(top: Path, job: list[str], directory: Path) -> int:
    """A process holds one pytest run. The terminal's Ctrl-C reaches it, and it clears up."""
    shown = os.path.relpath(directory, top) if directory.is_relative_to(top) else directory
    argv = [sys.executable, "-P", "-m", "pytest_cework.cli", *job, f"--report={shown}"]
    with subprocess.Popen(argv, cwd=top) as process:
        try:
            return process.wait()
        except KeyboardInterrupt as stop:
            if isinstance(stop, signals.Stopped):
                process.terminate()
            process.wait()
            raise


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = usage.alone()
    add = parser.add_argument
    add("--base", metavar="REF", help="compare with this, and not with the settings' base")
    add("--report", type=Path, metavar="DIR", help=f"write the report there (default: {REPORT})")
    add("--no-agent", action="store_true", help="call no model; only grade the stored answers")
    add("-n", "--numprocesses", default="auto", metavar="N", help="workers (default: auto)")
    return parser.parse_args(argv)
