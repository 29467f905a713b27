"""Who does the work of a request: decided for a new run, and kept for one that exists (R1-R5)."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from cework.foldin.checkpoint import besides_the_plan
from cework.protocol.errors import Blocked, Refusal
from cework.protocol.records import Posture, Source, TailOwner, Verdict
from cework.protocol.replies import Routing
from cework.repo.checkout import Checkout, dirt
from cework.routing import config, decision, sanction
from cework.routing.decision import Decision, Wish
from cework.routing.wishes import Asked
from cework.run.runs import Run
from cework.schedule.continuation import recipient_of


class Recipient(NamedTuple):
    decision: Decision
    tail_owner: TailOwner
    warnings: list[str]
    obstacle: Refusal | None = None
    """Why the checkout can take no unit."""
    plan_is_dirty: bool = False

    @property
    def disclosure(self) -> str | None:
        said = self.decision.disclosure()
        if self.decision.egress and self.plan_is_dirty:
            return f"{said} The plan is uncommitted, so it is committed first, by itself."
        return said

    @property
    def posture(self) -> Posture | None:
        if self.decision.qualification is None:
            return None
        return "incremental" if self.decision.qualification.incremental else "hard-only"

    def routing(self, run: Run | None = None) -> Routing:
        decided, requested = self.decision, self.decision.requested
        return Routing(
            engine="cross-model" if decided.egress else "native",
            implementation_engine_binding=decided.binding,
            requested_route=requested.route if requested else None,
            requested_model=requested.model if requested else None,
            actual_route=decided.egress.route if decided.egress else "native",
            fallback_reason=decided.fallback_reason,
            candidates=list(decided.verdicts),
            egress=decided.egress,
            activity_posture=self.posture,
            disclosure=self.disclosure,
            warnings=self.warnings,
            tail_owner=self.tail_owner,
            standalone_shipping_skipped=self.tail_owner == "caller",
            run_id=run.id if run else None,
        )

    def nobody(self) -> Routing:
        """The routing keys of a refusal, by which neither a route nor the host does the work."""
        routing = self.routing()
        routing.engine = routing.actual_route = routing.disclosure = None
        return routing


def decide(asked: Asked, repo: Path, source: Source | None) -> Recipient:
    """Nothing is sent, and the checkout is only read."""
    if not repo.is_dir():
        raise Refusal("no-repository", f"{repo} is not a directory")
    tail_owner: TailOwner = "caller" if asked.carrier else "ce-work"
    wish, warnings = asked.wish, []
    if wish is None:
        standing = config.find(repo)
        warnings = standing.warnings
        if standing.mode == "off":
            return Recipient(Decision(None), tail_owner, warnings)
        wish = Wish(standing.mode, standing.candidates, "config")
    try:
        obstacle, plan_is_dirty = None, _is_only_the_plan_dirty(Checkout.find(repo), source)
    except Refusal as refusal:
        obstacle, plan_is_dirty = refusal, False
    situation = asked.situation._replace(obstacle=obstacle.reason if obstacle else None)
    decided = decision.resolve(wish, situation, lambda each: sanction.qualify(each, repo))
    return Recipient(decided, tail_owner, warnings, obstacle, plan_is_dirty)


def _is_only_the_plan_dirty(checkout: Checkout, source: Source | None) -> bool:
    """Any other dirt makes every route unavailable (R39)."""
    status = checkout.status()
    dirty = dirt(status)
    if others := besides_the_plan(checkout, source, dirty):
        raise checkout.dirty(status, others, "the checkout has uncommitted changes", None)
    return bool(dirty)


def keep(asked: Asked, run: Run) -> Recipient:
    """The recipient of an existing run."""
    terms, fixed = run.manifest.terms, recipient_of(run.manifest)
    wish = Wish(terms.binding.mode, [fixed], terms.binding.source)
    verdicts = terms.candidates or [Verdict(fixed.route, fixed.model, "selected")]
    decided = Decision(wish, verdicts, terms.egress, sanction.qualify(fixed, run.checkout.top))
    return Recipient(decided, "caller" if asked.carrier else terms.tail_owner, [])


def locked(run: Run) -> Blocked:
    fixed = recipient_of(run.manifest)
    reason = f"run {run.id} is bound to {fixed}, and a run never changes its recipient"
    return Blocked("recipient-locked", reason, run.status_command)
