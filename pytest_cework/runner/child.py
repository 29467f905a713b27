"""Run the conformance suite in a child process, as a user would, and read its report."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import psutil
import pytest

from pytest_cework.harness import memory
from pytest_cework.harness.sandbox import Sandbox
from pytest_cework.reports import model


class NoReport(Exception):
    """The suite ended without a report. The message is all that it said."""


class Refused(NoReport):
    """The suite would not start: an option is wrong, or the program is no controller."""


def conformance(options: Sequence[str], *, own_session: bool = False) -> model.Report:
    """The report of one run, which leaves no file or process behind, even if interrupted.

    In its ``own_session`` it hears nothing from the terminal, and so outlasts a hang-up.
    """
    with tempfile.TemporaryDirectory(prefix="cework-", dir=memory.for_labs(options)) as scratch:
        around = Sandbox(Path(scratch), path="")  # It holds every lab, so it finds their processes.
        report = around.root / "report.json"
        argv = [sys.executable, "-P", "-m", "pytest_cework.cli", "conformance", *options]
        argv += [f"--report={around.root}", f"--basetemp={around.root / 'labs'}"]
        with subprocess.Popen(
            argv,
            env=_environment(around.tmp),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=own_session,
        ) as suite:
            try:
                said = suite.communicate()[0].decode(errors="replace").strip()
            except KeyboardInterrupt:
                _kill_with_workers(suite.pid)
                raise
            finally:
                around.kill_all()
        if report.exists():
            return model.load(report)
    if suite.returncode == pytest.ExitCode.USAGE_ERROR:
        raise Refused(said.removeprefix("ERROR: "))
    raise NoReport(said or f"it ended with status {suite.returncode}")


def _environment(tmp: Path) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    # A cache of its own keeps the run out of the user's `--lf`.
    return env | {"TMPDIR": str(tmp), "XDG_CACHE_HOME": str(tmp)}


def _kill_with_workers(pid: int) -> None:
    family = []
    with contextlib.suppress(psutil.NoSuchProcess):
        suite = psutil.Process(pid)
        suite.suspend()  # Or it would replace the workers.
        family = [suite, *suite.children(recursive=True)]
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
