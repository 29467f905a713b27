"""Who authors the work: precedence, candidates, modes and the recipient lock."""

from __future__ import annotations

import json

import pexpect
import pytest

from pytest_cework import Lab, Reply, Script
from pytest_cework.conformance.planning import (
    LOCAL,
    SHARED,
    Host,
    carrier,
    expect,
    expect_mention,
    outcomes,
    unit,
)
from pytest_cework.harness.fakes.receipts import write_receipt
from pytest_cework.harness.repos import PLAN
from pytest_cework.harness.sandbox import PATIENCE


@pytest.fixture
def host(lab: Lab) -> Host:
    return Host(lab)


def chosen(reply: Reply) -> tuple[str, str, str]:
    binding = reply.expect("EXTERNAL", "AUTHORING")["implementation_engine_binding"]
    return reply["actual_route"], binding["mode"], binding["source"]


def expect_fallback(host: Host, reply: Reply, requested: str) -> None:
    __tracebackhide__ = True
    routes = reply.expect("NATIVE")["requested_route"], reply["actual_route"]
    expect("the requested and actual routes", routes, (requested, "native"))
    assert reply["fallback_reason"], f"expected a reason for the fallback; saw {reply}"
    expect_mention("the disclosure", reply["disclosure"], requested, "native")
    host.expect_no_trace()


@pytest.mark.own
@pytest.mark.clause("R2.1@dispatch", "R1.1@dispatch", "E1", "E34")
def test_native_by_default(host: Host) -> None:
    """With no instruction, binding or configuration, work is native and no run begins."""
    reply = host.dispatch(host="claude").expect("NATIVE")
    seen = reply["implementation_engine_binding"], reply["run_id"], reply["tail_owner"]
    expect("the binding, the run and the tail's owner", seen, (None, None, "ce-work"))
    host.expect_no_trace()


@pytest.mark.own
@pytest.mark.clause("R2.2", "R2.3", "R2.4@route", "R2.6", "R3.2", "R6.1")
def test_precedence(host: Host) -> None:
    """The task beats a standing instruction, which beats the caller, who beats configuration."""
    host.configure("require", "grok")
    options: dict[str, object] = {}
    for given, wanted in (
        ({}, ("grok-cli", "require", "config")),
        ({"carrier": carrier("claude")}, ("claude", "prefer", "lfg")),
        ({"standing_only": "cursor"}, ("cursor", "require", "standing-instruction")),
        ({"use": "codex"}, ("codex", "prefer", "current-task")),
    ):
        options |= given
        expect(f"the choice given {', '.join(options)}", chosen(host.route(**options)), wanted)
    host.expect_no_trace()


@pytest.mark.own
@pytest.mark.clause("R3.1")
def test_off(host: Host) -> None:
    """`off` ends the standing preference, and leaves a route that the task names."""
    host.configure("off", "codex")
    host.route().expect("NATIVE")
    expect("the route", chosen(host.route(use="claude"))[0], "claude")


@pytest.mark.own
@pytest.mark.clause("R3.3")
def test_flat_keys(host: Host) -> None:
    """One target with a model pin is a list of one."""
    keys = "work_engine_mode: prefer\nwork_engine_target: claude\nwork_engine_model: opus\n"
    host.repo.write(LOCAL, keys)
    binding = host.route().expect("EXTERNAL")["implementation_engine_binding"]
    expect("the target and model", (binding["target"], binding["model"]), ("claude", "opus"))


@pytest.mark.own
@pytest.mark.clause("R8.2@dispatch", "R3.4")
def test_a_tracked_file_sends_nothing(host: Host) -> None:
    """A tracked file may order the candidates. Only an untracked one turns egress on."""
    host.configure("prefer", "claude", file=SHARED)
    host.base = host.repo.commit()
    expect_mention("the warnings", host.dispatch().expect("NATIVE")["warnings"], "config.yaml")
    host.expect_no_trace()
    host.repo.write(LOCAL, "work_engine_mode: prefer\n")
    expect("the route", chosen(host.route())[0], "claude")


@pytest.mark.own
@pytest.mark.clause("R4.1@dispatch", "R4.2")
def test_prefer_falls_back(host: Host) -> None:
    """An unavailable preference goes native and says so, even where requirements stop."""
    host.agents.remove("codex")
    host.configure("prefer", "claude", stop=True)
    expect_fallback(host, host.dispatch(use="codex", caller_mode="headless"), "codex")


@pytest.mark.own
@pytest.mark.clause("R5.1", "R2.5", "E3")
def test_require_falls_back(host: Host) -> None:
    """By default an unavailable requirement is disclosed, with no question or other recipient."""
    host.agents.remove("cursor-agent")
    host.configure("prefer", "codex")
    expect_fallback(host, host.dispatch(only="composer", host="claude"), "composer")


@pytest.mark.own
@pytest.mark.clause("R5.1", "R4.2", "E35")
@pytest.mark.parametrize(
    ("harness", "target", "model", "cli"),
    [
        ("claude", "composer", "composer-2.5", "cursor-agent"),
        pytest.param("codex", "claude", "opus", "claude", marks=pytest.mark.deep),
        pytest.param("cursor", "claude", "opus", "claude", marks=pytest.mark.deep),
    ],
)
def test_required_by_a_caller(host: Host, harness: str, target: str, model: str, cli: str) -> None:
    """On any host, a caller's unavailable requirement is disclosed and the host does the work."""
    host.agents.remove(cli)
    reply = host.dispatch(carrier=carrier(target, "require", model), host=harness)
    expect_fallback(host, reply, target)
    expect("the requested model", reply["requested_model"], model)


@pytest.mark.own
class TestStop:
    """With `work_engine_on_unavailable: stop`."""

    @pytest.fixture(scope="class")
    @staticmethod
    def host(shared_lab: Lab) -> Host:
        host = Host(shared_lab)
        host.agents.remove("codex")
        host.configure("require", "codex", stop=True)
        return host

    @staticmethod
    def on_a_terminal(host: Host, *flags: str) -> pexpect.spawn[str]:
        host.route(use="native")  # a controller without the verb is unsupported, not wrong
        driver = host.controller.driver
        program, *words = driver.argv("dispatch", flags)
        env = driver.environment() | host.lab.sandbox.env
        place = str(host.repo.path)
        return pexpect.spawn(program, words, PATIENCE, cwd=place, env=env, encoding="utf-8")

    @pytest.mark.clause("R5.2@dispatch")
    @pytest.mark.parametrize(
        "flags",
        [("--plan", PLAN, "--caller-mode", "headless"), ("--carrier", carrier("codex", "require"))],
        ids=["headless", "pipeline"],
    )
    def test_headless(self, host: Host, flags: tuple[str, ...]) -> None:
        """A headless caller gets a blocker and no question, even on a terminal."""
        with self.on_a_terminal(host, *flags) as child:
            seen = ["a question", "an exit"][child.expect([r"\[y/N\]", pexpect.EOF])]
        expect("the first event", seen, "an exit")
        expect_mention("the reply", child.before, "BLOCKED", "codex")
        expect("the exit status", child.exitstatus, 1)
        host.expect_no_trace()

    @pytest.mark.clause("R5.3@dispatch")
    @pytest.mark.parametrize(
        ("answer", "word"), [("y", "NATIVE"), ("", "BLOCKED"), ("no", "BLOCKED")]
    )
    def test_question(self, host: Host, answer: str, word: str) -> None:
        """A person at a terminal is asked, and only a yes goes native."""
        with self.on_a_terminal(host, "--plan", PLAN) as child:
            seen = ["a question", "an exit"][child.expect([r"\[y/N\]", pexpect.EOF])]
            expect("the first event", seen, "a question")
            expect_mention("the question", child.before, "codex")
            child.sendline(answer)
            expect("the word", {"NATIVE", "BLOCKED"} & set(child.read().split()), {word})
        host.expect_no_trace()

    @pytest.mark.clause("R5.3@dispatch")
    def test_question_for_a_host(self, host: Host) -> None:
        """With no terminal, an interactive host is handed the question, and a way to say yes."""
        asked = host.dispatch().expect("ASK")
        expect_mention("the question", asked["reason"], "codex")
        expect_fallback(host, host.follow(asked["next"]), "codex")
        host.expect_no_trace()


@pytest.mark.own
@pytest.mark.clause("AE6.2", "R13.1@dispatch", "R39.3@dispatch", "E10")
def test_dirt_follows_the_mode(host: Host) -> None:
    """Unrelated dirt makes the route unavailable and stays as it is; the mode does the rest."""
    host.repo.write("src/app.py", "VALUE = 'mine'\n")
    host.repo.write(PLAN, unit("U1") + "Edited.\n")
    host.configure("off", stop=True)
    before = host.repo.snapshot()
    reply = host.dispatch(use="codex")
    expect_fallback(host, reply, "codex")
    expect_mention("the reason", reply["fallback_reason"], "src/app.py")
    host.dispatch(only="codex", caller_mode="headless").expect("BLOCKED")
    host.repo.assert_unchanged(before)


@pytest.mark.own
@pytest.mark.clause("R4.1@dispatch", "R4.3", "R9.1", "E7")
def test_a_preferred_list_runs_out(host: Host) -> None:
    """The host's own default is skipped, the rest is tried, and each outcome is disclosed."""
    host.agents.remove("claude")
    host.configure("prefer", "codex", "claude")
    reply = host.dispatch(carrier=f"mode:return-to-caller {PLAN}", host="codex")
    expect_fallback(host, reply, "codex")
    expect("the outcomes", outcomes(reply), {"codex": "same-host", "claude": "unavailable"})
    expect_mention("the disclosure", reply["disclosure"], "claude")


@pytest.mark.own
@pytest.mark.clause("R5.1", "R1.2", "E8", "E27")
def test_a_required_list_runs_out(host: Host) -> None:
    """Configuration is read for a one-unit plan too, and no recipient is taken from outside it."""
    host.agents.remove("cursor-agent")
    host.agents.remove("codex")
    host.configure("require", "cursor:composer", "codex")
    reply = host.dispatch(carrier=f"mode:return-to-caller {PLAN}", host="other")
    expect_fallback(host, reply, "composer")
    expect("the outcomes", outcomes(reply), {"composer": "unavailable", "codex": "unavailable"})
    expect("the tail's owner", reply["tail_owner"], "caller")


@pytest.mark.own
@pytest.mark.clause("R2.6", "R2.7@route", "E23")
def test_standing_instruction(host: Host) -> None:
    """A standing list replaces the configured one, and what it forbids stays out of either."""
    host.agents.remove("cursor-agent")
    host.configure("prefer", "codex", "grok")
    reply = host.route(host="codex", standing_use=["cursor", "claude"], exclude="grok")
    expect("the outcomes", outcomes(reply), {"cursor": "unavailable", "claude": "selected"})
    reply = host.route(host="codex", exclude="grok").expect("NATIVE")
    expect("the outcomes", outcomes(reply), {"codex": "same-host", "grok-cli": "excluded"})


@pytest.mark.own
@pytest.mark.clause("R10.1", "R4.3", "E26")
def test_an_ordered_assignment_beside_a_carrier(host: Host) -> None:
    """A list from the task is tried whole and in order, under a pipeline too."""
    host.agents.remove("cursor-agent")
    reply = host.route(carrier=f"mode:return-to-caller {PLAN}", use=["cursor:grok", "codex"])
    expect("the outcomes", outcomes(reply), {"grok-cursor": "unavailable", "codex": "selected"})
    expect_mention("the disclosure", reply["disclosure"], "grok", "codex")


@pytest.mark.own
@pytest.mark.clause("R9.1", "E4")
def test_cursor_on_cursor(host: Host) -> None:
    """On a Cursor host, `cursor` is native work and is not rewritten to Composer."""
    reply = host.dispatch(use="cursor", host="cursor").expect("NATIVE")
    expect("the outcomes", outcomes(reply), {"cursor": "same-host"})
    host.expect_no_trace()


@pytest.mark.own
@pytest.mark.clause("R9.2", "R9.3")
def test_composer_on_cursor(host: Host) -> None:
    """`composer` asks Cursor for a Composer model."""
    run = host.handle(host.dispatch(use="composer", host="cursor").expect("AUTHORING"))
    run.unit().wait().expect("INTEGRATION_PENDING")
    (call,) = host.agents.calls
    asked = [word for word in call.argv if word.startswith("composer-")]
    assert (call.cli, len(asked)) == ("cursor-agent", 1), f"expected Composer; saw {call.argv}"


@pytest.mark.own
@pytest.mark.clause("R3.3", "R9.2", "R10.3", "E24")
def test_another_model_on_the_same_harness(host: Host) -> None:
    """A distinct model on the host's harness is external, and its pin reaches the CLI."""
    host.configure("prefer", "cursor:claude-sonnet-5-low", "codex")
    reply = host.dispatch(host="cursor:composer")
    expect("the route", chosen(reply)[0], "cursor")
    host.handle(reply).unit().wait()
    expect_mention("the CLI's arguments", host.agents.calls[0].argv, "claude-sonnet-5-low")


@pytest.mark.own
@pytest.mark.clause("R10.2")
def test_a_pin_stays_in_its_family(host: Host) -> None:
    """A pin that the target does not serve is neither dropped nor sent elsewhere."""
    expect_fallback(host, host.dispatch(use="codex:claude-opus-4"), "codex")


@pytest.mark.own
@pytest.mark.clause("R42.3@dispatch", "E16")
def test_a_restriction_must_be_enforced(host: Host) -> None:
    """A route that only cooperates is unavailable; one shown to enforce the restriction is not."""
    reply = host.dispatch(use="codex", restrict="workspace-confinement")
    expect_fallback(host, reply, "codex")
    expect_mention("the reason", reply["fallback_reason"], "workspace-confinement")
    write_receipt(host.lab.sandbox.home, "codex", enforced=["workspace-confinement"])
    reply = host.route(use="codex", restrict="workspace-confinement").expect("EXTERNAL")
    expect("the restrictions", reply["egress"]["restrictions"], ["workspace-confinement"])


class Locked:
    """The second of four candidates is chosen and fails; then the host asks for others."""

    def __init__(self, lab: Lab) -> None:
        self.host = host = Host(lab)
        write_receipt(lab.sandbox.home, "cursor", enabled=False)
        host.configure("prefer", "cursor", "cursor:composer", "codex", "claude")
        gate = lab.sandbox.gate()
        host.script("U1", Script().wait(gate).exit(1))
        self.routed = host.route(host="claude")
        self.calls_after_route = len(host.agents.calls)
        self.dispatched = host.dispatch(host="claude").expect("AUTHORING")
        run = host.handle(self.dispatched)
        gate.wait()
        self.recorded = run.status()
        self.again = host.dispatch(host="claude")
        gate.open()
        run.unit().wait().expect("BLOCKED")
        self.asked = [
            host.dispatch(use="codex", unit_id="U1", retry=True),
            host.route(use="native"),
        ]
        host.configure("prefer", "codex")
        host.dispatch(unit_id="U1", retry=True).expect("AUTHORING")
        run.unit().wait()


@pytest.mark.own
class TestLocked:
    @pytest.fixture(scope="class")
    @staticmethod
    def story(shared_lab: Lab) -> Locked:
        return Locked(shared_lab)

    @pytest.mark.clause("R10.1", "R4.3", "E25")
    def test_first_qualified(self, story: Locked) -> None:
        """The first candidate that qualifies is chosen, and the walk ends there."""
        wanted = ["unavailable", "selected", "not-tried", "not-tried"]
        expect("the outcomes", list(outcomes(story.dispatched).values()), wanted)
        routes = story.dispatched["requested_route"], story.dispatched["actual_route"]
        expect("the requested and actual routes", routes, ("cursor", "composer"))

    @pytest.mark.clause("R11.10", "R42.1@dispatch", "R42.2@route", "E2", "E30")
    def test_sanction_first(self, story: Locked) -> None:
        """The recipient is disclosed before anything is sent, and recorded as it was disclosed."""
        expect("the workers started by `route`", story.calls_after_route, 0)
        expect_mention("the disclosure", story.routed["disclosure"], "composer", "cursor")
        egress = story.routed["egress"]
        seen = [egress.get(key) for key in ("route", "intermediaries", "restrictions")]
        expect("the sanction", seen, ["composer", ["cursor"], []])
        expect("the recorded sanction", story.recorded["egress"], egress)

    @pytest.mark.clause("R32.2", "E11")
    def test_no_second_dispatch(self, story: Locked) -> None:
        """Dispatching again while the worker lives returns the same job."""
        expect("the jobs", story.again.values("job_id"), story.dispatched.values("job_id"))

    @pytest.mark.clause("R11.1@dispatch", "E25", "E36")
    def test_no_hopping(self, story: Locked) -> None:
        """After a failure, no flag or configuration moves the run to another author."""
        for reply in story.asked:
            reply.expect_refusal("the run's recipient is fixed")
        expect("the CLIs", [call.cli for call in story.host.agents.calls], ["cursor-agent"] * 2)


@pytest.mark.clause("R8.1@init")
def test_the_binding_is_recorded(lab: Lab) -> None:
    """A run keeps its binding, with where that came from."""
    binding = {"mode": "require", "target": "codex", "model": None, "source": "lfg-current-turn"}
    run = lab.controller.run()
    run.init(binding_json=json.dumps(binding)).expect("READY")
    stored = (lab.sandbox.runs / run.id / "manifest.json").read_text()
    expect_mention("the manifest", stored, "require", "lfg-current-turn")
