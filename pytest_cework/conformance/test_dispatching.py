"""`dispatch` called again and again: which run it goes on with, and when it starts a worker."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.planning import (
    Host,
    carrier,
    expect,
    expect_keys,
    expect_mention,
    expect_silence,
    expect_stop,
    offered,
    started,
    unit,
)
from pytest_cework.conformance.steps import FAILING, assert_stopped
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own


@pytest.mark.clause(
    *("R13.1@dispatch", "R13.2", "R28.3@dispatch", "R32.2", "R32.3", "R32.4", "R32.11", "S5.4")
)
def test_attempts(lab: Lab, parts: Parts) -> None:
    """A worker starts only for a unit that needs one, on a clean HEAD and the run's own terms."""
    host = Host.routing(lab, unit("U1") + unit("U2", "U1"))
    host.script("U1", FAILING)
    calls = [host.controller.spawn("dispatch", plan=PLAN, use="codex", restrict="spare ci-7f3a")]
    calls.append(
        host.controller.spawn("dispatch", plan=PLAN, use="codex", restrict="spare ci-7f3a")
    )
    first, second = (each.result().expect("AUTHORING") for each in calls)
    run = host.handle(first)
    run.unit().wait().expect("BLOCKED")
    with parts.judge("two first calls at once", "R32.2"):
        expect("the run and the units sent", (second["run_id"], host.sent), (run.id, ["U1"]))
    with parts.judge("a failed unit, unasked", "R32.3"):
        expect_stop(host.dispatch(), "needs-retry")
    host.repo.write("mine.txt", "mine\n")
    with parts.judge("a retry in a dirty checkout", "R13.1@dispatch"):
        stop = expect_stop(host.dispatch(unit_id="U1", retry=True), "dirty-checkout")
        expect_keys("the dirt", stop, dirty_paths=["mine.txt"])
    host.script("U1", Script().write("U1.txt"))
    head = host.repo.commit()
    retry: dict[str, object] = {"unit_id": "U1", "retry": True, "note": "Mind the gap."}
    with parts.judge("a retry", "R32.11", "R13.2"):
        expect_keys("the base", host.dispatch(**retry).expect("AUTHORING"), base=head)
        run.unit().wait().expect("INTEGRATION_PENDING")
    with parts.judge("its packet", "R28.3@dispatch"):
        expect_mention("the packet", host.prompts("U1")[-1], "Mind the gap.", "spare ci-7f3a")
    with parts.judge("the same retry again", "R32.2"):
        host.land(host.dispatch(**retry))
        expect("the units sent", host.sent, ["U1", "U1"])
    with parts.judge("a retry of a committed unit", "R32.4"):
        expect_keys("what is left", host.dispatch(**retry).expect("NOOP"), remaining=["U2"])
    with parts.judge("`next` leads on", "S5.4"):
        reply = host.follow(run.status()["next"])
        expect("the units", started(reply), ["U2"])
        run.unit("U2").wait().expect("INTEGRATION_PENDING")
        expect_silence("the next packet", host.prompts("U2"), "Mind the gap.")


@pytest.mark.clause("R5.2@claim-fallback", "R5.3@claim-fallback", "KTD11.5", "R34.2", "R34.4")
def test_a_requirement_that_fails_later(lab: Lab, parts: Parts) -> None:
    """A run remembers that its route may not lapse. After a yes, the unit is the host's alone."""
    host = Host.routing(lab, unit("U1") + unit("U2"))
    host.script("U1", FAILING)
    host.script("U2", Script().write("U2.txt").serve("claude-haiku-5"))
    run = host.handle(host.dispatch(only="claude:opus", on_unavailable="stop").expect("AUTHORING"))
    run.call("wait").expect("BLOCKED")
    run.unit("U2").integrate().expect("UNIT_COMMITTED")
    with parts.judge("a headless caller", "R5.2@claim-fallback"):
        reply = run.unit().claim_fallback("headless").expect("BLOCKED")
        expect_keys("the leave", reply, start_native=False)
    with parts.judge("a person", "R5.3@claim-fallback"):
        reply = run.unit().claim_fallback("interactive").expect("ASK")
        expect_keys("the leave", reply, start_native=False)
        yes = {"caller_mode": "interactive", "on_unavailable": offered(reply, "--on-unavailable")}
        run.unit().call("claim-fallback", **yes).expect("FALLBACK_AUTHORIZED")
    with parts.judge("a claimed unit", "KTD11.5"):
        host.dispatch(unit_id="U1", retry=True).expect_refusal("the host has claimed it")
        host.run(use=None).expect_refusal("the host has claimed it")
        expect("the units sent", host.sent, ["U1", "U2"])
    run.unit().complete_fallback(host.repo.commit({"native.txt": "native\n"}))
    receipt = run.call("receipt")
    units = receipt["unit_receipts"]
    with parts.judge("two authors", "R34.2"):
        seen = [(each["actual_route"], each["actual_model"]) for each in units]
        expect("the authors", seen, [("native", "unverified"), ("claude", "claude-haiku-5")])
        expect_keys("the run's", receipt, actual_route="mixed", requested_model="opus")
    with parts.judge("their files, not yet verified", "R34.4"):
        expect("the files", [each["changed_files"] for each in units], [["native.txt"], ["U2.txt"]])
        expect_keys("the run", receipt, status="in-progress")


@pytest.mark.clause("KTD7.20@dispatch", "R11.1@dispatch", "R32.2", "S7.1")
def test_a_plan_edited_under_a_worker(lab: Lab, parts: Parts) -> None:
    """An edit, or a new run in this one's place, is the host's to ask for, and ends the worker."""
    host, gate = Host.routing(lab, unit("U1") + unit("U2")), lab.sandbox.gate()
    host.script("U1", Script().wait(gate))
    run = host.handle(host.dispatch(use="codex", unit_id="U1").expect("AUTHORING"))
    gate.wait()
    host.repo.write(PLAN, unit("U1", more="More.\n") + unit("U2"))
    with parts.judge("unasked", "KTD7.20@dispatch"):
        stop = expect_stop(host.dispatch(unit_id="U2"), "plan-changed")
        consent = offered(stop, "--accept-plan")
        expect_keys("the run", host.route(run_id=run.id, accept_plan=consent), run_id=run.id)
        expect("HEAD", host.repo.head, host.base)
    if parts.ended[-1].error:
        return
    with parts.judge("consent to the edit is none to another route", "R11.1@dispatch"):
        host.dispatch(use="claude", accept_plan=consent).expect_refusal("the recipient is fixed")
    later = lab.sandbox.gate()
    host.script("U2", Script().wait(later))
    with parts.judge("the worker of the old text", "KTD7.20@dispatch"):
        expect("the units", started(host.dispatch(unit_id="U2", accept_plan=consent)), ["U2"])
        expect_stop(run.unit().wait(max_secs=1), "superseded")
    with parts.judge("the worker of a run that is replaced", "S7.1"):
        worker = later.wait()
        replaced = {"use": "claude", "replace_run": run.id, "done": ["U1", "U2"]}
        expect_keys("the work left", host.route(**replaced, shared="api=U1,U2"), waves=[])
        host.script("U1", Script().write("U1.txt"))
        reply = host.dispatch(**replaced | {"done": "U2"}).expect("AUTHORING")
        assert_stopped(worker, "the worker of the old run")
        host.handle(reply).unit().wait()
    if parts.ended[-1].error:
        return
    with parts.judge("the same replacement again", "R32.2"):
        again = host.dispatch(**replaced | {"done": "U2"})
        expect("the jobs", again.values("job_id"), reply.values("job_id"))


@pytest.mark.clause("KTD7.9@dispatch", "KTD7.8@dispatch", "R7.3")
def test_which_run(lab: Lab, parts: Parts) -> None:
    """A request goes on with the run of its own checkout, branch and plan, and never guesses."""
    host = Host.routing(lab)
    host.controller.init("ours")
    linked, other = host.repo.linked(), host.private("other.md", unit("U2"))

    def found(**options: object) -> object:
        return host.route(use="codex", **options).expect("EXTERNAL")["run_id"]

    with parts.judge("its own", "KTD7.9@dispatch"):
        expect("the run", found(), "ours")
    with parts.judge("another plan", "KTD7.9@dispatch"):
        expect("the run", found(plan=other), None)
    with parts.judge("another worktree", "KTD7.9@dispatch"):
        expect("the run", found(repo=linked.path), None)
        expect_stop(host.dispatch(plan=PLAN, run_id="ours", repo=linked.path), "run-exists")
        expect_stop(host.dispatch(use="codex", replace_run="ours", repo=linked.path), "run-exists")
    with parts.judge("a carrier that names it", "R7.3"):
        stop = expect_stop(host.dispatch(carrier=carrier("codex", run="ours")), "recovery-only")
        expect_keys("the run", host.follow(stop["next"]).expect("RESUMED"), run_id="ours")
    host.repo.git("switch", "--quiet", "--create", "other")
    with parts.judge("another branch", "KTD7.9@dispatch"):
        expect("the run", found(), None)
        expect_stop(host.dispatch(plan=PLAN, run_id="ours"), "run-exists")
    host.repo.git("switch", "--quiet", "main")
    host.controller.init("second")
    with parts.judge("two, for a person", "KTD7.8@dispatch"):
        expect(
            "the runs", sorted(host.run().expect("AMBIGUOUS").values("run_id")), ["ours", "second"]
        )
        expect("the workers", host.agents.calls, [])
