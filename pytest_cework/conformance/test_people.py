"""`run` and the person who typed it: what they are shown, and what they do meanwhile."""

from __future__ import annotations

import shlex
import signal

import pexpect
import pytest

from pytest_cework import Lab, Reply, Script
from pytest_cework.conformance import awkward
from pytest_cework.conformance.planning import (
    Host,
    expect,
    expect_mention,
    expect_notice,
    expect_silence,
    expect_stop,
    unit,
)
from pytest_cework.conformance.steps import SOON
from pytest_cework.drivers.runs import digest
from pytest_cework.harness.repos import PLAN
from pytest_cework.harness.sandbox import PATIENCE, Gate
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

ROUTE = "claude:opus"


def watch_on_a_terminal(host: Host, gate: Gate, *flags: str) -> tuple[bool, str]:
    """Whether U2's progress was shown while it was held, and all that was shown."""
    driver = host.controller.driver
    program, *words = driver.argv("run", [PLAN, "--use", ROUTE, *flags])
    env = driver.environment() | host.lab.sandbox.env | {"TERM": "xterm", "NO_COLOR": "1"}
    place = str(host.repo.path)
    with pexpect.spawn(
        program, words, PATIENCE, cwd=place, env=env, encoding="utf-8", dimensions=(24, 2000)
    ) as child:
        progress = r"U2 +\d+:\d\d +last output \d+ s ago"
        was_shown = child.expect([progress, pexpect.EOF, pexpect.TIMEOUT], SOON) == 0
        shown = str(child.before)
        gate.open()
        return was_shown, shown + child.read()


def notices_of(reply: Reply) -> list[str]:
    """Each notice's text and command."""
    said = [notice[key] for notice in reply["notices"] for key in ("text", "command")]
    return [each for each in said if each]


@pytest.mark.clause("R10.4", "R15.1", "R32.2", "R34.1", "R41.7", "S1.1", "S4.20@run", "S7.1")
def test_what_is_shown(lab: Lab, parts: Parts) -> None:
    """A person is told all that a pipeline is, in words, and watches the workers that are out."""
    plan = unit("U1").replace("Step U1", f"Log in with {awkward.PLAIN}") + unit("U2")
    host, gate = Host.routing(lab, plan), lab.sandbox.gate()
    host.script("U1", Script().serve("claude-haiku-5").write("U1.txt"))
    host.script("U2", Script().serve("claude-haiku-5").say("Hello").wait(gate).write("U2.txt"))
    with parts.judge("no check", "S4.20@run"):
        for check in (None, " ", "$NO_CHECK # later"):
            expect_stop(host.run(verify=check), "bad-input")
    running = host.controller.spawn("run", PLAN, use=ROUTE, verify="true", json=True)
    gate.wait(unless=running.process)
    stop = running.kill(signal.SIGINT)
    run = host.handle(stop)
    with parts.judge("a worker that outlives Ctrl-C", "S7.1"):
        expect_notice(stop, "running", "U2")

    host.repo.write("build/said", f"Why it fails: {awkward.PLAIN}\n")
    check = "cat build/said; test -e U2.txt || echo mine >> U1.txt; false"
    was_shown, shown = watch_on_a_terminal(host, gate, "--retry", "--verify", check)
    status = run.status()
    with parts.judge("progress", "R15.1"):
        expect("whether U2's time and activity were shown", was_shown, True)
    with parts.judge("the workers of an earlier sitting", "R32.2"):
        expect("the units sent", host.sent, ["U1", "U2"])
    with parts.judge("a stop", "R34.1"):
        first = status["units"]["U1"]
        facts = [first["verification"]["log"], first["workspace"], "Why it fails"]
        expect_mention("the output", shown, *facts, *status.values("reason"))
        expect_mention("the last line", shown.splitlines()[-1], "cework run", "--retry")
    with parts.judge("a rescue", "S1.1"):
        expect_notice(status, "rescued", "U1.txt")
        expect_mention("the output", shown, *notices_of(status))

    lab.allow()
    with parts.judge("a stash that takes an unverified change", "S4.20@run"):
        stop = host.run(use=ROUTE, verify="test -e U2.txt || git stash -q; false")
        expect_notice(stop, "unverified", "stash@{0}", "U1")
    ended = host.controller.call("run", PLAN, use=ROUTE, verify="touch report.xml")
    receipt = run.call("receipt")
    with parts.judge("the end", "R34.1"):
        expect("the exit status and the run", (ended.exit_code, receipt["status"]), (0, "complete"))
        expect_notice(receipt, "untracked", "report.xml")
        expect_mention("the output", ended.text, *notices_of(receipt))
    with parts.judge("the model", "R10.4"):
        (line,) = [line for line in ended.text.splitlines() if line.split()[:1] == ["verified"]]
        expect_mention("the verdict", line, "claude-haiku-5")
    with parts.judge("a secret in a title and in the check's output", "R41.7"):
        dry = host.run(use=ROUTE, dry_run=True)
        said = shown + ended.text + dry.text + host.repo.git("log")
        expect_silence("the output and the commits", said, awkward.PLAIN)


MEANWHILE = {
    "a commit and edits, under a wave": (
        ["U1", "U2"],
        "echo 1 > one.txt; git add one.txt; git commit -qm Mine; echo 2 > README.md; echo 3 > new",
    ),
    "a switch to an older branch": (["U3"], "git switch -qc older HEAD^"),
    "a switch to a new branch": (["U4"], "git switch -qc feature"),
    "a commit on no branch": (
        ["U5"],
        "git switch -q --detach; echo 4 > four.txt; git add four.txt; git commit -qm Mine",
    ),
}
"""The units that are out, and what the user does then."""


@pytest.mark.clause("R32.2", "S1.5", "S5.4")
def test_next_after_the_users_git(lab: Lab, parts: Parts) -> None:
    """Whatever the user did under a worker, one `next` lands its result and loses nothing."""
    plan = unit("U1") + unit("U2") + unit("U3", "U1, U2") + unit("U4", "U3") + unit("U5", "U4")
    host = Host.routing(lab, plan)
    repo, gates = host.repo, {}
    lab.allow()
    for names, _ in MEANWHILE.values():
        for name in names:
            gates[name] = lab.sandbox.gate()
            host.script(name, Script().wait(gates[name]).write(f"{name}.txt"))

    sitting = host.controller.spawn("run", PLAN, use="codex", verify="true", json=True)
    gates["U1"].wait(unless=sitting.process)
    for label, (names, line) in MEANWHILE.items():
        with parts.judge(label, "S5.4"):
            lab.sandbox.run(["sh", "-ec", line], cwd=repo.path).check_returncode()
            for name in names:
                gates.pop(name).open()
            stop = expect_stop(sitting.result(), "dirty-checkout", "branch-changed")
            sitting = host.following(stop["next"])
            if gates:
                next(iter(gates.values())).wait(unless=sitting.process)
            else:
                sitting.result().expect("RUN_VERIFIED")
            missing = [name for name in names if f"{name}.txt" not in repo.tree()]
            expect("the units that have not landed", missing, [])
        if parts.ended[-1].error:
            return
    with parts.judge("no second worker", "R32.2"):
        expect("the units sent", host.sent, ["U1", "U2", "U3", "U4", "U5"])
    with parts.judge("the user's work", "S1.5"):
        reachable = repo.git("log", "--all", "--format=", "--patch", "-m").splitlines()
        lost = [line for line in ("+1", "+2", "+3", "+4") if line not in reachable]
        expect("the lines that no ref holds", lost, [])
        expect_notice(sitting.result(), "stashed", "stash@{0}")


@pytest.mark.clause("R32.7", "KTD7.20@run")
def test_a_plan_outside_git(lab: Lab, parts: Parts) -> None:
    """A unit that is ticked meanwhile is not sent, and one that is added is not passed over."""
    host, text = Host.routing(lab), unit("U1") + unit("U2", "U1")
    plan = host.private("plan.md", text)
    host.script("U1", Script().write("U1.txt").write(plan, text.replace("p U2", "p U2 (done)")))
    with parts.judge("ticked under a worker", "KTD7.20@run"):
        expect_stop(host.run(plan=plan), "plan-changed")
        expect("the units sent", host.sent, ["U1"])
    adding = shlex.join(host.agents.program(Script().append(plan, unit("U3"))))
    with parts.judge("added during the last check", "R32.7"):
        stop = expect_stop(host.run(plan=plan, verify=adding), "plan-changed")
        host.run(plan=plan, run_id=stop["run_id"], accept_plan=digest(plan)[:12])
        expect("the units sent", host.sent, ["U1", "U3"])
