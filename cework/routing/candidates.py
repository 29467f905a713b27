"""How a route is spelled, and whose model it would reach (R9)."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from cework import routes
from cework.protocol.errors import Refusal
from cework.protocol.records import Binding, Mode

NATIVE = "native"


class Candidate(NamedTuple):
    """One fixed route, with the model pinned on it if there is one."""

    route: str
    model: str | None = None

    def __str__(self) -> str:
        return f"{self.route}:{self.model}" if self.model else self.route

    def binding(self, mode: Mode, source: str) -> Binding:
        return Binding(mode, routes.load(self.route).target, self.model, source)


def candidate(name: str, model: str | None = None) -> Candidate:
    """The route for a harness and a model. Cursor reaches three recipients, by model."""
    name, family = name.strip().lower(), (model or "").lower()
    is_known = name in routes.targets() or name in routes.declared()
    if not is_known and (name != NATIVE or model):
        known = ", ".join(routes.targets())
        raise Refusal("bad-route", f"no route is called {name[:60]!r}; use {known}")
    if name == "cursor" and family.startswith("composer"):
        name = "composer"
    elif name == "cursor" and family.startswith(("grok", "cursor-grok")):
        name = "grok-cursor"
    elif name == "grok":
        name = "grok-cursor" if family.startswith("cursor-grok") else "grok-cli"
    if family in ("", "auto", "default", name.partition("-")[0]):
        return Candidate(name)
    return Candidate(name, model)


def spelled(text: str) -> Candidate:
    """Read ``NAME[:MODEL]``."""
    return candidate(*re.split("[:@]", text, maxsplit=1))


def why_excluded(candidate: Candidate, excluded: Collection[str]) -> str | None:
    """Excluding a name bars it as a route, a target, an intermediary and a model behind Cursor."""
    if candidate.route == NATIVE:
        return "excluded by instruction" if NATIVE in excluded else None
    route = routes.load(candidate.route)
    reached = {route.name, route.target, *route.intermediaries}
    if candidate.route == "cursor" and candidate.model:
        makers = _makers_of(candidate.model)
        if not makers and set(excluded) - {NATIVE, *reached}:
            return f"nothing shows that {candidate.model} is not a model of an excluded maker"
        reached |= makers
    return None if reached.isdisjoint(excluded) else "excluded by instruction"


def _makers_of(model: str) -> set[str]:
    """The targets whose own routes serve a model of this name. Cursor may shorten a name."""
    names = (model.lower(), model.lower().partition("-")[0])
    others = (route for route in routes.declared().values() if route.name != "cursor")
    return {r.target for r in others if any(re.fullmatch(r.family, name) for name in names)}
