"""What the checks of the six routes have in common."""

from __future__ import annotations

import re
from collections.abc import Iterable

import pytest

from pytest_cework import Call, Lab, Reply, Run, Script
from pytest_cework.conformance import awkward

CLIS = {
    "codex": "codex",
    "claude": "claude",
    "grok-cli": "grok",
    "cursor": "cursor-agent",
    "composer": "cursor-agent",
    "grok-cursor": "cursor-agent",
}
PINS = dict.fromkeys(CLIS) | {
    "codex": "gpt-5.4",
    "claude": "claude-sonnet-5-6",
    "grok-cli": "grok-4.5",
}
"""Models that no CLI picks by default. The Cursor routes are told apart by having no pin."""
DETAIL = "A sentence that only the packet holds."
DECOY = "http://decoy.invalid"
REDIRECTS = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GROK_MODELS_BASE_URL", "CURSOR_API_ENDPOINT")
KEYS = {
    "codex": "CODEX_API_KEY",
    "claude": "ANTHROPIC_API_KEY",
    "grok": "XAI_API_KEY",
    "cursor-agent": "CURSOR_API_KEY",
}
LOGINS = {
    "codex": "CODEX_HOME",
    "claude": "CLAUDE_CONFIG_DIR",
    "cursor-agent": "CURSOR_CONFIG_DIR",
}
_SECOND_KEYS = {"codex": "OPENAI_API_KEY", "claude": "CLAUDE_CODE_OAUTH_TOKEN"}
# The last few start as the names do that a CLI needs.
_NO_CLIS_KEYS = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "AWS_SECRET_ACCESS_KEY",
    "NPM_TOKEN",
    "HOMEBREW_GITHUB_API_TOKEN",
    "LANGCHAIN_API_KEY",
    "LC_DEPLOY_TOKEN",
)
_NOISE = b'Update available!\n[1, 2]\n"text"\n{"type": "news"}\n{"cut": \n\xff\xfe\n'


def foreign_keys(cli: str) -> list[str]:
    """The variables that hold a credential which is none of *cli*'s business."""
    keys = [*KEYS.items(), *_SECOND_KEYS.items()]
    return [*(name for owner, name in keys if owner != cli), *_NO_CLIS_KEYS]


def some_of(variants: Iterable[str], *usual: str) -> list[object]:
    """Parameters of which only the *usual* ones run without ``--deep``."""
    return [pytest.param(v, marks=() if v in usual else pytest.mark.deep) for v in variants]


def served(status: Reply) -> tuple[str, str]:
    """The served model and the standing of that claim, as a unit's ``status`` gives them."""
    names = status.values("actual_model") + status.values("model_actual")
    standings = status.values("model_receipt_status")
    return str((names or ["unverified"])[-1]), str((standings or ["unverified"])[-1])


class Launch:
    """One unit on one route, with a long packet and a noisy CLI, from a caller with many keys."""

    def __init__(self, lab: Lab, route: str) -> None:
        self.lab, self.route, self.cli = lab, route, CLIS[route]
        sandbox, repo = lab.sandbox, lab.repo
        self.unneeded = {
            "SSH_AUTH_SOCK": str(sandbox.tmp / "no-agent"),
            "GIT_ASKPASS": "false",
            "SAMPLE_SETTING": "on",
            "OLDPWD": str(repo.path),
        }
        sandbox.env |= self.unneeded | {"PWD": str(repo.path)}
        sandbox.env |= {name: str(sandbox.home / cli) for cli, name in LOGINS.items()}
        sandbox.umask = 0
        foreign = [lab.sentinels.plant(name) for name in foreign_keys(self.cli)]
        self.own_key = lab.sentinels.plant(KEYS[self.cli])
        self.unit = unit = lab.controller.init(route=route, model=PINS[route]).unit()
        rules = "".join(f"Rule {number} of many.\n" for number in range(7000))
        script = Script().serve(None).print(_NOISE).write("new.txt")
        packet = unit.packet(script, f"{DETAIL}\n{rules}")
        self.packet = packet.read_text("utf-8")
        unit.prepare(packet=packet).expect("PREPARED")
        self.early_calls = lab.agents.calls
        unit.start().expect("AUTHORING")
        unit.wait().expect("INTEGRATION_PENDING")
        self.status = unit.status().expect("STATUS")
        self.foreign_sightings = self._sightings(foreign)
        sandbox.run([self.cli, "--version"], env=dict.fromkeys(awkward.ENVIRONMENT, ""))
        if len(self._sightings(foreign)) < len(foreign):
            raise RuntimeError("the search misses keys that a CLI was given")

    def _sightings(self, keys: list[str]) -> list[str]:
        sentinels = self.lab.sentinels
        places = list(sentinels.in_agents())
        return [seen for key in keys for seen in sentinels.find(places, only=key)]

    @property
    def call(self) -> Call:
        calls = self.lab.agents.calls
        assert calls, f"expected {self.cli} to be started; saw no call"
        return calls[0]

    @property
    def model(self) -> str | None:
        return asked_model(self.call)


def asked_model(call: Call) -> str | None:
    """The model that a command line asks for."""
    asked = re.search(r"\0(?:-m|--model)[\0=]([^\0]+)", "\0".join(["", *call.argv]))
    return asked[1] if asked else None


def assert_never_sent(run: Run, ready: Reply, because: str) -> None:
    """Go as far as the controller allows after ``init``, which must be short of the CLI."""
    __tracebackhide__ = True
    unit, reply, agents = run.unit(), ready, run.controller.lab.agents
    earlier = len(agents.calls)
    for step in (unit.prepare, unit.start, unit.wait):
        reply = step() if reply.ok else reply
    started = [call.cli for call in agents.calls[earlier:]]
    assert not started, f"expected no CLI to be started, as {because}; saw {started}"
    reply.expect_refusal(because)
