"""The ways by which a unit reaches an agent CLI."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    """Who gets the work, and which program is started for it."""

    target: str
    cli: str
    like: str
    """The fake whose flags and output the CLI shares. A known CLI is like itself."""
    intermediaries: tuple[str, ...] = ()
    model: str | None = None
    """A model that the route may be pinned to, and that its CLI does not pick by default."""
    key: str = ""
    """The variable that holds the CLI's own API key."""


def _through_cursor(target: str, model: str, *intermediaries: str) -> Route:
    return Route(target, "cursor-agent", "cursor-agent", intermediaries, model, "CURSOR_API_KEY")


ROUTES = {
    "codex": Route("codex", "codex", "codex", model="gpt-5.4", key="CODEX_API_KEY"),
    "claude": Route(
        "claude", "claude", "claude", model="claude-sonnet-5-6", key="ANTHROPIC_API_KEY"
    ),
    "grok-cli": Route("grok", "grok", "grok", model="grok-4.5", key="XAI_API_KEY"),
    "cursor": _through_cursor("cursor", "gpt-5.4"),
    "composer": _through_cursor("composer", "composer-2.5-fast", "cursor"),
    "grok-cursor": _through_cursor("grok", "cursor-grok-4.6-high", "cursor"),
}
"""The contract's six."""


def named_in(request: str) -> list[str]:
    """The contract's routes that a request in words, such as ``cursor:grok``, may come to."""
    return [name for name, route in ROUTES.items() if route.target in request.lower()]
