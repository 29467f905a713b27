"""Tests of ask_agent.py that need no model, network or account. Run them with `pytest examples`.

Each also fails if the wrapper leaves a process, a worktree or an unexpected ref behind.
"""

import sys
from pathlib import Path

import pytest

from pytest_cework import Script

ASK = [sys.executable, Path(__file__).with_name("ask_agent.py"), "greeting", "Add a greeting"]
GREET = Script().write("hello.txt", "hello\n")


def test_the_work_becomes_a_branch(cework_lab, cework_sandbox, cework_repo, cework_agents):
    cework_agents.script(GREET)
    cework_lab.allow("refs/heads/greeting")

    assert cework_sandbox.run(ASK, cwd=cework_repo.path).returncode == 0

    assert cework_repo.changed("main", "greeting") == {"hello.txt"}
    assert [call.prompt for call in cework_agents.calls] == ["Add a greeting"]


def test_the_checkout_is_untouched_meanwhile(cework_sandbox, cework_repo, cework_agents):
    gate = cework_sandbox.gate()
    cework_agents.script(GREET.wait(gate).crash())
    before = cework_repo.snapshot()

    wrapper = cework_sandbox.spawn(ASK, cwd=cework_repo.path)
    gate.wait(unless=wrapper)
    cework_repo.assert_unchanged(before)
    gate.open()

    assert wrapper.wait().returncode == 1


@pytest.mark.parametrize(
    ("script", "message"),
    [(GREET.fail("rate-limit", exit_code=0), "did not finish"), (Script(), "changed nothing")],
)
def test_exit_0_is_not_success(cework_sandbox, cework_repo, cework_agents, script, message):
    cework_agents.script(script)

    assert message in cework_sandbox.run(ASK, cwd=cework_repo.path).stderr


def test_no_token_reaches_the_agent(cework_sandbox, cework_repo, cework_agents, cework_sentinels):
    cework_sentinels.plant("GITHUB_TOKEN")

    cework_sandbox.run(ASK, cwd=cework_repo.path)

    assert cework_agents.calls
    cework_sentinels.assert_absent()
