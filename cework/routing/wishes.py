"""What a request asks of routing: its highest source, and what holds against all of them (R2)."""

from __future__ import annotations

from typing import NamedTuple

from cework.protocol import requests
from cework.protocol.errors import Refusal
from cework.protocol.records import Mode
from cework.routing import carrier, restrictions
from cework.routing.candidates import Candidate, candidate, spelled, why_excluded
from cework.routing.carrier import Carrier
from cework.routing.decision import Situation, Wish


class Asked(NamedTuple):
    wish: Wish | None
    """None leaves it to the configuration."""
    situation: Situation
    carrier: Carrier | None

    def admits(self, recipient: Candidate, granted: set[str]) -> bool:
        """Whether a run that is bound to ``recipient``, with those restrictions, may serve it."""
        if self.wish and recipient not in self.wish.candidates:
            return False
        if why_excluded(recipient, self.situation.excluded):
            return False
        return granted.issuperset(self.situation.restrictions)


def read(request: requests.PlanRequest) -> Asked:
    handed = None if request.carrier is None else carrier.parse(request.carrier)
    if handed and handed.run_id:
        reason = "implementation_run resumes a run; it never selects a route or dispatches"
        raise Refusal("recovery-only", reason, requests.Resume(run_id=handed.run_id).command())
    for name in request.exclude:
        candidate(name)  # a misspelt exclusion would exclude nothing
    restrictions.cooperative(request.restrict)  # nor would a misspelt restriction restrict
    host = None
    if request.host and not request.host.startswith("other"):
        host = spelled(request.host)
    excluded = [name.strip().lower() for name in request.exclude]
    return Asked(_highest(request, handed), Situation(host, excluded, request.restrict), handed)


def _highest(request: requests.PlanRequest, handed: Carrier | None) -> Wish | None:
    sources: list[tuple[Mode, tuple[str, ...], str]] = [
        ("prefer", request.use, "current-task"),
        ("require", request.only, "current-task"),
        ("prefer", request.standing_use, "standing-instruction"),
        ("require", request.standing_only, "standing-instruction"),
    ]
    for mode, names, source in sources:
        if names:
            return Wish(mode, [spelled(name) for name in names], source)
    if handed and handed.engine:
        engine = handed.engine
        return Wish(engine.mode, [candidate(engine.target, engine.model)], engine.source)
    return None
