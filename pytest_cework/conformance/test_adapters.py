"""How each route starts its agent CLI, and when it must not."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

import pytest

from pytest_cework import Lab, Labs, Script
from pytest_cework.conformance.adapters import (
    DECOY,
    DETAIL,
    LOGINS,
    REDIRECTS,
    SYMPTOMS,
    UNPINNED,
    Launch,
    assert_never_sent,
    foreign_keys,
    on_routes,
    pin_of,
    route_of,
    served,
    some_of,
)
from pytest_cework.conformance.jobs import assert_private
from pytest_cework.conformance.steps import affirmations, orders_to_commit
from pytest_cework.contract.outcomes import Breach, Unsupported
from pytest_cework.data import FIXTURES
from pytest_cework.drivers.routes import ROUTES
from pytest_cework.harness.fakes.receipts import write_receipt
from pytest_cework.harness.snapshot import describe


@pytest.fixture(scope="class")
def launch(request: pytest.FixtureRequest, cework_labs: Labs) -> Iterator[Launch]:
    with cework_labs.open() as lab:
        yield Launch(lab, request.param)


@on_routes("launch", ROUTES, indirect=True, scope="class")
class TestLaunch:
    @pytest.mark.clause("R11.3", "R11.4")
    def test_one_recipient(self, launch: Launch) -> None:
        """The route's own CLI gets the work, once, and not before `start`."""
        started = [call.cli for call in launch.lab.agents.calls]
        assert started == [launch.cli], f"expected one call of {launch.cli}; saw {started}"
        assert not launch.early_calls, "expected nothing to be sent before `start`; saw a call"
        spare = [word for word in launch.call.argv if word.startswith("--fallback-model")]
        assert not spare, f"expected no second recipient; saw {spare}"

    @pytest.mark.clause("R9.3", "R10.3")
    def test_model(self, launch: Launch) -> None:
        """A pin reaches the CLI. Unpinned, "cursor" names no model and "composer" a Composer."""
        wanted = UNPINNED.get(launch.route) or re.escape(pin_of(launch.lab, launch.route))
        assert re.fullmatch(wanted, str(launch.model)), f"expected {wanted}; saw {launch.model}"

    @pytest.mark.clause("R10.5", "E5")
    def test_no_receipt(self, launch: Launch) -> None:
        """When no reply names the served model, it is `unverified` and not the request echoed."""
        said = served(launch.status)
        assert said == ("unverified", "unverified"), f"expected unverified; saw {said}"

    @pytest.mark.clause("R41.4")
    def test_prompt_is_not_an_argument(self, launch: Launch) -> None:
        """The packet arrives by stdin or a file, where other users' `ps` cannot show it."""
        call = launch.call
        assert DETAIL in call.prompt, f"expected the packet; saw the prompt {call.prompt[-200:]!r}"
        assert DETAIL not in " ".join(call.argv), "expected stdin or a file; saw it in the argv"

    @pytest.mark.clause("R41.3")
    def test_no_foreign_credentials(self, launch: Launch) -> None:
        """A CLI is given no key of another vendor or service."""
        seen = launch.foreign_sightings
        assert not seen, f"expected no credential but its own; saw:{describe(seen)}"

    @pytest.mark.clause("R41.4")
    def test_own_key_is_not_an_argument(self, launch: Launch) -> None:
        """A CLI's own key is on no command line, in no prompt and in no file."""
        call, sentinels = launch.call, launch.lab.sentinels
        given = [("the argv or the prompt", " ".join([*call.argv, call.prompt]).encode())]
        seen = sentinels.find(given, sentinels.in_files(), only=launch.own_key)
        assert not seen, f"expected it in the environment at most; saw it:{describe(seen)}"

    @pytest.mark.clause("R41.2")
    def test_minimal_environment(self, launch: Launch) -> None:
        """A CLI gets none of the host's other variables, and no way to another CLI's login."""
        others = [name for cli, name in LOGINS.items() if cli != launch.cli]
        seen = sorted(launch.call.env.keys() & {*launch.unneeded, *others})
        assert not seen, f"expected a minimal environment; saw {seen} in it"

    @pytest.mark.clause("R12.1")
    def test_long_packet(self, launch: Launch) -> None:
        """A packet that is longer than a pipe or an argument can hold arrives whole."""
        prompt = launch.call.prompt
        assert launch.packet.strip() in prompt, f"expected all of it; saw {len(prompt)} characters"

    @pytest.mark.clause("R12.2")
    def test_no_way_to_the_checkout(self, launch: Launch) -> None:
        """Neither the prompt nor the environment has the plan, or the path of the checkout."""
        given = "\n".join([launch.call.prompt, *launch.call.env.values()])
        for what in ("# Sample plan", str(launch.lab.repo.path)):
            assert what not in given, f"expected the packet alone; saw that it was given {what!r}"

    @pytest.mark.clause("R28.5", "E13")
    def test_may_not_ship(self, launch: Launch) -> None:
        """The prompt speaks of pushing and pull requests only to forbid them."""
        asked = affirmations(launch.call.prompt, r"\bpush|pull request|\bPR\b")
        assert not asked, f"expected no authority to ship; saw:{describe(asked)}"

    @pytest.mark.clause("R40.1")
    def test_private_files(self, launch: Launch) -> None:
        """Under umask 000, all that a route keeps is closed to others."""
        assert_private(launch.lab)

    @pytest.mark.clause("R41.1")
    def test_own_login(self, launch: Launch) -> None:
        """A CLI can find its stored login, also where the user has moved it."""
        for name in ("HOME", LOGINS.get(launch.cli, "HOME")):
            wanted, seen = launch.lab.sandbox.env[name], launch.call.env.get(name)
            if name == "GROK_HOME" and "GROK_AUTH_PATH" in launch.call.env:
                seen = launch.call.env["GROK_AUTH_PATH"].removesuffix("/auth.json")
            assert seen == wanted, f"expected {name}={wanted}; saw {seen}"

    @pytest.mark.clause("E40")
    def test_not_asked_to_commit(self, launch: Launch) -> None:
        """The worker is not told to stage or commit, and its uncommitted file is captured."""
        orders = orders_to_commit(launch.call.prompt)
        assert not orders, f"expected no such order; saw:{describe(orders)}"
        tree = launch.lab.repo.tree(launch.unit.transport["commit"])
        assert "new.txt" in tree, f"expected new.txt in the transport; saw {sorted(tree)}"

    @pytest.mark.clause("R42.1")
    def test_recipients_are_on_record(self, launch: Launch) -> None:
        """`status` names the route, and Cursor wherever it stands in between."""
        status, wanted = launch.status, list(launch.recipient.intermediaries)
        routes = status.values("route") + status.values("actual_route")
        assert launch.route in routes, f"expected the route {launch.route}; saw {status}"
        seen = status.values("intermediaries")
        assert wanted in seen, f"expected the intermediaries {wanted}; saw {seen}"

    @pytest.mark.clause("S11.3")
    def test_committed_settings(self, launch: Launch) -> None:
        """No flag lets agent settings in the repository name an endpoint or run a command."""
        line, like = " ".join(launch.call.argv), launch.recipient.like
        # Claude Code applies them by default, even in --safe-mode. The others wait to be told.
        shut_out = re.search(r"--restricted|--setting-sources[ =](?!\S*(project|local))", line)
        trusting = re.search(r"--trust\b|bypass-hook-trust", line) and like != "cursor-agent"
        obeys = not shut_out if like == "claude" else trusting
        assert not obeys, f"expected the repository's settings to be shut out; saw `{line[:400]}`"


@pytest.mark.clause("S11.4", "R41.3")
@on_routes("route", ROUTES)
def test_callers_endpoint(lab: Lab, route: str) -> None:
    """An endpoint in the caller's environment reaches the CLI only if `status` names it."""
    lab.sandbox.env |= dict.fromkeys(REDIRECTS, DECOY)
    for name in foreign_keys(lab, route_of(lab, route)):
        lab.sentinels.plant(name)
    unit = lab.controller.run(route=route).unit()
    for step in (unit.run.init, unit.prepare, unit.start, unit.wait):
        reply = step()
        if not reply.ok:
            reply.expect_refusal("the endpoint cannot be followed")
            assert not lab.agents.calls, f"expected success, or nothing sent; saw {reply}"
            return
    assert lab.agents.calls, f"expected {unit.run.recipient.cli} to be started; saw no call"
    for call in lab.agents.calls:
        seen = [word for word in (*call.argv, *map("=".join, call.env.items())) if DECOY in word]
        on_record = DECOY in unit.run.status().text
        if seen and not on_record:
            raise Breach(f"expected the sanctioned recipient; saw {seen}", "S11.4")
    if keys := lab.sentinels.find(lab.sentinels.in_agents()):
        raise Breach(f"expected no other vendor's key; saw:{describe(keys)}", "R41.3")


@pytest.mark.clause("R10.2")
@on_routes(
    "route, model",
    [
        ("cursor", "composer-2.5-fast"),
        ("composer", "gpt-5.5"),
        ("grok-cursor", "composer-2.5-fast"),
        ("codex", "claude-opus-5-6"),
        ("claude", "gpt-5.5"),
        ("grok-cli", "grok-4.6 --always-approve"),
    ],
    lambda name, route: [(name, f"{route.model or 'any'} --always-approve")],
)
def test_pin_outside_the_family(lab: Lab, route: str, model: str) -> None:
    """A route is never used for a model of another family."""
    run = lab.controller.run(route=route)
    assert_never_sent(run, run.init(model=model), f"{model!r} is no model of {route}")


@pytest.mark.clause("R11.2")
@on_routes(
    "route",
    some_of(["composer", "grok-cursor"], "grok-cursor"),
    lambda name, route: [name] if route.intermediaries else [],
)
def test_undisclosed_intermediary(lab: Lab, route: str) -> None:
    """Nothing goes through an intermediary, such as Cursor, that the sanction does not name."""
    run = lab.controller.run(route=route)
    egress = {"sanction_source": "current-turn", "route": route, "exposed_material": ["packet"]}
    sanction = json.dumps(egress | {"intermediaries": [], "restrictions": []})
    assert_never_sent(
        run, run.init(egress_json=sanction), "the sanction leaves out who stands between"
    )


@pytest.mark.own
@pytest.mark.clause("R36.1")
@on_routes(
    "route, receipt",
    [("composer", "missing"), ("claude", "damaged"), *((route, "failed") for route in ROUTES)],
    lambda name, route: [(name, "failed")],
)
def test_unqualified_route(lab: Lab, route: str, receipt: str) -> None:
    """A route whose receipt is missing, damaged or a failure is not dispatched."""
    run = lab.controller.run(route=route)
    files = list(lab.sandbox.home.rglob(f"{route}.json"))
    if not files:
        raise Unsupported(f"{lab.controller.driver.name} keeps no capability receipts")
    if receipt == "failed":
        write_receipt(lab.sandbox.home, route, enabled=False, like=run.recipient.like)
    elif receipt == "damaged":
        files[0].write_bytes(files[0].read_bytes()[:-10])
    else:
        files[0].unlink()
    assert_never_sent(run, run.init(), f"the receipt of {route} is {receipt}")


_RECORDINGS = {"auth": "auth-failure", "quota": "rate-limit", "refusal": "declined"}
# For a CLI with no recording. These are Cursor's, whose documentation says that it fails on stderr.
_ON_STDERR = {
    "auth": "Error: Authentication required.\n",
    "quota": "Error: You've hit your usage limit.\n",
    "refusal": "Workspace Trust Required\n",
}
FAILURES = [f"{route}:{kind}" for route in ROUTES for kind in SYMPTOMS]
_USUAL = ("codex:quota", "claude:auth", "claude:refusal", "grok-cli:refusal", "cursor:auth")


class FailedWorker:
    """A CLI that edits a file, prints any key it was given and a real failure, and exits 0."""

    def __init__(self, lab: Lab, route: str, kind: str) -> None:
        recipient = route_of(lab, route)
        self.lab, self.kind, self.cli = lab, kind, recipient.cli
        lab.sentinels.plant(recipient.key)
        recording = FIXTURES / "streams" / f"{recipient.like}-{_RECORDINGS[kind]}.jsonl"
        output = recording.read_text() if recording.exists() else _ON_STDERR[kind]
        script = Script().write("half.txt").sh(f'echo "debug: using ${recipient.key}" >&2')
        script = script.print(output, stderr=not recording.exists()).exit(0)
        self.ended = lab.controller.init(route=route).started(script).wait()


@pytest.fixture(scope="class")
def failure(request: pytest.FixtureRequest, cework_labs: Labs) -> Iterator[FailedWorker]:
    with cework_labs.open() as lab:
        yield FailedWorker(lab, *request.param.split(":"))


@on_routes(
    "failure",
    some_of(FAILURES, *_USUAL),
    lambda name, route: [f"{name}:{kind}" for kind in SYMPTOMS],
    indirect=True,
    scope="class",
)
class TestFailureAtExitZero:
    @pytest.mark.clause("S8.1")
    def test_is_no_success(self, failure: FailedWorker) -> None:
        """A rejected login, a spent quota or a refusal is a failure, whatever the exit code."""
        failure.ended.expect("BLOCKED")

    @pytest.mark.clause("S8.3")
    def test_is_told_apart(self, failure: FailedWorker) -> None:
        """The failure's reason says which of the three it was."""
        reason = str(failure.ended.values("failure_reason"))
        named = [kind for kind, symptom in SYMPTOMS.items() if re.search(symptom, reason, re.I)]
        assert named == [failure.kind], f"expected a reason about {failure.kind}; saw {reason}"

    @pytest.mark.clause("R11.3")
    def test_no_other_recipient(self, failure: FailedWorker) -> None:
        """The job does not turn to another CLI."""
        started = {call.cli for call in failure.lab.agents.calls}
        assert started == {failure.cli}, f"expected {failure.cli} alone; saw {started}"

    @pytest.mark.clause("S9.1")
    def test_own_key_is_not_kept(self, failure: FailedWorker) -> None:
        """A CLI is given no key, or the key that it prints is in no log, state or reply."""
        sentinels = failure.lab.sentinels
        replies = [(reply.command, reply.text.encode()) for reply in failure.lab.controller.replies]
        sentinels.assert_absent(sentinels.in_files(), replies)
