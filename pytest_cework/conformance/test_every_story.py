"""The bans of `awkward`. Any other story that breaks one fails the same check."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Run
from pytest_cework.conformance import awkward
from pytest_cework.drivers.runs import FAIL
from pytest_cework.runner.parts import Parts


@pytest.mark.clause(*(ban.obligation for ban in awkward.BANS.values()))
def test_nothing_strays(lab: Lab, run: Run, parts: Parts) -> None:
    """No secret, and no text that is meant for one place, turns up in another."""
    unit = run.authored()
    unit.integrate(FAIL)
    unit.abandon()
    unit.prepare(attempt_id="attempt-2").expect("PREPARED")
    unit.start().expect("AUTHORING")
    unit.wait().expect("INTEGRATION_PENDING")
    run.status().expect("STATUS")
    traces = awkward.Traces(lab)
    for name, ban in awkward.BANS.items():
        with parts.judge(name, ban.obligation):
            assert ban.places(traces), f"expected a place to search for {name}; saw none"
            if found := awkward.breach(name, traces):
                raise found


@pytest.mark.clause("R12.1", "R14.2")
def test_text_arrives(lab: Lab, run: Run, parts: Parts) -> None:
    """Awkward text gets to where it belongs, and the search finds it there."""
    run.authored()
    traces = awkward.Traces(lab)
    with parts.judge("the packet", "R12.1"):
        prompts = [call.prompt for call in lab.agents.calls]
        whole = [prompt for prompt in prompts if lab.wording.packet in prompt]
        assert whole, f"expected {lab.wording.packet!r} as it was written; saw {prompts}"
    with parts.judge("the transcript", "R14.2"):
        logged = awkward.Ban("R14.2", [awkward.marker("transcript")], lambda seen: seen.files)
        assert logged.sightings(traces), "expected the worker's output in a log; saw it nowhere"
