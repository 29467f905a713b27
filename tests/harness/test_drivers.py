"""Naming a controller on the command line, and what is said when it is none."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_cework import Reply
from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.drivers.controller import flags

ONE_CHECK = ("--check", "test_checkpoint.py::test_clean_checkout")


@pytest.fixture
def conformance(tmp_path):
    def run(*args):
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        env["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
        argv = [sys.executable, "-m", "pytest_cework.cli", "conformance", *args]
        argv.append(f"--basetemp={tmp_path / 'labs'}")
        return subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


@pytest.fixture
def program(tmp_path):
    def write(body):
        (tmp_path / "controller").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "controller").chmod(0o755)
        return "./controller"

    return write


def one_message(done):
    assert done.returncode == pytest.ExitCode.USAGE_ERROR, done.stdout
    (line,) = (done.stdout + done.stderr).strip().splitlines()
    return line


def test_a_command_is_judged(conformance, program, cework_driver):
    reference = shlex.join(cework_driver.command)
    done = conformance("--controller-cmd", program(f'exec {reference} "$@"'), *ONE_CHECK)
    assert (done.returncode, "1 pass" in done.stdout) == (0, True), done.stdout

    eager = f'[ "$1" = checkpoint-plan ] && git commit -qm x --allow-empty\nexec {reference} "$@"'
    done = conformance("--controller-cmd", program(eager), *ONE_CHECK)
    assert done.returncode == 1
    assert re.search(r"(?s)R39.*HEAD: ", done.stdout)


def test_a_driver_is_found_by_entry_point(conformance, tmp_path, program, cework_driver):
    page = (Path(__file__).parents[2] / "docs/drivers.md").read_text()
    (tmp_path / "acme_driver.py").write_text(re.search(r"(?s)```python\n(.*?)```", page)[1])
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[cework.drivers]\nacme = acme_driver:AcmeDriver\n")
    reference = shlex.join(cework_driver.command)
    program(
        f"verb=$1; shift; case $verb in start) exit 2;; launch) verb=start;; esac\n"
        f'exec {reference} $verb "$@"'
    )
    (tmp_path / "controller").rename(tmp_path / "acme")
    check = ("--check", "test_supervision.py::test_job_is_detached")
    done = conformance("--controller", "acme", "--checkout", ".", *check)
    assert (done.returncode, "1 pass" in done.stdout) == (0, True), done.stdout
    assert "--checkout DIR" in one_message(conformance("--controller", "acme"))


ALWAYS = """case $1 in init) echo READY;; prepare) echo PREPARED;; *) echo OK;; esac
echo '{"workspace": %s}'"""


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("", "expected READY; saw <exit 0: nothing>"),
        ("echo READY; echo {}", "expected PREPARED; saw <exit 0: READY"),
        (ALWAYS % "\"'$HOME'\"", "expected `prepare` to make a workspace"),
        (ALWAYS % "null", "expected an absolute path"),
        (ALWAYS % '"."', "expected an absolute path"),
        ("echo 'unknown verb' >&2; exit 2", "has no `init` verb"),
    ],
    ids=["silent", "one-word", "right-words", "null", "relative", "usage"],
)
def test_a_program_that_is_no_controller(conformance, program, body, said):
    message = one_message(conformance("--controller-cmd", program(body), "-n", "2"))
    assert "does not speak the controller protocol" in message
    assert said in message


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ("--controller peer", "with --checkout DIR"),
        ("--controller peer --checkout missing", "--checkout missing: no such directory"),
        ("--controller peer --checkout .", "is not a checkout of the peer"),
        ("--controller pear", "choose from peer, reference"),
        ("--controller-cmd no-such-program", "does not name an executable program"),
        ('--controller-cmd "\'open"', "--controller-cmd"),
        ("--controller peer --controller-cmd true", "not both"),
    ],
)
def test_a_mistake_gets_one_message(conformance, args, said):
    assert said in one_message(conformance(*shlex.split(args)))


def test_a_missing_verb_is_unsupported_and_a_bad_flag_is_not(cework_controller):
    with pytest.raises(Unsupported, match="has no `fly` verb"):
        cework_controller.call("fly")
    assert cework_controller.call("status", no_such_flag=True).exit_code == 2


def test_flags():
    options = {
        "run_id": "r",
        "abandon": True,
        "no": False,
        "none": None,
        "dep": ["a", "-b"],
        "n": 0,
    }
    assert shlex.join(flags(options)) == "--run-id r --abandon --dep a --dep=-b --n 0"


@pytest.mark.parametrize(
    ("code", "stderr"), [(0, ""), (-9, ""), (1, "Traceback (most recent call last):\n")]
)
def test_a_success_or_a_crash_is_no_refusal(code, stderr):
    reply = Reply.parse(subprocess.CompletedProcess(["c"], code, "BLOCKED\nnot json", stderr))
    with pytest.raises(AssertionError, match="expected a refusal, as it is wrong"):
        reply.expect_refusal("it is wrong")
    with pytest.raises(AssertionError, match="expected the key 'next'"):
        reply["next"]
