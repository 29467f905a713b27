"""The user's own choices for a route. They live outside every repository, so none can make them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from cework.protocol.errors import Refusal
from cework.routes.files import read_json

VariableName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z")]


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    gateway: Annotated[str, msgspec.Meta(pattern=r"^https?://[\w.:/~%\[\]-]+\Z")] | None = None
    """A base URL to use instead of the vendor's. It is disclosed, so it may hold no password."""
    pass_env: list[VariableName] = []
    """More variables to hand to the CLI. The worker's tools do not get them."""
    readable: list[Annotated[str, msgspec.Meta(pattern="^~?/")]] = []
    """More files and folders that the worker's shell may read."""


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal[1]
    routes: dict[str, Settings]


def home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def base_dir(environ: Mapping[str, str], kind: Literal["config", "cache"] = "config") -> Path:
    """The XDG base directory of that kind."""
    named = Path(environ.get(f"XDG_{kind.upper()}_HOME", ""))
    return named if named.is_absolute() else home(environ) / f".{kind}"


def user_dir(environ: Mapping[str, str], kind: Literal["config", "cache"] = "config") -> Path:
    """cework's own folder in there."""
    return base_dir(environ, kind) / "cework"


def path(environ: Mapping[str, str]) -> Path:
    return user_dir(environ) / "routes.json"


def load(route: str, environ: Mapping[str, str]) -> Settings:
    """The entry for ``route`` in ``routes.json``."""
    return _entries(environ).get(route, Settings())


def check_names(known: Collection[str], environ: Mapping[str, str]) -> None:
    """Refuse a misspelt route, which would send to the vendor what was meant for a gateway."""
    for name in _entries(environ):
        if name not in known:
            reason = f"{path(environ)} names {name!r}, which is none of {', '.join(known)}"
            raise Refusal("bad-route-file", reason)


def _entries(environ: Mapping[str, str]) -> dict[str, Settings]:
    file = read_json(path(environ), _File)
    return file.routes if file else {}
