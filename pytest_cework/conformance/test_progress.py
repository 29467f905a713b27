"""What a host is told while a worker runs, and of a check that has run."""

from __future__ import annotations

import itertools
import math
import time

import pytest

from pytest_cework import Lab, Reply, Run, Script, Unit
from pytest_cework.conformance import awkward
from pytest_cework.conformance.steps import EDIT
from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.faults.rewind import settle
from pytest_cework.runner.parts import Parts

PAUSE = 1.5
"""Longer than a clock of whole seconds can hide."""


class Timeline:
    """A worker that speaks, falls silent, speaks again and ends, with a pause at every stage."""

    def __init__(self, lab: Lab) -> None:
        first, second = lab.sandbox.gate(), lab.sandbox.gate()
        # Enough that a controller which holds some output back has logged the start of it.
        chatter = f"{awkward.marker('transcript')} " * 400
        few = "Less than a buffer holds."
        unit = lab.controller.init().unit()
        unit.prepare(EDIT.say(chatter).wait(first).say(few).wait(second)).expect("PREPARED")
        time.sleep(PAUSE)
        asked = time.monotonic()
        unit.start().expect("AUTHORING")
        first.wait()
        began = time.monotonic()
        self.silent = self.until_still(unit)
        first.open()
        second.wait()
        least = time.monotonic() - began
        self.spoken = unit.wait(PAUSE).expect("RUNNING")
        self.bounds = (least - 1, time.monotonic() - asked + 0.6)
        self.status = unit.status().expect("STATUS")
        second.open()
        settle(lab)
        self.longest = time.monotonic() - asked + 0.6
        time.sleep(PAUSE)
        self.ended = unit.wait().expect("INTEGRATION_PENDING")

    @staticmethod
    def until_still(unit: Unit) -> list[Reply]:
        """Milestones of a silent worker, until two agree. A controller may be slow to notice."""
        replies = [unit.wait(PAUSE).expect("RUNNING")]
        for _ in range(4):
            replies.append(unit.wait(PAUSE).expect("RUNNING"))
            if latest(replies[-1]) == latest(replies[-2]):
                break
        return replies


def latest(reply: Reply) -> object:
    return reply["activity"].get("latest_at")


def reported(reply: Reply, key: str) -> object:
    values = reply.values(key)
    if not values:
        raise Unsupported(f"the controller reports no `{key}`")
    return values[0]


@pytest.fixture(scope="class")
def timeline(shared_lab: Lab) -> Timeline:
    return Timeline(shared_lab)


class TestMilestones:
    @pytest.mark.clause("R15.1")
    def test_activity_is_shown(self, timeline: Timeline) -> None:
        """A running unit shows its state, and its latest activity moves when the worker speaks."""
        before, after = timeline.silent[-1], timeline.spoken
        assert after["process_state"] == "running", f"expected a running job; saw {after}"
        assert latest(after) not in (None, latest(before)), f"expected a later time; saw {after}"

    @pytest.mark.clause("R15.5", "E15")
    def test_activity_is_not_invented(self, timeline: Timeline) -> None:
        """While a worker is silent, its latest activity stands still."""
        times = list(map(latest, timeline.silent))
        still = any(one == other for one, other in itertools.pairwise(times))
        assert still, f"expected one time, as the worker printed nothing; saw {times}"

    @pytest.mark.own
    @pytest.mark.clause("R15.2")
    def test_elapsed_time(self, timeline: Timeline) -> None:
        """The elapsed time runs from the job's start to now, or to its end."""
        least, most = timeline.bounds
        for reply, longest in ((timeline.spoken, most), (timeline.ended, timeline.longest)):
            seen = float(str(reported(reply, "elapsed_secs")))
            assert least <= seen <= longest, f"expected {least:.1f} to {longest:.1f} s; saw {seen}"

    @pytest.mark.own
    @pytest.mark.clause("KTD12.5", "E39")
    def test_default_caps(self, timeline: Timeline) -> None:
        """With no cap named, a job on a route that reports activity has 7,200 s and 600 s."""
        caps = [reported(timeline.spoken, key) for key in ("hard_cap_secs", "idle_cap_secs")]
        assert caps == [7200, 600], f"expected caps of 7200 s and 600 s; saw {caps}"


@pytest.mark.own
@pytest.mark.clause("R43.6")
def test_cap_cannot_be_lifted(lab: Lab, run: Run) -> None:
    """A hard cap that is no positive number is refused or replaced, and a sound one is taken."""
    unit = run.unit()
    unit.prepare(EDIT.wait(lab.sandbox.gate())).expect("PREPARED")
    for value in ("0", "inf", "nan", "never", "4321"):
        lab.sandbox.env["CE_PEER_HARD_SECS"] = value
        if unit.start().ok:
            break
    lab.sandbox.env["CE_PEER_HARD_SECS"] = "1234"
    unit.wait(2)
    cap = reported(unit.status().expect("STATUS"), "hard_cap_secs")
    is_sound = cap == 4321 if value == "4321" else 0 < float(str(cap or 0)) < math.inf
    assert is_sound, f"expected a cap under CE_PEER_HARD_SECS={value}; saw {cap}"


@pytest.mark.clause("R15.4@integrate", "R15.4@verify-run")
def test_outcome_of_a_check(lab: Lab, run: Run, parts: Parts) -> None:
    """A failed check is reported with its own exit status, and a log of all that it printed."""

    def judge(reply: Reply, code: int) -> None:
        assert reply["verification_exit"] == code, f"expected exit status {code}; saw {reply}"
        log = lab.sandbox.inside(reply["verification_log"]).read_text()
        missing = [line for line in (f"out {code}", f"err {code}") if line not in log]
        assert not missing, f"expected {missing} in the log; saw {log!r}"

    def failing(code: int) -> list[str]:
        script = Script().print(f"out {code}\n").print(f"err {code}", stderr=True)
        return lab.agents.program(script.exit(code))

    unit = run.authored()
    with parts.judge("integrate", "R15.4@integrate"):
        judge(unit.integrate(failing(3)).expect("BLOCKED"), 3)
    unit.integrate().expect("UNIT_COMMITTED")
    with parts.judge("verify-run", "R15.4@verify-run"):
        judge(run.verify(failing(5)).expect("BLOCKED"), 5)
