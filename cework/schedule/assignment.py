"""A plan on its way through a run: which units go next, and a job for each."""

from __future__ import annotations

import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Literal

from cework.plan import outline, packets, plans, waves
from cework.plan.units import Plan
from cework.plan.units import PlannedUnit as Unit
from cework.protocol.errors import Blocked, Refusal, command
from cework.repo.checkout import Checkout, new_token
from cework.repo.git import Git, GitError
from cework.routing.callers import Candidate
from cework.routing.decision import Decision
from cework.run import runs, state
from cework.run.runs import Run
from cework.schedule import receipt
from cework.schedule.intent import Intent
from cework.system import private, secrets
from cework.worker import authoring
from cework.worker.workspace import Workspace

_WAVES_OFF = "units of this run have collided repeatedly, so the rest go one at a time"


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
    parser.set_defaults(unit_id=[])


class Assignment:
    """A plan or a brief, its recipient, and its run once there is one."""

    def __init__(self, intent: Intent) -> None:
        self.intent, self.args = intent, intent.args
        self.run: Run | None = None
        if intent.path:
            self.path, is_brief = intent.path, bool(self.args.brief)
        elif self.args.run_id:
            self.run = runs.load(self.args.run_id)
            recorded = self.run.manifest.source
            self.path, is_brief = Path(recorded.path), recorded.kind == "prompt"
        else:
            raise Refusal("bad-input", "name the work: --plan, --brief, --carrier or --run-id")
        self.data = outline.read(self.path, "bad-brief" if is_brief else "bad-plan")
        kind: Literal["prompt", "plan"] = "prompt" if is_brief else "plan"
        self.source = state.Source(kind, str(self.path.resolve()), authoring.digest(self.data))
        self.run = self.run or self._find()
        if self.run:
            self._require_continuable(self.run)
        self._may_lack_checkpoint = self.run is not None and not self.recorded

    def _find(self) -> Run | None:
        """This checkout's run of the work. A finished plan counts, so nothing is done twice."""
        checkout, source = self.intent.checkout, self.source
        place = checkout.place if isinstance(checkout, Checkout) else None
        if self.args.run_id:
            run = runs.look_up(self.args.run_id, place)
            if run and run.manifest.place != place:
                reason = f"run {run.id} belongs to another checkout or branch"
                raise Blocked("run-exists", reason, run.command("status"))
            return run
        if not place:
            return None
        ours = [manifest for manifest in runs.of_repository(place) if manifest.place == place]
        same = [manifest for manifest in ours if manifest.source.digest == source.digest]
        unfinished = [manifest for manifest in same if not manifest.complete]
        if source.kind == "plan":
            if same and same[-1].complete and _is_on_branch(same[-1]):
                return runs.look_up(same[-1].run_id, place)
            if len(unfinished) > 1:
                return runs.look_up(runs.discover(place, source.digest), place)
            earlier = [manifest for manifest in ours if manifest.source.path == source.path]
            if earlier and not unfinished and self._would_repeat(earlier[-1]):
                raise self._plan_changed(earlier[-1])
        return runs.look_up(unfinished[-1].run_id, place) if unfinished else None

    def _would_repeat(self, earlier: state.Manifest) -> bool:
        """Whether a new run would redo what a run of the plan's earlier text did, or is doing."""
        names = self.plan.units.keys() - self.finished
        begun = [u for n, u in earlier.units.items() if n in names and (u.commit or is_out(u))]
        if not begun or not _is_on_branch(earlier):
            return False
        if not earlier.complete:
            return True
        # Once a run is finished, its file may be given a new plan that shares only the ids.
        headings = [f"-e{self.plan.units[u.unit_id].text.splitlines()[0]}" for u in begun]
        with suppress(GitError):
            base = begun[0].attempt.base
            return bool(self.checkout.git("grep", "-lF", *headings, base, "--", self.source.path))
        return False

    def _require_continuable(self, run: Run) -> None:
        manifest = run.manifest
        is_copy = not self.intent.path and manifest.source.kind == "prompt"  # and so redacted
        if self.source.digest != manifest.source.digest and not is_copy:
            raise self._plan_changed(manifest)
        if not _is_on_branch(manifest):
            reason = (
                f"the branch no longer holds every commit of run {run.id}, so the plan needs a "
                "new run; name with --done any unit whose work was kept"
            )
            raise Blocked("commits-missing", reason, self.afresh(manifest, ()))
        failed = [name for name, unit in manifest.units.items() if not unit.commit]
        if names := [name for name in failed if name in self.args.done]:
            reason = f"run {run.id} has its own attempt at {names[0]}, so --done needs a new run"
            raise Blocked("run-exists", reason, self.afresh(manifest))

    def _plan_changed(self, manifest: state.Manifest) -> Blocked:
        reason = (
            f"{self.path} has changed since run {manifest.run_id} began, so it needs a new run, "
            "which skips the units that are named with --done"
        )
        return Blocked("plan-changed", reason, self.afresh(manifest))

    def afresh(self, manifest: state.Manifest, done: Iterable[str] | None = None) -> str:
        """This command, for a new run that skips ``done``: by default, all that the old one did."""
        if done is None:
            done = [*manifest.done_elsewhere, *(n for n, u in manifest.units.items() if u.commit)]
        flags = [f"--done={name}" for name in done if name in self.plan.units]
        flags += [f"--shared={each}" for each in manifest.shared if each not in self.args.shared]
        terms, words = manifest.terms, sys.argv[1:]
        if not self.intent.path:
            source = "--plan" if self.source.kind == "plan" else "--brief"
            words += [source, str(self.path), "--repo", manifest.place.top]
        if not self.intent.wish:
            strength = "--use" if terms.binding.mode == "prefer" else "--only"
            words += [strength, str(Candidate(terms.egress.route, terms.binding.model))]
        words += [f"--restrict={name}" for name in terms.egress.restrictions]
        return command(*words, *flags, f"--run-id={_new_id()}")

    @cached_property
    def decision(self) -> Decision:
        return self.intent.keep(self.run.manifest) if self.run else self.intent.decide()

    @property
    def _is_hand_driven(self) -> bool:
        """Whether the units came from ``prepare``, and so need not be in the plan at all."""
        named = set(self.args.unit_id)
        by_hand = self.run is not None and not self.run.manifest.terms.planned_units
        return by_hand and bool(named) and named <= self.recorded.keys()

    @cached_property
    def plan(self) -> Plan:
        if self._is_hand_driven:
            units = [Unit(n, n, 0, "", tuple(u.dependencies)) for n, u in self.recorded.items()]
            return Plan({unit.id: unit for unit in units}, [], [])
        parse = packets.parse_brief if self.source.kind == "prompt" else plans.parse
        plan = parse(self.data, str(self.path))
        self.intent.warnings += plan.warnings
        for declaration in self.args.shared:
            self._named(plan, declaration.rpartition("=")[2].split(","))
        for declaration in self.shared:
            surface, _, names = declaration.rpartition("=")
            for name in plan.units.keys() & names.split(","):
                shared = (*plan.units[name].shared, surface.casefold() or names)
                plan.units[name] = plan.units[name]._replace(shared=shared)
        return plan

    @property
    def shared(self) -> list[str]:
        """Every ``--shared`` of the run, so that a later call need not repeat them."""
        return sorted({*self.args.shared, *(self.run.manifest.shared if self.run else ())})

    def _named(self, plan: Plan, names: Sequence[str]) -> list[Unit]:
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

    def schedule(self, limit: int = waves.MAX_WORKERS) -> Iterator[waves.Wave]:
        """The waves that are left, failed units included, if nothing more goes wrong."""
        return waves.schedule(self.plan.units.values(), self.finished, self._width(limit))

    def preview(self, limit: int = waves.MAX_WORKERS) -> dict[str, object]:
        """The units and their waves, as ``route`` and a dry run print them."""
        schedule, keys = list(self.schedule(limit)), ("title", "dependencies", "files")
        return {
            "units": [
                {"unit_id": unit.id} | {key: getattr(unit, key) for key in keys}
                for unit in self.plan.units.values()
            ],
            "waves": [[unit.id for unit in wave.units] for wave in schedule],
            "serialized": {name: why for wave in schedule for name, why in wave.serialized.items()},
        }

    def _width(self, limit: int) -> int:
        if not self.run or self.run.manifest.collisions < waves.MAX_COLLISIONS:
            return limit
        self.intent.warnings += {_WAVES_OFF} - set(self.intent.warnings)
        return 1

    def choose(self, names: Sequence[str] = ()) -> waves.Wave:
        """The named units if they may run together, or else those that are out, or else a wave."""
        finished, recorded, limit = self.finished, self.recorded, self._width(waves.MAX_WORKERS)
        pending = [unit for unit in self.plan.units.values() if unit.id not in finished]
        begun = [unit for unit in pending if unit.id in recorded]
        out = [unit for unit in begun if is_out(recorded[unit.id])]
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
                raise Blocked("dependency-pending", reason, self._next(), units=needs)
        new = [unit for unit in asked if unit not in out and not self._is_hand_driven]
        if refused := waves.next_wave(new, finished, max(limit - len(out), 0), out).serialized:
            reason = "; ".join(f"{name} must wait: {why}" for name, why in refused.items())
            raise Blocked("not-independent", reason, self._next(), serialized=refused)
        return waves.Wave(asked, {})

    def _next(self) -> str | None:
        return receipt.next_step(self.run) if self.run else None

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
        assert self.decision.egress
        top, limits = str(self.checkout.top), self.decision.egress.restrictions
        return packets.compose(self.plan, unit, checkout=top, restrictions=limits, note=note)

    @contextmanager
    def editing(self) -> Iterator[Run]:
        """The run, locked and up to date. Nothing is written before the first call of this."""
        run = self.run or self._init()
        lost = not (run.directory / runs.MANIFEST).exists()
        with runs.editing(run.id, self.checkout.top if lost else None) as self.run:
            if self._may_lack_checkpoint or self.intent.plan_is_dirty:
                from cework.foldin import integration

                integration.checkpoint_plan(self.run)
                self._may_lack_checkpoint = self.intent.plan_is_dirty = False
            for unit in self.recorded.values():
                authoring.sync(self.run, unit)
            manifest, elsewhere = self.run.manifest, sorted(self.finished - set(self.recorded))
            if (manifest.done_elsewhere, manifest.shared) != (elsewhere, self.shared):
                manifest.done_elsewhere, manifest.shared = elsewhere, self.shared
                self.run.save()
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
            found = self._find()
            run_id = found.id if found else self.args.run_id or _new_id()
            return authoring.init(run_id, self.checkout, self.source, terms, self.data)[0]

    def launch(self, units: list[Unit], retry: bool = False, note: str = "") -> None:
        """Have a job for each unit, starting none twice. The caller holds the run's lock."""
        run, order = self.run, list(self.plan.units)
        assert run
        wave_id = f"wave-{1 + sum(len(unit.attempts) for unit in self.recorded.values())}"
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
                    wave=state.Wave(wave_id, order.index(unit.id)),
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
        elif is_out(unit):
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
    """Whether another unit has been committed since this one's attempt began."""
    landings = [other.landing for other in run.manifest.units.values() if other.commit]
    return any(landing and landing.prior_head == unit.attempt.base for landing in landings)


def is_out(unit: state.Unit) -> bool:
    """Whether the unit is with its worker, or waits for its first fold-in."""
    return not unit.commit and unit.state not in ("preserved", "cleaned")


def _is_on_branch(manifest: state.Manifest) -> bool:
    commits = [unit.commit for unit in manifest.units.values() if unit.commit]
    try:
        return Git(Path(manifest.place.top)).contains(manifest.place.branch, commits)
    except GitError:  # a commit that was reset away has since been pruned
        return False


def _new_id() -> str:
    return f"run-{new_token()[:8]}"
