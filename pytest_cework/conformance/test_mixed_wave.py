"""A wave in which one unit lands, one goes native and one overlaps the first."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.jobs import start_and_end
from pytest_cework.conformance.planning import expect, expect_stop, require_routing
from pytest_cework.conformance.steps import assert_calls, during_check
from pytest_cework.conformance.thresholds import shell
from pytest_cework.faults.survival import assert_survives
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

LINES = "".join(f"line {number}\n" for number in range(9))


class Wave:
    """The second unit is prepared, and never started."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.repo = lab, lab.repo
        lab.allow()
        self.repo.commit({"api.txt": LINES})
        self.run = lab.controller.init()
        scripts = [
            Script().write("api.txt", f"first\n{LINES}"),
            None,
            Script().append("api.txt").write("report/index.html"),
        ]
        self.first, self.native, self.last = units = [self.run.unit(f"U{n}") for n in (1, 2, 3)]
        for position, (unit, script) in enumerate(zip(units, scripts, strict=True)):
            unit.prepare(script, wave_id="wave-1", wave_position=position).expect("PREPARED")
        for unit in (self.first, self.last):
            start_and_end(lab, unit).expect("AUTHORING")

    def type(self, command: str) -> None:
        shell(command)(self.repo)


def judge_first(wave: Wave, parts: Parts) -> None:
    with parts.judge("a sibling that has not started", "R23.2"):
        expect_stop(wave.first.integrate(), "wave-unfinished")
    with parts.judge("reaped before it started", "KTD11.6"):
        wave.native.reap().expect("REAPED")
        start_and_end(wave.lab, wave.native)
        assert_calls(wave.lab, 2)
    with parts.judge("a sibling is reaped during the check", "S6.1"):
        with during_check(wave.lab, wave.first.integrating) as owner:
            wave.type("echo the check left this | tee report >coverage.xml")
            wave.last.reap()
        owner.result().expect("UNIT_COMMITTED")


def judge_last(wave: Wave, parts: Parts) -> None:
    wave.native.claim_fallback().expect("FALLBACK_AUTHORIZED")
    with parts.judge("an earlier sibling's commit is no native work", "S8.2"):
        expect_stop(wave.native.complete_fallback(), "no-change")
    wave.type("echo clash >>api.txt; git commit -qam Clash")
    with parts.judge("a conflict, whatever is accepted", "R25.1"):
        before = wave.repo.snapshot()
        reply = wave.last.integrate(accept_head=wave.repo.head, accept_overlap=True)
        expect_stop(reply, "conflict")
        wave.repo.assert_unchanged(before)
    wave.type("git reset -q --hard HEAD~2; git commit -q --allow-empty -m Meanwhile")
    with parts.judge("an accepted HEAD that has lost a unit", "KTD10.7"):
        reply = wave.last.integrate(accept_head=wave.repo.head, accept_overlap=True)
        expect_stop(reply, "commits-missing")
    wave.type("git reset -q --hard HEAD@{3}; git commit -q --allow-empty -m Meanwhile")
    with parts.judge("an overlap under an accepted HEAD", "R25.1"):
        expect_stop(wave.last.integrate(accept_head=wave.repo.head), "collision")
    with parts.judge("a file of the check's is in the way", "S12.2"):
        wave.last.integrate(accept_overlap=True).expect("UNIT_COMMITTED")
        (wave.repo / "coverage.xml").write_text("and wrote this again\n")
        assert_survives(wave.lab, "the check left this")


def judge_native(wave: Wave, parts: Parts) -> None:
    with parts.judge("a later sibling's commit is none either", "S8.2"):
        expect_stop(wave.native.complete_fallback(), "no-change")
    wave.type("for n in 1 2; do touch native$n; git add native$n; git commit -qm Native; done")
    wave.type("git revert --no-edit HEAD~2")
    with parts.judge("native work that undoes a sibling", "KTD11.8"):
        expect_stop(wave.native.complete_fallback(), "commits-missing")
    wave.type("git reset -q --hard HEAD^")
    with parts.judge("the files of the native work", "R34.4"):
        wave.native.complete_fallback().expect("FALLBACK_COMPLETED")
        files = [each["changed_files"] for each in wave.run.call("receipt")["unit_receipts"]]
        wanted = [["api.txt"], ["native1", "native2"], ["api.txt", "report/index.html"]]
        expect("each unit's files", files, wanted)
    with parts.judge("the workspace of a unit that went native", "R18.1"):
        expect_stop(wave.run.call("cleanup"), "output-kept")


@pytest.mark.clause(
    *("R18.1", "R23.2", "R25.1", "R34.4", "KTD10.7", "KTD11.6", "KTD11.8", "S6.1", "S8.2", "S12.2")
)
def test_mixed_wave(lab: Lab, parts: Parts) -> None:
    """Each unit is judged by its own work, among the commits of its siblings and of the user."""
    require_routing(lab)
    wave = Wave(lab)
    for judge in (judge_first, judge_last, judge_native):
        judge(wave, parts)
        if any(part.error for part in parts.ended):
            return  # The story has gone another way.
