"""``cework run``: a whole plan, for a person. No host model is behind it, so nothing is native."""

from __future__ import annotations

import sys
import time
from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

import msgspec

from cework.cli.terminal import Terminal
from cework.foldin import integration, recovery
from cework.plan import waves
from cework.plan.units import PlannedUnit as Unit
from cework.protocol.errors import Blocked, Refusal, command
from cework.run import state
from cework.run.runs import Run
from cework.schedule import receipt
from cework.schedule.assignment import Assignment, assignment_flags, is_out, is_overtaken
from cework.schedule.intent import Intent, Reply, route_choice_flags
from cework.worker import authoring
from cework.worker.jobs import JobFiles
from cework.worker.workspace import Workspace

_HEARTBEAT_SECS = 60
# A check that fails only after a sibling has landed is a collision that no path showed (R24).
_COLLISIONS = ("collision", "conflict", "verification-failed")
_REBASED = "An earlier attempt collided with another unit, whose work is now in your workspace."


def run_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("plan", type=Path, help="a relative path starts at --repo")
    add("--verify", metavar="COMMAND", help="the shell command that must pass before each commit")
    route_choice_flags(parser)
    assignment_flags(parser)
    add("--accept-scope", action="store_true", help="admit changes outside a unit's Files")
    add("--retry", action="store_true", help="have a result that was not committed authored again")
    subject = "may use {id} and {title} (default: {title})"
    add("--commit-message", metavar="TEXT", default="{title}", help=subject)
    most = waves.MAX_WORKERS
    add("--jobs", type=int, choices=range(1, most + 1), default=most, help="workers at once")
    add("--dry-run", action="store_true", help="show the route and the waves, and change nothing")
    add("--json", action="store_true", help="print a word and JSON; progress goes to stderr")


def run(args: Namespace) -> Reply | None:
    runner = Runner(args)
    try:
        reply = runner.start()
        return reply if args.json else None
    except KeyboardInterrupt:
        reason = "interrupted; any workers carry on, and the same command continues the run"
        refusal: Refusal = Blocked("interrupted", reason, runner.again)
        refusal.exit_code = 130
    except OSError as error:
        refusal = Blocked("io-error", str(error), runner.again)
    except Refusal as error:
        refusal = error
    if begun := runner.begun:
        refusal.detail |= {"run_id": begun.id, "recovery_path": begun.manifest.directory}
    if isinstance(refusal, Blocked):
        refusal.next = refusal.next or runner.again
    if args.json:
        raise refusal
    runner.explain(refusal)
    raise SystemExit(refusal.exit_code)


class Runner:
    work: Assignment

    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.terminal = Terminal(stderr=args.json)
        self.say = self.terminal.say
        self.again = command(*sys.argv[1:])
        self.check = ("bash", "-o", "pipefail", "-c", args.verify)
        self.warned = 0

    @property
    def begun(self) -> Run | None:
        return self.work.run if hasattr(self, "work") else None

    @property
    def run(self) -> Run:
        assert self.work.run
        return self.work.run

    def start(self) -> Reply:
        args = self.args
        if not args.dry_run and not (args.verify or "").strip():
            reason = "--verify is needed: a command in a plan is never run"
            raise Refusal("bad-input", reason, f"{self.again} --verify 'make test'")
        work = self.work = Assignment(Intent(args))
        try:
            decision = work.decision
        except Blocked as refusal:  # a person, unlike a host, may choose another recipient
            refusal.next = work.afresh(work.run.manifest) if work.run else refusal.next
            raise
        schedule = list(work.schedule(args.jobs))
        self.warn()
        if args.dry_run:
            self.show(schedule)
            return "PLANNED", work.intent.keys(decision) | work.preview(args.jobs)
        if not decision.egress and decision.fallback_reason:
            obstacle = work.intent.situation.obstacle
            reason = obstacle or f"no route is usable: {decision.fallback_reason}"
            keys = work.intent.keys(decision) | {"engine": None, "actual_route": None}
            next = None if obstacle else "cework doctor"
            raise Blocked("route-unavailable", reason, next, **keys | {"disclosure": None})
        if not decision.egress:
            reason = "no route is named or configured; `cework doctor` lists the usable ones"
            raise Refusal("no-route", reason, f"{self.again} --use codex")
        if not (schedule or work.run):
            self.say("done", "every unit of the plan is marked as done")
            return "NOOP", {"run_id": None}
        for wave in schedule:
            for unit in wave.units:
                work.packet(unit)  # one that is too large stops the run before it begins
        if schedule:
            self.say("route", work.intent.disclosure(decision) or "")
        return self.drive()

    def warn(self) -> None:
        for warning in self.work.intent.warnings[self.warned :]:
            self.say("warning", warning)
            self.warned += 1

    def show(self, schedule: list[waves.Wave]) -> None:
        work, reason = self.work, self.work.decision.fallback_reason
        disclosure = work.decision.egress and work.intent.disclosure(work.decision)
        unrouted = f"none is usable: {reason}" if reason else "none is named or configured"
        self.say("route", disclosure or unrouted)
        self.skip()
        waits = {name: why for wave in schedule for name, why in wave.serialized.items()}
        for number, wave in enumerate(schedule, 1):
            for unit in wave.units:
                why = f" (waited: {waits[unit.id]})" if unit.id in waits else ""
                label = f"wave {number}" if unit is wave.units[0] else ""
                self.say(label, f"{unit.id}  {unit.title}{why}")

    def skip(self) -> None:
        finished = self.work.finished
        if done := [name for name in self.work.plan.units if name in finished]:
            self.say("done", ", ".join(done))

    def drive(self) -> Reply:
        work = self.work
        with work.editing():
            self.say("run", f"{self.run.id}, kept in {self.run.directory}")
            if work.recorded:
                recovery.resume(self.run)
        self.skip()
        # What an earlier invocation left comes first: a result is kept, a failure is tried again.
        begun = {name: unit for name, unit in work.recorded.items() if not unit.commit}
        units = [unit for unit in work.plan.units.values() if unit.id in begun]
        if left := [unit for unit in units if is_out(begun[unit.id]) or self.has_result(unit)]:
            self.land(left)
        while wave := next(work.schedule(self.args.jobs), None):
            self.warn()
            self.land(wave.units)
        with work.editing() as run:
            if not run.manifest.complete:
                self.say("checking", "the whole plan")
                integration.verify_run(run, self.check)
        envelope = receipt.envelope(run)
        served = f"{envelope.actual_route} (model: {envelope.actual_model})"
        self.say("verified", f"{self.progress()}, by {served}")
        if envelope.untracked_paths:
            self.say("warning", f"the check left {', '.join(envelope.untracked_paths)} untracked")
        self.say("receipt", run.command("receipt"), wrap=False)
        return "RUN_VERIFIED", msgspec.structs.asdict(envelope)

    def has_result(self, unit: Unit) -> bool:
        """Whether the unit has a pinned result that is still wanted."""
        known = self.work.recorded.get(unit.id)
        if not known or not known.attempt.transport or known.attempt.removed:
            return False
        return is_out(known) or not self.args.retry

    def progress(self) -> str:
        return f"{len(self.work.finished)} of {len(self.work.plan.units)} units done"

    def land(self, units: list[Unit], collided: bool = False) -> None:
        """Author a wave, fold it in, and give each collision one more attempt, by itself."""
        with self.work.editing():
            needy = [unit for unit in units if collided or not self.has_result(unit)]
            note = f"The host commits your work only if this passes: {self.args.verify}"
            self.work.launch(needy, retry=True, note=f"{_REBASED} {note}" if collided else note)
        for unit in needy:
            self.say("authoring", f"{unit.id}  {unit.title}")
        self.watch(self.run, [self.run.unit(unit.id) for unit in units])
        collisions, failures = [], []
        for unit in units:
            try:
                self.fold(unit)
            except Blocked as refusal:
                recorded = self.work.recorded[unit.id]
                if refusal.code in _COLLISIONS and is_overtaken(self.run, recorded):
                    self.say("collided", f"{unit.id}  {refusal.reason}")
                    collisions.append(unit)
                elif recorded.state == "preserved" and refusal.code != "head-moved":
                    self.say("failed", f"{unit.id}  {refusal.reason}")
                    failures.append(self.advise(refusal, recorded))
                else:
                    raise self.advise(refusal, recorded) from None
        for unit in collisions:
            self.land([unit], collided=True)
        if failures:
            raise failures[0]

    def watch(self, run: Run, units: list[state.Unit]) -> None:
        import_module("cework.repo.objects")  # while we idle
        if authoring.wait(run, units, 0.5):
            return
        beat = time.monotonic()
        with self.terminal.live() as draw:
            while not authoring.wait(run, units, 0.5):
                lines = [_milestone(run, unit) for unit in units]
                draw(lines)
                if (
                    not self.terminal.console.is_terminal
                    and time.monotonic() > beat + _HEARTBEAT_SECS
                ):
                    beat = time.monotonic()
                    self.say("waiting", "; ".join(lines))

    def fold(self, unit: Unit) -> None:
        args = self.args
        message = args.commit_message.replace("{id}", unit.id).replace("{title}", unit.title)
        trailer = f"\n\nUnit {unit.id} of {self.work.path.name}."
        fold = integration.Fold(message + trailer, self.check, accept_scope=args.accept_scope)
        with self.work.editing() as run:
            recorded = run.unit(unit.id)
            transport = authoring.terminalize(run, recorded)
            report = recorded.attempt.job.report
            if report and report.model_receipt_status == "mismatch":
                served = f"was served by {report.actual_model}, not by the model asked for"
                self.say("warning", f"{unit.id}  {served}")
            extra = ", ".join(transport.unexpected_paths)
            files = f"{transport.changed_count} file{'s' * (transport.changed_count != 1)}"
            self.say(
                "checking", f"{unit.id}  {files}" + (f"; unexpected: {extra}" if extra else "")
            )
            integration.integrate(run, recorded, fold)
        self.say("committed", f"{unit.id}  {(recorded.commit or '')[:7]}  ({self.progress()})")

    def advise(self, refusal: Blocked, unit: state.Unit) -> Blocked:
        """Put a ``next`` that was meant for a host in terms of this command."""
        if unit.unit_id not in refusal.reason:
            refusal.reason = f"{unit.unit_id}: {refusal.reason}"
        refusal.detail["workspace"] = str(Workspace(self.run, unit).path)
        if refusal.code == "unexpected-scope":
            refusal.next = f"{self.again} --accept-scope"
        elif refusal.code == "verification-failed":
            refusal.next = self.again + " --retry" * (not self.args.retry)
        elif not unit.attempt.transport:
            refusal.next = self.again
        elif refusal.next:
            refusal.next += f" && {self.again}"
        return refusal

    def explain(self, refusal: Refusal) -> None:
        say = Terminal(stderr=True).say
        if tail := str(refusal.detail.get("output_tail") or "").rstrip():
            say("output", "\n".join(tail.splitlines()[-15:]))
        say("stopped", refusal.reason)
        if self.begun:
            say("", self.progress())
        for label, key in (("log", "verification_log"), ("workspace", "workspace")):
            if refusal.detail.get(key):
                say(label, str(refusal.detail[key]), wrap=False)
        for ref in self.run.manifest.rescued if self.begun else ():
            say("rescued", ref, wrap=False)
        for name, unit in self.run.manifest.units.items() if self.begun else ():
            if JobFiles(self.run, unit.attempt).is_live():
                say("to stop", self.run.command("reap", unit_id=name), wrap=False)
        if refusal.next:
            say("next", refusal.next, wrap=False)


def _milestone(run: Run, unit: state.Unit) -> str:
    job, log = JobFiles(run, unit.attempt).observe(), Workspace(run, unit).log
    if job.state != "running" or not job.started_at:
        return f"{unit.unit_id}  {job.state}"
    minutes, seconds = divmod(int(time.time() - job.started_at), 60)
    activity = "this route is silent until it ends"
    if unit.attempt.posture == "incremental" and log.exists():
        activity = f"last output {max(time.time() - log.stat().st_mtime, 0):.0f} s ago"
    return f"{unit.unit_id}  {minutes}:{seconds:02}  {activity}"
