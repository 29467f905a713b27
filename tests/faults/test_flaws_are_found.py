"""Each search finds a flaw that is planted in front of the reference controller."""

import json
import re
import subprocess
import sys

import pytest

from pytest_cework.drivers.choice import reference
from pytest_cework.faults import strace

pytestmark = pytest.mark.slow


@pytest.fixture
def judge(tmp_path):
    """Run one check on a shell script in which `real` is the reference, and return the report."""

    def judge(flaw, check, *options):
        script = tmp_path / "flawed"
        script.write_text(
            f'#!/bin/sh\nreal() {{ {reference(None).command[0]} "$@"; }}\n{flaw}\nreal "$@"\n'
        )
        script.chmod(0o755)
        argv = [sys.executable, "-m", "pytest_cework.cli", "conformance", "--check", check]
        argv += [f"--controller-cmd={script}", f"--report={tmp_path}/report", *options]
        done = subprocess.run([*argv, f"--basetemp={tmp_path}/t"], capture_output=True, text=True)
        report = json.loads((tmp_path / "report" / "report.json").read_text())
        failed = [each for each in report["checks"].values() if each["outcome"] == "fail"]
        assert (done.returncode, len(failed)) == (1, 1), done.stdout
        return failed[0]["seen"], report

    return judge


@pytest.mark.skipif(not strace.usable(), reason="install strace (Linux)")
def test_the_sweep_finds_a_resume_that_does_nothing(judge):
    flaw = '[ "$1" = resume ] && echo RESUMED && exit'
    check = "test_sweep.py::test_fault_converges[integrate-kill] > after it saves index"
    seen, report = judge(flaw, check, "--injector=strace")
    assert "to be as it was" in seen
    assert report["subject"]["injector"] == "strace"


def test_the_portable_sweep_finds_a_second_dispatch(judge):
    flaw = '[ "$1" = resume ] && (cd $TMPDIR; env -i PATH=$PATH codex exec - </dev/null >/dev/null)'
    check = "test_sweep.py::test_fault_converges[cleanup-kill] > after it runs git update-ref"
    seen, report = judge(flaw, check, "--injector=portable")
    assert "expected one dispatch of attempt 1; saw 2" in seen
    assert report["subject"]["injector"] == "portable"


def test_the_state_machine_finds_a_reset_of_the_checkout(judge):
    flaw = '[ "$1" = integrate ] && git reset -q --hard && git clean -qfdx'
    seen, _ = judge(flaw, "test_interleaving.py")
    # The reset undoes an edit of the user's, or the other host's fold-in.
    assert re.search("user's bytes|nobody to touch|expected UNIT_COMMITTED", seen)
    assert re.search(r"after:\n(  world\..*\n)+kept at", seen)


def test_the_model_blames_one_obligation_and_shrinks_the_history(judge):
    flaw = '[ "$1" = claim-fallback ] && echo stray > stray.txt'
    history = "author U1, author-failing U10, integrate U1, claim-fallback U10"
    _, report = judge(flaw, f"test_histories.py::test_model > wave: {history}")
    [failure] = [each for each in report["checks"].values() if each["outcome"] == "fail"]
    assert failure["obligations"] == ["R16.1"]
    assert failure["script"][1:] == ["author-failing U10", "claim-fallback U10"]


def test_what_lies_behind_a_failed_step_is_not_reached(judge):
    flaw = '[ "$1" = claim-fallback ] && echo REFUSED && exit 1'
    step = "test_histories.py::test_model > one: author-failing U1, claim-fallback U1"
    _, report = judge(flaw, f"{step}, work-natively U1, *")
    assert report["checks"][step]["obligations"] == ["KTD11.3"]
    behind = [each for name, each in report["checks"].items() if name.startswith(f"{step}, ")]
    assert {(each["outcome"], each["unreached"]) for each in behind} == {("unchecked", step)}


def test_the_edit_property_finds_a_lost_executable_bit(judge):
    flaw = '[ "$1" = integrate ] && { real "$@"; chmod -x a/b; exit; }'
    seen, _ = judge(flaw, "test_any_edit.py")
    assert "in the checkout" in seen
    assert "mode 'a/b'" in seen


@pytest.mark.parametrize(
    ("check", "flaw", "expected"),
    [
        ("passing_unit[crypt]", "git config user.email x@example.invalid", "author: "),
        ("passing_unit[ignored-file]", "rm .env", "only copy of .env"),
        ("passing_unit[sparse-cone]", "echo BLOCKED; exit 1", "to be served"),
        ("passing_unit[assume-unchanged]", "echo BLOCKED; exit 1", "refusal to name"),
        ("failing_unit[eol]", "rm far/near.txt; git checkout far", "bytes 'far/near.txt'"),
        ("three_way_fold[merge-driver]", "git config merge.custom.driver true", "'both.cfg'"),
    ],
)
def test_the_shapes_find(judge, check, flaw, expected):
    flaw = f'[ "$1" = integrate ] && [ "$2" != --help ] && {{ {flaw}; }}'
    seen, _ = judge(flaw, f"test_shapes.py::test_{check}", "--deep")
    assert expected in seen
