"""The jobs of one wave, each at another stage. What is said or done of one is of that one alone."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.crews import Crew, plan_of
from pytest_cework.conformance.planning import Host, expect
from pytest_cework.conformance.steps import SOON, assert_stopped
from pytest_cework.harness.sandbox import Gate, alive, wait_until
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own


def leaving_a_daemon(pid_file: Path) -> Script:
    """It has a session of its own and, where a parent can adopt it, an empty environment."""
    empty = "env -i" if sys.platform == "linux" else ""
    daemon = Script().sh(f"{empty} sleep 600 & echo $! >{shlex.quote(str(pid_file))}")
    return Script().fork(daemon, detach=True)


def assert_is_heard(crew: Crew, label: str, gate: Gate) -> None:
    """Once the worker is still, let it say a word."""
    __tracebackhide__ = True
    times: list[object] = []

    def has_moved() -> bool:
        times.append(crew.records()[label]["activity"]["latest_at"])
        return len(times) == 1 or times[-1] != times[-2]

    wait_until(lambda: not has_moved(), SOON)
    gate.open()
    assert wait_until(has_moved, SOON / 4), f"expected a later activity; saw it stay at {times[-1]}"


@pytest.mark.clause("KTD11.6", "KTD12.5", "R15.1", "R15.2", "S7.1")
def test_five_jobs(lab: Lab, parts: Parts) -> None:
    """Each job shows its own state and activity, and its end is that of its own processes."""
    host, sandbox = Host.routing(lab, plan_of([""] * 5)), lab.sandbox
    sandbox.env["CE_PEER_IDLE_SECS"] = "0"
    quiet, loud, last, never = (sandbox.gate() for _ in range(4))
    daemons = {label: sandbox.private / f"{label}.pid" for label in ("reaped", "failed")}
    scripts = {
        "done": Script().write("U1.txt"),
        "quiet": Script().wait(quiet).say("Hm.").wait(last).write("U2.txt"),
        "loud": Script().flood(9).wait(loud).say("Hm.").wait(last).write("U3.txt"),
        "reaped": leaving_a_daemon(daemons["reaped"]).wait(never),
        "failed": leaving_a_daemon(daemons["failed"]).exit(1),
    }
    crew = Crew(host, scripts)
    with parts.judge("an idle cap of 0 is none", "KTD12.5"):
        crew.units["done"].wait().expect("INTEGRATION_PENDING")
    if parts.ended[-1].error:
        return
    crew.units["failed"].wait()
    workers = [gate.wait() for gate in (quiet, loud, never)]
    with parts.judge("a wait for them all", "R15.1"):
        shown = crew.run.call("wait", max_secs=0.1).expect("RUNNING")["units"]
        states = {each["unit_id"]: each["process_state"] for each in shown}
        wanted = {"U1": "done", "U2": "running", "U3": "running", "U4": "running"}
        expect("the jobs", {name: states.get(name) for name in wanted}, wanted)
    with parts.judge("a first few words", "R15.1"):
        assert_is_heard(crew, "quiet", quiet)
    with parts.judge("a word after more than a log keeps", "R15.1"):
        assert_is_heard(crew, "loud", loud)
    with parts.judge("one is reaped", "KTD11.6"):
        reply = crew.units["reaped"].reap().expect("REAPED")
        expect("its end", reply["process_state"], "reaped")
        expect("which workers live", [alive(pid) for pid in workers], [True, True, False])
    for label, file in daemons.items():
        with parts.judge(f"the daemon of the {label} worker", "S7.1"):
            assert_stopped(int(file.read_text()), "the daemon")
    with parts.judge("how long each has run", "R15.2"):
        seconds = {label: each["elapsed_secs"] for label, each in crew.records().items()}
        is_in_order = seconds["failed"] < seconds["quiet"] and seconds["reaped"] > 0
        assert is_in_order, f"expected each to run from its start to its end or now; saw {seconds}"
    sandbox.kill_all()
