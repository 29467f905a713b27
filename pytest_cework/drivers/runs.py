"""Handles on a run and its units, which fill in the flags that a host would."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, cast

import msgspec

from pytest_cework.drivers.pending import Pending
from pytest_cework.drivers.reply import Reply
from pytest_cework.drivers.routes import ROUTES, Route
from pytest_cework.drivers.schemas.terms import Binding, Mode, Sanction
from pytest_cework.harness.fakes.script import Script
from pytest_cework.harness.repos import PLAN, Repo
from pytest_cework.harness.sandbox import PATIENCE
from pytest_cework.harness.workbench import Workbench

PASS = ("true",)
FAIL = ("false",)


def digest(path: Path) -> str:
    """The SHA-256 of a file, as the protocol spells it."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


class UnitSteps(Protocol):
    """The steps of a unit that each controller may spell in its own way. A `Driver` has them."""

    routes: dict[str, Route]

    def prepare_options(self, unit: Unit) -> dict[str, object]: ...
    def start(self, unit: Unit, input_digest: str) -> Reply: ...
    def wait(self, unit: Unit, max_secs: float) -> Reply: ...


class RunOwner(Protocol):
    """What a run may ask of the `Controller` that made it."""

    lab: Workbench

    @property
    def driver(self) -> UnitSteps: ...
    def run(self, run_id: str) -> Run: ...
    def call(self, verb: str, /, *arguments: str, **options: object) -> Reply: ...
    def spawn(self, verb: str, /, *arguments: str, **options: object) -> Pending: ...
    def execute(
        self, argv: Sequence[str], *, cwd: Path, env: Mapping[str, str] | None = None
    ) -> Pending: ...


@dataclass
class Run:
    """One run. Methods named after verbs return the reply without judging it."""

    controller: RunOwner
    id: str
    repo: Repo
    route: str = "codex"
    incremental: bool = True
    plan: str = PLAN

    @property
    def recipient(self) -> Route:
        """The route's target, intermediaries and CLI."""
        return (ROUTES | self.controller.driver.routes)[self.route]

    @property
    def plan_digest(self) -> str:
        """The digest of the plan as it is now."""
        return digest(self.repo / self.plan)

    def call(self, verb: str, /, *arguments: str, **options: object) -> Reply:
        """Run a verb on this run, from inside its checkout."""
        __tracebackhide__ = True
        return self.controller.call(verb, *arguments, **self._selectors() | options)

    def spawn(self, verb: str, /, *arguments: str, **options: object) -> Pending:
        """Like :meth:`call`, in the background."""
        return self.controller.spawn(verb, *arguments, **self._selectors() | options)

    def init(self, *, mode: str = "prefer", model: str | None = None, **options: object) -> Reply:
        """``init`` with a sound binding and sanction; *options* replace or add flags."""
        wording = self.controller.lab.wording
        binding = Binding(cast(Mode, mode), self.recipient.target, model, wording.binding_source)
        egress = Sanction(
            sanction_source=wording.sanction_source,
            route=self.route,
            intermediaries=list(self.recipient.intermediaries),
            exposed_material=list(wording.exposed_material),
            restrictions=[],
        )
        usual: dict[str, object] = {
            "repo": self.repo.path,
            "plan": self.repo / self.plan,
            "plan_digest": self.plan_digest,
            "binding_json": json.dumps(msgspec.to_builtins(binding)),
            "egress_json": json.dumps(msgspec.to_builtins(egress)),
        }
        return self.call("init", **usual | options)

    def status(self) -> Reply:
        """``status`` of the whole run."""
        return self.call("status")

    def resume(self) -> Reply:
        """``resume`` by run id."""
        return self.call("resume")

    def discover(self) -> Reply:
        """``resume`` by repository and plan, with no run id."""
        return self.call("resume", run_id=None, repo=self.repo.path, plan_digest=self.plan_digest)

    def recover(self, find: Callable[[Run], Reply] = resume) -> Reply:
        """*find* the run after a crash, and ``resume`` once more if the checkout is not yet clean.

        A first ``resume`` may only record that the change had been applied (KTD7).
        """
        reply = find(self)
        return self.resume() if reply.ok and self.repo.status() else reply

    def verify(self, command: Sequence[str] = PASS) -> Reply:
        """``verify-run``."""
        summary = self.controller.lab.wording.run_summary
        return self.call("verify-run", "--", *command, verification_summary=summary)

    def unit(self, unit_id: str = "U1") -> Unit:
        """A handle on a unit that need not exist yet."""
        return Unit(self, unit_id)

    def started(self, script: Script | None = None, unit_id: str = "U1", **options: object) -> Unit:
        """A unit whose worker has been started on *script*; *options* go to ``prepare``."""
        __tracebackhide__ = True
        unit = self.unit(unit_id)
        unit.prepare(script, **options).expect("PREPARED")
        unit.start().expect("AUTHORING")
        return unit

    def authored(
        self, script: Script | None = None, unit_id: str = "U1", **options: object
    ) -> Unit:
        """A unit whose worker has finished *script*, and whose result is pinned."""
        __tracebackhide__ = True
        unit = self.started(script, unit_id, **options)
        unit.wait().expect("INTEGRATION_PENDING")
        return unit

    def _selectors(self) -> dict[str, object]:
        return {"run_id": self.id, "cwd": self.repo.path}


@dataclass
class Unit:
    """One unit. It remembers the replies that later verbs need."""

    run: Run
    id: str
    prepared: Reply = field(default=Reply("", {}, -1), repr=False)
    job_id: str | None = None
    transport: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def controller(self) -> RunOwner:
        """The controller that owns the run."""
        return self.run.controller

    @property
    def workspace(self) -> Path:
        """Where the worker works."""
        return self.controller.lab.sandbox.inside(self.prepared["workspace"])

    @property
    def message(self) -> str:
        """The commit message that :meth:`integrate` gives by default."""
        return f"Implement {self.id}{self.controller.lab.wording.after_message}"

    def call(self, verb: str, /, *arguments: str, **options: object) -> Reply:
        """Run a verb on this unit."""
        __tracebackhide__ = True
        return self.run.call(verb, *arguments, unit_id=self.id, **options)

    def spawn(self, verb: str, /, *arguments: str, **options: object) -> Pending:
        """Like :meth:`call`, in the background."""
        return self.run.spawn(verb, *arguments, unit_id=self.id, **options)

    def packet(self, script: Script | None = None, text: str = "") -> Path:
        """Write this unit's packet, and have the agent that gets it act out *script*.

        The default script adds one file, ``<unit id>.txt``.
        """
        lab = self.controller.lab
        title = f"Unit {self.id} of {self.run.id}."
        lab.agents.script(script or Script().write(f"{self.id}.txt"), when=title)
        path = lab.sandbox.private / f"packet-{hashlib.sha256(title.encode()).hexdigest()[:8]}.md"
        path.write_text(f"# {title}\n\n{lab.wording.packet}\n{text}", "utf-8")
        return path

    def prepare(self, script: Script | None = None, **options: object) -> Reply:
        """``prepare`` at the present HEAD; *options* replace or add flags."""
        usual = {"base": self.run.repo.head, **self.controller.driver.prepare_options(self)}
        if "packet" not in options:
            usual["packet"] = self.packet(script)
        reply = self.call("prepare", **usual | options)
        if reply.ok:
            self.prepared = reply
        return reply

    def start(self, input_digest: str | None = None) -> Reply:
        """``start`` the prepared attempt."""
        reply = self.controller.driver.start(self, input_digest or self.prepared["packet_digest"])
        if reply.ok:
            self.job_id, self.transport = reply.body.get("job_id"), {}
        return reply

    def wait(self, max_secs: float = PATIENCE - 10) -> Reply:
        """``wait`` for the job, which pins its result if it succeeded."""
        return self._pinned(self.controller.driver.wait(self, max_secs))

    def terminalize(self) -> Reply:
        """``terminalize``."""
        return self._pinned(self.call("terminalize"))

    def integrate(self, verify: Sequence[str] = PASS, **options: object) -> Reply:
        """``integrate``, with *verify* as the check."""
        return self.integrating(verify, **options).result()

    def integrating(self, verify: Sequence[str] = PASS, **options: object) -> Pending:
        """``integrate`` in the background."""
        usual: dict[str, object] = {
            "commit_message": self.message,
            "verification_summary": self.controller.lab.wording.unit_summary,
        }
        return self.spawn("integrate", "--", *verify, **usual | options)

    def status(self) -> Reply:
        """``status`` of this unit."""
        return self.call("status")

    @property
    def state(self) -> str:
        """The unit's state, as ``status`` gives it now."""
        return str(self.status().expect("STATUS")["unit"].get("state"))

    def reap(self) -> Reply:
        """``reap``."""
        return self.call("reap")

    def abandon(self) -> Reply:
        """``cleanup --abandon``, naming the pinned result or else the job."""
        if self.transport:
            return self.call("cleanup", abandon=True, expect_transport=self.transport["commit"])
        return self.call("cleanup", abandon=True, expect_job=self.job_id)

    def claim_fallback(self, caller_mode: str = "headless") -> Reply:
        """``claim-fallback``."""
        return self.call("claim-fallback", caller_mode=caller_mode)

    def complete_fallback(self, head: str | None = None) -> Reply:
        """``complete-fallback``, by default at the present HEAD."""
        return self.call(
            "complete-fallback",
            accepted_head=head or self.run.repo.head,
            evidence_digest=hashlib.sha256(b"checks passed").hexdigest(),
            summary=self.controller.lab.wording.fallback_summary,
        )

    def _pinned(self, reply: Reply) -> Reply:
        self.transport = reply.body.get("transport") or self.transport
        return reply
