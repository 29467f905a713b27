"""The official SDKs take the fakes for the real CLIs, and their own CLIs find no login in a lab."""

import json
import shutil
import sys

import pytest

from pytest_cework import Labs, Script, offline, pinned
from pytest_cework.harness.sandbox import path_without_agents

TOOLS = pinned.folder().parents[1]

CLAUDE = """
import asyncio, json, pathlib, shutil, sys
from claude_agent_sdk import *

def options(**more):
    return ClaudeAgentOptions(cli_path=shutil.which("claude"), **more)

async def turn(messages):
    seen = []
    async for message in messages:
        if isinstance(message, AssistantMessage):
            seen += [getattr(block, "name", None) or block.text for block in message.content]
        elif isinstance(message, StreamEvent) and "text" in message.event.get("delta", {}):
            seen.append("delta " + message.event["delta"]["text"])
        elif isinstance(message, ResultMessage):
            denied = [each["tool_name"] for each in message.permission_denials or []]
            seen.append([message.is_error, message.structured_output or message.result, *denied])
    return seen

async def no_shell(tool, given, context):
    return PermissionResultDeny(message="no") if tool == "Bash" else PermissionResultAllow()

async def no_files(given, tool_id, context):
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    return {"hookSpecificOutput": decision}

heard = []

async def note(given, tool_id, context):
    heard.append(given["hook_event_name"])
    return {}

async def main():
    schema = {"type": "json_schema", "schema": {"type": "object"}}
    hooks = {"PreToolUse": [HookMatcher(matcher="Write|Edit", hooks=[no_files])]}
    for event in ("UserPromptSubmit", "PostToolUse", "Stop"):
        hooks[event] = [HookMatcher(hooks=[note])]
    found = {
        "heard": heard,
        "query": await turn(query(prompt="work 1", options=options(max_turns=3))),
        "partial": await turn(query(prompt="json", options=options(
            output_format=schema, include_partial_messages=True))),
        "hook": await turn(query(prompt="work 2", options=options(hooks=hooks))),
    }
    async with ClaudeSDKClient(options(can_use_tool=no_shell)) as client:
        for prompt in ("work 3", "fail"):
            await client.query(prompt)
            found[prompt] = await turn(client.receive_response())
        await client.query("hang")
        await client.interrupt()
        found["hang"] = await turn(client.receive_response())
        await client.set_model("haiku")
        await client.query("json")
        said = [each async for each in client.receive_response()]
        found["model"] = said[-2].model
    print(json.dumps(found))

asyncio.run(main())
"""

CODEX = """
const { Codex } = await import(process.argv[1]);
const codex = new Codex({ codexPathOverride: "codex", config: { web_search: "disabled" } });
const thread = codex.startThread({ model: "gpt-5.5", workingDirectory: "tmp" });
const first = await thread.run("work", { outputSchema: { type: "object" } });
const id = thread.id;
const image = { type: "local_image", path: "a.png" };
const second = await thread.run([{ type: "text", text: "json" }, image]);
const failure = await codex.startThread().run("fail").catch((error) => error.message);
console.log(JSON.stringify({ first, second, failure, resumed: thread.id === id }));
"""


def require(path, package):
    if not path.exists():
        pytest.skip(f"needs {package}: run .ci/install-agents")
    return path


@pytest.fixture
def codex_sdk():
    return require(TOOLS / "node_modules/@openai/codex-sdk/dist/index.js", "@openai/codex-sdk")


@pytest.fixture
def agents(cework_agents):
    cework_agents.script(Script().reply('{"a": 1}'), when="json")
    cework_agents.script(Script().fail("rate-limit"), when="fail")
    cework_agents.script(Script().hang(), when="hang")
    return cework_agents


def test_claudes_sdk(cework_sandbox, agents):
    python = require(TOOLS / "sdk/bin/python", "claude-agent-sdk")
    for n in "123":
        script = Script().write(f"file-{n}").sh(f"touch shell-{n}").reply("done")
        agents.script(script, when=f"work {n}")

    done = cework_sandbox.run([python, "-c", CLAUDE])

    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["query"] == ["Write", "Bash", "done", [False, "done"]]
    assert found["partial"] == ['delta {"a": 1}', '{"a": 1}', [False, {"a": 1}]]
    assert found["hook"][-1] == [False, "done", "Write"]
    assert found["heard"] == ["UserPromptSubmit", "PostToolUse", "Stop"]
    assert found["work 3"][-1] == [False, "done", "Bash"]
    assert found["fail"][-1][0] is True
    assert "429" in found["fail"][-1][1]
    assert found["hang"] == [[True, None]]
    assert found["model"] == "claude-haiku-5-6"
    made = sorted(path.name for path in cework_sandbox.root.glob("*-[123]"))
    assert made == ["file-1", "file-3", "shell-1", "shell-2"]
    prompts = [call.prompt for call in agents.calls]
    assert prompts == ["work 1", "json", "work 2", "work 3", "fail", "hang", "json"]


def test_the_handshake_is_answered_before_stdin_ends(cework_sandbox, agents):
    request = {"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}
    claude = "claude --input-format stream-json --output-format stream-json --verbose"
    line = f"mkfifo f; {{ echo '{json.dumps(request)}'; head -n1 f >answer; }} | {claude} >f"
    assert cework_sandbox.run(["sh", "-c", line]).returncode == 0
    response = json.loads((cework_sandbox.root / "answer").read_text())["response"]
    assert (response["subtype"], response["request_id"]) == ("success", "1")
    assert (len(agents.ledger), agents.calls) == (1, [])


def test_codexs_sdk(cework_sandbox, agents, codex_sdk):
    agents.script(Script().write("new.txt").sh("echo hi").reply("done"), when="work")

    done = cework_sandbox.run(["node", "--input-type=module", "-e", CODEX, codex_sdk])

    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    change, command, _ = found["first"]["items"]
    assert change["changes"] == [{"path": str(cework_sandbox.tmp / "new.txt"), "kind": "add"}]
    assert (command["aggregated_output"], command["exit_code"]) == ("hi\n", 0)
    assert [found[turn]["finalResponse"] for turn in ("first", "second")] == ["done", '{"a": 1}']
    assert found["resumed"]
    assert "429" in found["failure"]
    assert [call.prompt for call in agents.calls] == ["work", "json", "fail"]


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The variables of a user with made-up logins, in whose name pytest then runs."""
    oauth = {"accessToken": "made-up", "expiresAt": 2**42, "scopes": ["user:inference"]}
    logins = {
        ".claude/.credentials.json": {"claudeAiOauth": oauth},
        ".codex/auth.json": {"OPENAI_API_KEY": "made-up-key-of-some-length"},
    }
    for name, login in logins.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(json.dumps(login))
    variables = {
        "CLAUDE_SECURESTORAGE_CONFIG_DIR": str(tmp_path / ".claude"),
        "CODEX_HOME": str(tmp_path / ".codex"),
    }
    keys = dict.fromkeys(["ANTHROPIC_API_KEY", "CODEX_API_KEY"], "made-up")
    for name, value in (variables | keys | {"HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    return variables


@pytest.mark.parametrize(("cli", "asks"), [("claude", "auth"), ("codex", "login")])
def test_a_bundled_cli_finds_no_login(user, tmp_path, cework_driver, cli, asks):
    program = pinned.require(cli)  # Codex's SDK starts this very copy.
    if cli == "claude":
        require(TOOLS / "sdk/bin/python", "claude-agent-sdk")
        [program] = TOOLS.glob("sdk/lib/*/site-packages/claude_agent_sdk/_bundled/claude")
    status = offline.command([str(program), asks, "status"])
    with Labs(tmp_path, cework_driver).open() as lab:
        assert lab.sandbox.run(status, env=user).returncode == 0, "the login is one that it takes"
        assert lab.sandbox.run(status).returncode == 1
        assert lab.sandbox.env["CLAUDE_SECURESTORAGE_CONFIG_DIR"].startswith(f"{lab.sandbox.home}/")


def test_on_macos_the_keychains_program_finds_nothing(tmp_path, monkeypatch, cework_sandbox):
    shutil.copy(shutil.which("true"), tmp_path / "security")
    monkeypatch.setenv("PATH", str(tmp_path))
    with monkeypatch.context() as macos:
        macos.setattr(sys, "platform", "darwin")
        cework_sandbox.env["PATH"] = path_without_agents(tmp_path / "path")
    assert cework_sandbox.run(["security", "find-generic-password"]).returncode == 44
