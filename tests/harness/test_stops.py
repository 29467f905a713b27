"""However a run is ended, none of its labs' processes is left."""

import os
import signal
import sys

import pytest

from pytest_cework import Script
from pytest_cework.harness import signals
from pytest_cework.harness.sandbox import alive, processes_under, wait_until

HANGS = """
from pathlib import Path
from pytest_cework import Script

def test_it(cework_sandbox, cework_agents):
    gate = cework_sandbox.gate()
    daemon = Script().ignore_signals().wait(gate).hang()
    cework_agents.script(Script().fork(daemon, detach=True).hang())
    worker = cework_sandbox.spawn(["codex", "exec", "hi"])
    Path("draft").write_text(str(gate.wait()))
    Path("draft").rename("daemon")
    worker.wait()
"""
OWN_HANDLER = "import os, signal\nsignal.signal(signal.SIGTERM, lambda *_: os._exit(77))\n"


def hanging_run(sandbox, *options, conftest=""):
    """A pytest whose test waits for a fake, and the pid of a daemon that the fake has left."""
    (sandbox.root / "test_it.py").write_text(HANGS)
    (sandbox.root / "conftest.py").write_text(conftest)
    run = sandbox.spawn([sys.executable, "-m", "pytest", "--basetemp=labs", *options])
    daemon = sandbox.root / "daemon"
    wait_until(lambda: daemon.exists() or not run.running)
    assert run.running, run.output()
    return run, int(daemon.read_text())


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGHUP], ids=["TERM", "HUP"])
def test_a_signal_ends_pytest_as_ctrl_c_does(cework_sandbox, signum):
    run, daemon = hanging_run(cework_sandbox)
    run.kill(signum, group=False)
    done = run.wait()
    assert done.returncode == pytest.ExitCode.INTERRUPTED, done
    assert f"Interrupted by {signum.name}" in done.stdout
    assert not alive(daemon)
    assert cework_sandbox.processes() == []
    assert list(cework_sandbox.root.glob("labs/*/lab-*")) == []


def test_under_xdist(cework_sandbox):
    run, _ = hanging_run(cework_sandbox, "--tx=popen", "--dist=load")
    run.kill(signal.SIGTERM)
    assert wait_until(lambda: not cework_sandbox.processes())
    assert list(cework_sandbox.root.glob("labs/**/lab-*")) == []


def test_a_projects_handler_stays_and_may_end_the_run_abruptly(cework_sandbox):
    run, _ = hanging_run(cework_sandbox, conftest=OWN_HANDLER)
    run.kill(signal.SIGTERM)
    assert run.wait().returncode == 77
    assert wait_until(lambda: not cework_sandbox.processes())


def test_through_cework_check(cework_sandbox, cework_agents):
    root, gate = cework_sandbox.root, cework_sandbox.gate()
    [hold] = cework_agents.program(Script().wait(gate))
    (root / "slow").write_text(f'#!/bin/sh\ncework "$@" || exit\n[ "$1" != start ] || {hold}\n')
    (root / "slow").chmod(0o755)
    argv = [sys.executable, "-m", "pytest_cework.cli", "conformance", "--controller-cmd=./slow"]
    run = cework_sandbox.spawn([*argv, "-k", "test_job_is_detached", "--report=report"])
    gate.wait(unless=run)
    assert processes_under(cework_sandbox.tmp)

    run.kill(signal.SIGTERM)

    assert run.wait().returncode > 0
    assert cework_sandbox.processes() == []
    assert "Interrupted by SIGTERM" in (root / "report/report.json").read_text()


@pytest.fixture
def plain_handlers():
    usual = {each: signal.signal(each, signal.SIG_DFL) for each in (signal.SIGTERM, signal.SIGHUP)}
    yield
    for signum, handler in usual.items():
        signal.signal(signum, handler)


def test_a_second_signal_does_not_cut_the_clearing_up_short(plain_handlers):
    with signals.as_ctrl_c():
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGHUP)
        signal.raise_signal(signal.SIGHUP)
    assert signal.getsignal(signal.SIGHUP) == signal.SIG_DFL


def test_an_ignored_signal_and_a_later_handler_are_left_alone(plain_handlers):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with signals.as_ctrl_c():
        assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        signal.signal(signal.SIGTERM, print)
    assert signal.getsignal(signal.SIGTERM) is print


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_still_dies_of_the_signal(plain_handlers):
    with signals.as_ctrl_c():
        child = os.fork()
        if not child:
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGTERM
