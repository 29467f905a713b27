"""The settings of a controller's repository, in ``.cework/config.toml``."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec
import pytest
from msgspec import Meta, Struct

from pytest_cework.contract.levels import LEVELS
from pytest_cework.drivers.features import FEATURES
from pytest_cework.drivers.routes import ROUTES, Route
from pytest_cework.harness.fakes.dialects import DIALECTS

FOLDER = ".cework"
FILE = f"{FOLDER}/config.toml"
FORMAT = 1

_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]*$"
Name = Annotated[str, Meta(pattern=_NAME)]
Text = Annotated[str, Meta(min_length=1)]
Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class DeclaredRoute(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A route that the controller serves. One of the contract's six takes no keys."""

    target: Annotated[Name, Meta(description="Default: the route's name.")] | None = None
    intermediaries: Annotated[list[Name], Meta(description="Who else sees the work.")] = []
    cli: Annotated[Name, Meta(description="Its program. Default: the route's name.")] | None = None
    like: Annotated[Name, Meta(description="The fake whose dialect it speaks.")] | None = None
    model: Annotated[Text, Meta(description="A model that it may be pinned to.")] | None = None
    key: Annotated[Variable, Meta(description="Default: CLI_API_KEY.")] | None = None


class Settings(Struct, forbid_unknown_fields=True, kw_only=True):
    """What `.cework/config.toml` says. Paths are relative to the repository's top."""

    format: int
    driver: Annotated[Text, Meta(description="A Python file in .cework/.")] | None = None
    command: Annotated[Text, Meta(description="A program that needs no driver.")] | None = None
    skill: Annotated[Text, Meta(description="The folder that holds SKILL.md.")] | None = None
    docs: Annotated[list[Text], Meta(description="The pages for users.")] = []
    base: Annotated[Text, Meta(description="The Git ref to compare with.")] | None = None
    code: Annotated[
        list[Text], Meta(min_length=1, description="Pathspecs of all that it runs or reads.")
    ] = msgspec.field(default_factory=lambda: ["."])
    features: Annotated[list[str], Meta(description="Default: all.")] = msgspec.field(
        default_factory=lambda: list(FEATURES)
    )
    level: Annotated[int, Meta(ge=1, le=len(LEVELS), description="As --level.")] | None = None
    routes: Annotated[
        dict[str, DeclaredRoute], Meta(min_length=1, description="Default: the contract's six.")
    ] = msgspec.field(default_factory=lambda: {name: DeclaredRoute() for name in ROUTES})
    evals: Annotated[
        dict[str, str | int | float | bool | list[str]],
        Meta(description="Options of `cework-check evals`, by name."),
    ] = {}

    def served_routes(self) -> dict[str, Route]:
        """The declared routes, with what they leave unsaid filled in."""
        return {name: _route(name, declared) for name, declared in self.routes.items()}


class BadSetting(ValueError):
    def __init__(self, key: str, reason: str) -> None:
        super().__init__(f"`{key}`: {reason}")


def load(top: Path) -> Settings | None:
    """The settings of the repository at *top*, if it has any. Bad ones are a usage error."""
    path = top / FILE
    if not path.exists():
        return None
    try:
        settings = _convert(tomllib.loads(path.read_text("utf-8-sig")))
        _check(settings)
    except (OSError, ValueError) as error:
        raise pytest.UsageError(f"{path}: {error}") from None
    return settings


def _convert(table: dict[str, Any]) -> Settings:
    # Before all else, since a later format may have keys that this one does not know.
    if table.get("format") != FORMAT:
        raise BadSetting("format", f"must be {FORMAT}; a later one needs a later cework")
    # msgspec does not say under which key of a table a wrong value stands.
    for section, kind in (("routes", DeclaredRoute), ("evals", str | float | bool | list[str])):
        if isinstance(table.get(section), dict):
            for name, value in table[section].items():
                _typed(value, kind, f"{section}.{name}")
    settings: Settings = _typed(table, Settings, "")
    return settings


def _typed(value: object, kind: Any, key: str) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        reason, _, place = str(error).partition(" - at `$")
        key += place.removesuffix("`")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", reason, re.DOTALL):
            key += f".{unknown[1]}"
            reason = f"no such key; choose from {', '.join(kind.__struct_fields__)}"
        raise BadSetting(key.removeprefix("."), reason.replace(" | null", "")) from None


def _check(settings: Settings) -> None:
    if (settings.driver is None) == (settings.command is None):
        raise BadSetting("driver", "give it or `command`, and not both")
    paths = [("driver", settings.driver), ("skill", settings.skill)]
    paths += [("docs", page) for page in settings.docs]
    paths += [("code", pathspec) for pathspec in settings.code]
    for key, path in paths:
        # Outside the repository, a base and its branch would share one file.
        if path and (path.startswith("/") or ".." in PurePosixPath(path).parts):
            raise BadSetting(key, f"{path!r} must be a relative path with no `..`")
    for name in settings.features:
        _require_among("features", name, FEATURES)
    settings.served_routes()


def _route(name: str, declared: DeclaredRoute) -> Route:
    if name in ROUTES:
        if given := list(msgspec.to_builtins(declared)):
            raise BadSetting(f"routes.{name}.{given[0]}", "the contract has settled this route")
        return ROUTES[name]
    if not re.fullmatch(_NAME, name):
        raise BadSetting(f"routes.{name}", "a name has letters, digits, dots, `_` and `-`")
    cli = declared.cli or name
    like = declared.like or cli
    if not declared.like and cli not in DIALECTS:
        reason = f"there is no fake {cli!r}, so name one of {', '.join(DIALECTS)}"
        raise BadSetting(f"routes.{name}.like", reason)
    _require_among(f"routes.{name}.like", like, [cli] if cli in DIALECTS else DIALECTS)
    known_keys = {each.cli: each.key for each in ROUTES.values()}
    key = declared.key or known_keys.get(cli) or re.sub(r"\W", "_", f"{cli.upper()}_API_KEY")
    intermediaries = tuple(declared.intermediaries)
    return Route(declared.target or name, cli, like, intermediaries, declared.model, key)


def _require_among(key: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise BadSetting(key, f"{name!r} is not one of {', '.join(known)}")
