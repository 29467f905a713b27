"""Anthropic's Claude Code: edits, and a shell only where its sandbox can confine one."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from cework.routes.connection.claude import KEYS, REDIRECTS, connect
from cework.routes.files import children, write_private
from cework.routes.programs import search_path
from cework.routes.reader import Reader
from cework.routes.route import SCHEMA, Launch, LaunchRequest, Route
from cework.routes.view.paths import SYSTEM, View, conceal


def _command(request: LaunchRequest) -> Launch:
    argv = ["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]
    # --safe-mode alone still applies a repository's `env` (base URL included) and `apiKeyHelper`.
    argv += ["--safe-mode", "--restricted", "--strict-mcp-config"]
    argv += ["--permission-mode", "acceptEdits", "--json-schema", SCHEMA.read_text()]
    env = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    settings = dict(request.connection.options)
    tools = "Read,Write,Edit,Glob,Grep"
    if _has_sandbox(search_path(request.environ)):
        view = request.view()
        tools += ",Bash"
        # Allowed here and not by a flag: should these settings fail to load, there is no shell.
        settings["permissions"] = {"allow": ["Bash"]}
        settings["sandbox"] = _sandbox(request, view)
        env["CLAUDE_ENV_FILE"] = str(_write_exports(request.site.scratch, view))
    argv += ["--settings", json.dumps(settings), "--tools", tools]
    return Launch(argv, env, request.prompt)


def _has_sandbox(path: str) -> bool:
    if sys.platform == "darwin":
        return True
    return all(shutil.which(program, path=path) for program in ("bwrap", "socat"))


def _sandbox(request: LaunchRequest, view: View) -> dict[str, object]:
    site = request.site
    hidden = [
        Path("/"),
        *view.hidden,
        *_rest_of_git(site.common_dir, view),
        *_other_sessions(request),
    ]
    readable = [*SYSTEM, site.workspace, view.tmp, *view.readable]
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "autoAllowBashIfSandboxed": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {
            "denyRead": list(map(str, hidden)),
            "allowRead": list(map(str, readable)),
            "denyWrite": [str(site.common_dir)],
            "allowWrite": [str(view.tmp)],
        },
        "credentials": {
            "envVars": [{"name": name, "mode": "deny"} for name in request.private_variables]
        },
    }


def _rest_of_git(common_dir: Path, view: View) -> list[Path]:
    """Claude Code opens the whole shared Git directory to a linked worktree, for writing too."""
    if any(folder in common_dir.parents for folder in view.readable):
        return []  # The view has seen to it.
    # Locks and the records of other workspaces come and go, and cannot be mounted over.
    records = common_dir / "worktrees"
    rest = conceal(common_dir, [*view.readable, records])
    for folder in children(records):
        if folder not in view.readable:
            rest += conceal(folder / "config.worktree", []) + conceal(folder / "modules", [])
    return [path for path in rest if path.suffix != ".lock"]


def _other_sessions(request: LaunchRequest) -> list[Path]:
    """Claude Code opens its temporary folder too, where each project's sessions keep output."""
    folder = Path(request.environ.get("TMPDIR") or "/tmp", f"claude-{os.getuid()}")
    own = re.sub("[^a-zA-Z0-9]", "-", str(request.site.workspace))
    return [path for path in children(folder) if path.name.startswith("-") and path.name != own]


def _write_exports(scratch: Path, view: View) -> Path:
    """A script that Claude Code runs before each command."""
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in view.variables.items()]
    path = scratch / "exports.sh"
    write_private(path, os.fsencode("".join(lines)))
    return path


class _Events(Reader):
    def on(self, event: dict[str, Any]) -> None:
        match event:
            # `init.model` and `modelUsage` repeat the request; only a message names the server's.
            case {"type": "assistant", "message": {"model": str(model)}} if model != "<synthetic>":
                self.serve(model)
            case {"type": "result", "stop_reason": "refusal"}:
                self.error = ("refused", "the model refused the task")
            # A failed turn still has the subtype "success".
            case {"type": "result", "is_error": True}:
                details = (event.get(key) for key in ("api_error_status", "result", "errors"))
                self.fail(" ".join(str(detail) for detail in details if detail))
            case {"type": "result"}:
                result = event.get("structured_output")
                self.answer = json.dumps(result) if result else str(event.get("result", ""))
                self.ended = True


ROUTES = [
    Route(
        name="claude",
        target="claude",
        harness="claude",
        executable="claude",
        install="npm install -g @anthropic-ai/claude-code",
        recipients=("Anthropic",),
        family=r"(fable|opus|sonnet|haiku)(\[1m\])?|claude-.+",
        homes=("CLAUDE_CONFIG_DIR",),
        keys=KEYS,
        redirects=REDIRECTS,
        connect=connect,
        command=_command,
        events=_Events,
    )
]
