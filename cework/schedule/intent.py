"""From routing flags, a carrier and the checkout to a decision."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from cework.protocol.errors import Blocked, Refusal, command, printable, sample
from cework.repo.checkout import Checkout, dirt
from cework.routes import capability
from cework.routing import callers, config
from cework.routing import decision as routing
from cework.routing.callers import Candidate
from cework.routing.decision import Decision, Situation, Verdict, Wish
from cework.run.state import Manifest

Reply = tuple[str, dict[str, object]]


def route_choice_flags(parser: ArgumentParser) -> None:
    """The routing flags that a person needs."""
    many: dict[str, Any] = {"action": "append", "default": [], "metavar": "NAME"}
    callers.strength_flags(parser)
    add = parser.add_argument
    add("--exclude", **many, help="never send work to NAME")
    add("--restrict", **many, help=f"must be enforced: {', '.join(capability.RESTRICTIONS)}")
    add("--repo", type=Path, default=Path(), help="the checkout (default: the current one)")
    parser.set_defaults(standing_use=[], standing_only=[], carrier=None, host=None, brief=None)
    parser.set_defaults(caller_mode="interactive", on_unavailable=None)


def intent_flags(parser: ArgumentParser) -> None:
    """The routing flags that a host needs."""
    route_choice_flags(parser)
    callers.strength_flags(parser, "standing-", "an earlier instruction: ")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--plan", type=Path, help="a relative path starts at --repo")
    source.add_argument("--brief", type=Path, help="a bounded request, in place of a plan")
    source.add_argument("--carrier", help="a pipeline's whole mode:return-to-caller line")
    add = parser.add_argument
    add("--host", metavar="HARNESS[:MODEL]", help="who is asking: claude, codex, cursor, other")
    add("--caller-mode", choices=("interactive", "headless"), default="interactive")
    add("--on-unavailable", choices=("native", "stop"), help="overrides the configuration")


class Intent:
    """What one command asks for. Each fact about the checkout is looked up only if it matters."""

    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.carrier = callers.parse(args.carrier) if args.carrier is not None else None
        if self.carrier and self.carrier.run_id:
            reason = "implementation_run resumes a run; it never selects a route or dispatches"
            raise Refusal("recovery-only", reason, command("resume", run_id=self.carrier.run_id))
        plan = self.carrier.plan if self.carrier else args.plan
        self.path: Path | None = args.repo / plan if plan else args.brief
        self.tail_owner: Literal["ce-work", "caller"] = "caller" if self.carrier else "ce-work"
        self.warnings: list[str] = []
        self.plan_is_dirty = False
        for name in args.exclude:
            callers.candidate(name)  # a misspelt exclusion would exclude nothing
        host = None if (args.host or "other").startswith("other") else callers.spelled(args.host)
        self.situation = Situation(
            host, [name.strip().lower() for name in args.exclude], args.restrict
        )

    @cached_property
    def checkout(self) -> Checkout | Refusal:
        """The checkout, or why it cannot take a unit."""
        if not self.args.repo.is_dir():
            raise Refusal("no-repository", f"{self.args.repo} is not a directory")
        try:
            return Checkout.find(self.args.repo)
        except Refusal as refusal:
            return refusal

    @cached_property
    def config(self) -> config.Config:
        found = config.find(self.args.repo)
        self.warnings += found.warnings
        return found

    @cached_property
    def wish(self) -> Wish | None:
        """The highest source that names a route, short of the configuration (R2)."""
        args = self.args
        for mode, names, source in (
            ("prefer", args.use, "current-task"),
            ("require", args.only, "current-task"),
            ("prefer", args.standing_use, "standing-instruction"),
            ("require", args.standing_only, "standing-instruction"),
        ):
            if names:
                return Wish(mode, [callers.spelled(name) for name in names], source)
        if engine := self.carrier and self.carrier.engine:
            candidates = [callers.candidate(engine.target, engine.model)]
            return Wish(engine.mode, candidates, engine.source)
        return None

    def decide(self) -> Decision:
        """Choose the recipient of a new run. Nothing is sent, and the checkout is only read."""
        wish = self.wish
        if not wish and self.config.mode != "off":
            wish = Wish(self.config.mode, self.config.candidates, "config")
        self.situation = self.situation._replace(obstacle=self._obstacle() if wish else None)
        return routing.resolve(wish, self.situation, _qualify)

    def _obstacle(self) -> str | None:
        if isinstance(checkout := self.checkout, Refusal):
            return checkout.reason
        try:
            dirty = dirt(checkout.status())
        except Blocked as refusal:
            return refusal.reason
        plan = None if self.args.brief or not self.path else self.path.resolve()
        others = [path for path in dirty if checkout.top / os.fsdecode(path) != plan]
        self.plan_is_dirty = bool(dirty) and not others
        if others:
            return f"the checkout has uncommitted changes ({', '.join(sample(others))})"
        return None

    def keep(self, manifest: Manifest) -> Decision:
        """The decision of an existing run, whose recipient no later flag can change (E36)."""
        terms, run_id = manifest.terms, manifest.run_id
        fixed = Candidate(terms.egress.route, terms.binding.model)
        wish = self.wish or Wish(terms.binding.mode, [fixed], terms.binding.source)
        found = _qualify(fixed.route)
        allowed = {*found.enforced, *terms.egress.restrictions}
        if not manifest.complete and (
            fixed not in wish.candidates
            or routing.is_excluded(fixed, self.situation.excluded)
            or not allowed.issuperset(self.situation.restrictions)
        ):
            reason = f"run {run_id} is bound to {fixed}, and a run never changes its recipient"
            raise Blocked("recipient-locked", reason, command("status", run_id=run_id))
        verdicts = [
            Verdict(Candidate(each["route"], each["model"]), each["outcome"], each["reason"])
            for each in terms.candidates
        ]
        self.tail_owner = "caller" if self.carrier else terms.tail_owner
        recorded = Wish(terms.binding.mode, [fixed], terms.binding.source)
        return Decision(recorded, verdicts or [Verdict(fixed, "selected")], terms.egress, found)

    def disclosure(self, decision: Decision) -> str | None:
        said = decision.disclosure()
        if decision.egress and self.plan_is_dirty:
            return f"{said} The plan is uncommitted, so it is committed first, by itself."
        return said

    def keys(self, decision: Decision) -> dict[str, object]:
        """A decision as every routing verb prints it."""
        requested, found = decision.requested, decision.qualification
        return {
            "engine": "cross-model" if decision.egress else "native",
            "implementation_engine_binding": decision.binding,
            "requested_route": requested and requested.route,
            "requested_model": requested and requested.model,
            "actual_route": decision.egress.route if decision.egress else "native",
            "fallback_reason": decision.fallback_reason,
            "candidates": decision.candidates,
            "egress": decision.egress,
            "activity_posture": found and ("incremental" if found.incremental else "hard-only"),
            "disclosure": self.disclosure(decision),
            "warnings": self.warnings,
            "tail_owner": self.tail_owner,
            "standalone_shipping_skipped": self.tail_owner == "caller",
        }

    def permit_native(self, decision: Decision) -> None:
        """Stop, or ask, where the user has said that a requirement may not lapse (R5)."""
        args = self.args
        if not decision.unmet or (args.on_unavailable or self.config.on_unavailable) == "native":
            return
        reason = f"the required route is unavailable ({decision.fallback_reason})"
        keys = self.keys(decision) | {"engine": None, "actual_route": None, "disclosure": None}
        if not self.carrier and args.caller_mode == "interactive":
            question = f"{reason}. Continue natively?"
            if not (os.isatty(0) and os.isatty(2)):
                from cework.foldin.recovery import Ask

                yes = command(*sys.argv[1:], "--on-unavailable", "native")
                raise Ask("route-unavailable", question, yes, **keys)
            print(f"cework: {printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() in ("y", "yes"):
                return
        raise Blocked("route-unavailable", reason, "cework doctor", **keys)


def _qualify(route: str) -> capability.Qualification:
    return capability.qualify(route, os.environ)
