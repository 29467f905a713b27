"""Cursor's CLI, by its documentation: with its default model, with Composer, and with Grok.

``CURSOR_API_KEY`` is withheld, because no flag hides it from the worker's shell.
"""

from __future__ import annotations

import re
from typing import Any

from msgspec.structs import replace

from cework.routes.connection.cursor import REDIRECTS, connect
from cework.routes.reader import Reader
from cework.routes.route import Launch, LaunchRequest, Route


def _command(request: LaunchRequest) -> Launch:
    argv = ["-p", "--output-format", "stream-json", "--force", "--sandbox", "enabled", "--trust"]
    return Launch([*argv, "--workspace", str(request.site.workspace)], {}, request.prompt)


class _Events(Reader):
    def on(self, event: dict[str, Any]) -> None:
        match event:
            # This display name precedes any reply, so it can refute a pin but never confirm one.
            case {"type": "system", "subtype": "init", "model": str(label)} if self.model:
                if not _words(label) & _words(self.model):
                    self.served, self.substituted = label, True
            case {"type": "result", "is_error": True}:
                self.fail(str(event.get("result", "")))
            case {"type": "result", "result": str(text)}:
                self.answer, self.ended = text, True


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower())) - {"cursor", "fast", "low", "medium", "high"}


_CURSOR = Route(
    name="cursor",
    target="cursor",
    harness="cursor-agent",
    executable="cursor-agent",
    install="see https://cursor.com/cli",
    recipients=("Cursor", "the provider of the model that Cursor uses"),
    family=r"(?!(?i:composer|grok|cursor-grok)).+",
    homes=("CURSOR_CONFIG_DIR", "XDG_CONFIG_HOME"),
    takes_deployments=False,
    redirects=REDIRECTS,
    connect=connect,
    command=_command,
    events=_Events,
)
ROUTES = [
    _CURSOR,
    replace(
        _CURSOR,
        name="composer",
        target="composer",
        recipients=("Cursor",),
        intermediaries=("cursor",),
        family=r"composer-.+",
        default_model="composer-2.5-fast",
    ),
    replace(
        _CURSOR,
        name="grok-cursor",
        target="grok",
        recipients=("Cursor", "xAI"),
        intermediaries=("cursor",),
        family=r"(cursor-)?grok-.+",
        default_model="cursor-grok-4.6-high",
    ),
]
