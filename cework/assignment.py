"""A plan on its way through a run: which units go next, and a job for each."""

from __future__ import annotations

import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path

from cework import authoring, outline, packets, plans, private, receipt, runs, secrets, state, waves
from cework.checkout import Checkout, new_token
from cework.errors import Blocked, NotFound, Refusal, command
from cework.intent import Intent
from cework.plans import Unit
from cework.routing import Decision
from cework.runs import Run
from cework.workspace import Workspace

_WAVES_OFF = "units of this run have collided repeatedly, so the rest go one at a time"
_FAILED = ("preserved", "cleaned")


def assignment_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--run-id", help="default: this checkout's run of the plan, or a new one")
    add("--done", action="append", default=[], metavar="ID", help="a unit finished elsewhere")
    add(
        "--shared",
        action="append",
        default=[],
        metavar="NAME=ID,ID",
        help="units that change one interface, and so may not run together",
    )


class Assignment:
    """A plan or a brief, its recipient, and its run once there is one."""

    def __init__(self, intent: Intent) -> None:
        self.intent, self.args = intent, intent.args
        checkout = intent.checkout if intent.path else None
        place = checkout.place if isinstance(checkout, Checkout) else None
        self.run = runs.look_up(self.args.run_id, place) if self.args.run_id else None
        if intent.path:
            self.path, is_brief = intent.path, bool(self.args.brief)
        elif self.args.run_id:
            self.run = self.run or runs.load(self.args.run_id)
            recorded = self.run.manifest.source
            self.path, is_brief = Path(recorded.path), recorded.kind == "prompt"
        else:
            raise Refusal("bad-input", "name the work: --plan, --brief, --carrier or --run-id")
        self.data = outline.read(self.path, "bad-brief" if is_brief else "bad-plan")
        digest = authoring.digest(self.data)
        self.source = state.Source(
            "prompt" if is_brief else "plan", str(self.path.resolve()), digest
        )
        if not self.run:
            self.run = self._discover()
        elif intent.path and place != self.run.manifest.place:
            reason = f"run {self.run.id} belongs to another checkout or branch"
            raise Blocked("run-exists", reason, self.run.command("status"))
        elif digest != self.run.manifest.source.digest and (intent.path or not is_brief):
            raise self._plan_changed(self.run.manifest)
        self.decision: Decision = (
            intent.keep(self.run.manifest.terms, self.run.id) if self.run else intent.decide()
        )

    def _discover(self) -> Run | None:
        """This checkout's run of the plan. A finished one counts, so that nothing is done twice."""
        checkout = self.intent.checkout
        if self.args.run_id or self.args.brief or isinstance(checkout, Refusal):
            return None
        try:
            return runs.look_up(runs.discover(checkout.place, self.source.digest), checkout.place)
        except NotFound:
            pass
        for manifest in reversed(runs.of_repository(checkout.place)):
            if (manifest.place, manifest.source.path) != (checkout.place, self.source.path):
                continue
            commits = {name: unit.commit for name, unit in manifest.units.items() if unit.commit}
            same = manifest.source.digest == self.source.digest
            redone = not manifest.complete and commits.keys() - set(self.args.done)
            if (same or redone) and checkout.git.contains("HEAD", commits.values()):
                if not same:
                    raise self._plan_changed(manifest)
                return runs.look_up(manifest.run_id, checkout.place)
            break
        return None

    def _plan_changed(self, manifest: state.Manifest) -> Blocked:
        done = [name for name, unit in manifest.units.items() if unit.commit]
        flags = [word for name in (*manifest.done_elsewhere, *done) for word in ("--done", name)]
        reason = (
            f"{self.path} has changed since run {manifest.run_id} began, so it needs a new run: "
            "name the finished units with --done, or give a new --run-id to do them all"
        )
        if not self.intent.path:
            route = f"{manifest.terms.egress.route}:{manifest.terms.binding.model or 'default'}"
            again = command("dispatch", *flags, plan=self.path, repo=manifest.place.top, use=route)
        else:
            again = command(*sys.argv[1:], *flags, "--run-id", _new_id())
        return Blocked("plan-changed", reason, again, committed=done)

    @property
    def _is_hand_driven(self) -> bool:
        """Whether the units came from ``prepare``, and so need not be in the plan at all."""
        named = set(self.args.unit_id)
        by_hand = self.run is not None and not self.run.manifest.terms.planned_units
        return by_hand and bool(named) and named <= self.recorded.keys()

    @cached_property
    def plan(self) -> plans.Plan:
        if self._is_hand_driven:
            units = [Unit(n, n, 0, "", tuple(u.dependencies)) for n, u in self.recorded.items()]
            return plans.Plan({unit.id: unit for unit in units}, [], [])
        parse = packets.parse_brief if self.source.kind == "prompt" else plans.parse
        plan = parse(self.data, str(self.path))
        self.intent.warnings += plan.warnings
        for declaration in self.args.shared:
            surface, _, names = declaration.rpartition("=")
            for unit in self._named(plan, names.split(",")):
                shared = (*unit.shared, surface.casefold() or names)
                plan.units[unit.id] = unit._replace(shared=shared)
        return plan

    def _named(self, plan: plans.Plan, names: Sequence[str]) -> list[Unit]:
        if unknown := set(names) - set(plan.units):
            known = ", ".join(list(plan.units)[:30])
            raise Refusal("unknown-unit", f"{self.path} has no unit {min(unknown)!r}, only {known}")
        return [unit for unit in plan.units.values() if unit.id in names]

    @property
    def recorded(self) -> dict[str, state.Unit]:
        return self.run.manifest.units if self.run else {}

    @property
    def finished(self) -> set[str]:
        """Units that the run has committed, and those that it never had to do."""
        given = {unit.id for unit in self._named(self.plan, self.args.done)}
        given.update(unit.id for unit in self.plan.units.values() if unit.ticked)
        given.update(self.run.manifest.done_elsewhere if self.run else ())
        return given - set(self.recorded) | {n for n, unit in self.recorded.items() if unit.commit}

    def choose(self, names: Sequence[str] = (), limit: int = waves.MAX_WORKERS) -> waves.Wave:
        """The named units if they may run together, or else those that are out, or else a wave."""
        finished, recorded = self.finished, self.recorded
        pending = [unit for unit in self.plan.units.values() if unit.id not in finished]
        begun = [unit for unit in pending if unit.id in recorded]
        out = [unit for unit in begun if recorded[unit.id].state not in _FAILED]
        if self.run and self.run.manifest.collisions >= waves.MAX_COLLISIONS:
            limit = 1
            self.intent.warnings[:0] = {_WAVES_OFF} - set(self.intent.warnings)
        if not names and out:
            return waves.Wave(out, {})
        if not names:
            fresh = [unit for unit in pending if unit.id not in recorded]
            wave = waves.next_wave(fresh, finished, limit, held=begun)
            return wave if wave.units else waves.Wave(begun[:1], wave.serialized)
        asked = [unit for unit in self._named(self.plan, names) if unit.id not in finished]
        for unit in asked:
            if needs := [name for name in unit.dependencies if name not in finished]:
                reason = f"{unit.id} needs {', '.join(needs)}; use --done if that work is finished"
                next = receipt.next_step(self.run) if self.run else None
                raise Blocked("dependency-pending", reason, next, units=needs)
        new = [unit for unit in asked if unit.id not in recorded]
        if refused := waves.next_wave(new, finished, max(limit - len(out), 0), out).serialized:
            reason = "; ".join(f"{name} must wait: {why}" for name, why in refused.items())
            next = receipt.next_step(self.run) if self.run else None
            raise Blocked("not-independent", reason, next, serialized=refused)
        return waves.Wave(asked, {})

    @property
    def checkout(self) -> Checkout:
        found = self.run.checkout if self.run else self.intent.checkout
        if isinstance(found, Refusal):
            raise found
        return found

    def packet(self, unit: Unit, note: str = "") -> str:
        if self.run and self._is_hand_driven:
            last = private.read(Workspace(self.run, self.recorded[unit.id]).packet).decode()
            return f"{last}\n{note}\n" if note else last
        restrictions = self.decision.egress.restrictions if self.decision.egress else []
        top = str(self.checkout.top)
        return packets.compose(self.plan, unit, checkout=top, restrictions=restrictions, note=note)

    def disclosure(self) -> str:
        checkpoint = " The plan is uncommitted, so it is committed first, by itself."
        return (self.decision.disclosure() or "") + checkpoint * self.intent.plan_is_dirty

    @contextmanager
    def editing(self) -> Iterator[Run]:
        """The run, locked and up to date. Nothing is written before the first call of this."""
        unstarted = self.run is not None and not self.recorded
        run = self.run or self._init()
        with runs.editing(run.id, self.checkout.top) as self.run:
            if unstarted or self.intent.plan_is_dirty:
                from cework import integration

                integration.checkpoint_plan(self.run)
                self.intent.plan_is_dirty = False
            for unit in self.recorded.values():
                authoring.sync(self.run, unit)
            yield self.run

    def _init(self) -> Run:
        decision = self.decision
        assert decision.binding
        assert decision.egress
        terms = state.Terms(
            *(decision.binding, decision.egress, list(self.plan.units), decision.candidates),
            *(self.intent.tail_owner, self.args.on_unavailable),
        )
        with private.Lock(self.checkout.store() / "init.lock") as lock:
            lock.acquire(within=60)  # two first calls at once must share one run
            found = self._discover()
            run_id = found.id if found else self.args.run_id or _new_id()
            return authoring.init(run_id, self.checkout, self.source, terms, self.data)[0]

    def launch(self, units: list[Unit], retry: bool = False, note: str = "") -> None:
        """Have a job for each unit, starting none twice. The caller holds the run's lock."""
        run, order = self.run, list(self.plan.units)
        assert run
        run.manifest.done_elsewhere = sorted(self.finished - set(self.recorded))
        out = [u.wave for u in self.recorded.values() if not u.commit and u.state not in _FAILED]
        wave_id = next((wave.id for wave in out if wave), f"wave-{len(self.recorded) + 1}")
        incremental = self.decision.qualification and self.decision.qualification.incremental
        for unit in units:
            known, packet = self.recorded.get(unit.id), self.packet(unit, note)
            attempt_id = self._attempt(run, known, retry, packet) if known else "attempt-1"
            if attempt_id:
                job = authoring.Order(
                    unit_id=unit.id,
                    packet=packet,
                    attempt_id=attempt_id,
                    dependencies=tuple(name for name in unit.dependencies if name in self.recorded),
                    expected_files=unit.files or None,
                    wave=known.wave if known else state.Wave(wave_id, order.index(unit.id)),
                    posture="incremental" if incremental else "hard-only",
                )
                authoring.prepare(run, job)
        for unit in units:
            authoring.start(run, run.unit(unit.id))

    @staticmethod
    def _attempt(run: Run, unit: state.Unit, retry: bool, packet: str) -> str | None:
        """The attempt to prepare for a unit that the run knows, or None if it needs none."""
        attempt = unit.attempt
        same = authoring.digest(secrets.redact(packet.encode())) == attempt.packet_digest
        if authoring.is_unstarted(run, unit):
            if same or Workspace(run, unit).is_ready:
                return attempt.attempt_id if same else None
            unit.preserve(Refusal("not-prepared", "its dispatch was cut short"))
        elif retry and unit.state == "integration-pending" and not (same and unit.attempts[1:]):
            unit.preserve(Refusal("superseded", "the host asked for another attempt"))
        elif unit.state not in _FAILED:
            return None
        elif not retry:
            why = unit.blocker.reason if unit.blocker else "its output was abandoned"
            redo = run.command("dispatch", "--retry", unit_id=unit.unit_id)
            again = receipt.next_step(run) if unit.claim else redo
            raise Blocked("needs-retry", f"{unit.unit_id} did not land: {why}", again)
        if attempt.transport and is_overtaken(run, unit):
            run.manifest.collisions += 1
        taken = {each.attempt_id for each in unit.attempts}
        return next(name for n in count(len(taken) + 1) if (name := f"attempt-{n}") not in taken)


def is_overtaken(run: Run, unit: state.Unit) -> bool:
    """Whether a sibling has been committed since the unit's attempt began."""
    commits = [s.commit for s in authoring.siblings(run, unit.wave, unit.unit_id) if s.commit]
    return not run.checkout.git.contains(unit.attempt.base, commits)


def _new_id() -> str:
    return f"run-{new_token()[:8]}"
