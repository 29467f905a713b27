import json
import os
from functools import partial

import pytest

from cework.protocol.errors import Refusal
from cework.routes.capability import Qualification
from cework.routing import decision as routing
from cework.routing import sanction
from cework.routing.candidates import Candidate, spelled
from cework.routing.carrier import Carrier, parse

ENGINE = {"mode": "prefer", "target": "codex", "model": None, "source": "lfg turn"}


def carrier(**changes):
    return f"mode:return-to-caller implementation_engine:{json.dumps(ENGINE | changes)}"


def decide(names, *, usable="codex claude grok-cli cursor composer", mode="prefer", **situation):
    def qualify(candidate):
        return Qualification(candidate.route in usable.split(), "absent", enforced=["no-network"])

    wish = routing.Wish(mode, [spelled(name) for name in names.split()], "current-task")
    return routing.resolve(wish, routing.Situation(**situation), qualify)


def outcomes(decision):
    return " ".join(verdict.outcome for verdict in decision.verdicts)


@pytest.mark.parametrize(
    ("text", "route", "model"),
    [
        ("Codex", "codex", None),
        ("codex@default", "codex", None),
        ("grok", "grok-cli", None),
        ("cursor", "cursor", None),
        ("cursor:composer", "composer", None),
        ("cursor:composer-2.5", "composer", "composer-2.5"),
        ("cursor:grok", "grok-cursor", None),
        ("cursor:claude-sonnet-5-low", "cursor", "claude-sonnet-5-low"),
    ],
)
def test_route_spellings(text, route, model):
    assert spelled(text) == Candidate(route, model)


def test_the_first_qualified_candidate_ends_the_walk():
    decision = decide("cursor composer codex", usable="composer codex")
    assert outcomes(decision) == "unavailable selected not-tried"
    assert (decision.binding.target, decision.egress.intermediaries) == ("composer", ["cursor"])
    assert "Requested cursor (prefer). Not used: cursor: absent." in decision.disclosure()


@pytest.mark.parametrize(
    ("host", "name", "outcome"),
    [
        ("cursor", "cursor", "same-host"),
        ("cursor", "composer", "selected"),
        ("cursor:composer", "cursor", "same-host"),
        ("cursor:composer-2", "composer", "same-host"),
        ("cursor:composer", "cursor:claude-sonnet-5-low", "selected"),
        ("claude:opus", "claude:opus", "same-host"),
        ("claude:haiku", "claude:opus", "selected"),
    ],
)
def test_same_host(host, name, outcome):
    decision = decide(name, host=spelled(host), mode="require")
    assert outcomes(decision) == outcome
    assert (decision.fallback_reason, decision.unmet) == (None, False)


@pytest.mark.parametrize(
    ("excluded", "names"),
    [
        ("grok", "grok cursor:grok"),
        ("grok-cli", "grok"),
        ("cursor", "cursor composer cursor:grok"),
        ("claude", "claude cursor:claude-sonnet-5 cursor:sonnet-5"),
        ("codex", "codex"),
    ],
)
def test_an_exclusion_covers_every_way_to_that_recipient(excluded, names):
    assert set(outcomes(decide(names, excluded=[excluded])).split()) == {"excluded"}


@pytest.mark.parametrize(
    ("name", "situation", "reason"),
    [
        ("codex", {"restrictions": ["no-network", "git-confinement"]}, "enforce git-confinement"),
        ("codex", {"obstacle": "dirt"}, "dirt"),
    ],
)
def test_an_unavailable_requirement_is_unmet(name, situation, reason):
    decision = decide(name, mode="require", **situation)
    assert (decision.egress, decision.unmet) == (None, True)
    assert reason in decision.fallback_reason


@pytest.mark.parametrize("name", ["codex:claude-opus", "codex:--oss"])
def test_a_pin_outside_the_family_leaves_a_requirement_unmet(name, monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    wish = routing.Wish("require", [spelled(name)], "current-task")
    decision = routing.resolve(
        wish, routing.Situation(), partial(sanction.qualify, checkout=tmp_path)
    )
    assert (decision.egress, decision.unmet) == (None, True)
    assert "does not serve a model" in decision.fallback_reason


def test_free_text_is_recorded_and_disclosed_as_cooperative():
    decision = decide("codex", restrictions=["no-network", "add no dependency"])
    assert decision.egress.cooperative == ["add no dependency"]
    assert "cooperative, not enforced: add no dependency" in decision.disclosure()


@pytest.mark.parametrize("text", ["no-netwrok", "No Network", "no_network_access", "confinement"])
def test_a_near_miss_of_a_restriction_is_refused(text):
    with pytest.raises(Refusal, match="did you mean"):
        decide("codex", restrictions=[text])


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("cursor:o3", "excluded"),
        ("cursor:never-heard-of", "excluded"),
        ("cursor:sonnet-5", "selected"),
    ],
)
def test_a_model_behind_cursor_must_be_shown_not_to_be_excluded(name, outcome):
    assert outcomes(decide(name, excluded=["codex"])) == outcome


def test_native_can_end_a_list():
    decision = decide("codex native claude", usable="claude", mode="require")
    assert outcomes(decision) == "unavailable selected not-tried"
    assert (decision.egress, decision.unmet, decision.binding.target) == (None, False, "codex")
    assert decide("native").disclosure() is None


@pytest.mark.parametrize("engine", [None, spelled("claude:opus").binding("require", 'a "b" }')])
@pytest.mark.parametrize("run_id", [None, "run-123"])
def test_a_carrier_round_trips(engine, run_id):
    written = Carrier("docs/my  plan.md", engine, run_id)
    assert parse(str(written)) == written


@pytest.mark.parametrize(
    "text",
    [
        "",
        "plan.md",
        "mode:return-to-callers plan.md",
        "mode:return-to-caller",
        "mode:return-to-caller implementation_run:../x plan.md",
        "mode:return-to-caller implementation_run: plan.md",
        "mode:return-to-caller implementation_run:a implementation_run:b plan.md",
        carrier().replace("implementation_engine", "implementation_run:a implementation_engine"),
        carrier(),
        carrier() + "plan.md",
        carrier() + " plan.md\nand more",
        carrier()[:-1] + " plan.md",
        carrier()[:-1] + ',"mode":"require"} plan.md',
        carrier().replace('"model": null, ', "") + " plan.md",
        carrier().replace("implementation_engine", "implementation_engin") + " plan.md",
        *(
            carrier(**change) + " plan.md"
            for change in ({"mode": "off"}, {"target": "x"}, {"model": 5}, {"source": ""}, {"x": 1})
        ),
    ],
)
def test_a_malformed_carrier_is_refused(text):
    with pytest.raises(Refusal, match="bad carrier"):
        parse(text)
