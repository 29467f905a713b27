"""Codex's provider, from its layers of ``config.toml``."""

from __future__ import annotations

import base64
import io
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import parse_qs, unquote

import msgspec
from dotenv import dotenv_values

from cework.routes.connection import (
    NETWORK,
    SECRET_NAME,
    Caller,
    Connection,
    cannot_follow,
    carry,
    matching,
    own_endpoints,
    referenced,
    shown_url,
    without_login,
)
from cework.routes.connection.project import is_committed, main_tree
from cework.routes.files import Table, merged, only, read_bytes, read_table, unusable
from cework.routes.settings import home

SYSTEM = Path("/etc/codex")
DEVICE_PROFILE = Path("/Library/Managed Preferences/com.openai.codex.plist")
KEYS = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
REDIRECTS = (
    r"CODEX_(HOME|API_KEY|ACCESS_TOKEN|OSS_\w+)|OPENAI_(BASE_URL|API_KEY|ORGANIZATION|PROJECT)"
    r"|AWS_(PROFILE|ENDPOINT_URL\w*|BEARER_TOKEN_BEDROCK)|model_providers?|(openai|chatgpt)_base_url"
    r"|profile(?==)|--(profile|oss|local-provider|remote)|(?i:codex|exec)\b[^\n;&|]* -p"
)

_OPENAI = ("https://api.openai.com/v1", "https://chatgpt.com/backend-api/codex")
_CHATGPT = ("https://chatgpt.com", "https://chatgpt.com/backend-api")
_LOCAL_PORTS = {"ollama": "11434", "lmstudio": "1234"}
_CARRIED = (
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_chatgpt_workspace_id",
    "forced_login_method",
    "model",
    "model_auto_compact_token_limit",
    "model_catalog_json",
    "model_context_window",
    "model_provider",
    "model_reasoning_effort",
    "model_reasoning_summary",
    "model_supports_reasoning_summaries",
    "model_verbosity",
    "openai_base_url",
    "service_tier",
)
_ROUTING = (
    "chatgpt_base_url",
    "model_provider",
    "model_providers",
    "openai_base_url",
    "profile",
)
_CONFINING = (
    "default_permissions",
    "mcp_servers",
    "sandbox_mode",
    "sandbox_workspace_write",
    "shell_environment_policy",
)


class _TokenCommand(msgspec.Struct):
    command: str
    args: list[str] = []
    cwd: str = ""


class _Provider(msgspec.Struct):
    base_url: str = ""
    env_key: str = ""
    experimental_bearer_token: str = ""
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    query_params: dict[str, str] = {}
    auth: _TokenCommand | None = None


class _Profile(msgspec.Struct):
    model_provider: str = ""
    model_providers: dict[str, _Provider] = {}
    model_catalog_json: str = ""
    openai_base_url: str = ""
    chatgpt_base_url: str = ""


class _Project(msgspec.Struct):
    trust_level: str = ""


class _Config(_Profile):
    projects: dict[str, _Project] = {}
    profile: str = ""
    profiles: dict[str, _Profile] = {}


def connect(caller: Caller) -> Connection:
    folder = caller.folder("CODEX_HOME", ".codex")
    environ = {**caller.environ, **_dotenv(folder / ".env")}
    config, loosened_by = _configuration(folder, caller)
    connection = Connection(
        options=only(config, _CARRIED),
        variables=matching(environ, NETWORK),
        loosened_by=loosened_by,
    )
    if config.get("model_catalog_json"):
        catalogue = re.sub("^~/", f"{home(environ)}/", config["model_catalog_json"])
        connection.options["model_catalog_json"] = str(folder / catalogue)
    name = config.get("model_provider") or "openai"
    if name == "openai":
        _use_openai(connection, environ)
    else:
        _use_provider(connection, name, config.get("model_providers", {}), environ, folder)
    caller.check_gateway(connection.endpoints, "Codex's config.toml")
    if caller.gateway and not connection.endpoints:
        _use_gateway(connection, caller.gateway, name)
    _check_ignored_variable(connection, caller)
    _add_chatgpt_service(connection)
    for key in ("openai_base_url", "chatgpt_base_url"):
        _check_url(key, connection.options.get(key, ""))
    return connection


def _dotenv(path: Path) -> dict[str, str]:
    """The variables that Codex sets for itself, over those of its caller."""
    text = (read_bytes(path) or b"").decode(errors="replace")
    found = dotenv_values(stream=io.StringIO(text))
    return {name: value or "" for name, value in found.items() if not name.startswith("CODEX_")}


def _configuration(folder: Path, caller: Caller) -> tuple[Table, list[str]]:
    """The settings in force, and the managed files that outrank the route's confinement."""
    defaults = read_table(SYSTEM / "config.toml", _Config)
    config = _with_profile(merged(defaults, read_table(folder / "config.toml", _Config)), folder)
    for file in _project_files(caller, config.get("projects", {})):
        if file.parent.resolve() != folder.resolve():
            config = merged(config, _project_settings(file))
    loosened_by = []
    if "mcp_servers" in defaults:
        loosened_by.append(str(SYSTEM / "config.toml"))
    for path in (SYSTEM / "managed_config.toml", DEVICE_PROFILE):
        managed = read_table(path, _Config)
        config = merged(config, managed)
        if only(managed, _CONFINING):
            loosened_by.append(str(path))
    return merged(config, read_table(SYSTEM / "requirements.toml", _Config)), loosened_by


def _project_files(caller: Caller, projects: Table) -> list[Path]:
    """The user's own, in trusted folders, from the checkout's top down to where they are."""
    trust = {os.path.realpath(name): entry.get("trust_level") for name, entry in projects.items()}
    files = []
    for folder in [*reversed(caller.here.parents), caller.here]:
        file = folder / ".codex/config.toml"
        if not folder.is_relative_to(caller.checkout) or not os.path.lexists(file):
            continue
        deciding = (folder, caller.checkout, main_tree(caller.checkout, caller.environ))
        levels = (trust.get(os.path.realpath(place)) for place in deciding)
        if next(filter(None, levels), None) == "trusted" and not is_committed(file, caller.environ):
            files.append(file)
    return files


def _project_settings(file: Path) -> Table:
    table = read_table(file, _Config)
    if routing := only(table, _ROUTING):
        raise cannot_follow(
            f"{file} sets {', '.join(routing)}, which Codex takes only from your own config.toml; "
            "move it there, or remove it"
        )
    settings = only(table, _CARRIED)
    catalogue = settings.get("model_catalog_json")
    if catalogue and not catalogue.startswith("~/"):
        settings["model_catalog_json"] = str(file.parent / catalogue)
    return settings


def _with_profile(config: Table, folder: Path) -> Table:
    name = config.get("profile")
    if not name:
        return config
    file = folder / f"{name}.config.toml"
    if name not in config.get("profiles", {}) and not file.exists():
        raise unusable(folder / "config.toml", f"it selects the profile {name!r} and defines none")
    return merged(config, config.get("profiles", {}).get(name, {}), read_table(file, _Config))


def _use_openai(connection: Connection, environ: Mapping[str, str]) -> None:
    connection.endpoints = own_endpoints(connection.options.get("openai_base_url"), *_OPENAI)
    connection.variables |= only(dict(environ), (*KEYS, "OPENAI_ORGANIZATION", "OPENAI_PROJECT"))


def _use_provider(
    connection: Connection, name: str, providers: Table, environ: Mapping[str, str], folder: Path
) -> None:
    connection.options.pop("openai_base_url", None)
    provider = providers.get(name, {})
    if name in _LOCAL_PORTS and not provider:
        port = environ.get("CODEX_OSS_PORT") or _LOCAL_PORTS[name]
        url = environ.get("CODEX_OSS_BASE_URL") or f"http://localhost:{port}/v1"
        connection.endpoints = [shown_url(url)]
        connection.variables |= matching(environ, r"CODEX_OSS_\w+")
        return
    connection.endpoints = _provider_endpoints(name, provider)
    if name.startswith("amazon-bedrock") or "aws" in provider:
        connection.variables |= matching(environ, r"AWS_\w+")
    if "project_id" in provider:
        connection.variables |= matching(environ, r"(GOOGLE|CLOUDSDK)_\w+")
    if provider.get("requires_openai_auth"):
        connection.variables |= only(dict(environ), KEYS)
    if provider:
        names = (provider.get("env_key", ""), *provider.get("env_http_headers", {}).values())
        connection.variables |= only(dict(environ), names)
        _move_credentials(provider, connection.variables)
        _move_token_command(provider, connection.variables, environ, folder)
        _check_url(f"the base_url of {name}", provider.get("base_url", ""))
        _check_query(f"the query_params of {name}", provider.get("query_params", {}))
        connection.options["model_providers"] = {name: provider}


def _provider_endpoints(name: str, provider: Table) -> list[str]:
    if provider.get("base_url"):
        return own_endpoints(provider["base_url"], *_OPENAI)
    if name.startswith("amazon-bedrock"):
        return ["Amazon Bedrock"]
    if "project_id" in provider:
        return ["Google Cloud"]
    if not provider:
        raise cannot_follow(
            f"Codex's config.toml selects the provider {name!r} and does not define it; "
            "add it to model_providers"
        )
    return []  # Without a base URL, Codex turns to OpenAI.


def _move_credentials(provider: Table, variables: dict[str, str]) -> None:
    """Settings travel as arguments, which anyone can list, so their secrets become variables."""
    if provider.get("experimental_bearer_token"):
        token = carry(variables, "token", provider.pop("experimental_bearer_token"))
        provider.setdefault("env_key", token)
    headers = provider.pop("http_headers", {})
    login = re.fullmatch(r"(\w+://)([^/]*)@(.*)", provider.get("base_url", ""))
    if login and not only(provider, ("env_key", "auth", "requires_openai_auth")):
        provider["base_url"] = login[1] + login[3]
        basic = base64.b64encode(unquote(login[2]).encode()).decode()
        headers.setdefault("Authorization", f"Basic {basic}")
    for header, value in headers.items():
        from_variables = provider.setdefault("env_http_headers", {})
        if not variables.get(from_variables.get(header, "")):
            from_variables[header] = carry(variables, header, value)


def _move_token_command(
    provider: Table, variables: dict[str, str], environ: Mapping[str, str], folder: Path
) -> None:
    auth = provider.get("auth")
    if not auth:
        return
    words = [auth["command"], *auth.get("args", [])]
    variables |= referenced(" ".join(words), environ)
    name = carry(variables, "command", shlex.join(["env", f"HOME={home(environ)}", *words]))
    auth["command"] = "/bin/sh"
    auth["args"] = ["-c", f'eval "${name}"']
    auth["cwd"] = str(folder / auth.get("cwd", ""))


def _check_url(setting: str, url: str) -> None:
    if without_login(url) != url.strip():
        raise cannot_follow(
            f"{setting} in Codex's config.toml holds a password, which other users could see in "
            "the worker's arguments; give it in a provider's env_http_headers"
        )
    _check_query(setting, parse_qs(url.partition("?")[2]))


def _check_query(setting: str, parameters: Mapping[str, object]) -> None:
    for name in parameters:
        if re.search(SECRET_NAME, name):
            raise cannot_follow(
                f"{name!r} in {setting} in Codex's config.toml is a credential, which other users "
                "could see in the worker's arguments; give it in a provider's env_http_headers"
            )


def _use_gateway(connection: Connection, gateway: str, provider: str) -> None:
    if provider != "openai":
        raise cannot_follow(
            f"Codex's provider {provider!r} would pass by the gateway {gateway}; "
            "make that its base_url"
        )
    connection.options["openai_base_url"] = gateway


def _check_ignored_variable(connection: Connection, caller: Caller) -> None:
    """Codex ignores OPENAI_BASE_URL, so it would take the key beside it somewhere else."""
    named = own_endpoints(caller.environ.get("OPENAI_BASE_URL"), *_OPENAI)
    used = connection.endpoints or own_endpoints(caller.gateway)
    if not named or named == used:
        return
    if connection.variables.get("CODEX_API_KEY"):
        raise cannot_follow(
            f"OPENAI_BASE_URL names {named[0]}, but Codex ignores it and would send CODEX_API_KEY "
            "elsewhere; set openai_base_url in Codex's config.toml, or unset the variable"
        )
    connection.notes.append("Codex ignores OPENAI_BASE_URL, and so does this route")


def _add_chatgpt_service(connection: Connection) -> None:
    """It serves a ChatGPT login, and may or may not be where the model's requests go."""
    service = own_endpoints(connection.options.get("chatgpt_base_url"), *_CHATGPT)
    if service and service != connection.endpoints:
        connection.reaches_vendor = not connection.endpoints
        connection.endpoints += service
