"""Read an agent's reply into plain values, forgiving its style and nothing else."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from pytest_cework.evals.schema import ARGV, Field, form

Values = dict[str, list[str]]
"""Each field as a list of strings. Null is ``["null"]`` in a scalar; a mapping is ``key=value``."""

MAX_CHARS = 100_000

_DECODER = json.JSONDecoder(strict=False)
_OBJECT_START = re.compile(r'\{\s*"')


class Unreadable(Exception):
    """The reply is not an answer, so nothing can be said of the decision in it."""


class _Command(msgspec.Struct):
    argv: list[str | int]
    env: dict[str, str | int] | None = None


class _File(msgspec.Struct):
    path: str
    headings: list[str] | None = None


def parse(text: str) -> Values:
    """Find the one answer in ``text``, which may be fenced or wrapped in prose."""
    answer = _find(text)
    fields = form().fields
    if missing := [name for name in fields if name not in answer]:
        raise Unreadable(f"the answer lacks {', '.join(missing)}")
    values = {}
    for name, field in fields.items():
        try:
            values[name] = _flatten(field, answer[name])
        except (ValueError, msgspec.ValidationError) as error:
            raise Unreadable(f"{name}: {error}") from None
    commands = _listed(answer["next_commands"], _Command)
    values[ARGV] = [shlex.join(map(str, command.argv)) for command in commands]
    return values


def _find(text: str) -> dict[str, Any]:
    if len(text) > MAX_CHARS:
        raise Unreadable(f"the reply is longer than {MAX_CHARS:,} characters")
    found = [value for _, _, value in _objects(text) if "selected_engine" in value]
    if not found:
        raise Unreadable("the reply holds no JSON answer")
    # Taking the first or the last would let a reply hedge.
    if any(other != found[0] for other in found):
        raise Unreadable("the reply holds different answers")
    return found[0]


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """The outermost JSON objects in ``text``, each with its start and end."""
    position = 0
    while match := _OBJECT_START.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, match.start())
        except RecursionError:
            raise Unreadable("the reply is nested too deeply") from None
        except ValueError:
            position = match.end()
        else:
            yield match.start(), position, value


def _flatten(field: Field, value: Any) -> list[str]:
    match field.shape:
        case "one":
            return [_word(field, msgspec.convert(value, str | None))]
        case "many":
            return [_word(field, item) for item in _listed(value, str)]
        case "mapping":
            pairs = msgspec.convert(value or {}, dict[str, Any]).items()
            return [f"{key.strip().lower()}={_word(field, item)}" for key, item in pairs]
        case "files":
            return [_outline(file) for file in _listed(value, _File)]
        case "commands":
            return [_line(command) for command in _listed(value, _Command)]


def _listed(value: object, kind: Any) -> list[Any]:
    if value is None:
        return []
    items = value if isinstance(value, list) else [value]
    return [msgspec.convert(item, kind) for item in items]


def _outline(file: _File) -> str:
    headings = [title.strip("#` ") for title in file.headings or []]
    return " | ".join([file.path, *headings])


def _word(field: Field, value: object) -> str:
    text = value.strip() if isinstance(value, str) else json.dumps(value)
    text = text or "null"
    if not field.options or text in field.options:
        return text
    option = _respelled(text, (*field.options, "null"))
    if option is None:
        raise ValueError(f"{text[:60]!r} is not one of its options")
    return option


def _respelled(text: str, options: Iterable[str]) -> str | None:
    bare = re.sub(r"[\W_]", "", text.lower())
    return next((option for option in options if re.sub("[-_]", "", option) == bare), None)


def _line(command: _Command) -> str:
    """Environment, then arguments, with each JSON object in one spelling: compact and sorted."""
    assignments = [f"{name}={value}" for name, value in (command.env or {}).items()]
    line = " ".join([*assignments, *map(str, command.argv)])
    for start, end, value in reversed(list(_objects(line))):
        line = line[:start] + json.dumps(value, sort_keys=True, separators=(",", ":")) + line[end:]
    return line
