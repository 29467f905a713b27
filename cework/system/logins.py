"""Learn the secrets in the agent CLIs' own logins and settings, only so as to mask them (S9)."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from cework.protocol.text import shown
from cework.system import secrets

IN_A_CHECKOUT = (".claude/settings.local.json", ".codex/config.toml", ".mcp.json")
# Claude Code keeps caches and long lists of rules beside these.
_CLAUDES_FILES = (".claude.json", "settings.json", "settings.local.json")
_CLAUDES_KEYS = ("env", "mcpServers", "primaryApiKey")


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
        _named("CLAUDE_CONFIG_DIR", "~") / ".claude.json",
        _named("GROK_AUTH_PATH", str(grok / "auth.json")),
        grok / "mcp_credentials.json",
        grok / "config.toml",
        _named("XDG_CONFIG_HOME", "~/.config") / "cursor/auth.json",
        _named("CURSOR_CONFIG_DIR", "~/.cursor") / "auth.json",
    ):
        learn_from(file)


def learn_from(file: Path) -> None:
    table = _table(file)
    if file.name in _CLAUDES_FILES:
        table = {key: table.get(key) for key in _CLAUDES_KEYS}
    for name, value in _strings("", table):
        secrets.learn({name: value}, shown(str(file)))


def _named(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(default))


def _table(file: Path) -> dict[str, object]:
    """Nothing, for a file that its CLI could not use either."""
    if not os.path.isfile(file):
        return {}
    try:
        text = file.read_text("utf-8-sig")
        if file.suffix == ".toml":
            return msgspec.toml.decode(text, type=dict[str, object])
        return msgspec.json.decode(text, type=dict[str, object])
    except (OSError, ValueError):
        return {}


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
