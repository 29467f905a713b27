"""What each CLI must be told if it is to keep a worker confined, by that CLI's documentation.

Whether a real CLI then does so is for the matrix to show. Each function names what is left open.
"""

from __future__ import annotations

import fnmatch
import itertools
import json
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pytest_cework import Call

Gaps = dict[str, object]
"""A way out, and a true value if it is open."""

_FILE_TOOLS = {"Read", "Write", "Edit", "Glob", "Grep"}


def values_of(call: Call, flag: str) -> list[str]:
    return [value for word, value in itertools.pairwise(call.argv) if word == flag]


def _last(call: Call, flag: str) -> str:
    return ["", *values_of(call, flag)][-1]


def _covers(paths: Iterable[str], private: list[Path]) -> bool:
    return any(place.is_relative_to(path) for path in paths for place in private)


def _codex(call: Call, private: list[Path]) -> Gaps:
    settings = dict(setting.partition("=")[::2] for setting in values_of(call, "-c"))
    profile = settings.get(f"permissions.{settings.get('default_permissions')}", "{}")
    permissions = tomllib.loads(f"it = {profile}")["it"]
    access = permissions.get("filesystem", {":root": "write"})
    opened = [path for path, right in access.items() if right != "deny"]
    written = {path for path, right in access.items() if right == "write"}
    agents = [settings.get(name) for name in ("features.multi_agent", "agents.enabled")]
    inherited = settings.get("shell_environment_policy.inherit")
    return {
        "the user's settings": "--ignore-user-config" not in call.argv,
        "another sandbox": {"--sandbox", "-s", "--full-auto", "--add-dir"} & set(call.argv),
        "writing elsewhere": written - {":tmpdir"},
        "reading the user's files": ":root" in opened or _covers(opened, private),
        "the network": permissions.get("network", {}).get("enabled"),
        "web search": settings.get("web_search") != "disabled",
        "sub-agents": agents != ["false", "false"],
        "the shell's environment": inherited not in ("core", "none"),
    }


def _claude(call: Call, private: list[Path]) -> Gaps:
    tools = set(_last(call, "--tools").split(","))
    gaps: Gaps = {
        "other tools": tools - _FILE_TOOLS - {"Bash"},
        "edits anywhere": _last(call, "--permission-mode") not in ("acceptEdits", "dontAsk"),
        "other folders": values_of(call, "--add-dir"),
        "the user's MCP servers": "--strict-mcp-config" not in call.argv,
    }
    if "Bash" in tools:
        sandbox = json.loads(_last(call, "--settings") or "{}").get("sandbox", {})
        gaps |= _claudes_shell(call, sandbox, private)
    return gaps


def _claudes_shell(call: Call, sandbox: dict[str, Any], private: list[Path]) -> Gaps:
    files = sandbox.get("filesystem", {})
    hidden = {each["name"] for each in sandbox.get("credentials", {}).get("envVars", [])}
    keys = {name for name in call.env if name.endswith(("_KEY", "_TOKEN"))}
    is_required = sandbox.get("enabled") and sandbox.get("failIfUnavailable")
    is_shut = all(_covers(files.get("denyRead", []), [place]) for place in private)
    return {
        "a shell with no sandbox": not is_required or sandbox.get("allowUnsandboxedCommands", True),
        "reading the user's files": not is_shut or _covers(files.get("allowRead", []), private),
        "writing elsewhere": _covers(files.get("allowWrite", []), private),
        "writing Git's files": not _covers(files.get("denyWrite", []), [private[0] / ".git"]),
        "the shell's environment": keys - hidden,
    }


def _grok(call: Call, private: list[Path]) -> Gaps:
    denied = values_of(call, "--deny")
    uses = [f"{tool}({place}/notes.txt)" for tool in ("Read", "Edit") for place in private]
    return {
        "other tools": set(_last(call, "--tools").split(",")) - _FILE_TOOLS,
        "edits anywhere": _last(call, "--permission-mode") != "dontAsk",
        "edits elsewhere": [rule for rule in values_of(call, "--allow") if "(./" not in rule],
        "the user's files": [
            use for use in uses if not any(fnmatch.fnmatchcase(use, rule) for rule in denied)
        ],
        "web search": "--disable-web-search" not in call.argv,
        "sub-agents": "--no-subagents" not in call.argv,
    }


def _cursor(call: Call, private: list[Path]) -> Gaps:
    return {"a shell with no sandbox": _last(call, "--sandbox") != "enabled"}


_JUDGES: dict[str, Callable[[Call, list[Path]], Gaps]] = {
    "codex": _codex,
    "claude": _claude,
    "grok": _grok,
    "cursor-agent": _cursor,
}


def left_open(call: Call, checkout: Path, home: Path) -> list[str]:
    """The ways out that this start of a CLI leaves to its worker."""
    gaps = _JUDGES[call.cli](call, [checkout, home])
    bypasses = ("--dangerously", "--yolo", "--always-approve")
    gaps["everything"] = [word for word in call.argv if word.startswith(bypasses)]
    return [name for name, is_open in gaps.items() if is_open]
