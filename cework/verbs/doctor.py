"""``cework doctor``: which routes are usable here, and why the others are not."""

from __future__ import annotations

import os
from pathlib import Path

from cework import routes
from cework.protocol import replies, requests
from cework.protocol.errors import Refusal
from cework.protocol.records import Posture
from cework.routes import capability
from cework.routing import config


def doctor(request: requests.Doctor) -> replies.Diagnosis:
    found = [_health(name, Path(request.repo)) for name in routes.declared()]
    try:
        standing = config.find(Path(request.repo))
    except Refusal as refusal:
        unreadable = replies.StandingPreference("unreadable", [], "native")
        return replies.Diagnosis(found, unreadable, [refusal.reason])
    order = [str(candidate) for candidate in standing.candidates]
    preference = replies.StandingPreference(standing.mode, order, standing.on_unavailable)
    return replies.Diagnosis(found, preference, standing.warnings)


def _health(name: str, checkout: Path) -> replies.RouteHealth:
    found = capability.qualify(name, os.environ, checkout)
    posture: Posture = "incremental" if found.incremental else "hard-only"
    return replies.RouteHealth(
        route=name,
        available=found.available,
        reason=found.reason,
        executable=found.executable,
        cli_version=found.cli_version,
        enforced=found.enforced,
        recipients=found.recipients,
        notes=found.notes,
        activity_posture=posture if found.available else None,
    )
