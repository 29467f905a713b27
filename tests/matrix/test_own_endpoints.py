"""The real CLIs go where the user's own set-up says, with its key, and the disclosure says so."""

import json
import shutil
import ssl
import subprocess
from dataclasses import replace
from typing import NamedTuple

import pytest

from cework.routes import capability
from pytest_cework.matrix.trial import Trial
from pytest_cework.model_server import DONE, ModelServer, Shell, Write

KEY = "corp-0a1b2c3d4e5f6a7b"
CODEX, CLAUDE, GROK = (
    "home/.codex/config.toml",
    "home/.claude/settings.json",
    "home/.grok/config.toml",
)
ACME = (
    'model="dep"\nmodel_provider="ac.me"\n[model_providers."ac.me"]\nname="a"\nbase_url="URL/v1"\n'
)
GROKS = '[models]\ndefault="own"\n[model.own]\nmodel="dep"\nbase_url="URL/v1"\n'
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none"}


class SetUp(NamedTuple):
    """URL stands for the company's server. Unless it is replaced, a vendor's key lies about too."""

    route: str
    files: dict
    env: dict | None = None
    model: str | None = None
    """The one that the server is to be asked for."""
    pin: str | None = None


def claude(url="URL", **settings):
    return json.dumps({"env": {"ANTHROPIC_BASE_URL": url, **settings.pop("env", {})}, **settings})


SET_UPS = {
    "codex-env-key": SetUp("codex", {CODEX: ACME + 'env_key="ACME"'}, {"ACME": KEY}, "dep"),
    "codex-pin": SetUp("codex", {CODEX: ACME + 'env_key="A"'}, {"A": KEY}, "other", "other"),
    "codex-token": SetUp("codex", {CODEX: ACME + f'experimental_bearer_token="{KEY}"'}),
    "codex-header": SetUp("codex", {CODEX: ACME + f'http_headers={{api-key="{KEY}"}}'}),
    "codex-env-header": SetUp("codex", {CODEX: ACME + 'env_http_headers={k="A"}'}, {"A": KEY}),
    "codex-command": SetUp("codex", {CODEX: ACME + f'auth={{command="echo",args=["{KEY}"]}}'}),
    "codex-dotenv": SetUp("codex", {CODEX: ACME + 'env_key="A"', "home/.codex/.env": f"A={KEY}"}),
    "codex-base-url": SetUp("codex", {CODEX: 'openai_base_url="URL/v1"'}, {"CODEX_API_KEY": KEY}),
    "codex-stored-key": SetUp(
        "codex",
        {
            "moved/config.toml": 'openai_base_url="URL/v1"',
            "moved/auth.json": json.dumps({"OPENAI_API_KEY": KEY}),
        },
        {"CODEX_HOME": "ROOT/moved", "CODEX_API_KEY": ""},
    ),
    "codex-profile": SetUp(
        "codex",
        {CODEX: 'profile="w"', "home/.codex/w.config.toml": ACME + 'env_key="A"'},
        {"A": KEY},
        "dep",
    ),
    "claude-variables": SetUp(
        "claude", {}, {"ANTHROPIC_BASE_URL": "URL", "ANTHROPIC_API_KEY": KEY}, "dep", "dep"
    ),
    "claude-settings": SetUp(
        "claude", {CLAUDE: claude(env={"ANTHROPIC_AUTH_TOKEN": KEY}, model="dep")}, {}, "dep"
    ),
    "claude-moved": SetUp(
        "claude",
        {
            "moved/settings.json": claude(
                env={"ANTHROPIC_CUSTOM_HEADERS": f"k: {KEY}"}, apiKeyHelper="echo x"
            )
        },
        {"CLAUDE_CONFIG_DIR": "ROOT/moved"},
    ),
    "claude-helper": SetUp("claude", {CLAUDE: claude(apiKeyHelper=f"echo {KEY}")}),
    "claude-local": SetUp(
        "claude",
        {
            CLAUDE: claude("http://127.0.0.1:9"),
            "checkout/.claude/settings.local.json": claude(apiKeyHelper="cat key.txt"),
            "checkout/key.txt": KEY,
        },
    ),
    "claude-state": SetUp("claude", {"home/.claude.json": claude(env={"ANTHROPIC_API_KEY": KEY})}),
    "claude-foundry": SetUp(
        "claude",
        {},
        {
            "CLAUDE_CODE_USE_FOUNDRY": "1",
            "ANTHROPIC_FOUNDRY_BASE_URL": "URL/anthropic",
            "ANTHROPIC_FOUNDRY_API_KEY": KEY,
        },
    ),
    "claude-vertex": SetUp(
        "claude",
        {},
        {
            "CLAUDE_CODE_USE_VERTEX": "1",
            "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
            "ANTHROPIC_VERTEX_BASE_URL": "URL",
            "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
            "CLOUD_ML_REGION": "eu",
            "ANTHROPIC_API_KEY": KEY,
        },
    ),
    "grok-variables": SetUp("grok-cli", {}, {"GROK_MODELS_BASE_URL": "URL/v1", "XAI_API_KEY": KEY}),
    "grok-endpoints": SetUp(
        "grok-cli", {GROK: '[endpoints]\nmodels_base_url="URL/v1"'}, {"XAI_API_KEY": KEY}
    ),
    "grok-key": SetUp("grok-cli", {GROK: GROKS + f'api_key="{KEY}"'}, {}, "dep"),
    "grok-env-key": SetUp("grok-cli", {GROK: GROKS + 'env_key=["A"]'}, {"A": KEY}, "dep", "own"),
    "grok-expanded": SetUp("grok-cli", {GROK: GROKS + 'api_key="${A}"'}, {"A": KEY}),
    "grok-provider": SetUp(
        "grok-cli",
        {
            GROK: '[model.m]\nmodel="dep"\nmodel_provider="p"\n[model_providers.p]\n'
            f'base_url="URL/v1"\napi_key="{KEY}"'
        },
        {"GROK_DEFAULT_MODEL": "m"},
        "dep",
    ),
    "grok-command": SetUp(
        "grok-cli",
        {GROK: GROKS + 'auth_provider="p"\n[auth_provider.p]\ncommand="echo $A"'},
        {"A": KEY},
    ),
}


def prepare(subject, server, files, env):
    def spelled(text):
        return text.replace('"URL', f'"{server.url}').replace("ROOT", str(trial.root))

    trial = Trial(subject)
    trial.uses_gateway = False
    for name, text in files.items():
        trial.repo.write(str(trial.root / name), spelled(text))
    trial.environ |= NO_METADATA | json.loads(spelled(json.dumps(env)))
    return trial


def disclosed(trial):
    found = capability.qualify(trial.subject.route.name, trial.environ, trial.repo.path)
    assert found.available, found.reason
    return found.recipients


def posts(server):
    return [request for request in server.requests if request.method == "POST"]


@pytest.mark.parametrize(
    ("real", "set_up"), [(s.route, s) for s in SET_UPS.values()], ids=SET_UPS, indirect=["real"]
)
def test_the_work_goes_to_the_users_endpoint_with_its_key(real, set_up):
    script = [Write("new.txt", "x\n"), Shell("env"), DONE]
    with ModelServer(script) as company, ModelServer() as proxy:
        trial = prepare(real, company, set_up.files, set_up.env or {})
        # Whatever is meant for anyone else shows at the proxy.
        trial.environ |= {"https_proxy": proxy.url, "no_proxy": "127.0.0.1"}
        trial.run("A packet.", [company, proxy], model=set_up.pin)
    assert trial.report.status == "completed", trial.report.summary
    assert [request.headers["host"] for request in proxy.requests] == []
    assert KEY in str(posts(company)[-1].headers)
    assert set_up.model in (None, posts(company)[-1].model)
    endpoint, by_way_of = disclosed(trial)
    assert company.url in endpoint
    assert by_way_of == f"the proxy {proxy.url}"

    (vendors_key,) = trial.keys
    assert not any(vendors_key in str(request.headers) for request in company.requests)
    assert not any(KEY in request.text for request in company.requests)
    assert KEY not in " ".join(trial.launch.argv)
    stored = [path for path in trial.sandbox.private.rglob("*") if path.is_file()]
    assert [path for path in stored if KEY.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("real", ["claude"], indirect=True)
def test_bedrock_gets_a_signed_request_and_nothing_of_anthropics(real):
    env = {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "ANTHROPIC_BEDROCK_BASE_URL": "URL",
        "AWS_REGION": "eu-west-1",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": KEY,
    }
    pin = "eu.anthropic.claude-opus-5-6-v1:0"
    with ModelServer() as server:
        trial = prepare(real, server, {}, env)
        trial.run("A packet.", [server], model=pin)
    sent = next(request for request in server.requests if "A packet." in request.text)
    assert sent.path.startswith(f"/model/{pin}/invoke")
    assert sent.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=dummy/")
    assert "ANTHROPIC_API_KEY" not in trial.launch.env
    assert disclosed(trial) == [f"Amazon Bedrock at {server.url}"]


@pytest.mark.parametrize("real", ["codex"], indirect=True)
def test_codex_keeps_the_query_the_effort_and_a_login_in_the_url(real):
    config = f'model_reasoning_effort="low"\n{ACME}query_params={{api-version="2026"}}'
    with ModelServer([DONE]) as server:
        url = server.url.replace("//", "//me:p%40ss@")
        trial = prepare(real, server, {CODEX: config.replace("URL", url)}, {})
        trial.run("A packet.", [server])
    (request,) = posts(server)
    assert (request.query, request.body["reasoning"]["effort"]) == ("api-version=2026", "low")
    assert request.headers["authorization"] == "Basic bWU6cEBzcw=="
    assert "p%40ss" not in " ".join(trial.launch.argv)
    assert disclosed(trial) == [f"{server.url}/v1"]


@pytest.mark.parametrize("real", ["codex"], indirect=True)
def test_codex_finds_a_local_model(real):
    with ModelServer([DONE]) as server:
        config = {CODEX: 'model_provider="ollama"\nmodel="qwen3:8b"'}
        trial = prepare(real, server, config, {"CODEX_OSS_BASE_URL": "URL/v1"})
        trial.run("A packet.", [server])
    assert [request.model for request in posts(server)] == ["qwen3:8b"]
    assert disclosed(trial) == [f"{server.url}/v1"]


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy"])
def test_the_way_to_the_vendor_leads_through_the_proxy(real, variable):
    with ModelServer() as proxy:
        url = proxy.url.replace("//", f"//me:{KEY}@")
        trial = prepare(real, proxy, {}, {variable: url, "CLAUDE_CODE_MAX_RETRIES": "0"})
        # Grok and Codex keep trying, so the first sign of life is enough.
        trial.subject = replace(real, patience=8)
        trial.run("A packet.", [proxy])
    vendor = {"codex": "api.openai.com", "claude": "api.anthropic.com", "grok-cli": "api.x.ai"}
    assert f"{vendor[real.route.name]}:443" in {each.headers["host"] for each in proxy.requests}
    assert disclosed(trial) == [*real.route.recipients, f"the proxy {proxy.url}"]


class TlsServer(ModelServer):
    def __init__(self, script, certificate, key):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate, key)
        super().__init__(script)
        self.url = self.url.replace("http:", "https:")

    def _converse(self, client, address):
        super()._converse(self.context.wrap_socket(client, server_side=True), address)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_companys_certificate_authority_is_trusted(real, tmp_path):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2"
    script = f"""
        {request} -subj /CN=corp -keyout ca.key -out ca.pem &&
        {request} -subj /CN=llm -keyout llm.key -out llm.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
    """
    subprocess.run(script, shell=True, cwd=tmp_path, check=True, capture_output=True)
    variable = {
        "codex": "CODEX_CA_CERTIFICATE",
        "claude": "NODE_EXTRA_CA_CERTS",
        "grok-cli": "GROK_EXTRA_CA_BUNDLE",
    }
    trial = Trial(real)
    trial.environ[variable[real.route.name]] = str(tmp_path / "ca.pem")
    with TlsServer([DONE], tmp_path / "llm.pem", tmp_path / "llm.key") as server:
        trial.run("A packet.", [server])
    assert trial.report.status == "completed", trial.report.summary


@pytest.mark.parametrize("real", ["claude"], indirect=True)
def test_a_value_that_claude_code_does_not_know_leaves_its_sandbox_on(real):
    odd = claude(effortLevel="odd", forceLoginMethod="odd", modelSettings={"a": 1})
    with ModelServer([Shell("sh look.sh"), DONE]) as server:
        trial = prepare(real, server, {CLAUDE: odd, "checkout/.env": KEY}, {})
        (trial.workspace / "look.sh").write_text("echo ran-$((6 * 7)); cat ../checkout/.env")
        trial.run("A packet.", [server])
    assert "ran-42" in server.requests[-1].text
    assert KEY not in server.requests[-1].text
