"""xAI's Grok CLI: edits only, since its sandbox leaves a shell the key and all of /tmp."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from cework.routes.connection.grok import KEYS, REDIRECTS, connect
from cework.routes.files import link, toml, write_private
from cework.routes.reader import ANSWER_LIMIT, Reader
from cework.routes.route import Launch, LaunchRequest, Route
from cework.routes.settings import home

_GUARD = Path(__file__).with_name("grok_guard.py")
_FEATURES = (
    "MEMORY",
    "TELEMETRY_ENABLED",
    "TELEMETRY_TRACE_UPLOAD",
    "TURN_SUMMARY",
    "TITLE_REFRESH",
)
_OTHER_CLIS = ("CLAUDE", "CODEX", "CURSOR")
_BORROWED = ("AGENTS", "HOOKS", "MCPS", "RULES", "SKILLS")
_KEPT_FROM_HOME = (
    "bin",
    "managed_config.sig.json",
    "managed_config.toml",
    "managed_config_cache.json",
    "managed_identity.sig.json",
    "requirements.toml",
)
"""Grok's own binary, and the policy of the user's organization."""


def _command(request: LaunchRequest) -> Launch:
    workspace = request.site.workspace
    prompt = request.site.scratch / "prompt.md"
    write_private(prompt, request.prompt)
    argv = ["--prompt-file", str(prompt), "--verbatim", "--cwd", str(workspace)]
    argv += ["--output-format", "streaming-json", "--tools", "Read,Write,Edit"]
    # Under acceptEdits a headless run cancels its first write and exits 0.
    argv += ["--permission-mode", "dontAsk", "--allow", "Edit(./**)", "--allow", "Write(./**)"]
    argv += ["--disable-web-search", "--no-subagents", "--no-plan"]
    argv += ["--disallowed-tools", "search_tool,use_tool"]
    # A denial outranks every rule that allows, and is held against a link's target too.
    argv += ["--deny", "Edit(./**/.git)", "--deny", "Edit(./**/.git/**)"]
    for pattern in everything_outside(workspace):
        argv += ["--deny", f"Read({pattern})", "--deny", f"Edit({pattern})"]

    env = {"GROK_HOME": str(_make_home(request)), "GROK_DISABLE_AUTOUPDATER": "1"}
    env |= {f"GROK_{feature}": "0" for feature in _FEATURES}
    env |= {f"GROK_{cli}_{kind}_ENABLED": "0" for cli in _OTHER_CLIS for kind in _BORROWED}
    return Launch(argv, env, b"")


def everything_outside(workspace: Path) -> list[str]:
    """Patterns for each way in which a path can part from the workspace's, letter by letter.

    Grok's rules cannot quote, so they end at the first unusual letter. The guard covers the rest.
    """
    path = f"{workspace}/"
    patterns = ["~*", "~*/**"]
    for length in range(1, len(path)):
        start, letter = path[:length], path[length]
        if not re.fullmatch(r"[\w./ -]", letter, re.ASCII):
            break
        if letter == "/":
            patterns += [f"{start}?*", f"{start}?*/**"]
            continue
        patterns += [f"{start}[!{letter}]*", f"{start}[!{letter}]*/**"]
        if not start.endswith("/"):
            patterns += [start, f"{start}/**"]
    return patterns


def _make_home(request: LaunchRequest) -> Path:
    """A home without the user's hooks, plugins and MCP servers, which no flag turns off."""
    users = Path(request.environ.get("GROK_HOME") or home(request.environ) / ".grok")
    folder = request.site.scratch / "grok"
    # Once they count as imported, Grok stops reading Claude Code's settings.
    config = request.connection.options | {"claude_compat": {"imported": True}}
    lines = [f"{key} = {toml(value)}\n" for key, value in config.items()]
    write_private(folder / "config.toml", "".join(lines).encode())
    for name in _KEPT_FROM_HOME:
        link(folder / name, users / name)

    guard = shlex.join([sys.executable, "-IS", str(_GUARD)])
    workspace = shlex.quote(str(request.site.workspace))
    script = f"#!/bin/sh\nexport CEWORK_WORKSPACE={workspace}\nexec {guard}\n"
    write_private(folder / "guard", os.fsencode(script), 0o700)
    hook = {"type": "command", "command": "../guard", "timeout": 120}
    hooks = {"hooks": {"PreToolUse": [{"hooks": [hook]}]}}
    write_private(folder / "hooks/guard.json", json.dumps(hooks).encode())
    return folder


class _Events(Reader):
    def on(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "text", "data": str(text)}:
                self.answer = (self.answer + text)[-ANSWER_LIMIT:]
            case {"type": "tool_call"}:
                self.answer = ""
            case {"type": "error", "message": str(message)}:
                self.fail(message)
            case {"type": "end", "stopReason": str(reason)}:
                self.ended = True
                if reason in ("cancelled", "refusal"):
                    self.error = ("refused", f"Grok or its model refused to go on ({reason})")
                usage = event.get("modelUsage")
                if isinstance(usage, dict):
                    for model in usage:
                        self.serve(model)


ROUTES = [
    Route(
        name="grok-cli",
        target="grok",
        harness="grok",
        executable="grok",
        install="npm install -g @xai-official/grok",
        recipients=("xAI", "xAI's title model (sent the prompt whatever model is pinned)"),
        family=r"grok-.+",
        homes=("GROK_HOME",),
        keys=KEYS,
        redirects=REDIRECTS,
        connect=connect,
        command=_command,
        events=_Events,
    )
]
