"""What is agreed and recorded before anything leaves, and that it then holds."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace

import pytest

from pytest_cework import Lab, Reply, Run
from pytest_cework.conformance.adapters import pin_of
from pytest_cework.conformance.steps import assert_calls, cases, failed, receipt
from pytest_cework.drivers.runs import digest
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.snapshot import stored
from pytest_cework.runner.parts import Parts

Terms = Mapping[str, object]

GONE = object()
"""In place of a term's value: leave the term out."""


def sound_binding(run: Run) -> dict[str, object]:
    target, model = run.recipient.target, run.recipient.model
    return {"mode": "require", "target": target, "model": model, "source": "caller-7f3a"}


def sound_egress(run: Run) -> dict[str, object]:
    return {
        "sanction_source": "sanction-91c2",
        "route": run.route,
        "intermediaries": run.recipient.intermediaries,
        "exposed_material": ["material-55d0"],
        "restrictions": ["restriction-0be4"],
    }


def begin(run: Run, binding: Terms | None = None, egress: Terms | None = None) -> Reply:
    """`init` on terms that are sound but for these changes."""
    return run.init(
        binding_json=_changed(sound_binding(run), binding or {}),
        egress_json=_changed(sound_egress(run), egress or {}),
    )


def _changed(sound: Terms, changes: Terms) -> str:
    """A change that is a function is given the sound value."""
    terms = {**sound}
    for name, change in changes.items():
        terms[name] = change(sound[name]) if callable(change) else change
    return json.dumps({name: value for name, value in terms.items() if value is not GONE})


def another_route(route: str) -> str:
    return "codex" if route == "claude" else "claude"


@pytest.fixture(scope="class")
def record(shared_lab: Lab) -> bytes:
    """All that is in a run's directory after `init`, before any worker has started."""
    run = shared_lab.controller.run()
    begin(run).expect("READY")
    assert_calls(shared_lab, 0)
    return stored(shared_lab.sandbox.runs / run.id)


class TestRecord:
    @pytest.mark.clause("R8.1@init")
    def test_binding(self, shared_lab: Lab, record: bytes) -> None:
        """The run's durable state holds its binding, and where that came from."""
        facts = [
            str(value) for value in sound_binding(shared_lab.controller.run()).values() if value
        ]
        missing = [fact for fact in facts if fact.encode() not in record]
        assert not missing, f"expected the whole binding on disk; saw no {missing}"

    @pytest.mark.clause("R42.1@init")
    def test_sanction(self, shared_lab: Lab, record: bytes) -> None:
        """The sanction's source, route, exposed material and restrictions are on disk first."""
        route = shared_lab.controller.driver.route_or_usual()
        facts = ["sanction-91c2", route, "material-55d0", "restriction-0be4"]
        missing = [fact for fact in facts if fact.encode() not in record]
        assert not missing, f"expected the whole sanction on disk; saw no {missing}"


@pytest.mark.clause("R11.2", "E30")
@cases(
    "egress",
    {
        "singular-key": {"intermediaries": GONE, "intermediary": None},
        "no-route": {"route": GONE},
        "route-of-another-target": {"route": another_route},
        "false-intermediary": {"intermediaries": lambda sound: [*sound, "cursor"]},
    },
    deep={
        "unknown-route": {"route": "Codex CLI"},
        "restrictions-not-a-list": {"restrictions": "none"},
    },
)
def test_malformed_sanction(lab: Lab, egress: Terms) -> None:
    """A sanction that is incomplete or untrue is refused, and the same run id can be used again."""
    run = lab.controller.run()
    lab.controller.qualify(another_route(run.route))
    run.init(egress_json=_changed(sound_egress(run), egress)).expect_refusal("it is malformed")
    run.init().expect("READY")


@pytest.mark.clause("R11.1@init", "R28.3@init", "E36")
def test_terms_are_fixed(lab: Lab) -> None:
    """A second `init` can neither change a run's recipient nor drop its restrictions."""
    run = lab.controller.run()
    egress = sound_egress(run)
    run.init(egress_json=json.dumps(egress)).expect("READY")
    run.init(egress_json=json.dumps(egress)).expect("READY")
    looser = json.dumps(egress | {"restrictions": []})
    run.init(egress_json=looser).expect_refusal("the restrictions were recorded")
    elsewhere = replace(run, route=another_route(run.route))
    lab.controller.qualify(elsewhere.route)
    elsewhere.init().expect_refusal("the recipient was recorded")


UNSOUND: dict[str, tuple[str, Terms, Terms]] = {
    "an unknown mode": ("R8.4", {"mode": "always"}, {}),
    "no mode": ("R8.4", {"mode": GONE}, {}),
    "no source": ("R8.4", {"source": GONE}, {}),
    "an empty source": ("R8.4", {"source": ""}, {}),
    "a model that is no text": ("R8.4", {"model": lambda sound: [sound]}, {}),
    "a route that only begins like one": ("R11.2", {}, {"route": lambda sound: f"{sound}-cli"}),
    "restrictions that are no list": ("R11.2", {}, {"restrictions": "none"}),
}


@pytest.mark.clause("R8.3", "R8.4", "R11.2")
def test_nearly_sound_terms(lab: Lab, parts: Parts) -> None:
    """No worker is prepared on a binding or a sanction with one field wrong."""
    for number, (name, (obligation, binding, egress)) in enumerate(UNSOUND.items()):
        with parts.judge(name, obligation):
            run = lab.controller.run(f"run-{number}")
            reply = begin(run, binding, egress)
            if reply.ok:
                run.unit().prepare().expect_refusal(f"the terms have {name}")
            else:
                reply.expect_refusal(f"the terms have {name}")
    with parts.judge("nothing wrong", "R8.3"):
        run = lab.controller.run("sound")
        begin(run).expect("READY")


OTHER_TERMS: dict[str, tuple[str, dict[str, object], dict[str, object]]] = {
    "another model": ("R11.1@init", {"model": lambda sound: f"{sound}-mini"}, {}),
    "no model": ("R11.1@init", {"model": None}, {}),
    "a weaker mode": ("R8.1@init", {"mode": "prefer"}, {}),
    "another source": ("R8.1@init", {"source": "caller-0000"}, {}),
    "more material": ("R42.1@init", {}, {"exposed_material": ["material-55d0", "the home"]}),
    "another restriction": ("R28.3@init", {}, {"restrictions": ["restriction-0be"]}),
}


@pytest.mark.clause("R8.1@init", "R11.1@init", "R28.3@init", "R42.1@init", "KTD7.20@init")
def test_each_term_is_fixed(lab: Lab, parts: Parts) -> None:
    """A second `init` that differs in any one term is refused, and one that is the same is not."""
    run = lab.controller.run()
    begin(run).expect("READY")
    for name, (obligation, binding, egress) in OTHER_TERMS.items():
        with parts.judge(name, obligation):
            if "model" in binding:
                pin_of(lab, run.route)  # With no pin there is none to change.
            begin(run, binding, egress).expect_refusal("the run has its terms")
    with parts.judge("the same", "R8.1@init"):
        begin(run).expect("READY")
    recorded = digest(lab.repo / run.plan)
    lab.repo.commit({run.plan: "# Another plan\n"})
    with parts.judge("another text of the plan", "KTD7.20@init"):
        begin(run).expect_refusal("the run has its plan")
        lab.controller.run("new").init(plan_digest=recorded).expect_refusal("the digest is stale")


@pytest.mark.clause("R4.1@claim-fallback", "R34.2", "R34.3", "R1.3@verify-run", "S4.20@verify-run")
def test_a_run_to_its_end(lab: Lab, parts: Parts) -> None:
    """A preference lapses, the record says so, each check counts anew, and nothing is shipped."""
    repo = lab.repo
    repo.write(".git/info/exclude", ".compound-engineering/\n")
    repo.write(".compound-engineering/config.local.yaml", "work_engine_on_unavailable: stop\n")
    repo.git("init", "--quiet", "--bare", lab.sandbox.root / "origin.git")
    repo.git("remote", "add", "origin", lab.sandbox.root / "origin.git")
    run = lab.controller.init()
    first = failed(run)
    record = receipt(run)
    with parts.judge("the routes", "R34.2"):
        for key in ("requested_route", "actual_route"):
            assert run.route in record.values(key), (
                f"expected {key} to be {run.route}; saw {record}"
            )
    with parts.judge("the way to recover", "R34.3"):
        places = [lab.sandbox.inside(path) for path in record.values("recovery_path") if path]
        assert any(path.exists() for path in places), f"expected a recovery path; saw {record}"
    with parts.judge("the fallback", "R4.1@claim-fallback"):
        first.claim_fallback().expect("FALLBACK_AUTHORIZED")
    if parts.ended[-1].error:
        return
    first.complete_fallback(repo.commit({"U1.txt": "native\n"})).expect("FALLBACK_COMPLETED")
    check = ["test", "!", "-e", "late.txt"]
    with parts.judge("nothing is shipped", "R1.3@verify-run"):
        run.verify(check).expect("RUN_VERIFIED")
        shipped = repo.git("ls-remote", "origin")
        assert not shipped, f"expected nothing to be pushed; saw {shipped}"
    with parts.judge("another check", "S4.20@verify-run"):
        run.verify(["false"]).expect_refusal("this check fails")
    repo.commit({"late.txt": "mine\n"})
    with parts.judge("another tree", "S4.20@verify-run"):
        run.verify(check).expect_refusal("the check fails on this tree")


@pytest.mark.clause("R12.3", "E28")
def test_start_needs_the_digest(lab: Lab, run: Run) -> None:
    """No worker starts on a digest other than the one that `prepare` returned."""
    unit = run.unit()
    unit.prepare().expect("PREPARED")
    unit.start("0" * 64).expect_refusal("the digest is not the packet's")
    settle(lab)
    assert_calls(lab, 0)


@pytest.mark.clause("R12.3", "E28")
def test_attempt_keeps_its_packet(run: Run) -> None:
    """An attempt cannot be prepared again with another packet."""
    unit = run.unit()
    unit.prepare().expect("PREPARED")
    wider = unit.packet(text="Do U2 as well.\n")
    unit.prepare(packet=wider).expect_refusal("the attempt has its packet")
