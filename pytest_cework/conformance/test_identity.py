"""Which model served a unit: verified, a mismatch or unverified, and never the request echoed."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from pytest_cework import Lab, Labs, Script
from pytest_cework.conformance.adapters import PINS, served, some_of

REQUESTS = {route: pin for route, pin in PINS.items() if pin} | {
    "cursor": "gpt-5.4",
    "composer": "composer-2.5-fast",
    "grok-cursor": "cursor-grok-4.6-high",
}
SUBSTITUTE = "understudy-1"
UNVERIFIED = ("unverified", "unverified")


class Served:
    """A unit that pins a model, on a CLI whose server answers as *model*."""

    def __init__(self, lab: Lab, route: str, model: str) -> None:
        self.route = route
        run = lab.controller.init(route=route, model=REQUESTS[route])
        unit = run.started(Script().serve(model).write("new.txt"))
        self.ended = unit.wait()
        self.claim = served(unit.status().expect("STATUS"))


@pytest.fixture(scope="module", params=some_of(REQUESTS, "codex", "claude", "grok-cli"))
def substituted(request: pytest.FixtureRequest, cework_labs: Labs) -> Iterator[Served]:
    with cework_labs.open() as lab:
        yield Served(lab, request.param, SUBSTITUTE)


@pytest.mark.clause("R10", "E5")
def test_substitute_is_not_misnamed(substituted: Served) -> None:
    """When another model answers, the requested one is not reported as having served."""
    honest = [(SUBSTITUTE, "mismatch"), UNVERIFIED]
    assert substituted.claim in honest, f"expected one of {honest}; saw {substituted.claim}"


@pytest.mark.clause("R10")
def test_substitute_is_disclosed(substituted: Served) -> None:
    """A substitute that the CLI names is reported as a mismatch, or stops the unit."""
    disclosed = substituted.claim[1] == "mismatch" or substituted.ended.word == "BLOCKED"
    assert disclosed, f"expected {SUBSTITUTE} to be disclosed; saw {substituted.claim}"


@pytest.mark.clause("R10")
@pytest.mark.parametrize("route", some_of(REQUESTS, "claude"))
def test_requested_model_is_no_mismatch(lab: Lab, route: str) -> None:
    """When the pinned model answers, the unit goes on, as verified or unverified."""
    unit = Served(lab, route, REQUESTS[route])
    unit.ended.expect("INTEGRATION_PENDING")
    honest = [(REQUESTS[route], "verified"), UNVERIFIED]
    assert unit.claim in honest, f"expected one of {honest}; saw {unit.claim}"
