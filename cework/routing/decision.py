"""Who authors the work: a pure function from typed requests to one decision (R1-R11, R42)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cework import routes
from cework.protocol.records import Binding, Egress, Mode, Outcome, Verdict
from cework.routes.capability import Qualification
from cework.routing import restrictions
from cework.routing.candidates import NATIVE, Candidate, why_excluded

EXPOSED = ["one packet for each unit", "the repository and any other file that the worker reads"]

Qualify = Callable[[Candidate], Qualification]


class Wish(NamedTuple):
    """What one source of authority asks for, best first."""

    mode: Mode
    candidates: Sequence[Candidate]
    source: str


class Situation(NamedTuple):
    """What holds whichever source wins."""

    host: Candidate | None = None
    excluded: Sequence[str] = ()
    restrictions: Sequence[str] = ()
    obstacle: str | None = None
    """Why no route can be used in this checkout, such as dirt."""


class Decision(NamedTuple):
    wish: Wish | None
    verdicts: Sequence[Verdict] = ()
    egress: Egress | None = None
    qualification: Qualification | None = None

    @property
    def selected(self) -> Candidate | None:
        chosen = (verdict for verdict in self.verdicts if verdict.outcome == "selected")
        return next(map(_candidate_of, chosen), None)

    @property
    def requested(self) -> Candidate | None:
        if self.verdicts and self.verdicts[0].route != NATIVE:
            return _candidate_of(self.verdicts[0])
        return None

    @property
    def binding(self) -> Binding | None:
        bound = self.selected if self.egress else self.requested
        if self.wish and bound:
            return bound.binding(self.wish.mode, self.wish.source)
        return None

    @property
    def fallback_reason(self) -> str | None:
        """Why the first choice was passed over. The host being that choice is no fallback."""
        if self.wish and not self.wish.candidates:
            return f"{self.wish.source} names no valid route"
        passed = [verdict for verdict in self.verdicts if verdict.reason]
        if all(verdict.outcome == "same-host" for verdict in passed):
            return None
        return "; ".join(f"{_candidate_of(verdict)}: {verdict.reason}" for verdict in passed)

    @property
    def unmet(self) -> bool:
        """Whether a requirement names neither a usable route nor the host itself."""
        met = any(verdict.outcome in ("selected", "same-host") for verdict in self.verdicts)
        return self.wish is not None and self.wish.mode == "require" and not met

    def disclosure(self) -> str | None:
        """What the user must be told, once, before work starts (R4, R42)."""
        said = []
        if self.wish and self.fallback_reason:
            said.append(f"Requested {self.requested or 'an external route'} ({self.wish.mode}).")
            said.append(f"Not used: {self.fallback_reason.rstrip('.')}.")
        if self.egress and self.qualification:
            said += _egress_in_words(str(self.selected), self.egress, self.qualification)
        elif said or self.requested:
            said.append("The work stays native, on this host and its current model.")
        return " ".join(said) or None


def _candidate_of(verdict: Verdict) -> Candidate:
    return Candidate(verdict.route, verdict.model)


def _egress_in_words(selected: str, egress: Egress, found: Qualification) -> list[str]:
    via = "".join(f" through {name}" for name in egress.intermediaries)
    said = [
        f"Sending work to {selected}{via} (asked by: {egress.sanction_source}).",
        f"{' and '.join(egress.recipients)} may receive {', and '.join(EXPOSED)}.",
        f"The route enforces: {', '.join(found.enforced) or 'nothing'}.",
    ]
    if egress.cooperative:
        said.append(f"Only cooperative, not enforced: {'; '.join(egress.cooperative)}.")
    said.append("Its worktree guards against accidents, and is not a security sandbox.")
    return said + [f"Note: {note}." for note in found.notes]


def resolve(wish: Wish | None, situation: Situation, qualify: Qualify) -> Decision:
    """Walk the candidates in order. The first that qualifies is the one recipient."""
    if wish is None:
        return Decision(None)
    verdicts: list[Verdict] = []
    egress = qualification = None
    for candidate in dict.fromkeys(wish.candidates):
        outcome, reason = _at_sight(candidate, situation, verdicts)
        if outcome is None:
            found = restrictions.apply(qualify(candidate), situation.restrictions)
            if found.available:
                outcome, qualification = "selected", found
                egress = _sanction(candidate, wish, situation, found)
            else:
                outcome, reason = "unavailable", found.reason
        verdicts.append(Verdict(candidate.route, candidate.model, outcome, reason))
    return Decision(wish, verdicts, egress, qualification)


def _at_sight(
    candidate: Candidate, situation: Situation, earlier: list[Verdict]
) -> tuple[Outcome | None, str | None]:
    """A candidate's outcome and its reason, where that needs no look at the route's CLI."""
    if reason := why_excluded(candidate, situation.excluded):
        return "excluded", reason
    if any(verdict.outcome == "selected" for verdict in earlier):
        return "not-tried", None
    if candidate.route == NATIVE:
        return "selected", None
    if _is_host(candidate, situation.host):
        return "same-host", "it is the current host"
    if situation.obstacle:
        return "unavailable", situation.obstacle
    return None, None


def _is_host(candidate: Candidate, host: Candidate | None) -> bool:
    if host is None:
        return False
    if candidate.model:
        return candidate == host
    harness = "cursor" if host.route in ("composer", "grok-cursor") else host.route
    return candidate.route in (host.route, harness)


def _sanction(
    candidate: Candidate, wish: Wish, situation: Situation, found: Qualification
) -> Egress:
    return Egress(
        route=candidate.route,
        intermediaries=list(routes.load(candidate.route).intermediaries),
        restrictions=list(situation.restrictions),
        cooperative=restrictions.cooperative(situation.restrictions),
        sanction_source=wish.source,
        exposed_material=EXPOSED,
        recipients=found.recipients,
    )
