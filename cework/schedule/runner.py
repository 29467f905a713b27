"""``cework run``: a whole plan, for a person. No host model is behind it, so nothing is native."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from cework.foldin import completion, integration, lineage, recovery
from cework.foldin.checks import Check
from cework.plan.units import PlannedUnit
from cework.protocol import requests
from cework.protocol.codes import Code
from cework.protocol.errors import Blocked
from cework.protocol.text import counted, listing
from cework.run import discovery
from cework.run.runs import Run
from cework.run.state import Unit
from cework.schedule import agenda, drift, footprints, launch, notices
from cework.schedule.assignment import Assignment
from cework.system import secrets
from cework.worker import jobs, results
from cework.worker.jobs import JobFiles
from cework.worker.workspace import Workspace

_HEARTBEAT_SECS = 60
_COLLIDED = "An earlier attempt collided with another unit, whose work is now in your workspace."
_OUT_OF_SCOPE: tuple[Code, ...] = ("undoes-unit", "unexpected-scope")
# These are about the checkout, so they would stop every other unit too.
_STOPS_ALL: tuple[Code, ...] = (
    "changed-during-check",
    "git-failed",
    "head-moved",
    "branch-changed",
)


class Screen(Protocol):
    is_interactive: bool

    def say(self, label: str, text: str, *, wrap: bool = True) -> None: ...

    def warn(self, *warnings: str) -> None:
        """Say each that has not been said yet."""

    def live(self) -> AbstractContextManager[Callable[[list[str]], None]]: ...


class Runner:
    """Makes the moves that ``agenda.next_move`` decides on, and shows them."""

    def __init__(
        self,
        request: requests.RunPlan,
        assignment: Assignment,
        run: Run,
        check: Check,
        screen: Screen,
    ) -> None:
        self.request = request
        self.assignment = assignment
        self.run = run
        self.check = check
        self.screen = screen
        self.awaited: set[str] = set()
        self.to_redo: set[str] = set()
        self.collided: set[str] = set()
        self.failures: dict[str, Blocked] = {}
        self.stopped_at: str | None = None
        """The unit whose refusal ended the sitting."""

    def drive(self) -> None:
        """Return once the whole plan is committed and verified."""
        self._recover()
        while True:
            sitting = agenda.Sitting(self.awaited, self.to_redo, self.collided, self.failures)
            todo = self.assignment.agenda(self.request.jobs)
            move = agenda.next_move(todo, sitting)
            if move.action == "author":
                drift.require_current(self.assignment.work, todo.finished)
                self._author(move.units)
            elif move.action == "fold":
                self._fold(move.units[0])
            elif move.action == "give up":
                self.stopped_at = next(iter(self.failures))
                raise self.failures[self.stopped_at]
            else:
                return self._verify()

    def _recover(self) -> None:
        with discovery.editing(self.run) as run:
            recovery.resume(run)
            for name, unit in run.manifest.units.items():
                if unit.state != "preserved":
                    continue
                if self.request.retry:
                    self.to_redo.add(name)
                else:
                    results.refresh(run, unit)  # a mended workspace needs no new worker

    def _author(self, units: Sequence[PlannedUnit]) -> None:
        top = self.run.checkout.top
        with discovery.editing(self.run) as run:
            packets = {u.id: self.assignment.packet(u, top, self._note(u)) for u in units}
            launch.launch(self.assignment, run, packets, retry=True)
        self.screen.warn(*self.assignment.warnings)
        for unit in units:
            self.screen.say("authoring", f"{unit.id}  {unit.title}")
        self._warn_of_units()
        self._watch([run.unit(name) for name in packets])
        with discovery.editing(self.run) as run:
            for name in packets:
                results.collect(run, run.unit(name))
        self.awaited.update(packets)
        self.to_redo.difference_update(packets)
        self.collided.difference_update(packets)

    def _note(self, planned: PlannedUnit) -> str:
        sentences = []
        earlier = self.run.manifest.units.get(planned.id)
        if planned.id in self.collided:
            sentences.append(_COLLIDED)
        elif earlier and earlier.stopped_by(*_OUT_OF_SCOPE) and earlier.attempt.transport:
            strays = listing(earlier.attempt.transport.unexpected_paths) or "other units' entries"
            sentences.append(f"An earlier attempt was refused for changing {strays}.")
        sentences.append(
            f"The host commits your work only if this passes{self._where}: {self.request.verify}"
        )
        return " ".join(sentences)

    @property
    def _where(self) -> str:
        folder = self.check.directory.relative_to(self.run.checkout.top)
        return f" (run in {folder})" if folder.parts else ""

    def _watch(self, units: list[Unit]) -> None:
        if jobs.wait(self.run, units, 0.5):
            return
        beat = time.monotonic()
        with self.screen.live() as draw:
            while not jobs.wait(self.run, units, 0.5):
                lines = [_progress(self.run, unit) for unit in units]
                draw(lines)
                if not self.screen.is_interactive and time.monotonic() > beat + _HEARTBEAT_SECS:
                    beat = time.monotonic()
                    self.screen.say("waiting", "; ".join(lines))

    def _fold(self, planned: PlannedUnit) -> None:
        name = planned.id
        self.awaited.discard(name)
        with discovery.editing(self.run) as run:
            unit = run.unit(name)
            had_failed = unit.stopped_by("verification-failed")
            try:
                result = results.terminalize(run, unit)
                self._warn_of_units()
                files = counted(result.changed_count, "file")
                if result.unexpected_paths:
                    files += (
                        f"; unexpected: {listing(result.unexpected_paths, result.unexpected_count)}"
                    )
                self.screen.say("checking", f"{name}  {files}{self._where}")
                request = self._integrate_request(planned)
                drift.require_others_left_open(run, unit, result, request.accept_path)
                integration.integrate(run, request)
            except Blocked as refusal:
                self._set_back(unit, refusal, had_failed)
                return
        self._warn_of_units()
        progress = self.assignment.agenda().progress
        self.screen.say("committed", f"{name}  {str(unit.commit)[:7]}  ({progress})")

    def _integrate_request(self, unit: PlannedUnit) -> requests.Integrate:
        request = self.request
        title = secrets.redact_text(unit.title)
        subject = request.commit_message.replace("{id}", unit.id).replace("{title}", title)
        return requests.Integrate(
            run_id=self.run.id,
            unit_id=unit.id,
            commit_message=f"{subject}\n\n{footprints.trailer(unit.id, self.assignment.work)}",
            accept_scope=request.accept_scope,
            accept_path=paths_for(unit.id, request.accept_path),
            take_up=paths_for(unit.id, request.take_up),
            take_up_as=request.take_up_as,
            check=self.check.argv,
        )

    def _set_back(self, unit: Unit, refusal: Blocked, had_failed: bool) -> None:
        """A collision gets one more attempt. Any other failure holds up only its own unit."""
        name = unit.unit_id
        # A check that first fails after a sibling has landed is a collision that no path showed.
        is_hidden = refusal.code == "verification-failed" and not had_failed
        may_collide = is_hidden or refusal.code in ("collision", "conflict")
        if may_collide and lineage.of(self.run, unit).overtakers:
            self.screen.say("collided", f"{name}  {refusal.reason}")
            self.collided.add(name)
        elif unit.stopped_by(refusal.code) and refusal.code not in _STOPS_ALL:
            self.screen.say("failed", f"{name}  {refusal.reason}")
            self.failures[name] = refusal
        else:
            self.stopped_at = name
            raise refusal

    def _verify(self) -> None:
        """Every sitting ends with this, since neither the check nor HEAD need be as they were."""
        self.screen.say("checking", f"the whole plan{self._where}")
        with discovery.editing(self.run) as run:
            completion.verify_run(run, requests.VerifyRun(run_id=run.id, check=self.check.argv))
        drift.require_current(self.assignment.work, self.assignment.agenda().finished)

    def _warn_of_units(self) -> None:
        for unit in self.run.manifest.units.values():
            self.screen.warn(*(notice.text for notice in notices.warnings(unit)))


def paths_for(unit_id: str, consents: Sequence[str]) -> tuple[str, ...]:
    """The paths of those ``UNIT:PATH`` words that are about this unit."""
    pairs = (consent.partition(":") for consent in consents)
    return tuple(path for name, _, path in pairs if name == unit_id)


def _progress(run: Run, unit: Unit) -> str:
    job, log = JobFiles(run, unit.attempt).observe(), Workspace(run, unit).log
    if job.state != "running" or not job.started_at:
        return f"{unit.unit_id}  {job.state}"
    minutes, seconds = divmod(int(time.time() - job.started_at), 60)
    activity = "this route is silent until it ends"
    if unit.attempt.posture == "incremental" and log.exists():
        activity = f"last output {max(time.time() - log.stat().st_mtime, 0):.0f} s ago"
    return f"{unit.unit_id}  {minutes}:{seconds:02}  {activity}"
