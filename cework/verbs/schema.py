"""The protocol's JSON Schemas, made from the very types that the controller reads and writes."""

from __future__ import annotations

import msgspec

from cework.protocol import records, replies, requests
from cework.routes import capability

TYPES = {
    "refusal": records.Stop,
    "binding": records.Binding,
    "egress": records.Egress,
    "transport": records.Transport,
    "notice": records.Notice,
    "receipt": replies.Envelope,
    "capability": capability.Receipt,
    "route": replies.Preview,
    "dispatch": replies.Dispatched,
    "run": replies.PlanVerified,
    "carrier": replies.Carried,
    "doctor": replies.Diagnosis,
}


def schema(request: requests.Schema) -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    encoded = msgspec.json.encode(dialect | msgspec.json.schema(TYPES[request.name]))
    return msgspec.json.format(encoded).decode()
