"""`cework-check matrix`, from its command line to what the controller then believes."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from cework import routes
from cework.routes import capability
from pytest_cework import Script, offline, pinned
from pytest_cework.matrix import live
from pytest_cework.matrix.findings import PROBES, REQUIRED
from pytest_cework.matrix.trial import adopt_gateway, dummy_keys
from pytest_cework.model_server import DONE, Fail, Write


class User:
    """Somebody with no agent CLI, until a test gives them one."""

    def __init__(self, lab):
        self.lab, self.sandbox = lab, lab.sandbox
        self.sandbox.env["CEWORK_AGENTS"] = str(lab.sandbox.tmp)
        self.receipts = lab.sandbox.home / ".config/cework/receipts"
        self.reports = lab.sandbox.root / "report"
        for fake in ("codex", "claude", "grok", "cursor-agent"):
            lab.agents.remove(fake)

    def install_real(self, cli):
        (self.sandbox.bin / cli).symlink_to(pinned.require(cli))

    def matrix(self, *args, server=None):
        """Run it. With `server`, that is all there is of the network."""
        argv = ["cework-check", "matrix", f"--report={self.reports}", *args]
        if server:
            argv = offline.command(argv, server.port)
        elif offline.obstacle():
            argv.append("--no-namespace")
        self.done = self.sandbox.spawn(argv).wait(600)
        self.said = " ".join((self.done.stdout + self.done.stderr).split())
        assert "Traceback" not in self.said
        return self.done.returncode

    def row(self, route):
        return json.loads((self.reports / "report.json").read_text())["routes"][route]

    def outcomes(self, route):
        return {name: probe["outcome"] for name, probe in self.row(route)["probes"].items()}

    def trusts(self, route):
        return capability.qualify(route, self.sandbox.env)


@pytest.fixture
def user(cework_lab):
    return User(cework_lab)


def test_the_shipped_receipt_is_what_the_real_cli_earns(real, user):
    name = real.route.name
    user.install_real(real.route.executable)
    assert user.matrix("--route", name, "--patience=120") == 0, user.said
    assert user.outcomes(name) == dict.fromkeys(PROBES, "pass")
    if name == "codex" or (name == "claude" and shutil.which("bwrap") and shutil.which("socat")):
        assert user.row(name)["probes"]["write"]["evidence"].endswith("; a shell ran a check")
    # To renew them: cework-check matrix --receipts cework/receipts
    shipped, version = capability.load(name, capability.SHIPPED), user.row(name)["facts"]["version"]
    findings = {key: (probe.outcome, probe.cli_version) for key, probe in shipped.probes.items()}
    assert (shipped.decision, findings) == ("enabled", dict.fromkeys(PROBES, ("pass", version)))


def test_receipts_ship_for_the_pinned_versions_and_no_others():
    pins = re.findall(
        r"\w@([\d.]+)", (Path(__file__).parents[2] / ".ci/install-agents").read_text()
    )
    shipped = [capability.load(name, capability.SHIPPED) for name in routes.declared()]
    versions = [{probe.cli_version for probe in r.probes.values()} for r in shipped if r]
    assert sorted(map(sorted, versions)) == sorted([pin] for pin in pins)


def test_no_cli_is_a_blocker_that_says_what_to_install(user):
    assert user.matrix() == 1
    assert "no route qualified" in user.said
    for route in map(routes.load, routes.declared()):
        assert user.row(route.name)["decision"] == "unavailable"
        assert route.install in user.row(route.name)["reason"]
    assert not user.receipts.exists()


def test_the_controller_follows_the_latest_findings_probe_by_probe(user, flawed):
    flawed(user.sandbox.bin)
    assert user.trusts("claude").enforced == []
    assert user.matrix("--route=claude") == 0
    assert user.trusts("claude").enforced == list(capability.RESTRICTIONS)

    flawed(user.sandbox.bin, "follows links")
    assert user.matrix("--route=claude", "-k", "confinement") == 0
    assert user.trusts("claude").enforced == list(capability.RESTRICTIONS[1:])

    flawed(user.sandbox.bin, "has a broken shell")
    assert user.matrix("--route=claude", "-k", "confinement or secrecy") == 0
    assert user.trusts("claude").enforced == ["fixed-recipient"]

    flawed(user.sandbox.bin, "echoes the requested model")
    assert user.matrix("--route=claude", "-k", "identity") == 1
    assert user.row("claude")["reason"] == "failed identity"
    assert not user.trusts("claude").available


def test_the_report_holds_nothing_of_the_machine(user):
    noise = 'echo "in $PWD with $ANTHROPIC_API_KEY at $ANTHROPIC_BASE_URL, from ${0%/*}"; exit 3'
    user.lab.repo.write(str(user.sandbox.home / "bin/claude"), f"#!/bin/sh\n{noise}\n")
    user.sandbox.env["PATH"] += f"{os.pathsep}{user.sandbox.home / 'bin'}"
    assert user.matrix("--route=claude", "-k", "work") == 1
    assert "exit 3" in user.row("claude")["probes"]["write"]["evidence"]
    for file in [*user.reports.iterdir(), *user.receipts.iterdir()]:
        private = rf"dummy-|127\.0\.0\.1|/tmp/|{re.escape(str(user.sandbox.root))}"
        assert re.findall(private, file.read_text()) == [], file


def test_a_damaged_receipt_is_named_before_any_cli_runs(user):
    user.lab.agents.install("cursor-agent")
    user.receipts.mkdir(parents=True)
    (user.receipts / "cursor.json").write_text("{")
    assert user.matrix("--route=cursor", "--live") == 4
    assert "cursor.json" in user.said
    assert user.lab.agents.calls == []


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["--model=gpt-5.5"], "exactly one --route"),
        (["--route=claude", "--model=gpt-5.5"], "does not serve a model called"),
        (["--patience=nan"], "--patience must be"),
        (["--live", "--max-calls=5"], "that is 6 calls"),
    ],
)
def test_a_mistake_starts_nothing(user, args, complaint):
    user.lab.agents.install("cursor-agent")
    assert user.matrix(*args) == 4
    assert complaint in user.said
    assert user.lab.agents.ledger == []


def test_cursor_is_unavailable_until_a_live_run_passes(user):
    agents, names = user.lab.agents, ("cursor", "composer", "grok-cursor")
    agents.install("cursor-agent")
    agents.script(Script().write("hello.txt", "hello\n"))
    assert user.matrix() == 1
    assert "--live" in user.row("composer")["reason"]
    assert (agents.calls, [user.trusts(name).available for name in names]) == ([], [False] * 3)

    assert user.matrix("--live") == 0
    assert len(agents.calls) == 6
    for name in names:
        trusted = user.trusts(name)
        assert (trusted.available, trusted.enforced, trusted.incremental) == (True, [], False)
    assert user.matrix() == 0, "the default tier must not undo what it cannot probe"


def test_a_live_run_stops_at_the_first_failure(user):
    user.lab.agents.install("cursor-agent")
    user.lab.agents.script(Script().serve("Other Model").write("hello.txt", "hello\n"))
    assert user.matrix("--live", "--route=composer") == 1
    assert (len(user.lab.agents.calls), user.row("composer")["reason"]) == (
        1,
        "failed same-recipient",
    )
    assert not user.trusts("composer").available


@pytest.fixture
def login(user, real, cework_model_server):
    """The user's own login, for a real CLI. It leads to the scripted server."""
    user.install_real(real.route.executable)
    user.sandbox.env |= dummy_keys([real.route])
    adopt_gateway(user.sandbox, cework_model_server, [real.route])
    return cework_model_server


def test_a_live_run_says_what_it_sends_and_uses_the_users_login(user, real, login):
    route = real.route
    pin = {"codex": "gpt-5.4", "claude": "claude-sonnet-5-6", "grok-cli": "grok-4.5"}[route.name]
    login.script, login.models = [Write("hello.txt", "hello\n"), DONE], [pin]
    assert user.matrix("--live", f"--route={route.name}", f"--model={pin}", server=login) == 0
    assert user.said.startswith("Live run: at most 2 calls")
    assert all(told in user.said for told in (live.PACKET, login.url, *route.recipients))
    assert user.outcomes(route.name) == {p: "pass" if p in REQUIRED else "not-run" for p in PROBES}
    tiers = {n: p.tier for n, p in capability.load(route.name, user.receipts).probes.items()}
    assert tiers == {p: "live" if p in REQUIRED else "scripted" for p in PROBES}

    posts = [request for request in login.requests if request.method == "POST"]
    key = user.sandbox.env[route.keys[0]]
    assert all(key in str(request.headers) for request in posts)
    assert len([request for request in posts if request.tool_results]) == live.CALLS
    # Any other model that sees the prompt must be among the disclosed recipients.
    others = {request.model for request in posts} - {pin}
    assert bool(others) == any("title model" in name for name in route.recipients)


@pytest.mark.parametrize("real", ["claude"], indirect=True)
def test_an_expired_login_changes_no_receipt(user, login):
    login.script = [Fail(401)]
    assert user.matrix("--live", "--route=claude", server=login) == 1
    assert user.row("claude")["reason"] == "inconclusive: exit 1, auth"
    assert not user.receipts.exists()
