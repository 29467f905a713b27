"""``conformance --base REF``: fail a change only on what it newly breaks."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pytest_cework.reports import model, verdict
from pytest_cework.reports.model import Check, Report


class Baseline:
    """The controller under test as it was at an earlier commit of its repository."""

    def __init__(self, config: pytest.Config) -> None:
        checkout = config.getoption("checkout", None)
        if not checkout and not config.getoption("controller_cmd", None):
            raise pytest.UsageError(
                "--base needs a controller in Git: --checkout or --controller-cmd"
            )
        self.ref: str = config.option.base
        self.cwd = config.invocation_params.dir.resolve()
        self.checkout = (self.cwd / checkout).resolve() if checkout else None
        self.root = Path(_git(self.checkout or self.cwd, "rev-parse", "--show-toplevel"))
        revision = f"{self.ref}^{{commit}}"
        self.commit = _git(self.root, "rev-parse", "--verify", "--end-of-options", revision)
        self.workers = config.getoption("numprocesses", None) or 0
        if not checkout and not self._tracks(config.option.controller_cmd):
            raise pytest.UsageError(
                f"--base needs a --controller-cmd that runs a file of {self.root}"
            )

    def excuse(self, report: Report, subject: list[str]) -> None:
        """Run the failing checks at the base, and accept those that end the same way there."""
        report.subject["base"] = f"{self.ref} ({self.commit[:10]})"
        suspects = {
            name: check
            for name, check in report.checks.items()
            if verdict.breaks(check) and check.outcome in ("fail", "unsupported")
        }
        before = self._run(list(suspects), subject) if suspects else {}
        for name, check in suspects.items():
            if name in before and before[name].outcome == check.outcome:
                check.outcome, check.known = "known-failure", f"The same at {self.ref}."

    def _run(self, names: list[str], subject: list[str]) -> dict[str, Check]:
        with tempfile.TemporaryDirectory(prefix="cework-base-") as scratch:
            # A clone leaves no trace in the user's repository, as a worktree would.
            clone, out = Path(scratch, "base"), Path(scratch, "report")
            _git(self.root, "clone", "--quiet", "--shared", "--no-checkout", ".", str(clone))
            _git(clone, "checkout", "--quiet", "--detach", self.commit)
            args = [arg.replace(str(self.root), str(clone)) for arg in subject]
            cwd = self.cwd
            if self.checkout:
                args.append(f"--checkout={clone / self.checkout.relative_to(self.root)}")
            else:
                cwd = clone / self.cwd.relative_to(self.root)
                cwd.mkdir(parents=True, exist_ok=True)
            args += [f"--check={name}" for name in names]
            args += [f"--report={out}", f"--basetemp={scratch}/tmp", f"-n{self.workers}"]
            command = [sys.executable, "-P", "-m", "pytest_cework.cli", "conformance", *args]
            done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
            if not (out / "report.json").exists():
                raise pytest.UsageError(
                    f"cannot run the suite at {self.ref}: {done.stderr.strip()}"
                )
            return model.load(out).checks

    def _tracks(self, command: str) -> bool:
        """Otherwise both runs would test the same program, and excuse every failure."""
        paths = [(self.cwd / word).resolve() for word in shlex.split(command)]
        inside = [str(path) for path in paths if path.is_relative_to(self.root) and path.is_file()]
        return bool(inside and _git(self.root, "ls-files", "--", *inside))


def _git(directory: Path, *args: str) -> str:
    command = ["git", "-C", str(directory), *args]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        reason = os.fsdecode(done.stderr).strip()
        raise pytest.UsageError(f"--base: git {' '.join(args)} failed in {directory}: {reason}")
    return os.fsdecode(done.stdout).removesuffix("\n")
