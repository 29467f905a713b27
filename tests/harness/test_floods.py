"""A program that prints or writes without end costs little memory and little disk."""

import os
import sys

import psutil
import pytest

from pytest_cework.harness.fakes import agents
from pytest_cework.harness.floods import MIB
from pytest_cework.harness.sandbox import wait_until

# Each flood ends by itself, so that a broken limit fails a test and fills no disk.
NOISE = "yes waiting for the lock | head -c"
PEAK = """
import resource, subprocess, sys
print(subprocess.run(sys.argv[1:], capture_output=True, text=True).stderr)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak >> (20 if sys.platform == "darwin" else 10))
"""


@pytest.mark.parametrize("rest", ["", ">&2", "; sleep 600"])
def test_a_flood_of_output_fails_the_call(cework_sandbox, rest):
    cework_sandbox.limits.output = MIB
    child = cework_sandbox.spawn(["sh", "-c", f"{NOISE} 2000000 {rest}"])
    with pytest.raises(AssertionError, match="under 1 MiB from `sh`; saw a flood of 'waiting for"):
        child.wait()
    assert len("".join(child.output())) < 5000
    assert len(cework_sandbox.run(["sh", "-c", f"{NOISE} {MIB}"]).stdout) == MIB


def test_long_answers_add_up(cework_sandbox):
    cework_sandbox.limits.output = MIB
    argv = ["sh", "-c", f"{NOISE} {MIB}"]
    for _ in range(4):
        cework_sandbox.run(argv)
    with pytest.raises(AssertionError, match="saw a flood"):
        cework_sandbox.run(argv)


@pytest.mark.parametrize(
    ("flood", "said"),
    [
        (f"{NOISE} 9000000", "from `sh`"),
        (f"{NOISE} 9000000 >job.log", "led by 'job.log'"),
        (f"{NOISE} 9000000 | split -b 100000 - part-", "led by 'part-"),
    ],
)
def test_a_flood_after_the_answer_is_stopped_and_fails_the_test(cework_labs, flood, said):
    with pytest.raises(AssertionError, match=said), cework_labs.open() as lab:  # noqa: PT012
        sandbox, gate = lab.sandbox, lab.sandbox.gate()
        sandbox.limits.output, sandbox.limits.disk = MIB, 4 * MIB
        waiting = f"until [ -e {gate.path}.open ]; do sleep 0.01; done"
        sandbox.run(["sh", "-c", f"({waiting}; {flood}; sleep 600) &"])
        gate.open()
        assert wait_until(lambda: not sandbox.processes())
    assert sum(path.stat().st_size for path in sandbox.root.rglob("*")) < MIB


def test_a_file_outside_survives_the_clearing_of_a_flood(cework_sandbox, tmp_path):
    (outside := tmp_path / "outside").write_bytes(bytes(8 * MIB))
    os.link(outside, cework_sandbox.root / "hard")
    (cework_sandbox.root / "soft").symlink_to(tmp_path)
    cework_sandbox.limits.disk = 4 * MIB
    with pytest.raises(AssertionError, match="saw a flood"):
        cework_sandbox.run(["sh", "-c", f"{NOISE} 9000000 >log; sleep 600"])
    assert outside.stat().st_size == 8 * MIB


def test_a_finished_program_holds_no_descriptor(cework_sandbox):
    before = psutil.Process().num_fds()
    for _ in range(5):
        cework_sandbox.run(["true"])
    assert psutil.Process().num_fds() == before


def test_a_huge_ledger_is_not_read(cework_sandbox, cework_agents):
    os.truncate(cework_sandbox.private / "ledger.jsonl", agents.LEDGER_LIMIT + 1)
    with pytest.raises(AssertionError, match="to be sent under"):
        cework_agents.runs_of(["any"])


def test_the_suites_memory_does_not_grow_with_a_controllers_output(cework_sandbox):
    (flood := cework_sandbox.root / "flood").write_text(f"#!/bin/sh\n{NOISE} 200000000\n")
    flood.chmod(0o755)
    check = [sys.executable, "-m", "pytest_cework.cli", "conformance", "--controller-cmd=./flood"]
    said, peak = cework_sandbox.run([sys.executable, "-c", PEAK, *check]).stdout.rsplit(maxsplit=1)
    assert "expected under 32 MiB from `flood`" in said
    assert int(peak) < 150
