"""Run the conformance suite on a copy of the reference, as a user would on any controller."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Collection
from typing import NamedTuple

from pytest_cework.drivers.choice import from_command
from pytest_cework.lab import Labs
from pytest_cework.mutants.catalogue import BadMutant, Copy, Mutant
from pytest_cework.reports import model


class Kill(NamedTuple):
    """The check that failed on a mutant, and what it said."""

    check: str
    seen: str


def kill(copy: Copy, mutant: Mutant) -> Kill | None:
    """The first default check of the mutant's clause to fail on it, or None if it survives."""
    copy.apply(mutant)
    _require_a_working_controller(copy)
    for only in [["--check", mutant.first], []] if mutant.first else [[]]:
        checks = _conformance(copy, "--exitfirst", "--clause", mutant.clause, *only)
        copy.require_no_crash()
        for name, check in checks.items():
            if check.outcome == "error":
                raise BadMutant(f"it breaks the harness, in {name}: {check.seen}")
            if check.outcome == "fail":
                return Kill(name, check.seen)
    return None


def false_alarms(copy: Copy, names: Collection[str], workers: int = 0) -> dict[str, str]:
    """Those of the named checks that do not pass with no bug either, each with what it said."""
    checks = _conformance(copy, f"-n{workers}", *(f"--check={name}" for name in names))
    absent = model.Check(outcome="unchecked", seen="it did not run")
    found = {name: checks.get(name, absent) for name in names}
    return {name: check.seen for name, check in found.items() if check.outcome != "pass"}


def _require_a_working_controller(copy: Copy) -> None:
    """A controller that cannot land a plain unit would fail any check, however weak."""
    try:
        with Labs(copy.root, from_command(copy.command, None)).open() as lab:
            lab.controller.init().authored().integrate().expect("UNIT_COMMITTED")
            assert "U1.txt" in lab.repo.tree(), "the commit lacks the worker's file"
    except AssertionError as error:
        copy.require_no_crash()
        raise BadMutant(f"it cannot land a plain unit: {error}") from None


def _conformance(copy: Copy, *options: str) -> dict[str, model.Check]:
    report = copy.root / "report" / "report.json"
    report.unlink(missing_ok=True)
    argv = [sys.executable, "-P", "-m", "pytest_cework.cli", "conformance", *options]
    argv += [f"--controller-cmd={copy.command}", f"--checkout={copy.root}"]
    argv += [f"--report={report.parent}", f"--basetemp={copy.root / 'labs'}"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env["XDG_CACHE_HOME"] = str(copy.root / "cache")  # These failures are not the user's `--lf`.
    # On Ctrl-C, `subprocess.run` would kill the suite before it had stopped its own processes.
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as suite:
        said = suite.communicate()[0].decode(errors="replace")
    if not report.exists():
        raise BadMutant(f"the suite could not run: {said.strip()}")
    return model.load(report).checks
