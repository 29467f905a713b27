"""Claude Code's endpoint or cloud, from the environment and its layers of ``settings.json``."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from cework.protocol.errors import Refusal
from cework.routes.connection import (
    NETWORK,
    Caller,
    Connection,
    cannot_follow,
    carry,
    matching,
    own_endpoints,
    referenced,
    shown_url,
)
from cework.routes.connection.project import is_committed, main_tree
from cework.routes.files import Table, merged, only, read_bytes, read_table
from cework.routes.settings import VariableName, base_dir, home

SYSTEM = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)
DEVICE_PROFILE = Path("/Library/Managed Preferences/com.anthropic.claudecode.plist")
KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
REDIRECTS = (
    r"ANTHROPIC_\w+|CLAUDE_CONFIG_DIR|CLAUDE_CODE_(USE_\w+|\w*OAUTH_\w+|\w+_SETTINGS_PATH)"
    r"|AWS_(PROFILE|ENDPOINT_URL\w*|BEARER_TOKEN_BEDROCK)|GOOGLE_APPLICATION_CREDENTIALS"
    r"|--(settings|setting-sources|managed-settings)"
)

_ANTHROPIC = "https://api.anthropic.com"
_SHARED = ".claude/settings.json"
_LOCAL = ".claude/settings.local.json"
_CREDENTIALS = (*KEYS, "ANTHROPIC_CUSTOM_HEADERS", "apiKeyHelper", "customHeadersHelper")
_CLOUD_KEYS = r"ANTHROPIC_\w+_(API_KEY|AUTH_TOKEN)|AWS_BEARER_TOKEN_BEDROCK"
_ADDRESS = r"ANTHROPIC_(\w*BASE_URL|UNIX_SOCKET|FOUNDRY_RESOURCE)"
_FOLLOWED = (
    rf"{NETWORK}|ANTHROPIC_(?!ADMIN_)\w+|API_TIMEOUT_MS|MAX_THINKING_TOKENS|DISABLE_PROMPT_\w+"
    r"|CLAUDE_CODE_(USE_\w+|SKIP_\w+_AUTH|CLIENT_(CERT|KEY)\w*|CERT_STORE|PROXY_\w+|OAUTH_TOKEN"
    r"|CUSTOM_OAUTH_URL|\w+_HELPER\w*|EFFORT_LEVEL|MAX_(RETRIES|\w+_TOKENS)|EXTRA_BODY"
    r"|DISABLE_EXPERIMENTAL_BETAS)"
)
_HELPERS = (
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "customHeadersHelper",
    "gcpAuthRefresh",
    "proxyAuthHelper",
)
_CARRIED = (
    "alwaysThinkingEnabled",
    "effortLevel",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "model",
    "modelOverrides",
    "modelSettings",
)


class _Cloud(NamedTuple):
    name: str
    url_variable: str
    variables: str


_AWS = r"AWS_\w+"
_GOOGLE = r"(GOOGLE|GCLOUD|GCE|CLOUDSDK|VERTEX)_\w+|CLOUD_ML_REGION|METADATA_SERVER_DETECTION"
_AZURE = r"(AZURE|IDENTITY|MSI)_\w+"
_CLOUDS = {
    "BEDROCK": _Cloud("Amazon Bedrock", "ANTHROPIC_BEDROCK_BASE_URL", _AWS),
    "MANTLE": _Cloud("Amazon Bedrock (Mantle)", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", _AWS),
    "ANTHROPIC_AWS": _Cloud("Anthropic on AWS", "ANTHROPIC_AWS_BASE_URL", _AWS),
    "VERTEX": _Cloud("Google Vertex AI", "ANTHROPIC_VERTEX_BASE_URL", _GOOGLE),
    "ANTHROPIC_GOOGLE_CLOUD": _Cloud(
        "Anthropic on Google Cloud", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL", _GOOGLE
    ),
    "FOUNDRY": _Cloud("Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL", _AZURE),
}
"""By what follows ``CLAUDE_CODE_USE_`` in the variable that turns each on."""
_NO_CLOUDS = ("CCR_V2", "COWORK_PLUGINS", "GATEWAY", "NATIVE_FILE_SEARCH", "POWERSHELL_TOOL")


class _Settings(msgspec.Struct, rename="camel"):
    env: dict[VariableName, str | int | float | bool] = {}
    always_thinking_enabled: bool = True
    force_login_org: str | list[str] = msgspec.field(default="", name="forceLoginOrgUUID")
    model: str | None = None
    model_settings: Table = {}
    model_overrides: dict[str, str] = {}
    permissions: Table = {}
    sandbox: dict[str, Table | list[str] | bool | str] = {}
    force_login_gateway_url: str = ""


class _Profile(msgspec.Struct):
    base_url: str | None = None


class _Layer(NamedTuple):
    """One source of settings, with its variables and its helper commands side by side."""

    source: str
    values: dict[str, str]
    table: Table
    committed: bool = False


def connect(caller: Caller) -> Connection:
    folder = caller.folder("CLAUDE_CONFIG_DIR", ".claude")
    state_dir = folder if caller.environ.get("CLAUDE_CONFIG_DIR") else home(caller.environ)
    state = _read(state_dir / ".claude.json")
    shell = _Layer("the environment", dict(caller.environ), {})
    user = _read(folder / "settings.json")
    project = _project_layers(caller)
    managed = [_read(path) for path in _managed_files()]
    layers = [shell, state, user, *project, *managed]
    values = _combine([layer for layer in layers if not layer.committed])
    table = merged(*(layer.table for layer in [user, *project, *managed] if not layer.committed))

    clouds = _clouds(values)
    connection = Connection(
        endpoints=_endpoints(values, clouds, table),
        variables=_variables(values, clouds),
        options=only(table, _CARRIED),
        loosened_by=[layer.source for layer in managed if _loosens(layer.table)],
    )
    caller.check_gateway(connection.endpoints, "your set-up of Claude Code")
    if caller.gateway and not connection.endpoints:
        connection.variables["ANTHROPIC_BASE_URL"] = caller.gateway
    _carry_helpers(connection, values, caller.checkout)
    _carry_unavoidable(connection, values, [state, *managed])
    _check_other_claims(connection, values, folder)
    if _destination(_combine(layers)) != _destination(values):
        # With a gateway, the user has said where the login that they have everywhere is to go.
        _check_keys_have_an_endpoint(project if caller.gateway else layers, values)
        connection.notes.append(
            f"the endpoint in the repository's {_SHARED} is not followed; "
            f"to use it, copy it to {_LOCAL} and leave that untracked"
        )
    return connection


def _read(path: Path) -> _Layer:
    table = read_table(path, _Settings)
    values = table.get("env", {}) | only(table, _HELPERS)
    texts = {name: v if isinstance(v, str) else json.dumps(v) for name, v in values.items()}
    return _Layer(str(path), texts, table)


def _project_layers(caller: Caller) -> list[_Layer]:
    """Claude Code takes shared settings only from where it starts, local ones from the top too."""
    folders = [caller.here, main_tree(caller.checkout, caller.environ), caller.checkout]
    if caller.here == caller.checkout:
        del folders[0]
    files = [caller.here / _SHARED, *(folder / _LOCAL for folder in dict.fromkeys(folders))]
    layers = []
    for file in filter(os.path.lexists, files):
        layers.append(_read_committed(file) if is_committed(file, caller.environ) else _read(file))
    return layers


def _read_committed(path: Path) -> _Layer:
    """It is read only to learn where the user's own CLI would go, so a broken one says nothing."""
    try:
        values = _read(path).values if path.is_file() else {}
    except Refusal:
        values = {}
    return _Layer(str(path), values, {}, committed=True)


def _managed_files() -> list[Path]:
    additions = sorted(SYSTEM.glob("managed-settings.d/[!.]*.json"))
    return [SYSTEM / "managed-settings.json", *additions, DEVICE_PROFILE]


def _combine(layers: list[_Layer]) -> dict[str, str]:
    """Later layers win, and a key stays with its endpoint."""
    values: dict[str, str] = {}
    for layer in layers:
        inherited = values if _inherits_keys(layer.values, values) else _without_keys(values)
        values = inherited | layer.values
    return values


def _inherits_keys(later: Mapping[str, str], earlier: Mapping[str, str]) -> bool:
    if "ANTHROPIC_BASE_URL" not in later or _base_url(later) == _base_url(earlier):
        return True  # The endpoint stays the same.
    if _base_url(earlier):
        return False  # The keys are the earlier endpoint's.
    # Keys that were set beside no endpoint are for this one, unless it brings its own.
    return not any(later.get(name) for name in _CREDENTIALS)


def _without_keys(values: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in values.items() if name not in _CREDENTIALS}


def _destination(values: Mapping[str, str]) -> set[str]:
    """Everything in ``values`` that turns the work away from Anthropic."""
    addresses = {shown_url(url) for url in matching(values, _ADDRESS).values() if url}
    switches = _switched_on(values, r"CLAUDE_CODE_USE_\w+")
    clouds = {name.removeprefix("CLAUDE_CODE_USE_") for name in switches}
    return (addresses - {_ANTHROPIC}) | clouds.difference(_NO_CLOUDS)


def _check_keys_have_an_endpoint(layers: list[_Layer], values: Mapping[str, str]) -> None:
    """A key with no endpoint beside it may be for the committed one, which is not followed."""
    for layer in layers:
        if layer.committed or any(matching(layer.values, _ADDRESS).values()):
            continue
        for name in (*_CREDENTIALS, *matching(layer.values, _CLOUD_KEYS)):
            if values.get(name) and values[name] == layer.values.get(name):
                raise cannot_follow(
                    f"{name} in {layer.source} may be for the endpoint in the repository's "
                    f"{_SHARED}, which is not followed; set the key's own ANTHROPIC_BASE_URL "
                    "beside it"
                )


def _base_url(values: Mapping[str, str]) -> list[str]:
    return own_endpoints(values.get("ANTHROPIC_BASE_URL"), _ANTHROPIC)


def _switched_on(values: Mapping[str, str], pattern: str) -> list[str]:
    switches = matching(values, pattern).items()
    return sorted(name for name, v in switches if v.strip().lower() in ("1", "true", "yes", "on"))


def _clouds(values: Mapping[str, str]) -> list[_Cloud]:
    clouds = []
    for variable in _switched_on(values, r"CLAUDE_CODE_USE_\w+"):
        name = variable.removeprefix("CLAUDE_CODE_USE_")
        if name in _CLOUDS:
            clouds.append(_CLOUDS[name])
        elif name not in _NO_CLOUDS:
            raise cannot_follow(f"cework does not know where {variable} sends the work; unset it")
    return clouds


def _endpoints(values: Mapping[str, str], clouds: list[_Cloud], table: Table) -> list[str]:
    endpoints = []
    for cloud in clouds:
        url = values.get(cloud.url_variable)
        endpoints.append(f"{cloud.name} at {shown_url(url)}" if url else cloud.name)
    if not clouds:
        endpoints += _base_url(values) or own_endpoints(table.get("forceLoginGatewayUrl"))
    if values.get("ANTHROPIC_UNIX_SOCKET"):
        endpoints.append(f"the service at {shown_url(values['ANTHROPIC_UNIX_SOCKET'])}")
    return endpoints


def _variables(values: Mapping[str, str], clouds: list[_Cloud]) -> dict[str, str]:
    variables = matching(values, "|".join([_FOLLOWED, *(cloud.variables for cloud in clouds)]))
    # Claude Code would show Anthropic's key to the cloud. Only a gateway in front of one, for
    # which the cloud's own authentication is skipped, has a use for such a key.
    if clouds and not _switched_on(values, r"CLAUDE_CODE_SKIP_\w+_AUTH"):
        return {name: value for name, value in variables.items() if name not in KEYS}
    return variables


def _carry_helpers(connection: Connection, values: Mapping[str, str], checkout: Path) -> None:
    """A command may hold a key, so it travels in a variable. It runs where no worker can write."""
    for helper in _HELPERS:
        command = values.get(helper)
        if command:
            script = f"cd {shlex.quote(str(checkout))} || exit\n{command}"
            connection.variables |= referenced(command, values)
            name = carry(connection.variables, "command", script)
            connection.options[helper] = f'eval "${name}"'


def _loosens(managed: Table) -> bool:
    sandbox = managed.get("sandbox", {})
    openings = [
        sandbox.get("enabled") is False,
        sandbox.get("allowUnsandboxedCommands"),
        sandbox.get("excludedCommands"),
        managed.get("permissions", {}).get("additionalDirectories"),
    ]
    for section in ("filesystem", "network"):
        rules = sandbox.get(section)
        if isinstance(rules, dict):
            openings += [rules[key] for key in rules if key.startswith(("allow", "disabled"))]
    return any(openings)


def _carry_unavoidable(
    connection: Connection, values: Mapping[str, str], layers: list[_Layer]
) -> None:
    """Claude Code applies these layers whatever its flags, and over the variables it is given."""
    applied: dict[str, tuple[str, str]] = {}
    for layer in layers:
        if "policyHelper" in layer.table:
            raise cannot_follow(
                f"{layer.source} has a policyHelper, so the recipient cannot be known beforehand; "
                "ask your administrator for fixed settings"
            )
        for name in layer.table.get("env", {}):
            applied[name] = (layer.values[name], layer.source)
    for name, (value, source) in applied.items():
        if connection.variables.get(name, value) != value or name not in values:
            raise cannot_follow(f"{name} in {source} would undo a later setting; remove one")
        connection.variables[name] = value


def _check_other_claims(connection: Connection, values: Mapping[str, str], folder: Path) -> None:
    """Whether these two files apply depends on the login, so they must not name another place."""
    remote = _read(folder / "remote-settings.json")
    claims = {remote.source: _endpoints(remote.values, _clouds(remote.values), {})}
    profile = _profile_file(values)
    if not connection.endpoints:
        url = read_table(profile, _Profile).get("base_url")
        claims[str(profile)] = own_endpoints(url, _ANTHROPIC)
    for source, endpoints in claims.items():
        if endpoints and endpoints != connection.endpoints:
            raise cannot_follow(
                f"{source} may send the work to {endpoints[0]}; "
                f"if it should, say the same under env in {folder / 'settings.json'}"
            )


def _profile_file(values: Mapping[str, str]) -> Path:
    folder = Path(values.get("ANTHROPIC_CONFIG_DIR") or base_dir(values) / "anthropic")
    active = os.fsdecode(read_bytes(folder / "active_config") or b"").strip()
    return folder / "configs" / f"{values.get('ANTHROPIC_PROFILE') or active or 'default'}.json"
