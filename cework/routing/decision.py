"""Who authors the work: a pure function from typed requests to one decision (R1-R11, R42)."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from cework import routes
from cework.protocol.errors import Refusal
from cework.routes.capability import Qualification
from cework.routing.callers import NATIVE, Candidate
from cework.run.state import Binding, Egress

EXPOSED = ["one packet for each unit", "the repository and any other file that the worker reads"]
_OWNERS = {"cursor": ["composer"], "codex": ["gpt"], "claude": ["fable", "haiku", "opus", "sonnet"]}

Outcome = Literal["selected", "unavailable", "excluded", "same-host", "not-tried"]


class Wish(NamedTuple):
    """What one source of authority asks for, best first."""

    mode: str
    candidates: Sequence[Candidate]
    source: str


class Situation(NamedTuple):
    """What holds whichever source wins."""

    host: Candidate | None = None
    excluded: Sequence[str] = ()
    restrictions: Sequence[str] = ()
    obstacle: str | None = None  # why no route can be used in this checkout, such as dirt


class Verdict(NamedTuple):
    candidate: Candidate
    outcome: Outcome
    reason: str | None = None


class Decision(NamedTuple):
    wish: Wish | None
    verdicts: Sequence[Verdict] = ()
    egress: Egress | None = None
    qualification: Qualification | None = None

    @property
    def selected(self) -> Candidate | None:
        return next((v.candidate for v in self.verdicts if v.outcome == "selected"), None)

    @property
    def requested(self) -> Candidate | None:
        first = self.verdicts[0].candidate if self.verdicts else None
        return first if first and first.route != NATIVE else None

    @property
    def candidates(self) -> list[dict[str, object]]:
        return [
            {**candidate._asdict(), "outcome": outcome, "reason": reason}
            for candidate, outcome, reason in self.verdicts
        ]

    @property
    def binding(self) -> Binding | None:
        bound = self.selected if self.egress else self.requested
        return bound.binding(self.wish.mode, self.wish.source) if self.wish and bound else None

    @property
    def fallback_reason(self) -> str | None:
        """Why the first choice was passed over. The host being that choice is no fallback."""
        if self.wish and not self.wish.candidates:
            return f"{self.wish.source} names no valid route"
        passed = [verdict for verdict in self.verdicts if verdict.reason]
        if all(verdict.outcome == "same-host" for verdict in passed):
            return None
        return "; ".join(f"{verdict.candidate}: {verdict.reason}" for verdict in passed)

    @property
    def unmet(self) -> bool:
        """Whether a requirement names neither a usable route nor the host itself."""
        met = any(verdict.outcome in ("selected", "same-host") for verdict in self.verdicts)
        return self.wish is not None and self.wish.mode == "require" and not met

    def disclosure(self) -> str | None:
        """What the user must be told, once, before work starts (R4, R42)."""
        said = []
        if self.wish and self.fallback_reason:
            asked = f"Requested {self.requested or 'an external route'} ({self.wish.mode})."
            said += [asked, f"Not used: {self.fallback_reason.rstrip('.')}."]
        if not (self.egress and self.qualification):
            if said or self.requested:
                said.append("The work stays native, on this host and its current model.")
            return " ".join(said) or None
        via = "".join(f" through {name}" for name in self.egress.intermediaries)
        enforced = ", ".join(self.qualification.enforced) or "nothing"
        return " ".join([
            *said,
            f"Sending work to {self.selected}{via} (asked by: {self.egress.sanction_source}).",
            f"{' and '.join(self.egress.recipients)} may receive {', and '.join(EXPOSED)}.",
            f"The route enforces: {enforced}.",
            "Its worktree guards against accidents, and is not a security sandbox.",
            *(f"Note: {note}." for note in self.qualification.notes),
        ])  # fmt: skip


def resolve(
    wish: Wish | None, situation: Situation, qualify: Callable[[str], Qualification]
) -> Decision:
    """Walk the candidates in order. The first that qualifies is the one recipient."""
    if wish is None:
        return Decision(None)
    verdicts: list[Verdict] = []
    egress = found = None
    for candidate in dict.fromkeys(wish.candidates):
        if is_excluded(candidate, situation.excluded):
            verdict = Verdict(candidate, "excluded", "excluded by instruction")
        elif any(earlier.outcome == "selected" for earlier in verdicts):
            verdict = Verdict(candidate, "not-tried")
        elif candidate.route == NATIVE:
            verdict = Verdict(candidate, "selected")
        elif _is_host(candidate, situation.host):
            verdict = Verdict(candidate, "same-host", "it is the current host")
        elif (tried := _preflight(candidate, situation, qualify)).available:
            verdict, found = Verdict(candidate, "selected"), tried
            egress = Egress(
                route=candidate.route,
                intermediaries=list(routes.load(candidate.route).intermediaries),
                restrictions=list(situation.restrictions),
                sanction_source=wish.source,
                exposed_material=EXPOSED,
                recipients=tried.recipients,
            )
        else:
            verdict = Verdict(candidate, "unavailable", tried.reason)
        verdicts.append(verdict)
    return Decision(wish, verdicts, egress, found)


def is_excluded(candidate: Candidate, excluded: Sequence[str]) -> bool:
    """Excluding a name bars it as target, as intermediary, and as a model behind Cursor."""
    names = {candidate.route, *f"{candidate.route}-{candidate.model}".lower().split("-")}
    names |= {owner for owner, aliases in _OWNERS.items() if names.intersection(aliases)}
    return not names.isdisjoint(excluded)


def _is_host(candidate: Candidate, host: Candidate | None) -> bool:
    if host is None:
        return False
    if candidate.model:
        return candidate == host
    harness = "cursor" if host.route in ("composer", "grok-cursor") else host.route
    return candidate.route in (host.route, harness)


def _preflight(
    candidate: Candidate, situation: Situation, qualify: Callable[[str], Qualification]
) -> Qualification:
    try:
        routes.load(candidate.route).check_model(candidate.model, os.environ)
    except Refusal as refusal:
        return Qualification(False, refusal.reason)
    if situation.obstacle:
        return Qualification(False, situation.obstacle)
    found = qualify(candidate.route)
    missing = [name for name in situation.restrictions if name not in found.enforced]
    if found.available and missing:
        return Qualification(False, f"it cannot enforce {', '.join(missing)}")
    return found
