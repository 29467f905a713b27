"""OpenAI's Codex CLI: edits and a shell, both inside its own sandbox."""

from __future__ import annotations

import json
import re
from typing import Any

from cework.routes.reader import Reader
from cework.routes.route import SCHEMA, Job, Launch, Route

_CONFIG = (
    "approval_policy=never",
    "default_permissions=cework",
    "shell_environment_policy.inherit=core",
    'shell_environment_policy.set.PYTHONDONTWRITEBYTECODE="1"',
    "analytics.enabled=false",
    "web_search=disabled",
    "features.apps=false",
    # Sub-agents may run on other models. Older and newer models each heed only one of these.
    "features.multi_agent=false",
    "agents.enabled=false",
    # Otherwise it announces for ever that it is reconnecting, which an idle cap takes for work.
    "features.unbounded_connection_retries=false",
    # The user's own choice is dropped along with the rest of their configuration.
    "model_reasoning_effort=high",
)


def _command(job: Job) -> Launch:
    # Sibling workspaces live under /tmp, so that is closed, and test runners get a TMPDIR to write.
    private_tmp = job.scratch / "tmp"
    private_tmp.mkdir(0o700, exist_ok=True)
    access = {":slash_tmp": "read"} | dict.fromkeys(job.logins, "deny")
    rules = ",".join(
        f'{json.dumps(path, ensure_ascii=False)}="{to}"' for path, to in access.items()
    )
    profile = f'permissions.cework={{extends=":workspace",filesystem={{{rules}}}}}'
    # No --sandbox: it would replace the profile with one that cannot deny a read.
    argv = ["exec", "--json", "--ephemeral", "--ignore-user-config", "--ignore-rules"]
    argv += ["-C", str(job.workspace), "--output-schema", str(SCHEMA)]
    for setting in (
        *_CONFIG,
        profile,
        *([f'openai_base_url="{job.gateway}"'] if job.gateway else []),
    ):
        argv += ["-c", setting]
    return Launch([*argv, "-"], {"TMPDIR": str(private_tmp)}, job.prompt)


class _Events(Reader):
    def on(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.answer = text
            case {"type": "item.completed", "item": {"type": "error", "message": str(message)}}:
                # Codex names the served model only when it is not the one it asked for.
                if rerouted := re.match(r"model rerouted: \S+ -> (\S+)", message):
                    self.served, self.substituted = rerouted[1], True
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
        keys=("CODEX_API_KEY",),
        redirects=("OPENAI_BASE_URL",),
        command=_command,
        events=_Events,
    )
]
