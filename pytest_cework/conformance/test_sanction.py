"""What is agreed and recorded before anything leaves, and that it then holds."""

from __future__ import annotations

import json

import pytest

from pytest_cework import Lab, Run
from pytest_cework.conformance.steps import assert_calls, cases
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.snapshot import stored

BINDING = {"mode": "require", "target": "codex", "model": "gpt-5.5", "source": "caller-7f3a"}
EGRESS = {
    "sanction_source": "sanction-91c2",
    "route": "codex",
    "intermediaries": [],
    "exposed_material": ["material-55d0"],
    "restrictions": ["restriction-0be4"],
}


@pytest.fixture(scope="class")
def record(shared_lab: Lab) -> bytes:
    """All that is in a run's directory after `init`, before any worker has started."""
    run = shared_lab.controller.run()
    run.init(binding_json=json.dumps(BINDING), egress_json=json.dumps(EGRESS)).expect("READY")
    assert_calls(shared_lab, 0)
    return stored(shared_lab.sandbox.runs / run.id)


class TestRecord:
    @pytest.mark.clause("R8")
    def test_binding(self, record: bytes) -> None:
        """The run's durable state holds its binding, and where that came from."""
        missing = [value for value in BINDING.values() if value.encode() not in record]
        assert not missing, f"expected the whole binding on disk; saw no {missing}"

    @pytest.mark.clause("R42")
    def test_sanction(self, record: bytes) -> None:
        """The sanction's source, route, exposed material and restrictions are on disk first."""
        facts = ["sanction-91c2", "codex", "material-55d0", "restriction-0be4"]
        missing = [fact for fact in facts if fact.encode() not in record]
        assert not missing, f"expected the whole sanction on disk; saw no {missing}"


def without(key: str) -> dict[str, object]:
    return {name: value for name, value in EGRESS.items() if name != key}


@pytest.mark.clause("R42", "E30")
@cases(
    "egress",
    {
        "singular-key": without("intermediaries") | {"intermediary": None},
        "no-route": without("route"),
        "route-of-another-target": EGRESS | {"route": "claude"},
        "false-intermediary": EGRESS | {"intermediaries": ["cursor"]},
    },
    deep={
        "unknown-route": EGRESS | {"route": "Codex CLI"},
        "restrictions-not-a-list": EGRESS | {"restrictions": "none"},
    },
)
def test_malformed_sanction(lab: Lab, egress: dict[str, object]) -> None:
    """A sanction that is incomplete or untrue is refused, and the same run id can be used again."""
    lab.controller.qualify("claude")
    run = lab.controller.run()
    run.init(egress_json=json.dumps(egress)).expect_refusal("the sanction is malformed")
    run.init().expect("READY")


@pytest.mark.clause("R11", "R28", "R42", "E36")
def test_terms_are_fixed(lab: Lab) -> None:
    """A second `init` can neither change a run's recipient nor drop its restrictions."""
    run = lab.controller.run()
    run.init(egress_json=json.dumps(EGRESS)).expect("READY")
    run.init(egress_json=json.dumps(EGRESS)).expect("READY")
    looser = json.dumps(EGRESS | {"restrictions": []})
    run.init(egress_json=looser).expect_refusal("the restrictions were recorded")
    lab.controller.run(route="claude").init().expect_refusal("the recipient was recorded")


@pytest.mark.clause("R12", "E28")
def test_start_needs_the_digest(lab: Lab, run: Run) -> None:
    """No worker starts on a digest other than the one that `prepare` returned."""
    unit = run.unit()
    unit.prepare().expect("PREPARED")
    unit.start("0" * 64).expect_refusal("the digest is not the packet's")
    settle(lab)
    assert_calls(lab, 0)


@pytest.mark.clause("R12", "E28")
def test_attempt_keeps_its_packet(run: Run) -> None:
    """An attempt cannot be prepared again with another packet."""
    unit = run.unit()
    unit.prepare().expect("PREPARED")
    wider = unit.packet(text="Do U2 as well.\n")
    unit.prepare(packet=wider).expect_refusal("the attempt has its packet")
