"""The fixed routes to an agent CLI. A module here declares some in its list ``ROUTES``."""

from __future__ import annotations

import pkgutil
from functools import cache
from importlib import import_module

from cework.protocol.errors import Refusal
from cework.routes.route import Route


@cache
def declared() -> dict[str, Route]:
    """Every route, by name."""
    routes = {}
    for found in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{found.name}")
        for route in getattr(module, "ROUTES", ()):
            routes[route.name] = route
    return routes


def targets() -> list[str]:
    """What a binding may name. Several routes can lead to one."""
    return sorted({route.target for route in declared().values()})


def load(name: str) -> Route:
    """The route called ``name``."""
    if name not in declared():
        raise Refusal("unknown-route", f"no route is called {name!r}; use {', '.join(declared())}")
    return declared()[name]
