"""xAI's Grok CLI: edits only, since its sandbox leaves a shell the key and all of /tmp."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cework.routes.reader import ANSWER_LIMIT, Reader
from cework.routes.route import Job, Launch, Route

_OFF = ("MEMORY", "TELEMETRY_ENABLED", "TURN_SUMMARY", "TITLE_REFRESH")


def _command(job: Job) -> Launch:
    prompt = job.scratch / "prompt.md"
    with open(prompt, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(job.prompt)
    argv = ["--prompt-file", str(prompt), "--verbatim", "--cwd", str(job.workspace)]
    argv += ["--output-format", "streaming-json", "--tools", "Read,Write,Edit"]
    # Under acceptEdits a headless run cancels its first write and exits 0.
    argv += ["--permission-mode", "dontAsk", "--allow", "Edit(./**)", "--allow", "Write(./**)"]
    argv += ["--disable-web-search", "--no-subagents", "--no-plan"]
    argv += ["--disallowed-tools", "search_tool,use_tool"]
    # An allow rule judges a path as spelled, so a link would carry a write out of the workspace.
    denied = {f"Edit(./**/{_glob(name)}" for name in (".git", *_exits(job.workspace))}
    denied |= {f"Read({_glob(path)}" for path in ("/proc", *job.logins)}
    for rule in sorted(denied):
        argv += ["--deny", f"{rule})", "--deny", f"{rule}/**)"]
    env = {f"GROK_{feature}": "0" for feature in _OFF} | {"GROK_DISABLE_AUTOUPDATER": "1"}
    return Launch(argv, env | ({"GROK_MODELS_BASE_URL": job.gateway} if job.gateway else {}), b"")


def _glob(path: str) -> str:
    """A pattern that covers ``path``. Grok's rules have no way to quote."""
    return re.sub(r"[^\w./-]+", "*", path)


def _exits(workspace: Path) -> Iterator[str]:
    """The names of the symbolic links that lead outside. With no shell, no more can appear."""
    root = workspace.resolve()
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = os.path.join(folder, name)
            if os.path.islink(path) and not Path(os.path.realpath(path)).is_relative_to(root):
                yield name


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
                if isinstance(usage := event.get("modelUsage"), dict):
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
        keys=("XAI_API_KEY",),
        redirects=("GROK_MODELS_BASE_URL",),
        command=_command,
        events=_Events,
    )
]
