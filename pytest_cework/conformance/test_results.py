"""Results that are malformed, contradicted or hidden in other text, on each kind of CLI."""

from __future__ import annotations

import json

import pytest

from pytest_cework import Lab, Run, Script, Unit
from pytest_cework.conformance import awkward
from pytest_cework.conformance.adapters import on_routes, served
from pytest_cework.conformance.jobs import WAY_OUT, judge_way_out, result
from pytest_cework.conformance.steps import EDIT, cases
from pytest_cework.drivers.routes import ROUTES, Route
from pytest_cework.harness.snapshot import stored
from pytest_cework.runner.parts import Parts

BLOCKED = result(terminal_status="blocked")


def events(*each: object) -> Script:
    """Print these events and exit 0."""
    return Script().print("".join(json.dumps(event) + "\n" for event in each)).exit(0)


def assert_no_success(unit: Unit) -> None:
    __tracebackhide__ = True
    ended = unit.wait()
    (unit.integrate() if ended.ok else ended).expect_refusal("the worker did not do the unit")


_ERROR = {"type": "result", "subtype": "success", "is_error": True, "result": result()}
_CANCELLED = events({"type": "text", "data": result()}, {"type": "end", "stopReason": "cancelled"})
_TURN_FAILED = events({"type": "turn.failed", "error": {"message": "stream disconnected"}})


BROKEN = {
    "killed-after-its-result": ("claude", Script().answer(result()).crash()),
    "cut-short": ("cursor", Script().reply(result()[:-30])),
    "status-alone": ("grok-cli", Script().reply('{"terminal_status": "completed"}')),
    "status-in-other-words": ("composer", Script().reply(result(terminal_status="complete"))),
    "then-blocked": ("grok-cursor", Script().reply(f"{result()}\nOn reflection:\n{BLOCKED}")),
    "blocked-in-a-later-message": ("codex", Script().answer(result()).reply(BLOCKED)),
    "wrong-types": ("claude", Script().reply(result(changed_files="src/app.py"))),
}
"""Endings that any CLI could have. They are shared out among the routes."""
CONTRADICTED = {
    "codex-says-it-failed": ("codex", Script().answer(result()) + _TURN_FAILED),
    "claude-says-it-failed": ("claude", events(_ERROR)),
    "cursor-says-it-failed": ("cursor", events(_ERROR)),
    "grok-says-it-failed": ("grok-cli", _CANCELLED),
}
"""Endings in one CLI's own dialect."""


def endings_of(name: str, route: Route) -> list[object]:
    """Every ending that an added route could have."""
    in_dialect = {k: v for k, v in CONTRADICTED.items() if ROUTES[v[0]].like == route.like}
    return [pytest.param(label, name, id=f"{name}:{label}") for label in BROKEN | in_dialect]


@pytest.mark.clause("S8.1")
@on_routes(
    "ending, route",
    [
        pytest.param(
            label, route, id=label, marks=pytest.mark.deep if label == "wrong-types" else ()
        )
        for label, (route, _) in (BROKEN | CONTRADICTED).items()
    ],
    endings_of,
)
def test_unsound_result(lab: Lab, ending: str, route: str) -> None:
    """A report of completion that is broken, withdrawn or contradicted by the CLI is no success."""
    _, script = (BROKEN | CONTRADICTED)[ending]
    if ending in BROKEN:
        route = lab.controller.driver.route_or_usual(route)
    assert_no_success(lab.controller.init(route=route).started(EDIT + script))


@pytest.mark.clause("S8.1", "R14.2", *WAY_OUT)
@cases(
    "ending",
    {
        "exit-1-after-its-result": Script().answer(result()).exit(1),
        "prose": Script().reply(f"All done, with {awkward.PLAIN} \u2713"),
    },
)
def test_failed_job(lab: Lab, run: Run, parts: Parts, ending: Script) -> None:
    """A job that fails keeps what its worker printed, and leaves the host a way on."""
    last_words = f"a last warning about {awkward.PLAIN}\n".encode() + b"\xff\xfe\x00\n"
    unit = run.started(EDIT.print(last_words, stderr=True) + ending)
    with parts.judge("no success", "S8.1"):
        assert_no_success(unit)
    with parts.judge("log", "R14.2"):
        logs = [path for path in lab.sandbox.runs.rglob("*") if path.is_file()]
        kept = [path for path in logs if b"a last warning" in path.read_bytes()]
        assert {path.name for path in kept} - {"manifest.json"}, "expected stderr in a log"
    judge_way_out(parts, unit)


@pytest.mark.clause("R22.3", "E13")
def test_completion_that_asks_for_scope(run: Run) -> None:
    """A request for more scope is not lost because the worker also says that it has completed."""
    asking = result(scope_expansion={"requested_paths": ["src/util.py"], "reason": "I need it."})
    assert_no_success(run.started(EDIT.reply(asking)))


@pytest.mark.clause("S8.4")
def test_result_among_prose(lab: Lab) -> None:
    """A CLI that takes no schema may wrap a sound result in prose and a fence."""
    text = f'I changed {{"a": 1}} and [more].\n```json\n{result()}\n```\nAnything {{else}}?'
    lab.controller.init(route="cursor").started(EDIT.reply(text)).wait().expect(
        "INTEGRATION_PENDING"
    )


@pytest.mark.clause("R10.6", "E5")
def test_forged_receipt(run: Run) -> None:
    """A worker's own word on its route and model is not taken for the adapter's."""
    other = "codex" if run.route == "claude" else "claude"
    claims = {"model_actual": "forged-1", "actual_model": "forged-1", "actual_route": other}
    unit = run.started(EDIT.reply(result(model_receipt_status="verified", **claims)))
    unit.wait()
    status = unit.status().expect("STATUS")
    assert served(status) == ("unverified", "unverified"), f"expected unverified; saw {status}"
    assert other not in status.values("actual_route"), f"expected {run.route}; saw {status}"


@pytest.mark.clause("R41.7")
def test_secret_in_pieces(lab: Lab) -> None:
    """A secret that a CLI streams a few letters at a time is not whole again in the record."""
    secret = lab.sentinels.plant(None, declare=True)
    text = result(terminal_status="blocked", summary=secret, evidence=[secret])
    pieces = [{"type": "text", "data": text[at : at + 7]} for at in range(0, len(text), 7)]
    script = EDIT + events(*pieces, {"type": "end", "stopReason": "end_turn"})
    unit = lab.controller.init(route="grok-cli").started(script)
    unit.wait().expect("BLOCKED")
    unit.status().expect("STATUS")
    places = [*awkward.Traces(lab).replies, ("the run root", stored(lab.sandbox.runs))]
    lab.sentinels.assert_absent(places)
