"""The user's own choices for a route. They live outside every repository, so none can make them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec

from cework.protocol.errors import Refusal
from cework.routes import declared

T = TypeVar("T")


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    gateway: Annotated[str, msgspec.Meta(pattern=r"^https?://[\w.:/~%\[\]-]+\Z")] | None = None
    """A base URL to use instead of the vendor's. It is disclosed, so it may hold no password."""
    pass_env: list[str] = []
    """More variables to hand to the CLI, such as ``HTTPS_PROXY``."""


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal[1]
    routes: dict[str, Settings]


def user_dir(environ: Mapping[str, str], kind: Literal["config", "cache"] = "config") -> Path:
    """cework's folder under the XDG base directory of that kind."""
    base = Path(environ.get(f"XDG_{kind.upper()}_HOME", ""))
    home = Path(environ.get("HOME") or Path.home())
    return (base if base.is_absolute() else home / f".{kind}") / "cework"


def read(path: Path, shape: type[T]) -> T | None:
    """The JSON file at ``path``, or None if there is none."""
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=shape)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise Refusal("bad-route-file", f"cannot use {path}: {error}") from None


def load(route: str, environ: Mapping[str, str]) -> Settings:
    """The entry for ``route`` in ``routes.json``."""
    file = read(path := user_dir(environ) / "routes.json", _File)
    entries = file.routes if file else {}
    # Passing over a misspelt name would send to the vendor what was meant for a gateway.
    if unknown := entries.keys() - declared().keys():
        reason = f"{path} names {min(unknown)!r}, which is none of {', '.join(declared())}"
        raise Refusal("bad-route-file", reason)
    return entries.get(route, Settings())
