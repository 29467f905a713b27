"""OpenAI's Codex CLI: edits and a shell, both inside its own sandbox."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from cework.routes.connection.codex import KEYS, REDIRECTS, connect
from cework.routes.files import toml
from cework.routes.reader import Reader
from cework.routes.route import SCHEMA, Launch, LaunchRequest, Route
from cework.routes.view.paths import View

SEALED = (
    "analytics.enabled=false",
    "web_search=disabled",
    "features.apps=false",
    "features.plugins=false",
    # Sub-agents may run on other models. Older and newer models each heed only one of these.
    "features.multi_agent=false",
    "agents.enabled=false",
    # Otherwise it announces for ever that it is reconnecting, which an idle cap takes for work.
    "features.unbounded_connection_retries=false",
)
"""Settings under which Codex talks to its one model, and to nobody else."""
_CONFINED = (
    "approval_policy=never",
    "default_permissions=cework",
    "shell_environment_policy.inherit=core",
    # A login shell resets PATH, and a snapshot replays what the user's own shell exports.
    "allow_login_shell=false",
    "features.shell_snapshot=false",
    "features.hooks=false",
)


def config_flags(settings: tuple[str, ...], options: dict[str, object]) -> list[str]:
    """Codex's arguments for ``settings`` as they are spelled, and for ``options``."""
    flags = []
    for setting in (*settings, *(f"{key}={toml(value)}" for key, value in options.items())):
        flags += ["-c", setting]
    return flags


def _command(request: LaunchRequest) -> Launch:
    view = request.view()
    options = request.connection.options | {
        "permissions.cework": {"filesystem": _access(view)},
        "shell_environment_policy.set": view.variables | {"PYTHONDONTWRITEBYTECODE": "1"},
    }
    # No --sandbox: it would replace the profile with one that cannot deny a read.
    argv = ["exec", "--json", "--ephemeral", "--ignore-user-config", "--ignore-rules"]
    argv += ["-C", str(request.site.workspace), "--output-schema", str(SCHEMA)]
    argv += config_flags(SEALED + _CONFINED, options)
    return Launch([*argv, "-"], {"TMPDIR": str(view.tmp)}, request.prompt)


def _access(view: View) -> dict[str, object]:
    access: dict[str, object] = {
        ":minimal": "read",
        ":tmpdir": "write",
        ":workspace_roots": {".": "write"},
    }
    for path in view.readable:
        if _spelled(path) == str(path):  # Codex takes a pattern only in a denial.
            access[str(path)] = "read"
    for path in view.hidden:
        access[_spelled(path)] = "deny"
    return access


def _spelled(path: Path) -> str:
    """A pattern for ``path``. Codex has no way to quote, and takes only Unicode."""
    return re.sub(r"[][*?\ud800-\udfff]", "?", str(path))


class _Events(Reader):
    def on(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.answer = text
            case {"type": "item.completed", "item": {"type": "error", "message": str(message)}}:
                # Codex names the served model only when it is not the one it asked for.
                rerouted = re.match(r"model rerouted: (\S+) -> (\S+)", message)
                if rerouted:
                    self.model = rerouted[1]
                    self.serve(rerouted[2])
            case {"type": "turn.completed"}:
                self.ended = True
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.fail(message)


ROUTES = [
    Route(
        name="codex",
        target="codex",
        harness="codex",
        executable="codex",
        install="npm install -g @openai/codex",
        recipients=("OpenAI",),
        family=r"gpt-.+|o\d.*|codex-.+",
        homes=("CODEX_HOME",),
        keys=KEYS,
        redirects=REDIRECTS,
        connect=connect,
        command=_command,
        events=_Events,
    )
]
