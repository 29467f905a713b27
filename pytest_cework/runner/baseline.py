"""``conformance --base REF``: fail a change only on what it newly breaks."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pytest_cework.drivers.choice import Choice
from pytest_cework.reports import model, verdict
from pytest_cework.reports.model import Check, Report
from pytest_cework.reports.text import count


class Baseline:
    """The controller under test as it was at an earlier commit of its repository."""

    def __init__(self, config: pytest.Config) -> None:
        choice = Choice.of(config)
        self.command = _words(choice.command or "")
        self.checkout = choice.directory
        if not self.checkout and not self.command:
            raise pytest.UsageError(
                "--base needs a controller in Git: --checkout or --controller-cmd"
            )
        self.ref: str = config.option.base
        self.root = Path(_git(self.checkout or Path.cwd(), "rev-parse", "--show-toplevel"))
        revision = f"{self.ref}^{{commit}}"
        self.commit = _git(self.root, "rev-parse", "--verify", "--end-of-options", revision)
        self.workers = config.getoption("numprocesses", None) or 0
        self.tracked = self._tracked_words()

    def excuse(self, report: Report, subject: list[str]) -> None:
        """Run the failing checks at the base, and accept those that end the same way there."""
        report.subject["base"] = f"{self.ref} ({self.commit[:10]})"
        suspects = {
            name: check
            for name, check in report.checks.items()
            if verdict.breaks(check) and check.outcome in ("fail", "unsupported")
        }
        if not suspects:
            return
        print(f"\nRunning {count(len(suspects), 'check')} again at {self.ref}.", flush=True)
        try:
            before = self._run(list(suspects), subject)
        except pytest.UsageError as error:
            report.notes.append(
                f"The suite did not run at the base, so all failures count: {error}"
            )
            return
        for name, check in suspects.items():
            if name in before and before[name].outcome == check.outcome:
                check.outcome, check.known = "known-failure", f"The same at {self.ref}."

    def _run(self, names: list[str], subject: list[str]) -> dict[str, Check]:
        with tempfile.TemporaryDirectory(prefix="cework-base-") as scratch:
            # A clone leaves no trace in the user's repository, as a worktree would.
            clone, out = Path(scratch, "base"), Path(scratch, "report")
            _git(self.root, "clone", "--quiet", "--shared", "--no-checkout", ".", str(clone))
            # A shallow repository, as in CI, shares nothing and gives only its own branches.
            _git(clone, "fetch", "--quiet", "--depth=1", "origin", self.commit)
            _git(clone, "checkout", "--quiet", "--detach", self.commit)
            args = [*subject, *self._moved(clone), *(f"--check={name}" for name in names)]
            args += [f"--report={out}", f"--basetemp={scratch}/tmp", f"-n{self.workers}"]
            command = [sys.executable, "-P", "-m", "pytest_cework.cli", "conformance", *args]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if not (out / "report.json").exists():
                raise pytest.UsageError(done.stderr.strip().removeprefix("ERROR: "))
            return model.load(out).checks

    def _moved(self, clone: Path) -> list[str]:
        """Options that name the controller in ``clone``. Given last, they replace the user's."""
        words = [str(clone / self.tracked[w]) if w in self.tracked else w for w in self.command]
        args = [f"--controller-cmd={shlex.join(words)}"] if words else []
        if self.checkout:
            args.append(f"--checkout={clone / self.checkout.relative_to(self.root)}")
        return args

    def _tracked_words(self) -> dict[str, Path]:
        """The command's words that name tracked files, each with its path in the repository."""
        tracked = {word: path for word in self.command if (path := self._tracked(word))}
        if self.command and not tracked:
            # Both runs would test the same program, and every failure would be excused.
            raise pytest.UsageError(
                f"--base needs a --controller-cmd that runs a file tracked in {self.root}"
            )
        return tracked

    def _tracked(self, word: str) -> Path | None:
        """Where in the repository the file is that a word names, if Git tracks it."""
        path = Path(word).resolve()
        if os.path.isfile(path) and path.is_relative_to(self.root):
            relative = path.relative_to(self.root)
            if _git(self.root, "ls-files", "--", f":(literal){relative}"):
                return relative
        return None


def _words(command: str) -> list[str]:
    """A command's words, with the program looked up on PATH."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise pytest.UsageError(f"--controller-cmd: {error}") from None
    if words:
        words[0] = shutil.which(words[0]) or words[0]
    return words


def _git(directory: Path, *args: str) -> str:
    command = ["git", "-C", str(directory), *args]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        reason = os.fsdecode(done.stderr).strip()
        raise pytest.UsageError(f"--base: git {' '.join(args)} failed in {directory}: {reason}")
    return os.fsdecode(done.stdout).removesuffix("\n")
