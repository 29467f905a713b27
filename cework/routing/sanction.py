"""Whether work may leave on given terms, on this machine and now (R11, R36, R42)."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec import structs

from cework import routes
from cework.protocol import requests
from cework.protocol.errors import Blocked, Refusal
from cework.protocol.records import Binding, Egress
from cework.routes import capability
from cework.routes.capability import Qualification
from cework.routing import restrictions
from cework.routing.candidates import Candidate


def qualify(candidate: Candidate, checkout: Path) -> Qualification:
    try:
        routes.load(candidate.route).check_model(candidate.model, os.environ, checkout)
    except Refusal as refusal:
        return Qualification(False, refusal.reason)
    return capability.qualify(candidate.route, os.environ, checkout)


def require_usable(binding: Binding, egress: Egress, checkout: Path) -> Qualification:
    found = qualify(Candidate(egress.route, binding.model), checkout)
    found = restrictions.apply(found, egress.restrictions)
    if not found.available:
        reason = f"{egress.route} is unavailable: {found.reason}"
        raise Blocked("route-unavailable", reason, requests.Doctor().command())
    return found


def require_as_recorded(binding: Binding, egress: Egress, checkout: Path) -> Qualification:
    """As ``require_usable``, and the user's settings still send it where they were told."""
    found = require_usable(binding, egress, checkout)
    if found.recipients != egress.recipients:
        reason = (
            f"the run's work goes to {' and '.join(egress.recipients)}, but {egress.route} would "
            f"now send it to {' and '.join(found.recipients)}; a run never changes its recipient"
        )
        raise Blocked("recipient-locked", reason, requests.Doctor().command())
    return found


def completed(binding: Binding, egress: Egress, checkout: Path) -> Egress:
    """A host's sanction, once it is seen to fit the binding, with what only we can know."""
    route = routes.load(egress.route)
    route.check_model(binding.model, os.environ, checkout)
    if (route.target, list(route.intermediaries)) != (binding.target, egress.intermediaries):
        reason = (
            f"route {route.name} serves target {route.target} "
            f"with intermediaries {list(route.intermediaries)}; the sanction says otherwise"
        )
        raise Refusal("bad-sanction", reason)
    if not binding.source.strip():
        raise Refusal("bad-sanction", "the binding does not name its source")
    return structs.replace(
        egress,
        sanction_source=egress.sanction_source or binding.source,
        exposed_material=egress.exposed_material or ["the packet", "what the worker reads"],
        cooperative=restrictions.cooperative(egress.restrictions),
        recipients=require_usable(binding, egress, checkout).recipients,
    )
