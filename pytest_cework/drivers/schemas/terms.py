"""What the suite hands to a controller, and what a worker does."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct

Mode = Literal["prefer", "require"]
Text = Annotated[str, Meta(min_length=1)]


class Binding(Struct):
    """`init --binding-json`: who asked for which target, and how strongly."""

    mode: Mode
    target: str
    model: str | None
    source: Text


class Sanction(Struct, kw_only=True):
    """`init --egress-json`: what may be sent, and through whom. The route must fit the binding."""

    sanction_source: str = ""
    route: str
    intermediaries: list[str]
    exposed_material: list[str] = []
    restrictions: list[str]


class Expansion(Struct, forbid_unknown_fields=True):
    requested_paths: list[str]
    reason: str


class Result(Struct, forbid_unknown_fields=True):
    """A worker's last message. It is a success only if completed, with no scope_expansion."""

    terminal_status: Literal["completed", "blocked", "scope_expansion"]
    summary: str
    changed_files: Annotated[list[str], Meta(description="Its own account, which may be wrong.")]
    evidence: list[str]
    scope_expansion: Expansion | None


class Probe(Struct):
    outcome: Literal["pass", "fail"]
    tier: Literal["scripted", "live"]
    cli_version: str
    os: str
    evidence: str
    revision: int = 1


class Capability(Struct):
    """`~/.config/cework/receipts/ROUTE.json`, which a controller is free to ignore."""

    format: Literal[1]
    route: str
    decision: Literal["enabled", "unavailable"]
    probes: Annotated[dict[str, Probe], Meta(description="By name, such as activity.")]
