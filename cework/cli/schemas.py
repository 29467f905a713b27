"""The protocol's JSON Schemas, made from the very types that the controller reads and writes."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import msgspec

from cework.routes import capability
from cework.run import state
from cework.schedule import receipt

_TYPES = {
    "refusal": state.Blocker,
    "binding": state.Binding,
    "egress": state.Egress,
    "transport": state.Transport,
    "receipt": receipt.Envelope,
    "capability": capability.Receipt,
}


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=_TYPES)


def schema(args: Namespace) -> None:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    encoded = msgspec.json.encode(dialect | msgspec.json.schema(_TYPES[args.name]))
    print(msgspec.json.format(encoded).decode())
