"""The fakes do as scripted, and the controller's readers take them for the real CLIs."""

import json
import shutil

import pytest

from pytest_cework import Script
from pytest_cework.data import FIXTURES

COMMANDS = {
    "codex": ["codex", "exec", "--json", "the task"],
    "claude": ["claude", "-p", "the task", "--output-format", "stream-json", "--verbose"],
    "grok": ["grok", "-p", "the task", "--output-format", "streaming-json"],
    "cursor-agent": ["cursor-agent", "-p", "the task"],
}


def event_types(text):
    return [json.loads(line)["type"] for line in text.splitlines()]


@pytest.mark.parametrize("cli", ["codex", "claude", "grok"])
def test_events_are_those_of_the_recording(cework_sandbox, cework_agents, cli):
    cework_agents.script(Script().say("working"))
    faked = event_types(cework_sandbox.run(COMMANDS[cli]).stdout)
    recorded = event_types((FIXTURES / f"streams/{cli}-success.jsonl").read_text())
    assert set(faked) <= set(recorded)
    assert (faked[0], faked[-1]) == (recorded[0], recorded[-1])


def test_a_failure_is_the_recording(cework_sandbox, cework_agents):
    cework_agents.script(Script().fail("rate-limit"))
    done = cework_sandbox.run(COMMANDS["codex"])
    assert done.stdout == (FIXTURES / "streams/codex-rate-limit.jsonl").read_text()
    assert done.returncode == 1


def test_an_unknown_failure_is_refused():
    with pytest.raises(ValueError, match="choose from"):
        Script().fail("rate_limit")


@pytest.mark.parametrize("cli", COMMANDS)
def test_the_ledger(cework_sandbox, cework_agents, cli):
    cework_sandbox.run([cli, "--version"])
    cework_sandbox.run(COMMANDS[cli], cwd=cework_sandbox.tmp, env={"EXTRA": "1"})
    assert [call.probe for call in cework_agents.ledger] == [True, False]
    (call,) = cework_agents.calls
    assert [call.cli, *call.argv] == COMMANDS[cli]
    assert (call.cwd, call.env["EXTRA"], call.prompt) == (str(cework_sandbox.tmp), "1", "the task")


def test_the_latest_matching_script_wins(cework_sandbox, cework_agents):
    cework_agents.script(Script().exit(3))
    cework_agents.script(Script().exit(4), cli="claude")
    cework_agents.script(Script().exit(5), when="another task")
    cework_agents.script(Script().crash(), cli="grok", when="task")
    assert [cework_sandbox.run(argv).returncode for argv in COMMANDS.values()] == [3, 4, -9, 3]


def test_a_script_for_an_unknown_cli_is_refused(cework_agents):
    with pytest.raises(ValueError, match="cursor-agent"):
        cework_agents.script(Script(), cli="cursor")


def test_a_step_that_fails_ends_the_script(cework_sandbox, cework_agents):
    done = cework_sandbox.run(cework_agents.program(Script().sh("exit 9").write("after")))
    assert done.returncode == 1
    assert "scripted command failed" in done.stderr
    assert not (cework_sandbox.root / "after").exists()


@pytest.mark.parametrize("cli", ["opencode", "gemini"])
def test_two_fakes_come_on_request(cework_sandbox, cework_agents, cli):
    assert not shutil.which(cli, path=cework_sandbox.env["PATH"])
    cework_agents.script(Script().exit(3))
    cework_agents.install(cli)
    argv = ["run", "the task"] if cli == "opencode" else ["-p", "the task"]
    assert cework_sandbox.run([cli, *argv]).returncode == 3
    assert [(call.cli, call.prompt) for call in cework_agents.calls] == [(cli, "the task")]


def test_another_cli_is_faked_like_one_of_ours(cework_sandbox, cework_agents, tmp_path):
    for name in ("acme", "neighbour"):
        shutil.copy(shutil.which("true"), tmp_path / name)
    cework_sandbox.env["PATH"] += f":{tmp_path}"
    cework_agents.install("acme", like="codex")
    cework_agents.script(Script().fail("rate-limit"), cli="acme")

    done = cework_sandbox.run(["acme", *COMMANDS["codex"][1:]])

    assert done.stdout == (FIXTURES / "streams/codex-rate-limit.jsonl").read_text()
    assert cework_sandbox.run(COMMANDS["codex"]).returncode == 0
    assert [call.cli for call in cework_agents.calls] == ["acme", "codex"]
    cework_agents.remove("acme")
    assert not shutil.which("acme", path=cework_sandbox.env["PATH"])
    assert shutil.which("neighbour", path=cework_sandbox.env["PATH"])


@pytest.mark.parametrize(
    ("cli", "like", "said"),
    [("acme", None, "like="), ("acme", "cursor", "cursor-agent"), ("../acme", "codex", "name")],
)
def test_a_fake_that_cannot_be_is_refused(cework_agents, cli, like, said):
    with pytest.raises(ValueError, match=said):
        cework_agents.install(cli, like=like)
