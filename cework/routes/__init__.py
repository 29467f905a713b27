"""The fixed routes to an agent CLI. A module here declares some in its list ``ROUTES``."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from cework.protocol.errors import Refusal

if TYPE_CHECKING:
    from cework.routes.route import Route


@cache
def declared() -> dict[str, Route]:
    """Every route, by name."""
    paths = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    modules = [import_module(f"{__name__}.{path.stem}") for path in paths]
    return {route.name: route for module in modules for route in getattr(module, "ROUTES", ())}


def targets() -> list[str]:
    """What a binding may name. Several routes can lead to one."""
    return sorted({route.target for route in declared().values()})


def load(name: str) -> Route:
    """The route called ``name``."""
    if name not in declared():
        raise Refusal("unknown-route", f"no route is called {name!r}; use {', '.join(declared())}")
    return declared()[name]
