"""The decision itself, case by case: whose word counts, which candidate, which configuration."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import pytest

from pytest_cework import Lab, Reply
from pytest_cework.conformance.planning import (
    LOCAL,
    SHARED,
    Host,
    carrier,
    expect,
    expect_keys,
    expect_mention,
    expect_stop,
)
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own


class Case(NamedTuple):
    judges: str
    given: Mapping[str, object]
    wanted: str


def judged(cases: Mapping[str, Case]) -> pytest.MarkDecorator:
    return pytest.mark.clause(*(name for case in cases.values() for name in case.judges.split()))


def walk(reply: Reply) -> str:
    """Each candidate, with its pin and what became of it."""
    return ", ".join(
        ":".join(filter(None, [each["route"], each["model"]])) + " " + each["outcome"]
        for each in reply["candidates"]
    )


def decision(reply: Reply) -> str:
    """The word, who asked and how strongly, and the walk."""
    binding = reply["implementation_engine_binding"]
    if binding is None:
        return reply.word
    return f"{reply.word} {binding['source']} {binding['mode']}: {walk(reply)}"


CALLER = carrier("claude", "require", "opus", source="nightly")
SOURCES = {
    "configuration alone": Case("R3.2 R3.3", {}, "EXTERNAL config require: codex:gpt-5.5 selected"),
    "a caller": Case("R2.3", {"carrier": CALLER}, "EXTERNAL nightly require: claude:opus selected"),
    "a standing preference over a caller's requirement": Case(
        "R2.6",
        {"standing_use": "cursor", "carrier": CALLER},
        "EXTERNAL standing-instruction prefer: cursor selected",
    ),
    "a strict task over both": Case(
        "R2.2 R2.6 R6.1",
        {"only": "composer", "standing_use": "cursor", "carrier": CALLER},
        "EXTERNAL current-task require: composer selected",
    ),
    "a task that asks for native work": Case(
        "R2.2", {"use": "native", "carrier": CALLER}, "NATIVE"
    ),
    "no pin or mode from below": Case(
        "R2.4 R2.5 R6.1", {"use": "codex"}, "EXTERNAL current-task prefer: codex selected"
    ),
    "no route from below the task": Case(
        "R2.5",
        {"use": "grok", "standing_use": "cursor", "carrier": CALLER},
        "NATIVE current-task prefer: grok-cli unavailable",
    ),
    "no route from below the caller": Case(
        "R2.5", {"carrier": carrier("grok")}, "NATIVE lfg prefer: grok-cli unavailable"
    ),
}


@judged(SOURCES)
def test_sources(lab: Lab, parts: Parts) -> None:
    """The highest source that names a route decides alone, with its own mode and model."""
    host = Host.routing(lab)
    host.agents.remove("grok")
    host.configure("require", "codex:gpt-5.5")
    for name, case in SOURCES.items():
        if parts.are_wanted(name, *case.judges.split()):
            with parts.judge(name, *case.judges.split()):
                expect("the decision", decision(host.route(**case.given)), case.wanted)


WALKS = {
    "the order given": Case(
        "R4.3 R10.1",
        {"use": ["grok", "codex:opus", "cursor", "claude", "codex"]},
        "grok-cli unavailable, codex:opus unavailable, cursor selected, claude not-tried, "
        "codex not-tried",
    ),
    "native in a list": Case(
        "R4.3",
        {"use": ["grok", "native", "codex"]},
        "grok-cli unavailable, native selected, codex not-tried",
    ),
    "the host's own model, and another": Case(
        "R9.1 R9.2",
        {"use": ["claude", "claude:opus", "claude:sonnet"], "host": "claude:opus"},
        "claude same-host, claude:opus same-host, claude:sonnet selected",
    ),
    "a pin where the host's model is unknown": Case(
        "R9.2", {"use": "codex:gpt-5.5", "host": "codex"}, "codex:gpt-5.5 selected"
    ),
    "a host that is Composer": Case(
        "R9.1 R9.2 R9.10",
        {"use": ["cursor:auto", "composer", "cursor:grok"], "host": "cursor:composer"},
        "cursor same-host, composer same-host, grok-cursor selected",
    ),
    "a host that is Grok in Cursor": Case(
        "R9.1 R9.10",
        {"use": ["cursor", "cursor:composer-2.5"], "host": "cursor:grok"},
        "cursor same-host, composer:composer-2.5 selected",
    ),
    "a host that is none of them": Case(
        "R9.2", {"use": "claude:default", "host": "other"}, "claude selected"
    ),
    "a maker that is not excluded": Case(
        "R2.7",
        {"use": ["native", "cursor:sonnet-5"], "exclude": ["native", "codex"]},
        "native excluded, cursor:sonnet-5 selected",
    ),
    "an excluded intermediary": Case(
        "R2.7",
        {"use": ["composer", "cursor:grok", "cursor", "claude"], "exclude": "Cursor"},
        "composer excluded, grok-cursor excluded, cursor excluded, claude selected",
    ),
    "an excluded target by any route": Case(
        "R2.7",
        {"use": ["cursor:grok", "cursor:grok-4", "composer"], "exclude": "grok"},
        "grok-cursor excluded, grok-cursor:grok-4 excluded, composer selected",
    ),
    "excluded makers behind Cursor": Case(
        "R2.7",
        {
            "use": ["cursor:o3", "cursor:sonnet-5", "cursor:mystery", "claude", "cursor"],
            "exclude": ["codex", "claude"],
        },
        "cursor:o3 excluded, cursor:sonnet-5 excluded, cursor:mystery excluded, claude excluded, "
        "cursor selected",
    ),
}


@judged(WALKS)
def test_candidates(lab: Lab, parts: Parts) -> None:
    """Candidates are walked in order, past the host and the excluded. Each skip is disclosed."""
    host = Host.routing(lab)
    host.agents.remove("grok")
    for name, case in WALKS.items():
        if parts.are_wanted(name, *case.judges.split()):
            with parts.judge(name, *case.judges.split()):
                reply = host.route(**case.given)
                expect("the candidates", walk(reply), case.wanted)
                expect_told_of_each_skip(reply)


def expect_told_of_each_skip(reply: Reply) -> None:
    __tracebackhide__ = True
    candidates = reply["candidates"]
    first = {"requested_route": candidates[0]["route"], "requested_model": candidates[0]["model"]}
    if first["requested_route"] != "native":
        expect_keys("the request", reply, **first)
    skipped = [each for each in candidates if each["outcome"] in ("unavailable", "excluded")]
    for key in ("fallback_reason", "disclosure"):
        for each in skipped:
            expect_mention(f"the {key}", reply[key], each["route"], each["reason"].rstrip("."))


PREFER, TEAM = "work_engine_mode: prefer\n", "work_engine_preferences: [claude, cursor]\n"
FILES = {
    "a local list replaces the team's": Case(
        "R3.4",
        {LOCAL: PREFER + "work_engine_preferences: [codex]", SHARED: TEAM},
        "EXTERNAL config prefer: codex selected",
    ),
    "so does a local target": Case(
        "R3.2 R3.4",
        {LOCAL: "work_engine_mode: require\nwork_engine_target: composer", SHARED: TEAM},
        "EXTERNAL config require: composer selected",
    ),
    "and an empty list": Case(
        "R3.4", {LOCAL: PREFER + "work_engine_preferences: []", SHARED: TEAM}, "NATIVE"
    ),
    "each entry has its own pin": Case(
        "R3.3",
        {
            LOCAL: PREFER + "work_engine_preferences:\n- harness: codex\n"
            "- {harness: claude, model: haiku}",
            SHARED: "work_engine_target: codex\nwork_engine_model: gpt-5.5",
        },
        "EXTERNAL config prefer: codex selected, claude:haiku not-tried",
    ),
    "an empty key is no key": Case(
        "R3.2 R3.4",
        {LOCAL: "work_engine_mode: Require\nwork_engine_preferences: ~", SHARED: TEAM},
        "EXTERNAL config require: claude selected, cursor not-tried",
    ),
    "a bad entry is dropped whole, and no other": Case(
        "R3.5",
        {
            LOCAL: PREFER + "work_engine_preferences:\n- {harness: claude, modle: haiku}\n"
            "- codx\n- cursor:composer",
            SHARED: TEAM,
        },
        "EXTERNAL config prefer: composer selected",
    ),
    "a list of bad entries is not the team's": Case(
        "R3.5", {LOCAL: PREFER + "work_engine_preferences: [codx]", SHARED: TEAM}, "NATIVE"
    ),
    "another skill's keys": Case(
        "R3.5", {LOCAL: "mode: prefer\nwork_engine_mod: prefer\n" + TEAM}, "NATIVE"
    ),
    "no mode is off": Case("R2.1", {LOCAL: TEAM}, "NATIVE"),
    "a misspelt mode is off": Case("R3.5", {LOCAL: "work_engine_mode: of\n" + TEAM}, "NATIVE"),
    "a tracked mode beside a local list": Case(
        "R8.2", {LOCAL: TEAM, SHARED: "work_engine_mode: require"}, "NATIVE"
    ),
}


@judged(FILES)
def test_configuration(lab: Lab, parts: Parts) -> None:
    """Each key comes from the local file or else the team's, from any folder of the checkout."""
    host = Host.routing(lab)
    for name, case in FILES.items():
        if parts.are_wanted(name, *case.judges.split()):
            host.repo.commit({file: str(case.given.get(file, "")) for file in (LOCAL, SHARED)})
            with parts.judge(name, *case.judges.split()):
                host.require_routes(case.wanted)
                reply = host.controller.call("route", cwd=host.repo / "src")
                expect("the decision", decision(reply), case.wanted)


@pytest.mark.clause("R3.1", "R3.5", "R5.2@route", "R5.4")
def test_policy(lab: Lab, parts: Parts) -> None:
    """Only a requirement that nothing meets is stopped, and only where the user has said so."""
    host = Host.routing(lab)
    host.agents.remove("grok")
    host.base = host.repo.commit({SHARED: "work_engine_on_unavailable: stop\n"})
    host.configure("off", "claude")
    with parts.judge("off leaves a caller's binding", "R3.1"):
        expect_keys("the route", host.route(carrier=carrier("codex")), actual_route="codex")
    with parts.judge("the team's file says stop", "R5.2@route"):
        reply = host.route(only=["grok", "codex"], exclude="codex", caller_mode="headless")
        expect_keys("the author", reply.expect("BLOCKED"), actual_route=None)
    with parts.judge("the flag says go on", "R5.4"):
        host.route(only="grok", on_unavailable="native").expect("NATIVE")
    with parts.judge("the host is what is required", "R5.4"):
        host.route(only=["grok", "codex"], host="codex", caller_mode="headless").expect("NATIVE")
    with parts.judge("the local file says go on", "R5.4"):
        host.repo.write(LOCAL, "work_engine_on_unavailable: native\n")
        host.route(only="grok", caller_mode="headless").expect("NATIVE")
    with parts.judge("the checkout's file, from elsewhere", "R5.2@route"):
        host.configure("require", "grok")
        away = {"repo": host.repo.path, "cwd": lab.sandbox.tmp}
        host.route(caller_mode="headless", **away).expect("BLOCKED")
    with parts.judge("a list with no valid route", "R5.2@route"):
        host.repo.write(LOCAL, "work_engine_mode: require\nwork_engine_target: codx")
        host.route(caller_mode="headless").expect("BLOCKED")
    with parts.judge("a file that is no YAML", "R3.5"):
        host.repo.write(LOCAL, f"{PREFER}\tx: [")
        expect_stop(host.dispatch(), "bad-config")
    with parts.judge("a file that cannot be read", "R3.5"):
        host.repo.write(LOCAL, f"work_engine_mode: off\n{PREFER}{TEAM}")
        expect_stop(host.dispatch(), "bad-config")
        host.expect_no_trace()


@pytest.mark.clause("R8.2@dispatch", "R8.2@run", "R2.1@run")
def test_planted_configuration(lab: Lab, parts: Parts) -> None:
    """A local file that came with the repository turns nothing on; the user's own does."""
    host = Host.routing(lab)
    with parts.judge("none at all", "R2.1@run"):
        expect_stop(host.run(use=None), "no-route")
    host.configure("prefer", "codex")
    with parts.judge("the user's own", "R8.2@run"):
        expect_keys("the route", host.run(use=None, dry_run=True), actual_route="codex")
    host.repo.git("add", "--force", LOCAL)
    host.base = host.repo.commit()
    with parts.judge("added by force", "R8.2@run"):
        expect_stop(host.run(use=None), "no-route")
        host.expect_no_trace()
    folder = (host.repo / LOCAL).parent
    folder.symlink_to(folder.rename(host.repo / "tools").name)
    host.base = host.repo.commit()
    with parts.judge("behind a tracked link", "R8.2@dispatch"):
        host.dispatch().expect("NATIVE")
        host.expect_no_trace()
