"""The benchmark counts what it says it counts. No test here depends on how long anything takes."""

import shutil
import subprocess
import sys

import pytest

from pytest_cework.reports import model

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")

# The reference, except that some verbs do something else first.
WRAPPER = """
import os, sys, time
if sys.argv[1] in {verb!r}.split():
    {extra}
from cework.cli import main
main()
"""
DETACHED_HOG = """if not os.fork():
        os.setsid()
        ballast = b"x" * 200_000_000
        while time.process_time() < 1.5: pass
        os._exit(0)"""


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def run(*options, verb="", extra="pass"):
        (tmp_path / "ctl.py").write_text(WRAPPER.format(verb=verb, extra=extra))
        argv = [sys.executable, "-m", "pytest_cework.cli", "bench", "--repeat=1", "--report=out"]
        argv += [f"--controller-cmd={sys.executable} ctl.py", *options]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return done, model.load(tmp_path / "out")

    return run


@pytest.mark.slow
def test_a_detached_process_is_counted(bench):
    done, report = bench("--workload=small", verb="start", extra=DETACHED_HOG)
    (timings,) = report.bench.values()
    assert (done.returncode, list(timings)) == (0, ["reference", "command", "git"])
    reference, hog, floor = (timing.median for timing in timings.values())
    assert hog.cpu >= 1.5
    assert hog.peak_mb > 190 > reference.peak_mb > floor.peak_mb
    if shutil.which("strace"):
        assert 11 <= floor.processes < reference.processes
    assert done.stderr.splitlines()[-3:] == [f"small: {arm}, turn 1 of 1" for arm in timings]


def test_a_controller_that_only_claims_success_gets_no_figure(bench):
    lie = "print('UNIT_COMMITTED' if sys.argv[1] == 'integrate' else 'RUN_VERIFIED'); sys.exit()"
    done, report = bench(
        "--workload=small", "--arm=command", verb="integrate verify-run", extra=lie
    )
    assert (done.returncode, report.bench) == (1, {})
    assert report.problems == ["command failed at small: 0 commits changed []"]


@pytest.mark.slow
def test_the_other_workloads_run(bench):
    workloads = ["chain", "status", "wait"]
    done, report = bench("--arm=reference", "--files=4", *(f"--workload={w}" for w in workloads))
    assert (done.returncode, [title.partition(":")[0] for title in report.bench]) == (0, workloads)
    assert next(iter(report.bench)).endswith("4 files and 10 ignored")
