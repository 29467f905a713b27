"""Which jobs get an idle cap, and what is left when a cap or `reap` has ended one."""

from __future__ import annotations

import json
import shlex

import pytest

from pytest_cework import Lab, Run, Script
from pytest_cework.conformance.jobs import WAY_OUT, judge_way_out
from pytest_cework.conformance.steps import EDIT, SOON, assert_stopped, verifying
from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.harness.sandbox import wait_until
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.cold


@pytest.mark.own
@pytest.mark.clause("R43.2", "E15")
def test_activity_needs_proof(lab: Lab) -> None:
    """A route that failed its probe of activity gets no idle cap, whatever the host claims."""
    run = lab.controller.run()
    for file in lab.sandbox.home.rglob(f"{run.route}.json"):
        receipt = json.loads(file.read_text())
        receipt["probes"]["activity"]["outcome"] = "fail"
        file.write_text(json.dumps(receipt))
        break
    else:
        raise Unsupported(f"{lab.controller.driver.name} keeps no capability receipts")
    lab.sandbox.env["CE_PEER_IDLE_SECS"] = "1"
    run.init().expect("READY")
    unit = run.started(EDIT.wait(lab.sandbox.gate()), activity_posture="incremental")
    unit.wait(2.5).expect("RUNNING")


@pytest.mark.clause("R43.3", "S7.1", "S8.1", "E39", *WAY_OUT)
def test_never_speaks(lab: Lab, run: Run, parts: Parts) -> None:
    """The idle window runs from the start. A job that it ends leaves no process and no result."""
    lab.sandbox.env["CE_PEER_IDLE_SECS"] = "2"
    pids = lab.sandbox.private / "pids"
    pids.touch()
    unit = run.started(EDIT.sh(f"echo $$ $PPID >{shlex.quote(str(pids))}; exec sleep 600"))
    with parts.judge("stopped", "R43.3", "E39"):
        reply = unit.wait(SOON).expect("BLOCKED")
        assert reply["process_state"] == "timeout", f"expected a timeout; saw {reply}"
    with parts.judge("no process", "S7.1"):
        for pid in pids.read_text().split():
            assert_stopped(int(pid), "the worker and its child")
    lab.sandbox.kill_all()
    with parts.judge("no result", "S8.1"):
        unit.terminalize().expect_refusal("the worker ran out of time")
    judge_way_out(parts, unit)


@pytest.mark.clause("S7.1", "KTD11.6")
def test_reap_ends_all(lab: Lab, run: Run) -> None:
    """`reap` ends a worker's child too, though both ignore a polite signal."""
    gates = lab.sandbox.gate(), lab.sandbox.gate()
    unit = run.started(EDIT.ignore_signals().fork(Script().wait(gates[0])).wait(gates[1]))
    pids = [gate.wait() for gate in gates]
    unit.reap().expect("REAPED")
    for pid in pids:
        assert_stopped(pid, "the worker and its child")


@pytest.mark.clause("S7.2@verify-run")
def test_plans_check_has_a_cap(lab: Lab, run: Run) -> None:
    """A plan-wide check that never ends is stopped at the hard cap, and verifies nothing."""
    verify = verifying(run)
    lab.sandbox.env["CE_PEER_HARD_SECS"] = "1"
    # Asked to stop, it exits 0.
    pending = verify(["sh", "-c", "trap 'exit 0' TERM; sleep 600 & wait"])
    ended = wait_until(lambda: not pending.process.running, SOON)
    assert ended, f"expected a cap of 1 s to end the check; saw it running after {SOON:g} s"
    pending.result().expect_refusal("the check never passed")
