import re
import shlex
import signal

import pexpect
import pytest

from pytest_cework import Script
from pytest_cework.conformance.planning import DIAMOND, Host, unit
from pytest_cework.harness.repos import PLAN

RUN = ("run", PLAN, "--use", "codex", "--verify", "true")


def terminal(host, *words, **env):
    env = host.lab.sandbox.env | {"TERM": "xterm"} | env
    program, *words = host.controller.driver.argv(words[0], words[1:])
    options = {"cwd": host.repo.path, "env": env, "encoding": "utf-8", "dimensions": (24, 80)}
    return pexpect.spawn(program, words, timeout=60, **options)


def units_sent(host):
    return [re.search(r"# Unit (\w+)", call.prompt)[1] for call in host.agents.calls]


def test_piped_output_is_plain_lines(host):
    reply = host.controller.call(*RUN, "--commit-message", "feat({id}): {title}")
    assert [line.split()[0] for line in reply.stdout.splitlines()] == [
        *("route", "run"),
        *("authoring", "checking", "committed") * 2,
        *("checking", "verified", "receipt"),
    ]
    assert (reply.exit_code, reply.stderr, "\x1b" in reply.stdout) == (0, "", False)
    assert host.repo.git("log", "-1", "--format=%s") == "feat(U2): Step U2"
    assert "only if this passes: true" in host.agents.calls[0].prompt


def test_a_narrow_terminal_without_colour(cework_lab):
    title = "[red]\x1b]0;x\x07 and a long title" + ", longer" * 10
    host = Host(cework_lab, unit("U1").replace("Step U1", title))
    shown = terminal(host, *RUN, "--dry-run", NO_COLOR="1").read()
    plain = re.sub(r"\x1b\[[01]m", "", shown)  # bold is no colour
    assert "\x1b" not in plain
    assert r"[red]\x1b]0;x\x07" in plain
    assert all(len(line) <= 80 and line == line.rstrip() for line in plain.splitlines())


def test_a_title_that_the_locale_cannot_show(cework_lab):
    host = Host(cework_lab, unit("U1").replace("Step", "金"))
    cework_lab.sandbox.env["PYTHONIOENCODING"] = "latin-1"
    assert r"U1  \u91d1 U1" in host.controller.call(*RUN, "--dry-run").stdout


def test_ctrl_c_at_a_terminal(host):
    gate = host.lab.sandbox.gate()
    host.script("U1", Script().wait(gate).write("U1.txt"))
    with terminal(host, *RUN) as child:
        child.expect(r"U1  0:\d\d  ")
        child.sendintr()
        shown = child.read()
    assert child.exitstatus == 130
    for wanted in ("\x1b[?25h", "cework reap --run-id", "cework " + shlex.join(RUN)):
        assert wanted in shown
    gate.open()
    assert host.controller.call(*RUN).ok
    assert units_sent(host) == ["U1", "U2"]


def test_ctrl_c_during_a_check_restores_and_keeps_the_result(host):
    gate = host.lab.sandbox.gate()
    check = shlex.join(host.agents.program(Script().wait(gate)))
    running = host.controller.spawn("run", PLAN, use="codex", verify=check)
    gate.wait(unless=running.process)
    assert (running.kill(signal.SIGINT).exit_code, host.repo.status()) == (130, [])
    gate.open()
    host.run(verify=check).expect("RUN_VERIFIED")
    assert units_sent(host) == ["U1", "U2"]


def test_a_failed_check_keeps_the_result_until_retry(host, follow):
    host.script("U1", Script().write("U1.txt", "bad\n"))
    check = "echo says why; ! grep -q bad U1.txt"
    shown = host.controller.call("run", PLAN, use="codex", verify=check).stderr
    assert re.search(r"output  says why\n +stopped  U1: the check exited with status 1", shown)
    stopped = host.run(verify=check)
    assert units_sent(host) == ["U1"]
    host.script("U1", Script().write("U1.txt", "good\n"))
    follow(stopped).expect("RUN_VERIFIED")
    assert units_sent(host) == ["U1", "U1", "U2"]


def test_a_failed_worker_spares_its_sibling_and_holds_its_dependent(cework_lab, follow):
    host = Host(cework_lab, unit("U1") + unit("U2") + unit("U3", "U1"))
    host.script("U1", Script().fail("rate-limit"))
    stopped = host.run().expect("BLOCKED")
    assert host.repo.changed(host.base) == {"U2.txt"}
    host.script("U1", Script().write("U1.txt"))
    follow(stopped).expect("RUN_VERIFIED")
    assert sorted(units_sent(host)) == ["U1", "U1", "U2", "U3"]


def test_unexpected_scope_stops_until_accepted(host, follow):
    host.script("U1", Script().write("other.txt"))
    stopped = host.run()
    assert (stopped["code"], host.repo.head) == ("unexpected-scope", host.base)
    follow(stopped).expect("RUN_VERIFIED")


def test_a_commit_of_the_users_is_merged_on_request(host, follow):
    gate = host.lab.sandbox.gate()
    host.script("U1", Script().wait(gate).write("U1.txt"))
    running = host.controller.spawn(*RUN, "--json")
    gate.wait()
    host.repo.commit({"mine.txt": "mine"})
    gate.open()
    assert running.result()["code"] == "head-moved"
    assert follow(running.result()).ok
    assert host.repo.changed(host.base) == {"mine.txt", "U1.txt", "U2.txt"}


@pytest.mark.parametrize(
    ("options", "sent"), [({"use": "claude"}, "U1 U2 U2 U3"), ({"done": "U2"}, "U1 U2 U3")]
)
def test_a_person_can_leave_a_failed_run_behind(cework_lab, follow, options, sent):
    host = Host(cework_lab, unit("U1") + unit("U2", "U1") + unit("U3", "U2"))
    host.agents.script(Script().exit(1), cli="codex", when="work of U2")
    host.run().expect("BLOCKED")
    follow(host.run(**options).expect("BLOCKED")).expect("RUN_VERIFIED")
    host.run().expect("RUN_VERIFIED")
    assert units_sent(host) == sent.split()
    host.lab.allow()


def test_commits_that_were_reset_away_are_not_built_on(host, follow):
    host.land(host.dispatch(use="codex"))
    host.repo.git("reset", "--hard", host.base)
    stopped = host.run()
    assert stopped["code"] == "commits-missing"
    follow(stopped).expect("RUN_VERIFIED")
    assert host.repo.changed(host.base) == {"U1.txt", "U2.txt"}


def test_the_last_unit_done_by_hand(host):
    host.land(host.dispatch(use="codex"))
    host.run(done="U2").expect("RUN_VERIFIED")


def test_a_finished_plan_that_grows_or_is_replaced(cework_lab, follow):
    host = Host(cework_lab)
    host.run().expect("RUN_VERIFIED")
    host.repo.write(PLAN, unit("U1") + unit("U2", "U1"))
    follow(host.run().expect("BLOCKED")).expect("RUN_VERIFIED")
    assert units_sent(host) == ["U1", "U2"]
    host.repo.write(PLAN, unit("U2").replace("Step", "Other work"))
    host.script("U2", Script().append("U2.txt"))
    doubt = host.run().expect("BLOCKED")  # It has the id and the file of a committed unit.
    assert "take as done" in doubt["choices"]
    follow(doubt).expect("RUN_VERIFIED")
    assert units_sent(host) == ["U1", "U2", "U2"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((PLAN, "--use", "codex"), "--verify is needed"),
        ((PLAN, "--verify", "true"), "no route is named"),
        (("gone.md", *RUN[2:]), "gone.md: no such file"),
        ((*RUN[1:], "--restrict", "no-network"), "cannot enforce no-network"),
    ],
)
def test_an_expected_error_is_a_sentence(host, words, said):
    reply = host.controller.call("run", *words).expect_refusal("it cannot run")
    assert said in reply.stderr
    host.expect_no_trace()


def test_a_dry_run_needs_only_the_plan(cework_lab):
    (cework_lab.sandbox.tmp / "p.md").write_text(DIAMOND)
    reply = cework_lab.controller.call("run", "p.md", dry_run=True, cwd=cework_lab.sandbox.tmp)
    assert "wave 2  U2  Tax\n           U3  Discounts\n" in reply.stdout


def test_status_lists_the_runs(host):
    run_id = host.run(done="U2")["run_id"]
    (listed,) = host.controller.call("status")["runs"]
    assert (listed["run_id"], listed["complete"]) == (run_id, True)


def test_a_substitute_model_is_announced_before_its_commit(host):
    host.script("U1", Script().write("U1.txt").serve("claude-haiku-5"))
    host.script("U2", Script().write("U2.txt").serve("claude-opus-5"))
    said = " ".join(host.run(use="claude:opus").stderr.split())
    assert said.count("was served by") == 1
    assert said.index("U1 was served by claude-haiku-5") < said.index("committed U1")
