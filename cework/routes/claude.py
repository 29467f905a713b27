"""Anthropic's Claude Code: edits, and a shell only where its sandbox can confine one."""

from __future__ import annotations

import json
import sys
from typing import Any

from cework.routes.reader import Reader
from cework.routes.route import SCHEMA, Job, Launch, Route, which

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


def _command(job: Job) -> Launch:
    argv = ["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]
    # --safe-mode alone still applies a repository's `env` (base URL included) and `apiKeyHelper`.
    argv += ["--safe-mode", "--restricted", "--strict-mcp-config"]
    argv += ["--permission-mode", "acceptEdits", "--json-schema", SCHEMA.read_text()]
    tools = "Read,Write,Edit,Glob,Grep"
    if sys.platform == "darwin" or all(which(n, job.search_path) for n in ("bwrap", "socat")):
        tools += ",Bash"
        argv += ["--allowed-tools", "Bash", "--settings", json.dumps({"sandbox": _sandbox(job)})]
    env = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    if job.gateway:
        env["ANTHROPIC_BASE_URL"] = job.gateway
    return Launch([*argv, "--tools", tools], env, job.prompt)


def _sandbox(job: Job) -> dict[str, object]:
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "autoAllowBashIfSandboxed": True,
        "allowUnsandboxedCommands": False,
        # By default a linked worktree may write the shared Git directory, branches included.
        "filesystem": {"denyWrite": [str(job.common_dir)], "denyRead": job.logins},
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in _KEYS]},
    }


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
        family=r"fable|opus|sonnet|haiku|claude-.+",
        homes=("CLAUDE_CONFIG_DIR",),
        keys=_KEYS,
        redirects=("ANTHROPIC_BASE_URL",),
        command=_command,
        events=_Events,
    )
]
