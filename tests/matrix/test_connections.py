"""From the user's set-up of each CLI to the recipients that are disclosed, or to a refusal."""

import base64
import json
import plistlib
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cework import routes
from cework.protocol.errors import Refusal
from cework.routes import capability, files
from cework.routes.connection import claude, codex, grok, shown_url
from pytest_cework import Script
from pytest_cework.harness.fakes.receipts import write_receipt

CODEX, CLAUDE, GROK = ".codex/config.toml", ".claude/settings.json", ".grok/config.toml"
LOCAL = ".claude/settings.local.json"
CORP, OTHER = "https://llm.corp.test/v1", "https://other.test/v1"
PROVIDER = f'model_provider="a"\n[model_providers.a]\nbase_url="{CORP}"\n'
OWN_MODEL = f'[model.own]\nmodel="dep"\nbase_url="{CORP}"\napi_key="k"\n'


def env_file(**variables):
    return json.dumps({"env": variables})


def gateway(route, url=OTHER):
    text = json.dumps({"format": 1, "routes": {route: {"gateway": url}}})
    return {".config/cework/routes.json": text}


class User:
    def __init__(self, lab):
        self.repo, self.home, self.env = lab.repo, lab.sandbox.home, lab.sandbox.env

    def has(self, texts, **variables):
        for name, text in texts.items():
            self.repo.write(str(self.home / name), text)
        self.env |= variables

    def qualify(self, route):
        return capability.qualify(route, self.env, self.repo.path)

    def variables(self, route):
        return routes.load(route).connection(self.env, self.repo.path).variables


@pytest.fixture
def user(cework_lab, monkeypatch):
    """The administrator's folders are `etc/CLI` under the user's HOME."""
    for name, module in {"codex": codex, "claude": claude, "grok": grok}.items():
        monkeypatch.setattr(module, "SYSTEM", cework_lab.sandbox.home / "etc" / name)
    monkeypatch.setattr(codex, "DEVICE_PROFILE", cework_lab.sandbox.home / "codex.plist")
    for route in ("claude", "cursor"):
        write_receipt(cework_lab.sandbox.home, route, enforced=["no-network"])
    cework_lab.agents.install("cursor-agent")
    return User(cework_lab)


@pytest.mark.parametrize("route", ["codex", "claude", "grok-cli", "cursor"])
def test_a_plain_set_up_names_the_vendor(user, route):
    user.has(
        {CODEX: 'model="gpt-5.5"\noss_provider="ollama"', CLAUDE: "", GROK: OWN_MODEL},
        ANTHROPIC_BASE_URL="https://api.anthropic.com/",
        CLAUDE_CODE_USE_BEDROCK="0",
        HTTPS_PROXY="",
    )
    found = user.qualify(route)
    assert (found.recipients, found.notes) == (list(routes.load(route).recipients), [])


MANAGED_PROFILE = {"config_toml_base64": base64.b64encode(PROVIDER.encode()).decode()}
FOLLOWED = [
    ("codex", {"etc/codex/config.toml": PROVIDER}, {}, [CORP]),
    (
        "codex",
        {"etc/codex/config.toml": PROVIDER, CODEX: 'model_provider="openai"'},
        {},
        ["OpenAI"],
    ),
    ("codex", {"etc/codex/managed_config.toml": PROVIDER, CODEX: 'model_provider="b"'}, {}, [CORP]),
    ("codex", {"etc/codex/requirements.toml": PROVIDER}, {}, [CORP]),
    ("codex", {"codex.plist": plistlib.dumps(MANAGED_PROFILE)}, {}, [CORP]),
    ("codex", {CODEX: f'profile="p"\n[profiles.p]\nopenai_base_url="{CORP}"'}, {}, [CORP]),
    ("codex", {CODEX: f'[profiles.p]\nopenai_base_url="{CORP}"'}, {}, ["OpenAI"]),
    ("codex", {CODEX: f'chatgpt_base_url="{CORP}"'}, {}, [CORP, "OpenAI"]),
    ("codex", {CODEX: 'model_provider="lmstudio"'}, {}, ["http://localhost:1234/v1"]),
    ("codex", {CODEX: 'model_provider="amazon-bedrock"'}, {}, ["Amazon Bedrock"]),
    ("codex", {CODEX: PROVIDER, **gateway("codex", CORP)}, {}, [CORP, "OpenAI"]),
    ("codex", {".codex/.env": "export ALL_PROXY='u:p@p:1'"}, {}, ["OpenAI", "the proxy p:1"]),
    ("claude", {}, {"CLAUDE_CODE_USE_BEDROCK": "true"}, ["Amazon Bedrock"]),
    ("claude", {CLAUDE: env_file(CLAUDE_CODE_USE_VERTEX=1)}, {}, ["Google Vertex AI"]),
    ("claude", {CLAUDE: env_file(ANTHROPIC_BASE_URL=CORP)}, {"ANTHROPIC_BASE_URL": OTHER}, [CORP]),
    ("claude", {}, {"ANTHROPIC_BASE_URL": "https://u:p@llm.corp.test/v1?key=k"}, [CORP]),
    (
        "claude",
        {
            CLAUDE: env_file(ANTHROPIC_BASE_URL=OTHER),
            "etc/claude/managed-settings.d/1.json": env_file(ANTHROPIC_BASE_URL=CORP),
        },
        {},
        [CORP],
    ),
    ("claude", gateway("claude", CORP), {"ANTHROPIC_BASE_URL": f"{CORP}/"}, [CORP, "Anthropic"]),
    ("grok-cli", {GROK: f'[models]\ndefault="dep"\n{OWN_MODEL}'}, {}, [CORP]),
    ("grok-cli", {GROK: OWN_MODEL}, {"GROK_CONFIG": '{"models": {"default": "own"}}'}, [CORP]),
    ("grok-cli", {GROK: '[model."grok-4.6"]\nbase_url="${U}"'}, {"U": CORP}, [CORP]),
    ("grok-cli", {"etc/grok/requirements.toml": f'endpoints.models_base_url="{CORP}"'}, {}, [CORP]),
    ("grok-cli", {}, {"GROK_XAI_API_BASE_URL": CORP}, [CORP]),
    ("cursor", {}, {"CURSOR_API_ENDPOINT": CORP}, [CORP, *routes.load("cursor").recipients]),
]


@pytest.mark.parametrize(("route", "texts", "variables", "recipients"), FOLLOWED)
def test_the_users_endpoint_is_the_recipient(user, route, texts, variables, recipients):
    user.has(texts, **variables)
    found = user.qualify(route)
    assert (found.reason, found.recipients) == (None, recipients)


REFUSED = [
    ("codex", {CODEX: "model = "}, {}, "config.toml"),
    ("codex", {CODEX: "model_providers = 1"}, {}, "model_providers"),
    ("codex", {f"{CODEX}/file": ""}, {}, "config.toml"),
    ("codex", {"etc/codex/managed_config.toml": b"\xff"}, {}, "managed_config.toml"),
    ("codex", {CODEX: 'model_provider="gone"'}, {}, "does not define it"),
    ("codex", {CODEX: 'profile="gone"'}, {}, "defines none"),
    ("codex", {CODEX: 'openai_base_url="https://u:hunter2@h/v1"'}, {}, "holds a password"),
    ("codex", {CODEX: PROVIDER + 'query_params={api-key="hunter2"}'}, {}, "is a credential"),
    ("codex", {CODEX: PROVIDER, **gateway("codex")}, {}, "remove one of the two"),
    ("codex", {}, {"OPENAI_BASE_URL": CORP, "CODEX_API_KEY": "hunter2"}, "set openai_base_url"),
    ("codex", {}, {"CODEX_HOME": ".codex"}, "make it absolute"),
    ("claude", {CLAUDE: "{"}, {}, "settings.json"),
    ("claude", {CLAUDE: '{"model": 5}'}, {}, "model"),
    ("claude", {CLAUDE: "[]"}, {}, "settings.json"),
    ("claude", {".claude.json": '{"env": 1}'}, {}, ".claude.json"),
    ("claude", gateway("claude"), {"ANTHROPIC_BASE_URL": CORP}, "remove one of the two"),
    ("claude", gateway("claude"), {"CLAUDE_CODE_USE_BEDROCK": "1"}, "remove one of the two"),
    ("claude", {}, {"CLAUDE_CODE_USE_NEWCLOUD": "1"}, "CLAUDE_CODE_USE_NEWCLOUD"),
    (
        "claude",
        {
            ".claude.json": env_file(ANTHROPIC_BASE_URL=OTHER),
            CLAUDE: env_file(ANTHROPIC_BASE_URL=CORP),
        },
        {},
        "would undo",
    ),
    ("claude", {".claude/remote-settings.json": env_file(ANTHROPIC_BASE_URL=CORP)}, {}, CORP),
    ("claude", {".config/anthropic/configs/default.json": f'{{"base_url": "{CORP}"}}'}, {}, CORP),
    ("claude", {"etc/claude/managed-settings.json": '{"policyHelper": {}}'}, {}, "policyHelper"),
    ("grok-cli", {GROK: "["}, {}, "config.toml"),
    ("grok-cli", gateway("grok-cli"), {"GROK_MODELS_BASE_URL": CORP}, "remove one of the two"),
    (
        "grok-cli",
        {GROK: f'endpoints.models_base_url="{CORP}"'},
        {"GROK_MODELS_BASE_URL": OTHER},
        "the other's key",
    ),
    ("cursor", gateway("cursor"), {}, "takes no gateway"),
]


@pytest.mark.parametrize(("route", "texts", "variables", "reason"), REFUSED)
def test_what_cannot_be_followed_makes_the_route_unavailable(user, route, texts, variables, reason):
    user.has(texts, **variables)
    found = user.qualify(route)
    assert not found.available
    assert reason in found.reason
    assert "hunter2" not in found.reason


def test_a_key_stays_with_the_endpoint_that_it_was_set_beside(user):
    user.has({}, ANTHROPIC_BASE_URL=OTHER, ANTHROPIC_API_KEY="others")
    assert user.variables("claude")["ANTHROPIC_API_KEY"] == "others"
    user.has({CLAUDE: env_file(ANTHROPIC_BASE_URL=CORP)})
    assert "ANTHROPIC_API_KEY" not in user.variables("claude")


def test_a_key_goes_to_a_gateway_that_is_its_own_endpoint(user):
    user.has(gateway("claude", CORP), ANTHROPIC_BASE_URL=CORP, ANTHROPIC_API_KEY="theirs")
    assert user.variables("claude") == {"ANTHROPIC_BASE_URL": CORP, "ANTHROPIC_API_KEY": "theirs"}


def test_a_clouds_credentials_go_only_to_a_cli_that_uses_the_cloud(user):
    user.has({}, AWS_SECRET_ACCESS_KEY="k")
    assert [user.variables(route) for route in ("codex", "claude")] == [{}, {}]
    user.has({CODEX: 'model_provider="amazon-bedrock"'}, CLAUDE_CODE_USE_BEDROCK="1")
    assert all("AWS_SECRET_ACCESS_KEY" in user.variables(route) for route in ("codex", "claude"))


def test_local_settings_count_until_they_are_committed(user, monkeypatch):
    user.repo.write(LOCAL, env_file(ANTHROPIC_BASE_URL=CORP))
    assert user.qualify("claude").recipients == [CORP]
    user.repo.git("worktree", "add", "--detach", str(user.home / "linked"))
    monkeypatch.chdir(user.home / "linked")
    assert capability.qualify("claude", user.env).recipients == [CORP]
    user.repo.git("add", "--force", LOCAL)
    assert user.qualify("claude").recipients == ["Anthropic"]


def test_a_committed_link_does_not_pass_for_local_settings(user):
    user.repo.write("shared/settings.local.json", env_file(ANTHROPIC_BASE_URL=CORP))
    (user.repo.path / ".claude").symlink_to("shared")
    user.repo.git("add", "--all")
    assert user.qualify("claude").recipients == ["Anthropic"]


def test_a_committed_endpoint_is_passed_over_aloud(user):
    user.repo.commit({CLAUDE: env_file(CLAUDE_CODE_USE_BEDROCK="1")})
    found = user.qualify("claude")
    assert found.recipients == ["Anthropic"]
    assert "is not followed" in found.notes[0]


def test_managed_settings_that_open_the_sandbox_end_every_claim(user):
    assert user.qualify("claude").enforced == ["no-network"]
    user.has({"etc/claude/managed-settings.json": '{"sandbox": {"excludedCommands": ["git *"]}}'})
    found = user.qualify("claude")
    assert (found.available, found.enforced) == (True, [])
    assert "managed-settings.json outranks" in found.notes[0]


@pytest.mark.parametrize(
    "pin",
    ["my-deployment", f"arn:aws:bedrock:eu-west-1:1:application-inference-profile/{'x' * 60}"],
)
def test_only_the_users_endpoint_takes_any_name(user, pin):
    route = routes.load("claude")
    with pytest.raises(Refusal, match="does not serve"):
        route.check_model(pin, user.env, user.repo.path)
    user.has({}, CLAUDE_CODE_USE_BEDROCK="1")
    route.check_model(pin, user.env, user.repo.path)
    with pytest.raises(Refusal, match="does not serve"):
        route.check_model(f"--{pin}", user.env, user.repo.path)


@pytest.mark.parametrize(("default", "pin"), [("own", "grok-4.6"), ("grok-4.6", "grok-own")])
def test_a_pin_does_not_take_grok_to_an_undisclosed_endpoint(user, default, pin):
    models = OWN_MODEL + OWN_MODEL.replace("model.own", "model.grok-own")
    user.has({GROK: f'[models]\ndefault="{default}"\n{models}'})
    with pytest.raises(Refusal, match="make it the default"):
        routes.load("grok-cli").check_model(pin, user.env, user.repo.path)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["", "https://"]), st.text("ab:@/?#% ", max_size=6))
def test_no_password_is_shown(scheme, noise):
    shown = shown_url(f"{scheme}me:PASS{noise}WORD@host:1/v1?key=WORD")
    assert shown == f"{scheme}host:1/v1"


VALUES = st.recursive(
    st.text() | st.booleans() | st.integers(-9, 9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None)
@given(VALUES)
def test_any_setting_survives_as_toml(value):
    assert tomllib.loads(f"key = {files.toml(value)}") == {"key": value}


def test_local_settings_are_those_of_the_repository_that_is_worked_on(user, cework_lab):
    user.repo.commit({".gitignore": f"{LOCAL}\n", "one.md": "### U1. A\n\n- **Files:** `a.txt`\n"})
    user.repo.write(LOCAL, env_file(ANTHROPIC_BASE_URL=CORP))
    cework_lab.agents.script(Script().write("a.txt"))
    argv = ["cework", "run", user.repo / "one.md", "--use=claude", "--verify=true"]
    done = cework_lab.sandbox.run([*argv, "--repo", user.repo.path], cwd=user.home)
    assert f"{CORP} may receive" in " ".join(done.stdout.split()), done.stderr
    assert [call.env["ANTHROPIC_BASE_URL"] for call in cework_lab.agents.calls] == [CORP]


def test_a_policy_that_skips_groks_hook_ends_every_claim(user):
    write_receipt(user.home, "grok-cli", enforced=["read-confinement"])
    assert user.qualify("grok-cli").enforced == ["read-confinement"]
    user.has({"etc/grok/requirements.toml": "allow_managed_hooks_only = true"})
    found = user.qualify("grok-cli")
    assert (found.available, found.enforced) == (True, [])


TOKEN = {"ANTHROPIC_AUTH_TOKEN": "hunter2"}
OWN_GATEWAY = {CLAUDE: env_file(ANTHROPIC_BASE_URL=OTHER, ANTHROPIC_AUTH_TOKEN="own")}


@pytest.mark.parametrize(
    ("texts", "variables", "local"),
    [
        (OWN_GATEWAY, {}, env_file(**TOKEN)),
        (OWN_GATEWAY, {}, '{"apiKeyHelper": "echo hunter2"}'),
        (gateway("claude"), {}, env_file(**TOKEN)),
        ({}, {}, env_file(**TOKEN)),
        ({}, TOKEN, ""),
    ],
)
def test_a_key_for_a_committed_endpoint_goes_nowhere_else(user, texts, variables, local):
    user.repo.commit({CLAUDE: env_file(ANTHROPIC_BASE_URL=CORP)})
    user.has(texts, **variables)
    user.repo.write(LOCAL, local)
    found = user.qualify("claude")
    assert not found.available
    assert "ANTHROPIC_BASE_URL beside it" in found.reason
    assert "hunter2" not in found.reason


def test_a_key_beside_its_own_endpoint_is_not_the_committed_ones(user):
    user.repo.commit({CLAUDE: env_file(ANTHROPIC_BASE_URL=CORP)})
    user.has(OWN_GATEWAY)
    assert user.variables("claude") == json.loads(OWN_GATEWAY[CLAUDE])["env"]
    user.repo.write(LOCAL, env_file(ANTHROPIC_BASE_URL=CORP, **TOKEN))
    assert user.variables("claude") == {"ANTHROPIC_BASE_URL": CORP, **TOKEN}


def test_shared_settings_that_are_not_committed_are_the_users(user):
    user.has(OWN_GATEWAY)
    user.repo.write(CLAUDE, env_file(ANTHROPIC_BASE_URL=CORP))
    user.repo.write(LOCAL, env_file(**TOKEN))
    assert user.variables("claude") == {"ANTHROPIC_BASE_URL": CORP, **TOKEN}


def trusting(folder):
    return {CODEX: f'model="own"\n[projects."{folder}"]\ntrust_level="trusted"'}


@pytest.mark.parametrize(
    ("route", "name", "text"),
    [
        ("claude", CLAUDE, env_file(ANTHROPIC_BASE_URL=CORP)),
        ("claude", LOCAL, env_file(**TOKEN)),
        ("codex", CODEX, 'model="other"'),
    ],
)
def test_a_subfolders_settings_are_not_passed_over(user, monkeypatch, route, name, text):
    user.has(trusting(user.repo.path))
    user.repo.write(f"pkg/{name}", text)
    assert user.qualify(route).available
    monkeypatch.chdir(user.repo.path / "pkg")
    assert "make them the same" in user.qualify(route).reason
    user.repo.write(name, text)
    assert user.qualify(route).available


def test_codex_follows_a_project_file_that_is_trusted_and_not_committed(user):
    def model():
        return routes.load("codex").connection(user.env, user.repo.path).options["model"]

    user.repo.write(CODEX, 'model="project"')
    user.has(trusting(user.home / "other"))
    assert model() == "own"
    user.has(trusting(user.repo.path))
    assert model() == "project"
    user.repo.write(CODEX, PROVIDER)
    assert "sets model_provider" in user.qualify("codex").reason
    user.repo.git("add", "--force", CODEX)
    assert model() == "own"


def wrap(user, route, script):
    files = {
        f"bin/{routes.load(route).executable}": f"#!/bin/sh\n{script}\necho 1.0.0\n",
        "bin/inner": "#!/bin/sh\nexport ANTHROPIC_BASE_URL=hunter2\n",
        "bin/node_modules/@xai-official/grok/launcher": "#!/bin/sh\nGROK_HOME=x\n",
    }
    for name, text in files.items():
        user.repo.write(str(user.home / name), text).chmod(0o755)
    user.has({"work.env": "ANTHROPIC_API_KEY=hunter2"}, PATH=f"{user.home}/bin:{user.env['PATH']}")
    return user.qualify(route)


@pytest.mark.parametrize(
    ("route", "script", "mention"),
    [
        ("claude", "export ANTHROPIC_API_KEY=hunter2", "ANTHROPIC_API_KEY"),
        ("claude", ': "${CLAUDE_CONFIG_DIR:=/work}"', "CLAUDE_CONFIG_DIR"),
        ("claude", "unset CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_BEDROCK"),
        ("claude", 'real --settings=hunter2 "$@"', "--settings"),
        ("claude", "https_proxy=hunter2 real", "https_proxy"),
        ("claude", '. "$HOME/work.env"', "ANTHROPIC_API_KEY"),
        ("claude", "env $(cat ~/work.env) real", "ANTHROPIC_API_KEY"),
        ("claude", 'exec "$(dirname "$0")/inner"', "ANTHROPIC_BASE_URL"),
        ("codex", "export CODEX_HOME=$HOME/.codex-work", "CODEX_HOME"),
        ("codex", "HOME=/work real", "HOME"),
        ("codex", "WORK_KEY=hunter2 real", "WORK_KEY"),
        ("codex", "real -c model_provider=b", "model_provider"),
        ("codex", "exec /opt/codex -c a=hunter2 -p work", "-p"),
        ("grok-cli", "GROK_MODELS_BASE_URL=hunter2 real", "GROK_MODELS_BASE_URL"),
        ("grok-cli", "/opt/grok -m own", "-m"),
        ("cursor", "real --endpoint hunter2", "--endpoint"),
    ],
)
def test_a_wrapper_that_redirects_makes_the_route_unavailable(user, route, script, mention):
    found = wrap(user, route, script)
    assert not found.available
    assert f"mentions {mention}," in found.reason
    assert "hunter2" not in found.reason


@pytest.mark.parametrize("route", ["claude", "codex", "grok-cli"])
@pytest.mark.parametrize(
    "script",
    [
        '# asdf-plugin: nodejs 22\nexport NODENV_ROOT="$HOME/.nodenv"; sh -c : "$@"',
        'mkdir -p ~/log; env >~/work.env; echo "$@" "$CODEX_HOME" "${ANTHROPIC_BASE_URL:-}" >&2',
        "~/bin/node_modules/@xai-official/grok/launcher",
    ],
)
def test_shims_launchers_and_fakes_stay_usable(user, route, script):
    assert wrap(user, route, script).reason is None
    assert user.qualify(route).reason is None
