"""The fakes take the command lines that the real CLIs take, and answer in the format asked for."""

import json
import os
import shlex
from pathlib import Path
from typing import get_args

import pytest

from pytest_cework import Script
from pytest_cework.harness.fakes import wire
from pytest_cework.harness.fakes.script import Failure
from tests.matrix.test_drift import inventions

STREAMS = {
    "codex": "codex exec --json hi",
    "claude": "claude -p hi --output-format stream-json --verbose",
    "grok": "grok -p hi --output-format streaming-json",
    "cursor-agent": "cursor-agent -p hi --output-format stream-json",
    "opencode": "opencode run --format json hi",
    "gemini": "gemini -p hi -o stream-json",
}


@pytest.fixture
def sh(cework_sandbox, cework_agents):
    cework_agents.install("opencode")
    cework_agents.install("gemini")
    cework_agents.script(Script().say("thinking").write("a.txt").reply("done"))
    return lambda line: cework_sandbox.run(["sh", "-c", line])


def events(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


PROMPTS = {
    "claude -p hi": "hi",
    "claude hi --print --verbose --max-turns 3": "hi",
    "claude --model opus --allowedTools Read Write -p hi": "hi",
    "claude -p --tools=Read hi": "hi",
    "claude -p --resume abc --append-system-prompt --version hi": "hi",
    "claude -pc hi": "hi",
    "claude -p --tools Read -- '- a list'": "- a list",
    "claude -p hi --newer value": "hi",
    "claude --newer value -p hi": "hi",
    "claude -p --newer hi": "hi",
    "printf more | claude -p hi": "hi\nmore",
    "printf hi | claude -p --newer value": "hi",
    "codex exec hi -m gpt-5": "hi",
    "codex -a never -c a=b e -mgpt-5 --full-auto --json hi": "hi",
    "codex --newer exec hi": "hi",
    "printf hi | codex exec - --json": "hi",
    "printf hi | codex exec resume abc": "hi",
    "codex exec resume abc hi": "hi",
    "codex exec resume --last hi": "hi",
    "codex exec resume abc -i a.png hi": "hi",
    "codex exec hi <&-": "hi",
    "claude -p doctor": "doctor",
    "cursor-agent -p update the docs": "update the docs",
    "codex exec login": "login",
    "echo more | codex exec hi": "hi\n\n<stdin>\nmore\n</stdin>",
    "grok --single=hi -m grok-4.6": "hi",
    "printf hi >p; grok --prompt-file p --cwd tmp": "hi",
    """grok --prompt-json '[{"type": "text", "text": "hi"}]'""": "hi",
    "cursor-agent say hi -p --force": "say hi",
    "cursor-agent agent -p --model auto hi": "hi",
    "opencode run -m a/b say hi": "say hi",
    "printf more | gemini -y -p hi": "more\n\nhi",
    "gemini hi --approval-mode yolo": "hi",
}


def test_the_prompt_is_found_wherever_it_stands(sh, cework_agents):
    assert [line for line in PROMPTS if sh(line).returncode] == []
    assert dict(zip(PROMPTS, (call.prompt for call in cework_agents.calls), strict=True)) == PROMPTS


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("claude -p --allowedTools Read hi", "no prompt"),
        ("claude -p hi --output-format stream-json", "requires --verbose"),
        ("claude -p hi --output-format xml", "no format 'xml'"),
        ("claude -p hi --model", "needs a value"),
        ("claude -p '- a list'", "put -- before"),
        ("claude --input-format stream-json", "requires output-format"),
        ("codex hi", "codex exec"),
        ("codex exec -C missing hi", "No such file"),
        ("codex app-server", "does not speak"),
        ("claude mcp serve", "does not speak"),
        ("grok hi", "not a terminal"),
    ],
)
def test_a_misuse_is_refused_and_recorded(sh, cework_sandbox, cework_agents, line, said):
    done = sh(line)
    assert (done.returncode, done.stdout) == (1, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr
    assert [call.argv for call in cework_agents.calls] == [shlex.split(line)[1:]]
    assert not (cework_sandbox.root / "a.txt").exists()


def test_a_step_that_cannot_be_done_says_why(sh, cework_agents):
    cework_agents.script(Script().run("no-such-program"))
    done = sh(STREAMS["codex"])
    assert done.returncode == 1
    assert done.stderr == "codex: [Errno 2] No such file or directory: 'no-such-program'\n"


def test_an_alias_is_served_by_a_full_name(sh):
    shown = events(sh(f"{STREAMS['claude']} --model 'opus[1m]'"))
    assert shown[1]["message"]["model"] == "claude-opus-5-6"


def test_a_fake_that_is_only_like_a_cli_is_lenient(sh, cework_agents):
    cework_agents.install("acme", like="claude")
    assert events(sh("acme --output-format stream-json --task hi"))[-1]["result"] == "done"
    assert cework_agents.calls[0].prompt == "hi"


@pytest.mark.parametrize(
    "line",
    ["claude -p", "codex exec", "grok -p", "cursor-agent -p", "opencode run", "gemini -p"],
)
def test_text_is_the_default(sh, cework_agents, line):
    assert sh(f"{line} hi").stdout == ("thinking\ndone\n" if "opencode" in line else "done\n")
    cework_agents.script(Script().write("a.txt").fail("rate-limit"))
    failed = sh(f"{line} hi")
    assert failed.returncode == 1
    assert "429" in failed.stdout + failed.stderr
    assert not failed.stdout.startswith("{")


@pytest.mark.parametrize(
    ("cli", "key"),
    [("claude", "result"), ("cursor-agent", "result"), ("grok", "text"), ("gemini", "response")],
)
def test_json_is_one_document(sh, cli, key):
    assert json.loads(sh(f"{cli} -p hi --output-format json").stdout)[key] == "done"


def test_verbose_json_is_a_list(sh):
    shown = json.loads(sh("claude -p hi --output-format json --verbose").stdout)
    assert (shown[0]["subtype"], shown[-1]["result"]) == ("init", "done")


def test_a_reply_in_json_is_the_structured_output(sh, cework_agents):
    cework_agents.script(Script().reply('{"a": 1}'))
    claude = json.loads(sh("claude -p hi --output-format json --json-schema {}").stdout)
    grok = json.loads(sh("grok -p hi --json-schema {}").stdout)
    assert claude["structured_output"] == grok["structuredOutput"] == {"a": 1}


def test_the_last_message_lands_where_the_caller_is(sh, cework_sandbox):
    sh("codex exec -C tmp -o last hi")
    assert (cework_sandbox.root / "last").read_text() == "done"
    assert (cework_sandbox.tmp / "a.txt").exists()


def test_codex_names_each_change_and_command(sh, cework_agents, cework_sandbox):
    script = Script().write("a").append("a").rename("a", "b c").delete("b c")
    cework_agents.script(script.sh("echo no; exit 3"))
    shown = events(sh(STREAMS["codex"]))
    items = [event["item"] for event in shown if event["type"] == "item.completed"]
    a, b = (str(cework_sandbox.root / name) for name in ("a", "b c"))
    assert [item.get("changes") or shlex.split(item["command"])[-1] for item in items] == [
        [{"path": a, "kind": "add"}],
        [{"path": a, "kind": "update"}],
        "mv -- a 'b c'",
        [{"path": b, "kind": "delete"}],
        "echo no; exit 3",
    ]
    assert (items[-1]["aggregated_output"], items[-1]["exit_code"]) == ("no\n", 3)
    assert len({item["id"] for item in items}) == len(items)


@pytest.mark.parametrize("cli", STREAMS)
def test_every_stream_shows_the_work(sh, cework_agents, cework_sandbox, cli):
    script = Script().write("new.txt").sh("expr 6000 + 789").delete("new.txt").symlink("l", "t")
    cework_agents.script(script.write("big", b"\xff\n" * 2**20).fail("tool-denied"))
    done = sh(STREAMS[cli])
    for part in (f"{cework_sandbox.root}/new.txt", "expr 6000 + 789", "6789", "ln -s -- t l"):
        assert part in done.stdout
    assert done.returncode == 0
    assert len(done.stdout) < 200_000
    kinds = [(event["type"], event.get("subtype")) for event in events(done)]
    assert kinds.count(kinds[0]) == 1 or cli == "opencode", "the turn opens once"


@pytest.mark.parametrize("cli", ["opencode", "gemini"])
def test_a_turn_is_that_of_the_recording(sh, cework_agents, cli):
    cework_agents.script(Script().serve("mock-served-model").write("hello.txt").reply("done"))
    lines = (Path(__file__).parent / f"streams/{cli}-success.jsonl").read_text().splitlines()
    faked, recorded = events(sh(STREAMS[cli])), [json.loads(line) for line in lines]
    assert inventions(faked, recorded) == []
    assert [event["type"] for event in faked] == [event["type"] for event in recorded]


def test_a_model_that_is_named_late_made_the_edits_too(sh, cework_agents):
    cework_agents.script(Script().write("a.txt").serve("other"))
    shown = events(sh(STREAMS["claude"]))
    assert {e["message"]["model"] for e in shown if e["type"] == "assistant"} == {"other"}


def test_a_session_is_new_unless_it_is_resumed(sh):
    first, second = (events(sh(STREAMS["claude"]))[-1]["session_id"] for _ in range(2))
    assert first != second
    assert events(sh(f"{STREAMS['claude']} --resume {first}"))[-1]["session_id"] == first
    assert events(sh("codex exec --json resume abc hi"))[0]["thread_id"] == "abc"


@pytest.mark.parametrize("kind", get_args(Failure))
def test_a_failure_belongs_to_its_session_and_has_what_parsers_demand(sh, cework_agents, kind):
    cework_agents.script(Script().write("a.txt").fail(kind))
    shown = events(sh(STREAMS["claude"]))
    assert len({event["session_id"] for event in shown}) == 1
    assert {"duration_ms", "duration_api_ms", "num_turns", "is_error"} <= shown[-1].keys()


def test_what_starts_no_work_is_a_probe(sh, cework_agents):
    assert "--output-format" in sh("claude --help").stdout
    assert sh("claude -v").stdout == "2.1.358 (Claude Code)\n"
    assert json.loads(sh("claude auth status").stdout)["loggedIn"]
    assert "Logged in" in sh("codex -c a=b login status").stderr
    assert sh("claude mcp add name -- program --flag").returncode == 0
    assert cework_agents.calls == []


def test_a_silent_stdin_is_given_up_on(sh, cework_sandbox):
    reader, writer = os.pipe()
    try:
        assert cework_sandbox.spawn(["gemini", "-p", "hi"], stdin=reader).wait().stdout == "done\n"
    finally:
        os.close(reader)
        os.close(writer)


def test_a_worker_whose_reader_has_gone_still_edits(sh, cework_sandbox, cework_agents):
    gate = cework_sandbox.gate()
    cework_agents.script(Script().wait(gate).write("late.txt").exit(0))
    line = f"{STREAMS['codex']} | {{ read -r line; exec <&-; touch {gate.path}.open; }}"
    assert sh(line).stderr == ""
    assert (cework_sandbox.root / "late.txt").exists()


def test_an_endless_prompt_is_refused(sh, cework_sandbox):
    assert f"more than {wire.INPUT_LIMIT >> 20} MiB" in sh("yes | codex exec -").stderr
    assert (cework_sandbox.private / "ledger.jsonl").stat().st_size < 10_000


def test_a_fake_imports_little(cework_sandbox, cework_agents):
    launcher = cework_sandbox.bin / "claude"
    python = launcher.read_text().split()[0].removeprefix("#!")
    shown = cework_sandbox.run([python, "-IS", "-X", "importtime", launcher, "-p", "hi"]).stderr
    loaded = {line.split()[-1] for line in shown.splitlines()}
    assert "json" in loaded
    assert not loaded & {"typing", "dataclasses", "pathlib", "subprocess", "argparse", "tempfile"}
    assert "pytest_cework.harness.fakes.clis.codex" not in loaded
