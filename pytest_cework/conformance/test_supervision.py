"""Caps on workers and checks, and the end of every process that they start."""

from __future__ import annotations

import contextlib
import os
import signal

import psutil
import pytest

from pytest_cework import Lab, Repo, Run, Script, Unit
from pytest_cework.conformance.steps import (
    EDIT,
    SOON,
    assert_calls,
    assert_kept,
    assert_stopped,
    cases,
)
from pytest_cework.harness.sandbox import alive, wait_until
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.cold


@pytest.mark.clause("R14.1")
def test_job_is_detached(lab: Lab, run: Run) -> None:
    """A job goes on when all that is left in the sessions of the host's calls is killed."""
    gate = lab.sandbox.gate()
    # As a host does, read each call's output to its end, which a job must not keep open.
    with lab.controller.wrapped(lambda argv: ["sh", "-c", '"$@" 2>&1 | cat', "host", *argv]):
        unit = run.started(EDIT.wait(gate))
    gate.wait()
    calls = {call.process.pid for call in lab.controller.history}
    for process in lab.sandbox.processes():
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            if os.getsid(process.pid) in calls:
                process.kill()
    gate.open()
    unit.wait().expect("INTEGRATION_PENDING")


@pytest.mark.clause("R43.1", "R18.1")
@cases("incremental", {"chatty": True, "silent": False})
def test_hard_cap(lab: Lab, incremental: bool) -> None:
    """A worker that never ends is stopped at the hard cap, and its workspace is kept."""
    lab.sandbox.env |= {"CE_PEER_HARD_SECS": "1", "CE_PEER_IDLE_SECS": "0"}
    script = Script().ignore_signals().wait(lab.sandbox.gate(), chatter=0.1 * incremental)
    unit = lab.controller.init(incremental=incremental).started(script)
    reply = unit.wait(SOON).expect("BLOCKED")
    assert reply["process_state"] == "timeout", f"expected a timeout; saw {reply}"
    for call in lab.agents.calls:
        assert_stopped(call.pid, "the worker")
    assert_kept(unit)


@pytest.mark.clause("R43.2", "E15")
def test_silent_route_has_no_idle_cap(lab: Lab) -> None:
    """A route with no proven activity outlasts the idle window, and is shown as hard-only."""
    lab.sandbox.env["CE_PEER_IDLE_SECS"] = "1"
    gate = lab.sandbox.gate()
    unit = lab.controller.init(incremental=False).started(EDIT.wait(gate))
    gate.wait()
    reply = unit.wait(2).expect("RUNNING")
    assert reply["activity"].get("posture") == "hard-only", f"expected hard-only; saw {reply}"
    gate.open()
    unit.wait().expect("INTEGRATION_PENDING")


@pytest.mark.clause("R43.3", "E39")
def test_stall(lab: Lab, run: Run) -> None:
    """On a route with proven activity, a worker that falls silent is stopped."""
    lab.sandbox.env["CE_PEER_IDLE_SECS"] = "1"
    reply = run.started(Script().say("starting").wait(lab.sandbox.gate())).wait(SOON)
    assert reply.expect("BLOCKED")["process_state"] == "timeout", f"expected a timeout; saw {reply}"


@pytest.mark.clause("R43.4", "R15.1", "E39")
def test_progress_resets_the_idle_window(lab: Lab, run: Run) -> None:
    """A worker that keeps reporting may run for longer than the idle window, and is seen to."""
    for window in (2, 12):  # A loaded machine may starve a healthy worker for the first.
        lab.sandbox.env["CE_PEER_IDLE_SECS"] = str(window)
        gate = lab.sandbox.gate()
        unit = run.started(EDIT.wait(gate, chatter=0.1), f"U{window}")
        first, later = unit.wait(0), unit.wait(window + 1.5)
        gate.open()
        if later.word == "RUNNING":
            break
    times = [reply.expect("RUNNING")["activity"].get("latest_at") for reply in (first, later)]
    assert times[0] != times[1], f"expected the latest activity to advance; saw {times}"


@pytest.mark.clause("S7.1")
@cases("detach", {"daemon": True, "child": False})
def test_workers_descendants(lab: Lab, run: Run, detach: bool) -> None:
    """What a worker leaves running is stopped by the time its result is pinned."""
    gate = lab.sandbox.gate()
    unit = run.started(EDIT.fork(Script().ignore_signals().wait(gate), detach=detach))
    child = gate.wait()
    unit.wait(SOON)
    assert_stopped(child, "the worker's descendant")


def supervisors(lab: Lab, worker: int) -> list[psutil.Process]:
    """The controller's processes above *worker*, nearest first."""
    ours = lab.sandbox.processes()
    return [process for process in psutil.Process(worker).parents() if process in ours]


def orphan(lab: Lab, worker: int) -> None:
    """Kill all the supervisors, frozen first so that none sees another die."""
    above = supervisors(lab, worker)
    for signum in (signal.SIGSTOP, signal.SIGKILL):
        for process in above:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(signum)


@pytest.mark.clause("R43.5")
def test_cap_outlives_the_supervisor(lab: Lab, run: Run) -> None:
    """Killing the job's outermost process does not lift the worker's hard cap."""
    lab.sandbox.env["CE_PEER_HARD_SECS"] = "10"
    gate = lab.sandbox.gate()
    unit = run.started(EDIT.wait(gate))
    worker = gate.wait()
    supervisors(lab, worker)[-1].kill()
    unit.wait(SOON)
    wait_until(lambda: not alive(worker), SOON)
    assert_stopped(worker, "the worker, past its cap,")


@pytest.mark.clause("S7.4", "KTD11.1")
def test_orphan(lab: Lab, run: Run) -> None:
    """A worker that has lost every supervisor is stopped before native work may start."""
    gate = lab.sandbox.gate()
    unit = run.started(EDIT.wait(gate))
    worker = gate.wait()
    orphan(lab, worker)
    run.resume()
    if not unit.claim_fallback().ok:
        unit.reap().expect("REAPED")
    assert_stopped(worker, "the orphan")
    assert_calls(lab, 1)


def killed_job(lab: Lab, run: Run) -> Unit:
    gate = lab.sandbox.gate()
    unit = run.started(EDIT.wait(gate))
    gate.wait()
    lab.sandbox.kill_all()
    return unit


@pytest.mark.clause("S5.7")
def test_dead_job_is_noticed(lab: Lab, run: Run) -> None:
    """A job whose processes were all killed is not shown as running."""
    reply = killed_job(lab, run).wait(3).expect("BLOCKED")
    assert reply["process_state"] != "running", f"expected a job that has ended; saw {reply}"


@pytest.mark.clause("R32.2", "KTD11.3")
def test_dead_job_can_be_closed(lab: Lab, run: Run) -> None:
    """A job whose processes were all killed is not dispatched again, and can fall back."""
    unit = killed_job(lab, run)
    run.resume().expect("RESUMED")
    unit.reap().expect("REAPED")
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    assert_calls(lab, 1)


@pytest.mark.clause("S7.2")
@cases("hung", {"check": "check", "hook": "pre-commit", "message-hook": "commit-msg"})
def test_check_has_a_cap(lab: Lab, repo: Repo, run: Run, hung: str) -> None:
    """A check or a hook that never ends is stopped at the hard cap."""
    unit, gate = run.authored(EDIT), lab.sandbox.gate()
    lab.sandbox.env["CE_PEER_HARD_SECS"] = "1"
    program = lab.agents.program(Script().ignore_signals().wait(gate))
    if hung != "check":
        repo.hook(hung, program)
    pending = unit.integrating(program if hung == "check" else ["true"])
    assert wait_until(lambda: not pending.process.running, SOON), (
        f"expected a cap of 1 s to end the {hung}; saw it running after {SOON:g} s"
    )
    for call in lab.agents.runs_of(program):
        pending.result().expect_refusal(f"the {hung} never passed")
        assert_stopped(call.pid, f"the {hung}")


@pytest.mark.clause("S7.3")
@cases("ending", {"daemon": (True, 0), "failing": (True, 1)}, deep={"child": (False, 0)})
def test_checks_descendants(lab: Lab, run: Run, ending: tuple[bool, int]) -> None:
    """What a check leaves running is stopped by the time `integrate` answers."""
    (detach, exit_code), gate = ending, lab.sandbox.gate()
    script = Script().fork(Script().wait(gate), detach=detach).exit(exit_code)
    run.authored(EDIT).integrate(lab.agents.program(script))
    assert_stopped(gate.wait(), "the check's descendant")


@pytest.mark.clause("S7.3")
def test_descendants_of_a_veto(lab: Lab, repo: Repo, run: Run, parts: Parts) -> None:
    """When a hook refuses the commit, what any hook left running is stopped before the rollback."""
    unit = run.authored(EDIT)
    hooks = {
        "commit-msg": ("commit-msg", 1),
        "pre-commit": ("pre-commit", 1),
        "pre-commit, which passes": ("pre-commit", 0),
    }
    for label, (name, exit_code) in hooks.items():
        gate = lab.sandbox.gate(name)
        script = Script().fork(Script().wait(gate), detach=True).exit(exit_code)
        repo.hook("commit-msg", ["false"])
        repo.hook(name, lab.agents.program(script))
        with parts.judge(label, "S7.3"):
            unit.integrate()
            if gate.reached:  # Whether hooks are run is judged elsewhere.
                assert_stopped(gate.wait(), "the hook's descendant")


@pytest.mark.clause("S7.4")
@cases("signum", {"SIGKILL": signal.SIGKILL}, deep={"SIGTERM": signal.SIGTERM})
def test_check_of_a_killed_host(lab: Lab, run: Run, signum: int) -> None:
    """If `integrate` alone is killed, its check has been stopped by the end of `resume`."""
    gate = lab.sandbox.gate()
    pending = run.authored(EDIT).integrating(lab.agents.program(Script().wait(gate)))
    check = gate.wait(unless=pending.process)
    pending.kill(signum, group=False)
    run.resume()
    assert_stopped(check, "the check")


@pytest.mark.clause("S7.4")
def test_orphaned_check(lab: Lab, run: Run) -> None:
    """A check that has lost every supervisor is stopped by the end of `resume`."""
    gate = lab.sandbox.gate()
    pending = run.authored(EDIT).integrating(lab.agents.program(Script().wait(gate)))
    check = gate.wait(unless=pending.process)
    orphan(lab, check)
    run.resume()
    assert_stopped(check, "the check")


@pytest.mark.clause("S7.3")
def test_reap_during_a_check(lab: Lab, run: Run) -> None:
    """`reap` does not claim to have stopped a unit whose check runs on."""
    unit, gate = run.authored(EDIT), lab.sandbox.gate()
    pending = unit.integrating(lab.agents.program(Script().wait(gate)))
    check = gate.wait(unless=pending.process)
    if unit.reap().ok:
        assert_stopped(check, "the check")
    gate.open()
    pending.result()
