"""What the checks of the routes have in common."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

import pytest

from pytest_cework import Call, Lab, Reply, Run, Script
from pytest_cework.conformance import awkward
from pytest_cework.contract.outcomes import Lacking
from pytest_cework.drivers import gaps
from pytest_cework.drivers.routes import ROUTES, Route

UNPINNED = {"cursor": "None|auto", "composer": "composer-.+", "grok-cursor": ".*grok-.+"}
"""The Cursor routes are told apart by what they ask for with no pin."""
DETAIL = "A sentence that only the packet holds."
DECOY = "http://decoy.invalid"
REDIRECTS = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GROK_MODELS_BASE_URL", "CURSOR_API_ENDPOINT")
LOGINS = {
    "codex": "CODEX_HOME",
    "claude": "CLAUDE_CONFIG_DIR",
    "grok": "GROK_HOME",
    "cursor-agent": "CURSOR_CONFIG_DIR",
}
SYMPTOMS = {
    "auth": r"auth|log(ged|\b) ?in|sign(ed)? in|\b401\b",
    "quota": r"quota|limit|\b429\b",
    "refusal": r"refus|declin|denied|cancel|polic|trust",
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


def route_of(lab: Lab, name: str) -> Route:
    """A route's facts. The check is unsupported if the controller does not declare it."""
    gaps.require_routes(lab.controller.driver, [name])
    return lab.controller.driver.routes[name]


def pin_of(lab: Lab, name: str) -> str:
    """A model that a route serves, and that its CLI does not pick by default."""
    model = route_of(lab, name).model
    if model is None:
        raise Lacking("route", f"The route `{name}` declares no `model` to pin.")
    return model


def foreign_keys(lab: Lab, own: Route) -> list[str]:
    """The variables that hold a credential which is none of that route's business."""
    keys = [route.key for route in (ROUTES | lab.controller.driver.routes).values()]
    keys += [name for owner, name in _SECOND_KEYS.items() if owner != own.cli]
    return [name for name in dict.fromkeys([*keys, *_NO_CLIS_KEYS]) if name != own.key]


def on_routes(
    names: str,
    contracts: Iterable[object],
    added: Callable[[str, Route], Iterable[object]] = lambda name, route: [name],
    **options: object,
) -> pytest.MarkDecorator:
    """Parametrize by cases for the contract's routes, and by those of each route that is added."""
    return pytest.mark.on_routes(names, list(contracts), added, **options)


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
        self.recipient = recipient = route_of(lab, route)
        self.lab, self.route, self.cli = lab, route, recipient.cli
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
        foreign = [lab.sentinels.plant(name) for name in foreign_keys(lab, recipient)]
        self.own_key = lab.sentinels.plant(recipient.key)
        rules = "".join(f"Rule {number} of many.\n" for number in range(7000))
        self.packet, ended = self._author("run-1", rules)
        if not ended.ok and not lab.agents.calls:
            # No argument can hold that packet. A short one shows how the CLI is started.
            _, ended = self._author("run-2", "")
        ended.expect("INTEGRATION_PENDING")
        self.status = self.unit.status().expect("STATUS")
        self.foreign_sightings = self._sightings(foreign)
        sandbox.run([self.cli, "--version"], env=dict.fromkeys(awkward.ENVIRONMENT, ""))
        if len(self._sightings(foreign)) < len(foreign):
            raise RuntimeError("the search misses keys that a CLI was given")

    def _author(self, run_id: str, rules: str) -> tuple[str, Reply]:
        """The packet, and how its job ended."""
        pin = None if self.route in UNPINNED else self.recipient.model
        self.unit = unit = self.lab.controller.init(run_id, route=self.route, model=pin).unit()
        script = Script().serve(None).print(_NOISE).write("new.txt")
        packet = unit.packet(script, f"{DETAIL}\n{rules}")
        text = packet.read_text("utf-8")
        unit.prepare(packet=packet).expect("PREPARED")
        self.early_calls = self.lab.agents.calls
        unit.start().expect("AUTHORING")
        return text, unit.wait()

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
