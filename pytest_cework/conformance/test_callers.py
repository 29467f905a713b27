"""Pipelines: the carrier that they send, and the envelope that they get back."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Reply, Script
from pytest_cework.conformance.planning import (
    Host,
    carrier,
    expect,
    expect_keys,
    expect_mention,
    expect_stop,
    require_routing,
    unit,
)
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

ENGINE = {"mode": "prefer", "target": "codex", "model": None, "source": "lfg"}
ACCOUNT: dict[str, object] = {
    "status": "complete",
    "requested_route": "codex",
    "actual_route": "codex",
    "requested_model": "gpt-5.5",
    "actual_model": "unverified",
    "fallback_reason": None,
    "u_ids_completed": ["U1"],
    "changed_files": ["U1.txt"],
    "blockers": [],
    "recovery_path": None,
}


def finish(host: Host, **options: object) -> Reply:
    run = host.land(host.dispatch(host="claude", **options))
    run.verify().expect("RUN_VERIFIED")
    return run.call("receipt").expect("RECEIPT")


class Twice:
    """One plan, run by a person on one branch and by a pipeline on another."""

    def __init__(self, lab: Lab) -> None:
        self.host = host = Host(lab)
        host.script("U1", Script().serve(None).write("U1.txt"))
        self.direct = finish(host, use="codex:gpt-5.5")
        host.repo.git("switch", "--create", "called", host.base)
        self.called = finish(host, carrier=carrier("codex", model="gpt-5.5"))
        self.head = host.repo.head
        line = carrier("codex", model="gpt-5.5", run=self.called["run_id"])
        self.parsed = host.controller.call("carrier", "parse", line)
        host.dispatch(carrier=line)
        self.resumed = host.handle(self.called).resume()


class TestTwice:
    @pytest.fixture(scope="class")
    @staticmethod
    def story(shared_lab: Lab) -> Twice:
        return Twice(shared_lab)

    @pytest.mark.clause("R34.1", "R34.2", "E19")
    def test_one_receipt(self, story: Twice) -> None:
        """Both callers get the same keys, and the same account of the same work."""
        expect("the pipeline's keys", sorted(story.called.body), sorted(story.direct.body))
        for receipt in (story.direct, story.called):
            expect("the receipt", {key: receipt[key] for key in ACCOUNT}, ACCOUNT)

    @pytest.mark.clause("R1.1@dispatch", "R1.2", "E19")
    def test_tails(self, story: Twice) -> None:
        """Shipping stays with whoever had it: ce-work on its own, or else its caller."""
        keys = ("tail_owner", "standalone_shipping_skipped")
        seen = [[receipt[key] for key in keys] for receipt in (story.direct, story.called)]
        expect("the tails", seen, [["ce-work", False], ["caller", True]])

    @pytest.mark.clause("R7.2", "R8.1@carrier", "E6")
    def test_the_binding_reaches_implementation_only(self, story: Twice) -> None:
        """The run records the caller's binding, and neither the plan nor the packet gains it."""
        binding = story.called["implementation_engine_binding"]
        expect("the binding", binding, ENGINE | {"model": "gpt-5.5"})
        expect("the changed files", story.host.repo.changed(story.host.base), {"U1.txt"})
        direct, called = (call.prompt for call in story.host.agents.calls[:2])
        expect("the pipeline's packet", called, direct)

    @pytest.mark.clause("R7.3", "E22")
    def test_recovery_carrier(self, story: Twice) -> None:
        """A carrier with a run id names that run, and nothing is implemented again."""
        seen = story.parsed["implementation_run"], story.parsed["plan"]
        expect("the run and the plan", seen, (story.called["run_id"], PLAN))
        story.resumed.expect("RESUMED")
        seen = len(story.host.agents.calls), story.host.repo.head
        expect("the number of workers, and HEAD", seen, (2, story.head))


@pytest.mark.clause("R7.1", "E6")
def test_a_carrier_has_four_fields(lab: Lab) -> None:
    """A carrier that the controller writes holds exactly the four fields."""
    written = lab.controller.call("carrier", "write", PLAN, use="codex", source="lfg")
    parsed = lab.controller.call("carrier", "parse", written["carrier"])
    expect("the engine", parsed["implementation_engine"], ENGINE)


@pytest.mark.clause("R7.1")
@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param("}", ', "push": true}', id="fifth-field"),
        pytest.param('"prefer"', '"always"', id="unknown-mode"),
        pytest.param('"model": null, ', "", id="missing-field", marks=pytest.mark.deep),
        pytest.param("}", "", id="broken-json", marks=pytest.mark.deep),
        pytest.param(PLAN, "", id="no-plan", marks=pytest.mark.deep),
    ],
)
def test_a_malformed_carrier(lab: Lab, old: str, new: str) -> None:
    """A malformed carrier is refused: never repaired, and never taken for native work."""
    host = Host(lab)
    host.dispatch(carrier=carrier("codex").replace(old, new)).expect_refusal("it is malformed")
    host.expect_no_trace()


FLAWS = {
    "no model": ('"model": null, ', ""),
    "a field twice": ('"model"', '"target": "claude", "model"'),
    "the mode off": ('"prefer"', '"off"'),
    "a route for a target": ('"codex"', '"grok-cursor"'),
    "a blank source": ('"lfg"', '" "'),
    "an empty model": ("null", '""'),
    "nothing after the engine": (PLAN, ""),
    "a longer first word": ("to-caller", "to-callers"),
    "the run before the engine": (" implementation_e", " implementation_run:r1 implementation_e"),
    "an unsafe run id": (f" {PLAN}", f" implementation_run:../r1 {PLAN}"),
    "a second line": (PLAN, f"{PLAN}\nuse claude"),
}


@pytest.mark.clause("R7.1", "R6.1")
def test_a_carrier_is_read_exactly(lab: Lab, parts: Parts) -> None:
    """What is written is what is read, and a line that is nearly a carrier is none."""
    require_routing(lab)
    call = lab.controller.call
    with parts.judge("a strict, pinned route through Cursor", "R7.1", "R6.1"):
        options = {"only": "cursor:grok-4.7", "source": 'l"fg } \u00e9', "run_id": "run-7"}
        reply = call("carrier", "write", "my plans/a b.md", **options)
        reply.expect_refusal('the target "grok" with that pin would not go through Cursor')
        options["only"] = "cursor:cursor-grok-4.7"
        written = call("carrier", "write", "my plans/a b.md", **options)["carrier"]
        engine = {"mode": "require", "target": "grok", "model": "cursor-grok-4.7"}
        expect_keys(
            "what is read",
            call("carrier", "parse", written),
            implementation_engine=engine | {"source": options["source"]},
            implementation_run="run-7",
            plan="my plans/a b.md",
        )
    with parts.judge("no route", "R7.1"):
        expect_keys("the line", call("carrier", "write", PLAN), implementation_engine=None)
    with parts.judge("a list is not cut to its first route", "R7.1"):
        reply = call("carrier", "write", PLAN, use=["claude", "codex"], source="lfg")
        expect_stop(reply, "bad-carrier")
    for name, (old, new) in FLAWS.items():
        with parts.judge(name, "R7.1"):
            expect_stop(call("carrier", "parse", carrier("codex").replace(old, new)), "bad-carrier")


@pytest.mark.clause("R34.3")
def test_a_pipeline_takes_over_the_tail(lab: Lab) -> None:
    """Once a pipeline has continued a person's run, the envelope leaves the shipping to it."""
    host = Host(lab, unit("U1"))
    run = host.handle(host.dispatch(use="codex", host="claude").expect("AUTHORING"))
    again = host.dispatch(carrier=carrier("codex"), host="claude")
    expect_keys("the dispatch", again, run_id=run.id, tail_owner="caller")
    expect_keys("the envelope", run.call("receipt"), tail_owner="caller")
    run.unit().wait()
    run.unit().abandon()


@pytest.mark.clause("AE15.1", "R34.3")
def test_the_envelope_after_a_fallback(lab: Lab) -> None:
    """The envelope names the source, both routes, the reason, the units and the kept work."""
    host = Host(lab, unit("U1"))
    host.script("U1", Script().write("half.txt").fail("rate-limit"))
    run = host.handle(host.dispatch(carrier=carrier("codex"), host="claude").expect("AUTHORING"))
    run.unit().wait().expect("BLOCKED")
    blocked = run.call("receipt")
    expect("the status", (blocked["status"], len(blocked["blockers"])), ("blocked", 1))
    run.unit().claim_fallback().expect("FALLBACK_AUTHORIZED")
    run.unit().complete_fallback(host.repo.commit({"U1.txt": "native\n"}))
    run.verify().expect("RUN_VERIFIED")
    receipt = run.call("receipt")
    wanted = {
        "status": "complete",
        "implementation_engine_binding": ENGINE,
        "requested_route": "codex",
        "actual_route": "native",
        "actual_model": "unverified",
        "u_ids_completed": ["U1"],
        "standalone_shipping_skipped": True,
    }
    expect("the envelope", {key: receipt[key] for key in wanted}, wanted)
    expect_mention("the reason", receipt["fallback_reason"], "U1")
    expect_mention("the recovery path", receipt["recovery_path"], run.id)
    expect("the plan-wide checks", len(receipt["verification_results"]), 1)
