"""Where the user's own set-up of a CLI sends the work: that is the recipient, or nothing is sent.

No fake connects to anything. The addresses only have to arrive in the right places.
"""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_cework import Call, Lab, Reply, Script
from pytest_cework.conformance import awkward, confinement
from pytest_cework.conformance.planning import Host, expect, expect_mention, expect_silence
from pytest_cework.conformance.setups import (
    DISCLOSED,
    FOREIGN,
    KEY,
    OTHER,
    OURS,
    SENT,
    Setup,
    arranged,
)
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.fakes.receipts import write_receipt
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

RESTRICTIONS = [
    "workspace-confinement",
    "git-confinement",
    "no-network",
    "fixed-recipient",
    "hidden-credentials",
    "read-confinement",
]


def confined_host(lab: Lab) -> Host:
    host = Host.routing(lab)
    host.repo.write(".git/info/exclude", ".claude/\n.codex/\n")
    for route in ("codex", "claude", "grok-cli", "cursor"):
        write_receipt(lab.sandbox.home, route, enforced=RESTRICTIONS)
    return host


def expect_disclosed(reply: Reply, setup: Setup) -> None:
    __tracebackhide__ = True
    expect_mention("the recipients", reply["egress"]["recipients"], *setup.to)
    expect_mention("the disclosure", reply["disclosure"], *setup.to)
    expect_silence("the recipients", reply["egress"]["recipients"], OTHER)


@pytest.mark.clause("R11.40", "R41.7")
def test_disclosed(lab: Lab, parts: Parts) -> None:
    """The user's own endpoint is disclosed as the recipient, or the route is unavailable."""
    host = confined_host(lab)
    for label, setup in DISCLOSED.items():
        if parts.are_wanted(label, "R11.40"):
            with parts.judge(label, "R11.40"), arranged(host, setup):
                plan, place = host.repo / PLAN, host.repo / setup.typed_in
                reply = host.route(use=setup.use, plan=plan, cwd=place)
                if reply.expect("EXTERNAL", "NATIVE").word == "EXTERNAL":
                    expect_disclosed(reply, setup)
    plain = Setup("claude", env={"ANTHROPIC_BASE_URL": OURS.replace("//", f"//me:{KEY}@")})
    with parts.judge("one that can be followed", "R11.40"), arranged(host, plain):
        expect_disclosed(host.route(use="claude").expect("EXTERNAL"), plain)
    with parts.judge("no login is shown", "R41.7"):
        expect_silence("the replies", [each.text for each in host.controller.replies], KEY, FOREIGN)


def given_to(call: Call) -> str:
    """A CLI's arguments and variables, and the settings in a home that was made for it."""
    words = [*call.argv, *(f"{name}={value}" for name, value in call.env.items())]
    made = Path(call.env.get("GROK_HOME", "/"), "config.toml")
    return "\n".join([*words, made.read_text() if made.exists() else ""])


def judge_start(host: Host, parts: Parts, label: str, setup: Setup, call: Call) -> None:
    given, traces = given_to(call), awkward.Traces(host.lab)
    with parts.judge(f"{label}: the address", "S11.3" if setup.committed else "R11.41"):
        expect_mention(f"what {call.cli} is given", given, *setup.to)
        expect_silence(f"what {call.cli} is given", given, OTHER)
        if "model_provider =" in str(setup.files):
            expect_mention("its settings", confinement.values_of(call, "-c"), 'provider="ours"')
    if KEY in str(setup):
        with parts.judge(f"{label}: its own key", "R41.1"):
            expect_mention("its environment", call.env, KEY)
        with parts.judge(f"{label}: no other key", "R41.3"):
            expect_silence(f"what {call.cli} is given", given, FOREIGN)
        with parts.judge(f"{label}: no key on show", "R41.4"):
            places = [traces.argvs[-1], *traces.files, traces.replies[-1]]
            expect("the key's other places", [at for at, it in places if KEY.encode() in it], [])
    with parts.judge(f"{label}: its confinement", "KTD4.40"):
        gaps = confinement.left_open(call, host.repo.path, host.lab.sandbox.home)
        expect(f"what {call.cli} leaves open", gaps, [])


@pytest.mark.clause("KTD4.40", "R11.40", "R11.41", "R41.1", "R41.3", "R41.4", "S11.3")
def test_sent(lab: Lab, parts: Parts) -> None:
    """The CLI is confined, and pointed at the disclosed recipient with that one's key alone."""
    host = confined_host(lab)
    host.script("U1", Script().exit(1))
    for number, (label, setup) in enumerate(SENT.items()):
        earlier = len(lab.agents.calls)
        with parts.judge(label, "R11.40"), arranged(host, setup):
            options = {"plan": PLAN, "run_id": f"run-{number}", "restrict": RESTRICTIONS}
            reply = host.dispatch(use=setup.use, **options)
            settle(lab)
            if not (setup.may_go_native and reply.word == "NATIVE"):
                expect_disclosed(reply.expect("AUTHORING"), setup)
        for call in lab.agents.calls[earlier:]:
            judge_start(host, parts, label, setup, call)


@pytest.mark.clause("R42.3@dispatch")
def test_no_longer_enforced(lab: Lab, parts: Parts) -> None:
    """A restriction counts as enforced only for the CLI and the policy that it was shown under."""
    host = confined_host(lab)

    def expect_engine(use: str, word: str) -> None:
        __tracebackhide__ = True
        host.route(use=use, restrict="no-network").expect(word)

    with parts.judge("as it was shown", "R42.3@dispatch"):
        expect_engine("grok", "EXTERNAL")
    with parts.judge("under a policy that outranks the route", "R42.3@dispatch"):
        ban = {"~/.grok/requirements.toml": "allow_managed_hooks_only = true"}
        with arranged(host, Setup("grok", ban)):
            expect_engine("grok", "NATIVE")
    with parts.judge("by a later receipt, under XDG_CONFIG_HOME", "R42.3@dispatch"):
        write_receipt(lab.sandbox.tmp, "grok-cli")
        with arranged(host, Setup("grok", env={"XDG_CONFIG_HOME": f"{lab.sandbox.tmp}/.config"})):
            expect_engine("grok", "NATIVE")
    with parts.judge("once the CLI is upgraded", "R42.3@dispatch"):
        (lab.sandbox.bin / "grok").write_text("#!/bin/sh\necho grok 1.0.410\n")
        expect_engine("grok", "NATIVE")
