"""``cework-check`` alone, through the life of a pull request to a controller with settings."""

import shutil
import sys

import pytest

from pytest_cework.drivers.choice import reference
from pytest_cework.reports import model

CHECK = "test_checkpoint.py::test_clean_checkout"
SETTINGS = 'format = 1\ncommand = "./ctl"\nbase = "main"\ncode = ["ctl"]\n'
NOT_THERE = '[ "$1" = checkpoint-plan ] && exit 2'
REFUSES = '[ "$1" = checkpoint-plan ] && echo REFUSED && exit 1'
BLOCKS = REFUSES.replace("REFUSED", "BLOCKED")


class Branch:
    def __init__(self, lab):
        self.lab, self.repo = lab, lab.repo
        self.repo.write(".cework/.gitignore", "report/\n")
        self.repo.write(".cework/config.toml", SETTINGS)

    def write(self, flaw):
        self.repo.write("ctl", f'#!/bin/sh\n{flaw}\nexec {reference(None).command[0]} "$@"\n')

    def begin(self, flaw):
        self.write(flaw)
        self.repo.commit()
        self.repo.git("switch", "--quiet", "--create", "branch")

    def command(self, *args):
        shutil.rmtree(self.lab.sandbox.tmp / "pytest-of-root", ignore_errors=True)
        argv = [sys.executable, "-m", "pytest_cework.cli", *args]
        return self.lab.sandbox.spawn(argv, cwd=self.repo / "src").wait(600)

    def check(self):
        options = ["--checkout=..", "--base=main", f"--check={CHECK}", "--report=../.cework/report"]
        self.done = self.command("conformance", *options)
        self.report = model.load(self.repo / ".cework/report")
        kinds = [change.kind for change in self.report.changes.values()]
        return self.done.returncode, *kinds


@pytest.fixture
def branch(cework_lab):
    return Branch(cework_lab)


@pytest.mark.slow
def test_an_old_entry_hides_no_new_way_and_a_new_entry_accepts_it(branch):
    listed = f"format: 1\nfailures:\n- {{reason: Old., flaky: true, checks: ['{CHECK}']}}\n"
    branch.repo.write(".cework/expected.yaml", listed)
    branch.begin(REFUSES)
    branch.write(BLOCKS)
    assert branch.check() == (1, "failing in a new way")
    assert "Running the same checks at main" in branch.done.stdout

    assert branch.command("expect", "--reason=On purpose.").returncode == 0
    assert branch.check() == (0, "failing in a new way")
    assert branch.report.changes[CHECK].accepted == "On purpose."
    assert "Running the same checks" not in branch.done.stdout


def test_a_verb_that_has_gone_fails(branch):
    branch.begin("")
    branch.write(NOT_THERE)
    assert branch.check() == (1, "newly unsupported")


@pytest.mark.slow
def test_only_documents_are_checked_if_the_code_is_as_it_was(branch):
    branch.begin(REFUSES)
    branch.repo.commit({"README.md": "# Reworded\n"})
    assert branch.command("-n1").returncode == 0
    report = model.load(branch.repo / ".cework/report")
    assert {name.partition("::")[0] for name in report.checks} == {"test_documents.py"}
    assert report.changes == {}
