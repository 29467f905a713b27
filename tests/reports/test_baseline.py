"""``--base REF``, on a controller that has a history."""

import sys

import pytest

from pytest_cework.reports import model

CHECK = "test_unit.py::TestUnit::test_transport_parent"
CAUSE = "test_unit.py::test_plain_steps > start"
SOUND = f"#!{sys.executable}\nimport sys, cework.cli\ncework.cli.main()\n"
BROKEN = SOUND.replace(
    "cework.cli.main()", "sys.exit(1) if 'start' in sys.argv else cework.cli.main()"
)


@pytest.fixture
def against(cework_repo, cework_sandbox):
    def run(base, *options):
        cework_repo.commit(base)
        cework_repo.write("bin/ctl", BROKEN)
        before, out = cework_repo.snapshot(), cework_sandbox.root / "out"
        argv = [sys.executable, "-m", "pytest_cework.cli", "conformance", "--base=HEAD", *options]
        argv += ["--controller-cmd=./ctl", f"--check={CHECK}", f"--report={out}"]
        done = cework_sandbox.spawn(argv, cwd=cework_repo / "bin").wait(600)
        cework_repo.assert_unchanged(before)
        return done, model.load(out) if (out / "report.json").exists() else None

    return run


@pytest.mark.slow
def test_an_old_failure_is_excused_and_still_shown(against):
    done, report = against({"bin/ctl": BROKEN})
    assert (done.returncode, report.clauses["R14"].outcome) == (0, "known-failure")
    assert report.checks[CHECK].unreached == CAUSE
    assert report.checks[CAUSE].known == "The same at HEAD."


def test_the_base_may_be_a_fetched_ref_of_a_shallow_clone(against, cework_repo):
    base = cework_repo.commit({"bin/ctl": BROKEN})
    cework_repo.git("update-ref", "refs/remotes/origin/main", base)
    cework_repo.git("commit", "--quiet", "--amend", "--message=Another history")
    cework_repo.write(".git/shallow", f"{base}\n{cework_repo.head}\n")
    done, report = against({}, "--base=origin/main")
    assert (done.returncode, report.checks[CAUSE].known) == (0, "The same at origin/main.")


@pytest.mark.slow
def test_a_new_failure_fails(against):
    done, report = against({"bin/ctl": SOUND}, "--checkout=..")
    assert (done.returncode, report.checks[CAUSE].outcome, report.notes) == (1, "fail", [])


def test_a_base_that_cannot_run_excuses_nothing(against):
    done, report = against({"bin/ctl": "#!/bin/sh\n"})
    assert (done.returncode, report.checks[CAUSE].outcome) == (1, "fail")
    assert "did not run at the base" in report.notes[0]


@pytest.mark.parametrize(
    ("base", "options", "message"),
    [
        ({}, ["--checkout=.."], "runs a file tracked in"),
        ({"bin/ctl": SOUND}, ["--base=nowhere"], "nowhere"),
    ],
)
def test_a_base_that_would_prove_nothing_is_refused(against, base, options, message):
    done, report = against(base, *options)
    assert (done.returncode, report) == (4, None)
    assert message in done.stderr
