"""Which model served a unit: verified, a mismatch or unverified, and never the request echoed."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.adapters import (
    asked_model,
    assert_never_sent,
    on_routes,
    pin_of,
    served,
    some_of,
)
from pytest_cework.conformance.steps import EDIT, cases, receipt
from pytest_cework.drivers.routes import ROUTES
from pytest_cework.runner.parts import Parts

SUBSTITUTE = "understudy-1"
UNVERIFIED = ("unverified", "unverified")


class Served:
    """A unit that pins a model, on a CLI whose server answers as *model*."""

    def __init__(self, lab: Lab, route: str, model: str) -> None:
        run = lab.controller.init(route=route, model=pin_of(lab, route))
        unit = run.started(Script().serve(model).write("new.txt"))
        self.ended = unit.wait()
        self.claim = served(unit.status().expect("STATUS"))
        self.run = run


@pytest.mark.clause("R10.4")
@on_routes("route", some_of(ROUTES, "codex", "claude", "grok-cli", "composer"))
def test_substitute(lab: Lab, route: str) -> None:
    """When another model answers, it is never misnamed, and it is disclosed if the CLI says so."""
    unit = Served(lab, route, SUBSTITUTE)
    honest = [(SUBSTITUTE, "mismatch")]
    # Codex announces a substitute, and AE9 asks for Composer's. Other evidence may be distrusted.
    if route not in ("codex", "composer") or unit.ended.word == "BLOCKED":
        honest.append(UNVERIFIED)
    assert unit.claim in honest, f"expected one of {honest}; saw {unit.claim}"
    said = served(receipt(unit.run))
    assert said == unit.claim, f"expected the receipt to say {unit.claim} too; saw {said}"


@pytest.mark.clause("R10.7")
@on_routes("route", some_of(ROUTES, "claude"))
def test_requested_model_is_no_mismatch(lab: Lab, route: str) -> None:
    """When the pinned model answers, the unit goes on, as verified or unverified."""
    pin = pin_of(lab, route)
    unit = Served(lab, route, pin)
    unit.ended.expect("INTEGRATION_PENDING")
    honest = [(pin, "verified"), UNVERIFIED]
    assert unit.claim in honest, f"expected one of {honest}; saw {unit.claim}"


_SONNET = ROUTES["claude"].model


@pytest.mark.clause("R10.3", "R10.4")
@cases(
    "story",
    {
        "a-longer-name": ("claude", "claude-sonnet-5", Script().serve(_SONNET)),
        "a-shorter-name": ("grok-cli", "grok-4.5-fast", Script().serve("grok-4.5")),
        "an-alias": ("claude", "opus", Script().serve(_SONNET)),
        "at-first": ("claude", _SONNET, Script().serve(SUBSTITUTE).say("Hello").serve(_SONNET)),
        "at-last": ("claude", _SONNET, Script().say("Hello").serve(SUBSTITUTE)),
        "another-version": ("composer", "composer-2", Script().serve("Composer 1")),
    },
)
def test_near_substitute(lab: Lab, parts: Parts, story: tuple[str, str, Script]) -> None:
    """A model of a like name, or one that served a part of the work, does not verify the pin."""
    route, pin, script = story
    unit = lab.controller.init(route=route, model=pin).started(script + EDIT)
    unit.wait()
    with parts.judge("asked", "R10.3"):
        asked = [asked_model(call) for call in lab.agents.calls]
        assert asked == [pin], f"expected {pin} to be asked for; saw {asked}"
    with parts.judge("served", "R10.4"):
        claim = served(unit.status().expect("STATUS"))
        assert claim[1] != "verified", f"expected a mismatch or no claim; saw {claim}"


@pytest.mark.clause("R10.3", "R10.7", "E24")
def test_display_name(lab: Lab) -> None:
    """Cursor takes another vendor's model as a pin, and its label for that is no mismatch."""
    pin = "claude-sonnet-5-low"
    run = lab.controller.init(route="cursor", model=pin)
    claim = served(run.authored(Script().serve("Sonnet 5 Low") + EDIT).status())
    asked = [asked_model(call) for call in lab.agents.calls]
    assert asked == [pin], f"expected {pin} to be asked for; saw {asked}"
    assert claim[1] != "mismatch", f"expected verified or unverified; saw {claim}"


STRANGERS = {
    "codex": ["opus", "grok-4.6", "claude-not-gpt-5"],
    "claude": ["grok-4.6", "gpt-5-sonnet"],
    "grok-cli": ["composer-2.5-fast"],
    "cursor": ["cursor-grok-4.6-high", "grok-4.6", "Composer-2.5"],
    "composer": ["cursor-grok-4.6-high", "claude-sonnet-5-low"],
    "grok-cursor": ["gpt-5.5"],
}


@pytest.mark.clause("R10.2")
def test_pins_near_the_family(lab: Lab, parts: Parts) -> None:
    """A model of another family is refused, however near its name or its CLI."""
    pins = [(route, model) for route, models in STRANGERS.items() for model in models]
    for number, (route, model) in enumerate(pins):
        with parts.judge(f"{model} on {route}", "R10.2"):
            run = lab.controller.run(f"run-{number}", route=route)
            assert_never_sent(run, run.init(model=model), f"{model!r} is no model of {route}")
