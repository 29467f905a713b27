"""``cework-check schema``: the JSON Schema of anything that a check judges."""

from __future__ import annotations

import json
from typing import Any

import msgspec

from pytest_cework import usage
from pytest_cework.drivers import settings
from pytest_cework.drivers.features import FEATURES
from pytest_cework.drivers.routes import ROUTES
from pytest_cework.drivers.schemas import replies, terms

TYPES: dict[str, type[msgspec.Struct]] = {
    "binding": terms.Binding,
    "sanction": terms.Sanction,
    "result": terms.Result,
    "capability": terms.Capability,
    "settings": settings.Settings,
    **replies.BY_WORD,
}
NAMES = ["route", *TYPES]


def main(argv: list[str]) -> int:
    """Print one schema, or the names of all."""
    parser = usage.parser("schema")
    parser.add_argument("name", nargs="?", metavar="NAME", help="with none, list the names")
    name = parser.parse_args(argv).name
    if name is None:
        print("\n".join(NAMES))
    elif name in NAMES:
        print(json.dumps(schema(name), indent=2))
    else:
        parser.error(f"there is no schema {name!r}; choose from {', '.join(NAMES)}")
    return 0


def schema(name: str) -> dict[str, Any]:
    body = _routes() if name == "route" else msgspec.json.schema(TYPES[name])
    if name == "settings":
        _add_settings_rules(body["$defs"]["Settings"])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **body}


def _routes() -> dict[str, Any]:
    choices = []
    for name, route in ROUTES.items():
        facts = {"route": name, "target": route.target, "intermediaries": [*route.intermediaries]}
        properties = {key: {"const": value} for key, value in facts.items()}
        choices.append({"description": f"Starts {route.cli}.", "properties": properties})
    return {
        "description": "A binding's target with its sanction's route and intermediaries.",
        "type": "object",
        "required": ["route", "target", "intermediaries"],
        "oneOf": choices,
    }


def _add_settings_rules(table: dict[str, Any]) -> None:
    """Those that no type of a field can state."""
    table["oneOf"] = [{"required": ["driver"]}, {"required": ["command"]}]
    table["properties"]["format"] = {"const": settings.FORMAT}
    table["properties"]["features"]["items"] = {"enum": list(FEATURES)}
