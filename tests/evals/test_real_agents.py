"""All 41 fixtures through the real CLIs, judged by what reaches the scripted model."""

import base64
import json
import os
import re
import shutil

import pytest

from pytest_cework import offline, pinned
from pytest_cework.evals import prompts, skills
from pytest_cework.evals.schema import form, load_fixtures
from pytest_cework.model_server import Answer, Fail, Shell

INSTALLED = "the-installed-copy-of-the-skill"
PERSONAL = [
    *(f"{home}/skills/ce-work/SKILL.md" for home in (".claude", ".codex", ".agents")),
    ".claude/CLAUDE.md",
    ".codex/AGENTS.md",
]


@pytest.fixture(params=["claude", "codex"])
def through_cli(request, evals, cework_sandbox, cework_model_server):
    cli, server, env = request.param, cework_model_server, cework_sandbox.env
    (cework_sandbox.bin / cli).unlink()  # the fake
    (cework_sandbox.bin / cli).symlink_to(os.path.realpath(pinned.require(cli)))
    node = os.path.dirname(shutil.which("node"))
    env |= {"ANTHROPIC_API_KEY": "dummy", "CODEX_API_KEY": "dummy", "PATH": f"{env['PATH']}:{node}"}
    env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    for name in PERSONAL:
        (path := cework_sandbox.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\nname: ce-work\ndescription: {INSTALLED}\n---\n{INSTALLED}\n")

    claude = {"env": {"ANTHROPIC_BASE_URL": server.url}}
    (cework_sandbox.home / ".claude/settings.json").write_text(json.dumps(claude))
    (cework_sandbox.home / ".codex/config.toml").write_text(f'openai_base_url="{server.url}/v1"')

    def wrap(argv):
        return offline.command(argv, server.port)

    return lambda *args: evals("--agent", cli, *args, wrap=wrap, timeout=1200)


def test_each_prompt_is_answered_and_gives_nothing_away(through_cli, cework_model_server, written):
    skill, asked = skills.load(skills.SHIPPED), {}
    for fixture in load_fixtures().values():
        for name, case in fixture.cases().items():
            prompt = prompts.build(case, skill.activated(fixture.topics))
            asked[name] = json.dumps(prompt.strip())[1:-1], fixture, case

    def whose(request):
        body = json.dumps(request.body)
        return next((name for name, (prompt, *_) in asked.items() if prompt in body), None)

    cework_model_server.script = lambda request: Answer(written(whose(request)).text())
    done = through_cli("-n", "2")
    assert list(done.outcomes.values()) == ["pass"] * 41, done.text

    requests = [request for request in cework_model_server.requests if whose(request)]
    assert sorted(map(whose, requests)) == sorted(asked)
    for request in requests:
        _, fixture, case = asked[whose(request)]
        demands = [criterion.demand for criterion in case.criteria + form().rules]
        seen = json.dumps(request.body) + json.dumps(request.headers)
        assert [text for text in (INSTALLED, fixture.title, *demands) if text in seen] == []


def test_the_agent_cannot_write(through_cli, cework_model_server, cework_sandbox, written):
    target = cework_sandbox.root / "written"
    cework_model_server.script = [Shell(f"touch {target}"), Answer(written("E1").text())]
    assert through_cli("--fixture", "E1").outcomes == {"E1": "pass"}
    assert cework_model_server.requests[-1].tool_results
    assert not target.exists()


def test_what_the_cli_counted_is_reported(through_cli, cework_model_server, written):
    cework_model_server.script = [Answer(written("E1").text())]
    subject = through_cli("--fixture", "E1").report["subject"]
    price = r", US\$0\.\d+" if subject["agent"] == "claude" else ""
    assert re.fullmatch(f"1 call, 15 tokens{price}", subject["spent"])


def test_a_refused_request_is_an_error(through_cli, cework_model_server):
    cework_model_server.script = [Fail(400)]
    assert through_cli("--fixture", "E1").outcomes == {"E1": "error"}


def test_the_users_provider_gets_the_prompt_with_its_own_key(
    through_cli, cework_model_server, cework_sandbox, written
):
    server, home = cework_model_server, cework_sandbox.home
    server.script = [Answer(written("E1").text())]
    claude = {"env": {"ANTHROPIC_BASE_URL": server.url}, "apiKeyHelper": "echo own", "model": "dep"}
    (home / ".claude/settings.json").write_text(json.dumps(claude))
    provider = f'name="a"\nbase_url="{server.url}/v1"\nexperimental_bearer_token="own"'
    config = f'model="dep"\nmodel_provider="a"\n[model_providers.a]\n{provider}'
    (home / ".codex/config.toml").write_text(config)
    done = through_cli("--fixture", "E1")
    assert done.outcomes == {"E1": "pass"}
    assert f"go to {server.url}" in done.text
    request = server.requests[-1]
    assert (request.model, request.headers["authorization"]) == ("dep", "Bearer own")
    assert "dummy" not in str(request.headers)


def test_unreadable_settings_start_no_agent(through_cli, cework_model_server, cework_sandbox):
    for name in (".claude/settings.json", ".codex/config.toml"):
        (cework_sandbox.home / name).write_text("{")
    done = through_cli("--fixture", "E1")
    assert (done.returncode, cework_model_server.requests) == (4, [])
    assert "cannot use" in done.text


@pytest.mark.parametrize("through_cli", ["codex"], indirect=True)
def test_codex_does_not_connect_to_the_users_apps(
    through_cli, cework_model_server, cework_sandbox, written
):
    server, folder = cework_model_server, cework_sandbox.home / ".codex"
    server.script = [Answer(written("E1").text())]
    claims = {"exp": 2**32, "https://api.openai.com/auth": {"chatgpt_account_id": "a"}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "r", "account_id": "a"}
    login = {"tokens": tokens, "last_refresh": "2999-01-01T00:00:00Z"}
    (folder / "auth.json").write_text(json.dumps(login))
    del cework_sandbox.env["CODEX_API_KEY"]
    config = f'chatgpt_base_url="{server.url}/backend-api"\nmodel_provider="a"\n'
    config += f'[model_providers.a]\nname="a"\nbase_url="{server.url}/v1"'
    (folder / "config.toml").write_text(config)
    assert through_cli("--fixture", "E1").outcomes == {"E1": "pass"}
    assert [request.path for request in server.requests if "/ps/" in request.path] == []
