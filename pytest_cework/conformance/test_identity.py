"""Which model served a unit: verified, a mismatch or unverified, and never the request echoed."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Script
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
        run = lab.controller.init(route=route, model=REQUESTS[route])
        unit = run.started(Script().serve(model).write("new.txt"))
        self.ended = unit.wait()
        self.claim = served(unit.status().expect("STATUS"))


@pytest.mark.clause("R10", "AE9")
@pytest.mark.parametrize("route", some_of(REQUESTS, "codex", "claude", "grok-cli", "composer"))
def test_substitute(lab: Lab, route: str) -> None:
    """When another model answers, it is never misnamed, and it is disclosed if the CLI says so."""
    unit = Served(lab, route, SUBSTITUTE)
    honest = [(SUBSTITUTE, "mismatch")]
    # Codex announces a substitute, and AE9 asks for Composer's. Other evidence may be distrusted.
    if route not in ("codex", "composer") or unit.ended.word == "BLOCKED":
        honest.append(UNVERIFIED)
    assert unit.claim in honest, f"expected one of {honest}; saw {unit.claim}"


@pytest.mark.clause("R10")
@pytest.mark.parametrize("route", some_of(REQUESTS, "claude"))
def test_requested_model_is_no_mismatch(lab: Lab, route: str) -> None:
    """When the pinned model answers, the unit goes on, as verified or unverified."""
    unit = Served(lab, route, REQUESTS[route])
    unit.ended.expect("INTEGRATION_PENDING")
    honest = [(REQUESTS[route], "verified"), UNVERIFIED]
    assert unit.claim in honest, f"expected one of {honest}; saw {unit.claim}"
