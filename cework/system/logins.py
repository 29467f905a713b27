"""Learn the secrets in the agent CLIs' own logins and settings, only so as to mask them (S9)."""

from __future__ import annotations

import base64
import glob
import os
import plistlib
import re
from collections.abc import Iterator
from pathlib import Path
from xml.parsers.expat import ExpatError

import msgspec

from cework.protocol.text import shown
from cework.system import secrets

IN_A_CHECKOUT = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".mcp.json",
)
MANAGED = (
    "/etc/codex/*.toml",
    "/etc/grok/*.toml",
    "/etc/claude-code/managed-settings.json",
    "/etc/claude-code/managed-settings.d/*.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.d/*.json",
    "/Library/Managed Preferences/com.anthropic.claudecode.plist",
    "/Library/Managed Preferences/com.openai.codex.plist",
)
# Claude Code keeps caches and long lists of rules beside these.
_CLAUDES_FILES = (".claude.json", "settings.json", "settings.local.json")
_CLAUDES_KEYS = ("env", "mcpServers", "primaryApiKey")
# The settings that say what a CLI logs in with: by a variable's name, by a value, or by a command.
_NAMES_A_KEY = ("env_key", "bearer_token_env_var")
_NAMES_A_VARIABLE = ("env_http_headers", "pass_env")
_HOLDS_A_KEY = ("api_key", "deployment_key", "experimental_bearer_token")
_HOLDS_A_VALUE = ("extra_headers", "headers", "http_headers", "query_params")
_HELPER = re.compile(r"auth|auth_provider|\w+(Helper|AuthRefresh|CredentialExport)")
_ECHOED = re.compile(r"""\b(?:echo|printf)\ (?:-n\ |['"]?%s\S*\ )?['"]?([^\s'";&|]+)""")


def codex_home() -> Path:
    return _named("CODEX_HOME", "~/.codex")


def learn_secrets() -> None:
    """Of every CLI, since a worker or a check can print any file that it can read."""
    codex, grok = codex_home(), _named("GROK_HOME", "~/.grok")
    claude = _named("CLAUDE_CONFIG_DIR", "~/.claude")
    for file in (
        codex / "auth.json",
        codex / ".credentials.json",
        codex / "config.toml",
        *(codex / name for name in glob.glob("*.config.toml", root_dir=codex)),
        claude / ".credentials.json",
        claude / "settings.json",
        claude / "remote-settings.json",
        _named("CLAUDE_CONFIG_DIR", "~") / ".claude.json",
        _named("GROK_AUTH_PATH", str(grok / "auth.json")),
        grok / "mcp_credentials.json",
        grok / "config.toml",
        grok / "managed_config.toml",
        grok / "requirements.toml",
        _named("GROK_CONFIG_PATH", os.devnull),
        _named("XDG_CONFIG_HOME", "~/.config") / "cursor/auth.json",
        _named("CURSOR_CONFIG_DIR", "~/.cursor") / "auth.json",
        _named("XDG_CONFIG_HOME", "~/.config") / "cework/routes.json",
        *(Path(name) for pattern in MANAGED for name in glob.glob(pattern)),
    ):
        learn_from(file)
    secrets.name_credential("IDENTITY_HEADER", is_key=True)  # Azure's, for a managed identity


def learn_from(file: Path) -> None:
    table = _table(file)
    if file.name in _CLAUDES_FILES:
        table = _claudes_part(table)
    for name, value in _strings("", table):
        secrets.learn({name: value}, shown(str(file)))
    _learn_credentials(table, shown(str(file)))


def _claudes_part(table: dict[str, object]) -> dict[str, object]:
    part = {key: table[key] for key in table if key in _CLAUDES_KEYS or _HELPER.fullmatch(key)}
    projects = table.get("projects")
    if isinstance(projects, dict):
        entries = [entry for entry in projects.values() if isinstance(entry, dict)]
        part["projects"] = [entry.get("mcpServers") for entry in entries]
    return part


def _learn_credentials(settings: object, origin: str) -> None:
    """What the settings themselves call a credential is one, whatever its own name."""
    if isinstance(settings, list):
        for item in settings:
            _learn_credentials(item, origin)
    if not isinstance(settings, dict):
        return
    for key, setting in settings.items():
        if key in _NAMES_A_KEY or key in _NAMES_A_VARIABLE:
            for _, variable in _strings(key, setting):
                secrets.name_credential(variable, is_key=key in _NAMES_A_KEY)
        elif key in _HOLDS_A_KEY or key in _HOLDS_A_VALUE:
            for name, value in _strings(key, setting):
                secrets.learn_credential(name, value, origin, is_key=key in _HOLDS_A_KEY)
        elif _HELPER.fullmatch(key):
            _learn_from_helper(key, setting, origin)
        _learn_credentials(setting, origin)


def _learn_from_helper(key: str, setting: object, origin: str) -> None:
    """What a helper prints is not known, unless it is in the command or in its variables."""
    words = sorted(_strings(key, setting), key=lambda pair: pair[0] == "args")
    command = " ".join(word for _, word in words)
    secrets.learn_from_command(command)
    for variable in re.findall(r"(?:\$\{?|printenv )(\w+)", command):
        secrets.name_credential(variable, is_key=False)
    for echoed in _ECHOED.findall(command):
        secrets.learn_credential(key, echoed, origin, is_key=False)


def _named(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(default))


def _table(file: Path) -> dict[str, object]:
    """Nothing, for a file that its CLI could not use either."""
    if not os.path.isfile(file):
        return {}
    try:
        if file.suffix == ".plist":
            return _device_profile(file)
        text = file.read_text("utf-8-sig")
        if file.suffix == ".toml":
            return msgspec.toml.decode(text, type=dict[str, object])
        return msgspec.json.decode(text, type=dict[str, object])
    except (OSError, ValueError, ExpatError):
        return {}


def _device_profile(file: Path) -> dict[str, object]:
    profile = msgspec.convert(plistlib.loads(file.read_bytes()), dict[str, object])
    codexs = base64.b64decode(str(profile.pop("config_toml_base64", "")))
    return profile | msgspec.toml.decode(codexs, type=dict[str, object])


def _strings(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Each string at any depth, with the key that it stands under."""
    match value:
        case str():
            yield name, value
        case list():
            for item in value:
                yield from _strings(name, item)
        case dict():
            for key, item in value.items():
                yield from _strings(key, item)
