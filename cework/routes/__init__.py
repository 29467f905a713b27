"""The six fixed routes to an agent CLI. Each is a declaration on the machinery in ``route``."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from cework.errors import Refusal

if TYPE_CHECKING:
    from cework.routes.route import Route

_MODULES = {
    "codex": "codex",
    "claude": "claude",
    "grok-cli": "grok",
    "cursor": "cursor",
    "composer": "cursor",
    "grok-cursor": "cursor",
}
NAMES = tuple(_MODULES)


def load(name: str) -> Route:
    """The route called ``name``. Only its own module is imported."""
    if name not in _MODULES:
        raise Refusal("unknown-route", f"no route is called {name!r}; use {', '.join(NAMES)}")
    routes: list[Route] = import_module(f"{__name__}.{_MODULES[name]}").ROUTES
    return next(route for route in routes if route.name == name)
