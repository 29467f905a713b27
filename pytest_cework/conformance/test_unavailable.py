"""What rules a route out does so at every entrance, before anything is sent or committed."""

from __future__ import annotations

import json
from collections.abc import Callable

import pytest

from pytest_cework import Lab, Reply, Run
from pytest_cework.conformance.adapters import route_of
from pytest_cework.conformance.planning import (
    ENTRANCES,
    Host,
    expect,
    expect_keys,
    expect_mention,
    expect_stop,
    unit,
)
from pytest_cework.conformance.steps import FAILING
from pytest_cework.harness.fakes.receipts import write_receipt
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

ALL = ("init", *ENTRANCES)
RESTRICTED = ["keep the API", "no-network", "workspace-confinement"]


def at(obligation: str, *entrances: str) -> list[str]:
    return [f"{obligation}@{entrance}" for entrance in entrances]


def initiate(host: Host, restrictions: list[str]) -> Reply:
    egress = {"route": "codex", "intermediaries": [], "restrictions": restrictions}
    run = Run(host.controller, "by-hand", host.repo)
    return run.init(egress_json=json.dumps(egress))


def expect_ruled_out(host: Host, entrance: str, reply: Reply, *why: str) -> None:
    """A host goes native and says why. With no host behind it, the verb stops."""
    __tracebackhide__ = True
    if entrance in ("init", "run"):
        said = expect_stop(reply, "route-unavailable")["reason"]
    else:
        said = reply.expect("NATIVE")["disclosure"]
        expect_keys("the routes", reply, requested_route="codex", actual_route="native")
    expect_mention("the reason", said, *why)
    host.expect_no_trace()


def ask(host: Host, entrance: str, restrictions: list[str]) -> Reply:
    if entrance == "init":
        return initiate(host, restrictions)
    return host.enter(entrance, restrict=restrictions)


@pytest.mark.clause(*at("R36.1", *ALL))
def test_a_failed_receipt(lab: Lab, parts: Parts) -> None:
    """A route whose receipt is a failure, missing or another route's takes no work."""
    host = Host.routing(lab)
    host.route(use="codex").expect("EXTERNAL")
    write_receipt(lab.sandbox.home, "codex", enabled=False)
    for entrance in ALL:
        with parts.judge(entrance, f"R36.1@{entrance}"):
            expect_ruled_out(host, entrance, ask(host, entrance, []), "codex")
    with parts.judge("another route's", "R36.1@dispatch"):
        route_of(lab, "claude")
        (codex,), (claude,) = (lab.sandbox.home.rglob(f"{n}.json") for n in ("codex", "claude"))
        codex.write_bytes(claude.read_bytes())
        expect_ruled_out(host, "dispatch", host.dispatch(use="codex"), "codex")
    with parts.judge("none", "R36.1@dispatch"):
        route_of(lab, "composer")
        next(lab.sandbox.home.rglob("composer.json")).unlink()
        expect_keys("the route", host.dispatch(use="composer"), actual_route="native")


@pytest.mark.clause(*at("R42.3", *ALL), "E16")
def test_one_restriction_of_several(lab: Lab, parts: Parts) -> None:
    """A route must enforce every restriction that is required, on this version of its CLI."""
    host = Host.routing(lab)
    write_receipt(lab.sandbox.home, "codex", enforced=RESTRICTED[1:])
    host.route(use="codex", restrict=RESTRICTED).expect("EXTERNAL")
    (file,) = lab.sandbox.home.rglob("codex.json")
    earned = file.read_text()
    for key, value in (("cli_version", "0.0.1"), ("os", "plan9"), ("outcome", "fail")):
        receipt = json.loads(earned)
        receipt["probes"]["no-network"][key] = value
        file.write_text(json.dumps(receipt))
        with parts.judge(f"a probe whose {key} is {value}", "R42.3@dispatch"):
            expect_ruled_out(host, "dispatch", ask(host, "dispatch", RESTRICTED), "no-network")
    write_receipt(lab.sandbox.home, "codex", enforced=["no-network"])
    for entrance in ALL:
        with parts.judge(entrance, f"R42.3@{entrance}"):
            expect_ruled_out(host, entrance, ask(host, entrance, RESTRICTED), RESTRICTED[2])


@pytest.mark.clause(*at("R42.5", "init", "dispatch", "run"))
def test_a_misspelt_restriction(lab: Lab, parts: Parts) -> None:
    """A near miss of an enforceable restriction is refused, and not taken for free text."""
    host = Host.routing(lab)
    host.route(use="codex", restrict=["keep the API"]).expect("EXTERNAL")
    misses = {"init": "no-netwrok", "dispatch": "Workspace_Confinement", "run": "no network access"}
    for entrance, miss in misses.items():
        with parts.judge(entrance, f"R42.5@{entrance}"):
            expect_stop(ask(host, entrance, ["keep the API", miss]), "bad-restriction")
            host.expect_no_trace()


@pytest.mark.clause(*at("R2.7", "dispatch", "run"))
def test_an_exclusion(lab: Lab, parts: Parts) -> None:
    """What the user has excluded gets no work, whoever asks for it. A misspelt name is refused."""
    host = Host.routing(lab)
    host.route(use="codex", exclude="grok").expect("EXTERNAL")
    for entrance, name in (("carrier", "R2.7@dispatch"), ("run", "R2.7@run")):
        with parts.judge(entrance, name):
            reply = host.enter(entrance, exclude=["grok", "codex"])
            expect_ruled_out(host, entrance, reply, "excluded")
    with parts.judge("misspelt", "R2.7@dispatch"):
        expect_stop(host.dispatch(use="codex", exclude=["grok", "codx"]), "bad-route")
        host.expect_no_trace()


def stage(host: Host, path: str) -> None:
    host.repo.write(path, "mine\n")
    host.repo.git("add", path)


DIRT: dict[str, tuple[str, str, Callable[[Host, str], object]]] = {
    "an untracked file named like the plan": (
        "dispatch",
        PLAN + ".bak",
        lambda host, path: host.repo.write(path, "mine\n"),
    ),
    "a staged file beside the plan": ("run", "docs/plans/notes.md", stage),
    "a deleted file": ("carrier", "run.sh", lambda host, path: (host.repo / path).unlink()),
    "a plan that is not the work": ("brief", PLAN, lambda host, path: None),
}


@pytest.mark.clause(*at("R13.1", "dispatch", "run"), *at("R39.3", "dispatch", "run"), "AE6.2")
def test_dirt_beside_the_plan(lab: Lab, parts: Parts) -> None:
    """With any dirt but the plan's, nothing is sent, committed or disturbed."""
    host = Host.routing(lab)
    host.repo.write(PLAN, unit("U1") + "Edited.\n")
    host.route(use="codex").expect("EXTERNAL")
    for name, (entrance, path, soil) in DIRT.items():
        host.repo.write(PLAN, unit("U1") + "Edited.\n")
        soil(host, path)
        before, verb = host.repo.snapshot(), "run" if entrance == "run" else "dispatch"
        with parts.judge(name, f"R13.1@{verb}", f"R39.3@{verb}", "AE6.2"):
            expect_ruled_out(host, entrance, host.enter(entrance), path)
            host.repo.assert_unchanged(before)
        host.repo.git("reset", "--quiet", "--hard", host.base)
        host.repo.git("clean", "--quiet", "--force")


@pytest.mark.clause(*at("R36.2", "start", "dispatch"), "R42.3@dispatch")
def test_a_receipt_that_lapses(lab: Lab, parts: Parts) -> None:
    """A route is qualified for each worker, not once for the run."""
    host = Host.routing(lab)
    write_receipt(lab.sandbox.home, "codex", enforced=["no-network"])
    host.script("U1", FAILING)
    run = host.handle(host.dispatch(use="codex", restrict="no-network").expect("AUTHORING"))
    run.unit().wait().expect("BLOCKED")
    by_hand = run.unit("U9")
    by_hand.prepare().expect("PREPARED")
    write_receipt(lab.sandbox.home, "codex", enabled=False, enforced=["no-network"])
    with parts.judge("between prepare and start", "R36.2@start"):
        expect_stop(by_hand.start(), "route-unavailable")
    with parts.judge("before a retry", "R36.2@dispatch"):
        expect_stop(host.dispatch(unit_id="U1", retry=True), "route-unavailable")
    write_receipt(lab.sandbox.home, "codex")
    with parts.judge("a restriction, before a retry", "R42.3@dispatch"):
        expect_stop(host.dispatch(unit_id="U1", retry=True), "route-unavailable")
    write_receipt(lab.sandbox.home, "codex", enforced=["no-network"])
    with parts.judge("once it is earned again", "R36.2@dispatch"):
        host.dispatch(unit_id="U1", retry=True).expect("AUTHORING")
        run.unit().wait()
        expect("the units sent", host.sent, ["U1", "U1"])


@pytest.mark.clause("R2.1@dispatch", "R4.1@dispatch", "R21.10")
def test_nothing_to_send(lab: Lab, parts: Parts) -> None:
    """Work that no route can take goes native, and work that is finished begins no run."""
    host = Host.routing(lab)
    with parts.judge("a plan with no units, and no route", "R2.1@dispatch"):
        notes = host.private("notes.md", "# Notes\n")
        host.route(plan=notes).expect("NATIVE")
        host.dispatch(plan=notes).expect("NATIVE")
    with parts.judge("every unit is done", "R21.10"):
        host.dispatch(use="codex", done="U1").expect("NOOP")
        host.expect_no_trace()
    with parts.judge("no repository", "R4.1@dispatch"):
        reply = host.dispatch(use="codex", plan=host.repo / PLAN, cwd=lab.sandbox.tmp)
        expect_ruled_out(host, "dispatch", reply, "repository")
    host.repo.git("switch", "--quiet", "--detach")
    with parts.judge("no branch", "R4.1@dispatch"):
        expect_ruled_out(host, "dispatch", host.dispatch(use="codex"), "branch")
