"""Grok's endpoint, from the environment and its layers of ``config.toml``."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from cework.routes.connection import (
    NETWORK,
    Caller,
    Connection,
    cannot_follow,
    carry,
    claude,
    matching,
    own_endpoints,
    referenced,
)
from cework.routes.files import Table, merged, only, parse_table, read_table, toml
from cework.system import secrets

SYSTEM = Path("/etc/grok")
KEYS = ("XAI_API_KEY", "GROK_CODE_XAI_API_KEY")
REDIRECTS = (
    r"XAI_API_KEY|GROK_(HOME|CONFIG\w*|DEFAULT_MODEL|\w+_URL|\w+_KEY|AUTH\w*|OIDC_\w+|OAUTH2_\w+)"
    r"|--[\w-]+-base-url|(?i:grok)\b[^\n;&|]* (-m|--model)"
)

_XAI = ("https://api.x.ai/v1", "https://cli-chat-proxy.grok.com/v1")
_ENDPOINTS = ("models_base_url", "models_list_url", "xai_api_base_url", "cli_chat_proxy_base_url")
"""Each is also a variable: ``GROK_`` and the name in capitals."""
_ROUTING = ("endpoints", "model", "model_providers", "models")
_CARRIED = (*_ROUTING, "auth", "auth_provider", "grok_com_config", "permission")
_SIDE_MODELS = ("image_description", "prompt_suggestion", "session_summary", "web_search")
_LOGIN = (
    r"XAI_API_KEY|GROK_(CODE_XAI_API_KEY|AUTH\w*|OIDC_\w+|OAUTH2_\w+|DEPLOYMENT_KEY"
    r"|DISABLE_API_KEY_AUTH|FORCE_LOGIN_TEAM_ID|MANAGED_CONFIG_URL)"
)
_HOOK_BANS = ("allow_managed_hooks_only", "allowManagedHooksOnly")
_MAY_BE_SECRET = r"api_key|deployment_key|extra_headers|query_params|\w+_url|\w+_credentials"


class _Entry(msgspec.Struct):
    model: str = ""
    model_provider: str = ""
    base_url: str = ""
    api_base_url: str = ""
    env_key: str | list[str] = ""
    env_http_headers: dict[str, str] = {}
    extra_headers: dict[str, str] = {}


class _Models(msgspec.Struct):
    default: str = ""


class _Config(msgspec.Struct):
    endpoints: dict[str, str] = {}
    model: dict[str, _Entry] = {}
    model_providers: dict[str, _Entry] = {}
    models: _Models | None = None
    version_overrides: list[Table] = []


class _Catalogue(NamedTuple):
    """The user's models by name. Only the default one's endpoint is disclosed."""

    default: str
    url: str
    """The default model's own endpoint, if it has one."""
    kept: dict[str, Table]
    """The models that are served where the default one is."""
    elsewhere: dict[str, Table]


class _Destination(NamedTuple):
    urls: dict[str, str]
    """Grok's services, by their names in ``_ENDPOINTS``."""
    endpoints: list[str]
    reaches_vendor: bool


def connect(caller: Caller) -> Connection:
    environ = caller.environ
    folder = caller.folder("GROK_HOME", ".grok")
    config = _configuration(folder, environ)
    catalogue = _catalogue(config, environ)
    services = _service_urls(config.get("endpoints", {}), environ)
    destination = _destination(catalogue.url, services, caller, folder)
    settings = _settings(config, catalogue)
    variables = {
        **matching(environ, NETWORK),
        **{f"GROK_{name.upper()}": url for name, url in destination.urls.items()},
        **_credentials(catalogue, folder, environ),
        **referenced(toml(settings), environ),
    }
    options, variables = _secrets_to_variables(settings, variables)
    return Connection(
        endpoints=destination.endpoints,
        reaches_vendor=destination.reaches_vendor,
        variables=variables,
        options=options,
        undisclosed_models=_undisclosed_models(catalogue),
        loosened_by=_bans_on_hooks(folder),
    )


def _configuration(folder: Path, environ: Mapping[str, str]) -> Table:
    paths = (SYSTEM / "managed_config.toml", folder / "managed_config.toml", folder / "config.toml")
    layers = [read_table(path, _Config) for path in paths]
    layers.append(only(_overlay(environ), ("models",)))
    if environ.get("GROK_DEFAULT_MODEL"):
        layers.append({"models": {"default": environ["GROK_DEFAULT_MODEL"]}})
    layers += [read_table(place / "requirements.toml", _Config) for place in (folder, SYSTEM)]
    for layer in layers:
        if any(only(patch, _ROUTING) for patch in layer.get("version_overrides", [])):
            raise cannot_follow(
                "Grok's settings choose a model or an endpoint under version_overrides; "
                "move that to the top level"
            )
    return only(merged(*layers), _CARRIED)


def _bans_on_hooks(folder: Path) -> list[str]:
    """The policies under which Grok would skip the hook that confines its file tools."""
    names = ("managed_config.toml", "requirements.toml")
    policies = [place / name for place in (SYSTEM, folder) for name in names]
    policies.append(claude.SYSTEM / "managed-settings.json")
    bans = {str(path): only(read_table(path, dict), _HOOK_BANS) for path in policies}
    return [source for source, ban in bans.items() if any(ban.values())]


def _overlay(environ: Mapping[str, str]) -> Table:
    if environ.get("GROK_CONFIG"):
        return parse_table(os.fsencode(environ["GROK_CONFIG"]), ".json", _Config, "GROK_CONFIG")
    if environ.get("GROK_CONFIG_PATH"):
        return read_table(Path(environ["GROK_CONFIG_PATH"]), _Config)
    return {}


def _expanded(text: str, environ: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return environ.get(found[1] or found[3]) or found[2] or found[0]

    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)", value, text)


def _service_urls(endpoints: Table, environ: Mapping[str, str]) -> dict[str, str]:
    """The base URLs in ``endpoints``, and those of the environment."""
    urls = {}
    for name in _ENDPOINTS:
        variable = f"GROK_{name.upper()}"
        in_file = _expanded(endpoints.get(name, ""), environ)
        in_environment = environ.get(variable)
        if in_file and in_environment and own_endpoints(in_file) != own_endpoints(in_environment):
            raise cannot_follow(
                f"{variable} and endpoints.{name} in Grok's settings differ, so one would get "
                "the other's key; remove one of the two"
            )
        if in_file or in_environment:
            urls[name] = in_file or environ[variable]
    return urls


def _catalogue(config: Table, environ: Mapping[str, str]) -> _Catalogue:
    entries = _entries(config)
    default = _default_model(config, entries)
    url = _url_of(entries.get(default, {}), environ)
    kept = {name: entry for name, entry in entries.items() if _url_of(entry, environ) == url}
    _check_single_address(kept, environ)
    elsewhere = {name: entry for name, entry in entries.items() if name not in kept}
    return _Catalogue(default, url, kept, elsewhere)


def _entries(config: Table) -> dict[str, Table]:
    """The user's models by name, each with what it inherits from its provider."""
    providers = config.get("model_providers", {})
    entries = {}
    for name, entry in config.get("model", {}).items():
        entries[name] = providers.get(entry.get("model_provider"), {}) | entry
    return entries


def _default_model(config: Table, entries: dict[str, Table]) -> str:
    chosen: str = config.get("models", {}).get("default", "")
    if not chosen:
        # Grok's own default changes with its version. One that the user has moved is meant.
        moved = [name for name, entry in entries.items() if _url_of(entry, {})]
        return max((name for name in moved if re.fullmatch(r"grok-[\d.]+", name)), default="")
    by_id = (name for name, entry in entries.items() if entry.get("model") == chosen)
    return chosen if chosen in entries else next(by_id, chosen)


def _url_of(entry: Table, environ: Mapping[str, str]) -> str:
    url = _expanded(entry.get("base_url") or entry.get("api_base_url", ""), environ)
    return url if own_endpoints(url, *_XAI) else ""


def _destination(
    model_url: str, services: dict[str, str], caller: Caller, folder: Path
) -> _Destination:
    url = model_url or services.get("models_base_url", "")
    if own_endpoints(url, *_XAI):
        # Unless xAI's API is moved too, Grok shows it this endpoint's key, to ask if it is valid.
        found = _Destination(services | {"xai_api_base_url": url}, own_endpoints(url), False)
    else:
        found = _by_services(services, folder)
    caller.check_gateway(found.endpoints, "your set-up of Grok")
    if caller.gateway and not found.endpoints:
        moved = dict.fromkeys(("models_base_url", "xai_api_base_url"), caller.gateway)
        return found._replace(urls=services | moved)
    return found


def _by_services(services: dict[str, str], folder: Path) -> _Destination:
    """A key leads to xAI's API and a session to its chat proxy. The user may have moved either."""
    api = own_endpoints(services.get("xai_api_base_url"), *_XAI)
    chat_proxy = own_endpoints(services.get("cli_chat_proxy_base_url"), *_XAI)
    reaches_vendor = not api or (not chat_proxy and (folder / "auth.json").exists())
    return _Destination(services, sorted({*api, *chat_proxy}), reaches_vendor)


def _credentials(catalogue: _Catalogue, folder: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """The kept models' keys. An endpoint that has a login of its own does not get xAI's."""
    names = [name for entry in catalogue.kept.values() for name in _variable_names(entry)]
    keys = only(dict(environ), tuple(names))
    if catalogue.url and _has_own_login(catalogue.kept[catalogue.default]):
        return keys
    return {"GROK_AUTH_PATH": str(folder / "auth.json")} | matching(environ, _LOGIN) | keys


def _has_own_login(entry: Table) -> bool:
    headers = {**entry.get("extra_headers", {}), **entry.get("env_http_headers", {})}
    by_header = any(re.search("(?i)key|authorization", header) for header in headers)
    return by_header or bool(only(entry, ("api_key", "env_key", "auth_provider")))


def _settings(config: Table, catalogue: _Catalogue) -> Table:
    """``config`` less the models that are elsewhere, and less the URLs that become variables."""
    providers = tuple(entry.get("model_provider", "") for entry in catalogue.kept.values())
    return config | {
        "endpoints": _without(config.get("endpoints", {}), _ENDPOINTS),
        "model": only(config.get("model", {}), tuple(catalogue.kept)),
        "model_providers": only(config.get("model_providers", {}), providers),
        "models": _models_by_task(config.get("models", {}), catalogue),
    }


def _models_by_task(chosen: Table, catalogue: _Catalogue) -> Table:
    """No side task may use another endpoint than the default model's."""
    if catalogue.url:
        return chosen | dict.fromkeys(("default", *_SIDE_MODELS), catalogue.default)
    if catalogue.elsewhere:
        return _without(chosen, _SIDE_MODELS)
    return chosen


def _undisclosed_models(catalogue: _Catalogue) -> str | None:
    if catalogue.url:
        return f"(?!({_names(catalogue.kept)})$).+"
    return _names(catalogue.elsewhere) or None


def _without(table: Table, keys: tuple[str, ...]) -> Table:
    return {key: value for key, value in table.items() if key not in keys}


def _variable_names(entry: Table) -> tuple[str, ...]:
    keys = entry.get("env_key", [])
    if isinstance(keys, str):
        keys = [keys]
    return (*keys, *entry.get("env_http_headers", {}).values())


def _check_single_address(entries: dict[str, Table], environ: Mapping[str, str]) -> None:
    for name, entry in entries.items():
        urls = only(entry, ("base_url", "api_base_url")).values()
        if len({_url_of({"base_url": url}, environ) for url in urls}) > 1:
            raise cannot_follow(
                f"Grok's model {name!r} has a base_url and another api_base_url; remove one"
            )


def _names(entries: dict[str, Table]) -> str:
    """A pattern for the names by which these models can be pinned."""
    names = {*entries, *(entry.get("model", name) for name, entry in entries.items())}
    return "|".join(map(re.escape, sorted(names)))


def _secrets_to_variables(
    table: Table, given: dict[str, str], secret: bool = False
) -> tuple[Table, dict[str, str]]:
    """These settings go into a file, so a value that may be secret becomes ``${VARIABLE}``.

    Returns the settings, and the ``given`` variables together with the new ones.
    """
    result: Table = {}
    variables = dict(given)
    for key, value in table.items():
        hide = secret or bool(re.fullmatch(_MAY_BE_SECRET, key))
        if isinstance(value, dict):
            result[key], variables = _secrets_to_variables(value, variables, hide)
        elif isinstance(value, str) and (hide or secrets.found_in(value.encode())):
            result[key] = "${" + carry(variables, key, _expanded(value, variables)) + "}"
        else:
            result[key] = value
    return result, variables
