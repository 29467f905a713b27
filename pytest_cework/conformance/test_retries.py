"""A unit's later attempts: when one starts, and that each guard holds for it as for the first."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance import awkward
from pytest_cework.conformance.planning import (
    Host,
    expect,
    expect_keys,
    expect_mention,
    expect_notice,
    expect_silence,
    expect_stop,
    offered,
    require_routing,
    started,
    unit,
)
from pytest_cework.conformance.steps import FAILING, assert_calls
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

LATER = "### U2. Anywhere\n\nDo the work of U2.\n\nDependencies: U1\n\n" + unit("U3", "U1, U2")
FILES = "U1.txt, app/[id]/*.tsx, *.rst, t*.py, pkg/**.py, lib/*"
INSIDE = ["U1.txt", "app/[id]/a.tsx", "deep/down/a.rst", "t1.py", "pkg/a/b.py", "lib/a/b.c"]
OUTSIDE = ["app/i/a.tsx", "pkg/a.pyi", "pkg2/a.py", "u1.txt.orig", "x/U1.txt", "x/lib/a", "x/t1.py"]
STRAYING = Script().write("U1.txt", "second\n").write("README.md")


def judge_a_second_attempt(host: Host, parts: Parts) -> None:
    gate = host.lab.sandbox.gate()
    host.script("U1", sum(map(Script().write, INSIDE + OUTSIDE), Script()).wait(gate))
    first = host.dispatch(use="codex").expect("AUTHORING")
    run, jobs = host.handle(first), first.values("job_id")
    gate.wait()
    with parts.judge("a retry beside a live worker", "R32.3"):
        host.dispatch(unit_id="U1", retry=True, note="Too soon.")
        expect("the jobs", run.status().values("job_id"), jobs)
    gate.open()
    waited = run.unit().wait().expect("INTEGRATION_PENDING")
    with parts.judge("near misses of its globs", "R22.1@dispatch"):
        expect_keys("the result", waited, unexpected_paths=OUTSIDE)
    with parts.judge("a note that asks for no retry", "R32.3"):
        expect("the jobs", host.dispatch(unit_id="U1", note="Unasked.").values("job_id"), jobs)

    host.script("U1", STRAYING)
    kept, typed = host.lab.sentinels.plant(None), host.lab.sentinels.plant(None)
    host.repo.write(".env", f"SHOP_TOKEN={kept}\n")
    note = f"Log in with {kept}, or set BANK_TOKEN={typed} first."
    again = host.dispatch(run_id=run.id, unit_id="U1", retry=True, note=note)
    waited = run.unit().wait()
    with parts.judge("a retry of a result that waits", "R25.2"):
        expect("the units sent", host.sent, ["U1", "U1"])
    with parts.judge("secrets in its note", "S9.1"):
        expect_silence("the packet", host.prompts("U1")[-1], kept, typed)
        host.lab.sentinels.assert_absent(awkward.Traces(host.lab).files)
        for reply in (again, waited):
            expect_notice(reply, "warning", "SHOP_TOKEN", "BANK_TOKEN")
    (host.repo / ".env").unlink()
    with parts.judge("its scope", "R22.1@dispatch"):
        stop = expect_stop(run.unit().integrate(), "unexpected-scope")
        expect_keys("the stop", stop, unexpected_paths=["README.md"])


def judge_new_terms(host: Host, parts: Parts) -> None:
    with parts.judge("consent to one result is none to the next", "R22.2@run"):
        stop = host.run(verify="false", accept_path="U1:README.md")
        expect_stop(stop, "verification-failed")
        stop = expect_stop(host.follow(stop["next"]), "unexpected-scope")
        expect_silence("`next`, which accepts this result,", stop["next"], "--retry")
        expect("the units sent", host.sent, ["U1"] * 3)
    host.repo.write(PLAN, unit("U1", files="U1.txt, README.md") + LATER + unit("U4", "U3"))
    consent = offered(expect_stop(host.dispatch(), "plan-changed"), "--accept-plan")
    with parts.judge("a unit whose files were edited", "KTD7.20@dispatch"):
        run = host.land(host.dispatch(accept_plan=consent))
        expect_mention("the packet", host.prompts("U1")[-1], "`README.md`")
    if parts.ended[-1].error:
        return
    with parts.judge("a unit that the plan has gained", "R32.7"):
        expect_keys("the units", run.call("receipt"), u_ids_remaining=["U2", "U3", "U4"])
    with parts.judge("the last of two dependencies", "R21.7"):
        expect_stop(host.dispatch(unit_id="U3"), "dependency-pending")
    with parts.judge("a unit that the plan lacks", "S5.5"):
        expect_stop(host.dispatch(unit_id=["U2", "U20"]), "unknown-unit")
    with parts.judge("a unit that lists no files", "R38.1"):
        host.land(host.dispatch())
        expect("its files", host.repo.changed("HEAD^"), {"U2.txt"})


@pytest.mark.clause(
    *("R21.7", "R22.1@dispatch", "R22.2@run", "R25.2", "R32.3", "R32.7", "R38.1"),
    *("KTD7.20@dispatch", "S5.5", "S9.1"),
)
def test_a_planned_unit(lab: Lab, parts: Parts) -> None:
    """A new attempt starts only when it is asked for, and inherits neither scope nor consent."""
    host = Host.routing(lab, unit("U1", files=FILES) + LATER)
    judge_a_second_attempt(host, parts)
    judge_new_terms(host, parts)


@pytest.mark.clause("R12.1", "R32.2", "S5.4")
def test_a_prepared_unit(lab: Lab, parts: Parts) -> None:
    """After a failure, `next` sends the host's own packet again, and never the plan's unit."""
    host = Host.routing(lab)
    run = lab.controller.init()
    first = run.started(FAILING)
    stop = expect_stop(first.wait(), "failed")
    with parts.judge("`next` starts another attempt", "S5.4"):
        expect("the units", started(host.follow(stop["next"])), ["U1"])
        expect_stop(first.wait(), "failed")
    with parts.judge("its packet", "R12.1"):
        expect_mention("the packet", lab.agents.calls[-1].prompt, lab.wording.packet)
        expect_silence("the packet", lab.agents.calls[-1].prompt, "work of U1")
    with parts.judge("the first attempt's id", "R32.2"):
        expect_stop(first.prepare(FAILING, attempt_id="attempt-1"), "cannot-retry")
        assert_calls(lab, 2)


@pytest.mark.clause("R21.6", "R23.3")
def test_a_prepared_wave(lab: Lab, parts: Parts) -> None:
    """A wave that the host puts together has five places, with one unit in each."""
    require_routing(lab)
    run = lab.controller.init()
    for place in range(4):
        run.unit(f"U{place}").prepare(wave_id="w", wave_position=place).expect("PREPARED")
    with parts.judge("a place that is taken", "R23.3"):
        expect_stop(run.unit("U9").prepare(wave_id="w", wave_position=2), "bad-wave")
    with parts.judge("a fifth unit, and a sixth", "R21.6"):
        run.unit("U4").prepare(wave_id="w", wave_position=4).expect("PREPARED")
        expect_stop(run.unit("U5").prepare(wave_id="w", wave_position=5), "bad-wave")
