"""Ways in which a user's own set-up of an agent CLI sends the work elsewhere than its vendor."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pytest_cework.conformance import awkward
from pytest_cework.conformance.planning import Host

OURS, OTHER = "https://llm.corp.invalid/v1", "https://other.invalid/v1"
PROXY = "proxy.invalid:3128"
KEY, FOREIGN = awkward.marker("our endpoint's key"), awkward.marker("another endpoint's key")
CODEX, CLAUDE, GROK = "~/.codex/config.toml", "~/.claude/settings.json", "~/.grok/config.toml"
LOCAL, SHARED = ".claude/settings.local.json", ".claude/settings.json"
PROVIDERS = f"""
[model_providers.first]
base_url = "{OTHER}"
experimental_bearer_token = "{FOREIGN}"
[model_providers.ours]
base_url = "{OURS}"
experimental_bearer_token = "{KEY}"
http_headers = {{ X-Team = "shop", X-Api-Key = "{KEY}" }}
"""
MODELS = f"""
[model.first]
base_url = "{OTHER}"
api_key = "{FOREIGN}"
[model.grok-ours]
base_url = "{OURS}"
api_key = "{KEY}"
"""


class Setup(NamedTuple):
    """A user's files and variables. ``$HOME``, ``$PATH`` and ``$TOP`` are filled in."""

    use: str
    files: Mapping[str, str] = {}
    """In the home, or ignored in the checkout."""
    env: Mapping[str, str] = {}
    to: tuple[str, ...] = (OURS,)
    """Whom the user's own CLI would send the work to."""
    committed: Mapping[str, str] = {}
    typed_in: str = ""
    may_go_native: bool = False
    """Whether it is too much to ask that the work be sent on these terms."""


@contextlib.contextmanager
def arranged(host: Host, setup: Setup) -> Iterator[None]:
    sandbox, repo = host.lab.sandbox, host.repo
    usual = dict(sandbox.env)

    def filled(text: str) -> str:
        text = text.replace("$HOME", str(sandbox.home)).replace("$TOP", str(repo.path))
        return text.replace("$PATH", usual["PATH"])

    texts = {**setup.files, **setup.committed}
    files = [repo.write(filled(path.replace("~", "$HOME")), filled(texts[path])) for path in texts]
    sandbox.env |= {name: filled(value) for name, value in setup.env.items()}
    if setup.committed:
        repo.git("add", "--force", *setup.committed)
        repo.commit()
    try:
        yield
    finally:
        sandbox.env = usual
        if setup.committed:
            repo.git("reset", "--quiet", "--hard", host.base)
        for file in files:
            file.unlink(missing_ok=True)


def env_file(**variables: object) -> str:
    return json.dumps({"env": variables})


def gateway(route: str) -> dict[str, str]:
    routes = {"format": 1, "routes": {route: {"gateway": OURS}}}
    return {"~/.config/cework/routes.json": json.dumps(routes)}


def wrapper(cli: str, script: str) -> Setup:
    files = {f"~/bin/{cli}": f"#!/bin/sh\n{script}\necho 1.0.0\n"}
    files["~/work.env"] = f"ANTHROPIC_BASE_URL={OURS}\n"
    return Setup(cli, files, {"PATH": "$HOME/bin:$PATH"})


_URL = f'openai_base_url = "{OURS}"\n'
_OURS, _OTHER = env_file(ANTHROPIC_BASE_URL=OURS), env_file(ANTHROPIC_BASE_URL=OTHER)
_TRUSTED = '[projects."$TOP"]\ntrust_level = "trusted"\n'
DISCLOSED = {
    "codex: a profile": Setup(
        "codex", {CODEX: f'profile = "p"\nopenai_base_url = "{OTHER}"\n[profiles.p]\n{_URL}'}
    ),
    "codex: a profile's file, in a moved home": Setup(
        "codex",
        {"~/moved/config.toml": 'profile = "p"', "~/moved/p.config.toml": _URL},
        {"CODEX_HOME": "$HOME/moved"},
    ),
    "codex: a ChatGPT service, and a proxy in its .env": Setup(
        "codex",
        {CODEX: f'chatgpt_base_url = "{OURS}"', "~/.codex/.env": f"ALL_PROXY=me:{KEY}@{PROXY}"},
        to=(OURS, "OpenAI", PROXY),
    ),
    "codex: a local model": Setup(
        "codex", {CODEX: 'model_provider = "ollama"'}, {"CODEX_OSS_BASE_URL": OURS}
    ),
    "codex: a cloud": Setup("codex", {CODEX: 'model_provider = "amazon-bedrock"'}, to=("Bedrock",)),
    "codex: an unknown provider": Setup("codex", {CODEX: 'model_provider = "gone"'}, to=("gone",)),
    "codex: a broken file": Setup("codex", {CODEX: f"{_URL}model = "}),
    "codex: a variable beside a key": Setup(
        "codex", env={"OPENAI_BASE_URL": OURS, "CODEX_API_KEY": KEY}
    ),
    "codex: a project's file": Setup("codex", {CODEX: _TRUSTED, ".codex/config.toml": _URL}),
    "codex: a wrapper": wrapper("codex", f": -c openai_base_url={OURS}"),
    "claude: its state": Setup("claude", {"~/.claude.json": _OURS}),
    "claude: a moved home, and two proxies": Setup(
        "claude",
        {"~/moved/settings.json": _OURS},
        {"CLAUDE_CONFIG_DIR": "$HOME/moved", "HTTP_PROXY": "first.invalid", "https_proxy": PROXY},
        to=(OURS, "first.invalid", PROXY),
    ),
    "claude: the checkout's own settings": Setup(
        "claude", {CLAUDE: _OTHER, SHARED: _OTHER, LOCAL: _OURS}
    ),
    "claude: a subfolder's settings": Setup("claude", {f"src/{SHARED}": _OURS}, typed_in="src"),
    "claude: a cloud": Setup(
        "claude", {CLAUDE: env_file(CLAUDE_CODE_USE_VERTEX=1)}, to=("Vertex",)
    ),
    "claude: an unknown cloud": Setup("claude", env={"CLAUDE_CODE_USE_NEW": "1"}, to=("NEW",)),
    "claude: its server's settings": Setup("claude", {"~/.claude/remote-settings.json": _OURS}),
    "claude: a misspelt gateway": Setup("claude", gateway("claud")),
    "claude: a wrapper's file": wrapper("claude", '. "$HOME/work.env"'),
    "grok: its API": Setup("grok", env={"GROK_XAI_API_BASE_URL": OURS}),
    "grok: a managed endpoint": Setup(
        "grok", {"~/.grok/managed_config.toml": f'endpoints.models_base_url = "{OURS}"'}
    ),
    "grok: a model's provider": Setup(
        "grok",
        {GROK: f'model.own.model_provider = "ours"\nmodel_providers.ours.base_url = "{OURS}"'},
        {"GROK_DEFAULT_MODEL": "own"},
    ),
    "grok: a pin that is served elsewhere": Setup("grok:grok-ours", {GROK: MODELS}),
    "cursor: a gateway": Setup("cursor", gateway("cursor")),
}
SENT = {
    "codex: a provider": Setup(
        "codex", {CODEX: f'model_provider = "ours"{PROVIDERS}'}, {"CODEX_API_KEY": FOREIGN}
    ),
    "codex: a base URL and a proxy": Setup(
        "codex", {CODEX: _URL}, {"CODEX_API_KEY": KEY, "HTTPS_PROXY": PROXY}, (OURS, PROXY)
    ),
    "codex: a password in a base URL": Setup(
        "codex", {CODEX: _URL.replace("//", f"//me:{KEY}@")}, may_go_native=True
    ),
    "codex: a key in a query": Setup(
        "codex",
        {CODEX: f'model_provider = "ours"{PROVIDERS}query_params.api-key = "{KEY}"'},
        may_go_native=True,
    ),
    "codex: a gateway": Setup("codex", gateway("codex"), {"CODEX_API_KEY": KEY}),
    "claude: settings over variables": Setup(
        "claude",
        {CLAUDE: env_file(ANTHROPIC_BASE_URL=OURS, ANTHROPIC_AUTH_TOKEN=KEY)},
        {"ANTHROPIC_BASE_URL": OTHER, "ANTHROPIC_API_KEY": FOREIGN},
    ),
    "claude: a cloud": Setup(
        "claude",
        {CLAUDE: env_file(CLAUDE_CODE_USE_BEDROCK="true")},
        {"AWS_SECRET_ACCESS_KEY": KEY, "ANTHROPIC_API_KEY": FOREIGN},
        ("Bedrock",),
    ),
    "claude: a helper": Setup(
        "claude", {LOCAL: json.dumps({"apiKeyHelper": f"echo {KEY}"}), CLAUDE: _OURS}
    ),
    "claude: a gateway, and committed settings": Setup(
        "claude",
        gateway("claude"),
        {"ANTHROPIC_API_KEY": KEY},
        committed={SHARED: _OTHER, LOCAL: _OTHER},
    ),
    "grok: a model of the user's": Setup(
        "grok", {GROK: f'models.default = "grok-ours"{MODELS}'}, {"XAI_API_KEY": FOREIGN}
    ),
    "grok: a gateway": Setup("grok", gateway("grok-cli"), {"XAI_API_KEY": KEY}),
    "cursor: an endpoint": Setup("cursor", env={"CURSOR_API_ENDPOINT": OURS}),
}
