"""Read and write the files that hold settings. One that cannot be read is never passed over."""

from __future__ import annotations

import base64
import json
import os
import plistlib
import tomllib
from pathlib import Path
from typing import Any, TypeVar
from xml.parsers.expat import ExpatError

import msgspec

from cework.protocol.errors import Refusal

T = TypeVar("T")
Table = dict[str, Any]


def unusable(source: Path | str, error: object) -> Refusal:
    return Refusal("bad-route-file", f"cannot use {source}: {error}; mend or remove it")


def read_bytes(path: Path) -> bytes | None:
    """The file's content, or None if there is no such file."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        if path.is_symlink():
            raise unusable(path, "it is a link that leads nowhere") from None
        return None
    except OSError as error:
        raise unusable(path, error.strerror) from None


def children(folder: Path) -> list[Path]:
    """What is in ``folder``: nothing, if it is no folder or is closed to the user."""
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def read_json(path: Path, shape: type[T]) -> T | None:
    """One of cework's own files, or None if there is none."""
    data = read_bytes(path)
    if data is None:
        return None
    try:
        return msgspec.json.decode(data.decode("utf-8-sig"), type=shape)
    except ValueError as error:
        raise unusable(path, error) from None


def read_table(path: Path, shape: type[object]) -> Table:
    """An agent CLI's settings, whole, once the keys that ``shape`` names have the right types."""
    data = read_bytes(path) or b""
    return parse_table(data, path.suffix, shape, source=path)


def parse_table(data: bytes, suffix: str, shape: type[object], source: Path | str) -> Table:
    if not data.strip():
        return {}
    try:
        table = _parse(data, suffix)
        msgspec.convert(table, shape)
    except (ValueError, ExpatError) as error:
        raise unusable(source, error) from None
    return dict(table)


def _parse(data: bytes, suffix: str) -> Any:
    if suffix == ".json":
        return json.loads(data)
    if suffix != ".plist":
        return tomllib.loads(data.decode("utf-8-sig"))
    # macOS device management delivers Codex's TOML inside a property list.
    profile = plistlib.loads(data)
    if "config_toml_base64" in profile:
        return _parse(base64.b64decode(profile["config_toml_base64"]), ".toml")
    return profile


def merged(*layers: Table) -> Table:
    """The layers as one table. A later one wins, key by key at every depth."""
    result: Table = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict):
                earlier = result.get(key)
                result[key] = merged(earlier if isinstance(earlier, dict) else {}, value)
            else:
                result[key] = value
    return result


def only(table: Table, keys: tuple[str, ...]) -> Table:
    return {key: table[key] for key in keys if key in table}


def toml(value: object) -> str:
    """``value`` as TOML on one line."""
    if isinstance(value, dict):
        pairs = [f"{toml(key)}={toml(item)}" for key, item in value.items()]
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", r"\u007f")


def write_private(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Write a file for one launch, which only the user can open."""
    path.parent.mkdir(0o700, exist_ok=True)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)


def link(path: Path, target: Path) -> None:
    """Make ``path`` lead to ``target``, if that exists."""
    path.unlink(missing_ok=True)
    if target.exists():
        path.symlink_to(target)
