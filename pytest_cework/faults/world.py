"""Two hosts and a user in one checkout, beside a small model of what may happen there.

Each edit appends a line that no other edit writes, so the model follows work by looking for lines.
"""

from __future__ import annotations

import contextlib
import copy
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from pytest_cework.drivers.pending import Pending
from pytest_cework.drivers.reply import Reply
from pytest_cework.drivers.runs import Unit
from pytest_cework.faults.host import leftovers
from pytest_cework.faults.injector import Fault, Injector, Point
from pytest_cework.faults.survival import assert_survives
from pytest_cework.harness.fakes.script import Script
from pytest_cework.harness.sandbox import Gate, wait_until
from pytest_cework.harness.snapshot import Entry, read_files
from pytest_cework.lab import Lab

HOSTS = ("a", "b")
WORKER_PATHS = ("src/app.py", "lib/new.py")
USER_PATHS = (*WORKER_PATHS, "README.md", "notes.txt", ".env")

Worker = Literal["succeeds", "is slow", "fails", "crashes"]
Phase = Literal["out", "failed", "pinned", "committed", "abandoned"]


@dataclass
class UnitModel:
    """What the model knows about one unit."""

    unit: Unit
    path: str
    line: str
    base: str
    gate: Gate
    succeeds: bool | None  # None if its worker was killed, perhaps after it had finished
    phase: Phase = "out"
    verified: bool = False  # a check that passes has been let run on it


@dataclass
class Fold:
    """An ``integrate`` that is held inside its check."""

    host: str
    pending: Pending
    gate: Gate
    passes: bool
    files: dict[str, Entry]
    due: bool  # it must commit, as nothing has disturbed it


class World:
    """Each public method is a step of a script, and fails if the controller breaks the model."""

    def __init__(self, lab: Lab, injector: Injector) -> None:
        self.lab, self.injector, self.repo = lab, injector, lab.repo
        self.runs = {host: lab.controller.run(f"run-{host}") for host in HOSTS}
        self.work: dict[str, UnitModel] = {}
        self.fold: Fold | None = None
        self.crashed: set[str] = set()  # hosts whose runs have not been resumed since
        self.head = self.repo.head
        self.user_lines: list[str] = []
        self.counts: Counter[str] = Counter()

    def fork(self) -> World:
        other = copy.copy(self)
        other.work = {host: replace(w, unit=replace(w.unit)) for host, w in self.work.items()}
        other.crashed, other.user_lines = set(self.crashed), list(self.user_lines)
        other.counts = self.counts.copy()
        return other

    def hosts(self, *phases: Phase) -> list[str]:
        """The hosts whose latest unit is in one of ``phases``."""
        return [host for host, work in self.work.items() if work.phase in phases]

    # Hosts

    def begin(self) -> World:
        """Give each host a run, and a unit that is ready to be folded in."""
        for host, path in zip(HOSTS, WORKER_PATHS, strict=True):
            self.runs[host].init().expect("READY")
            self.dispatch(host, path, "succeeds")
        return self

    def dispatch(self, host: str, path: str, worker: Worker) -> None:
        self.counts["units"] += 1
        unit = self.runs[host].unit(f"U{self.counts['units']}")
        line, gate = f"written by {unit.id}\n", self.lab.sandbox.gate()
        script = Script().append(path, line)
        endings = {"is slow": script.wait(gate), "fails": script.exit(1), "crashes": script.crash()}
        dirty = bool(self.repo.status())
        if not self._granted(unit.prepare(endings.get(worker, script)), "PREPARED", dirty):
            return
        unit.start().expect("AUTHORING")
        self.work[host] = UnitModel(
            unit, path, line, self.head, gate, worker in ("succeeds", "is slow")
        )
        if worker == "is slow":
            gate.wait()
        else:
            self.collect(host)

    def collect(self, host: str) -> None:
        work = self.work[host]
        work.gate.open()
        reply = work.unit.wait()
        if reply.word == "INTEGRATION_PENDING":
            assert work.succeeds is not False, f"expected a failed worker to block; saw {reply}"
            work.phase = "pinned"
        elif not work.succeeds:
            reply.expect("BLOCKED")
            work.phase = "failed"
        else:
            self._granted(reply, "INTEGRATION_PENDING")
        starts = [c for c in self.lab.agents.calls if f"Unit {work.unit.id} of" in c.prompt]
        assert len(starts) == 1, f"expected one dispatch of {work.unit.id}; saw {len(starts)}"

    def integrate(self, host: str, passes: bool = True, killed_at: int | None = None) -> None:
        work = self.work[host]
        due = passes and self._may_fold(work)
        work.verified |= passes
        with self._killing(host, killed_at):
            reply = work.unit.integrate(["true" if passes else "false"])
        self._conclude(host, reply, due)

    def begin_integrate(self, host: str, passes: bool = True) -> None:
        work, gate = self.work[host], self.lab.sandbox.gate()
        due = self._may_fold(work)
        pending = work.unit.integrating(
            self.lab.agents.program(Script().wait(gate).exit(not passes))
        )
        wait_until(lambda: gate.reached or not pending.process.running)
        if gate.reached:
            self.fold = Fold(
                host, pending, gate, passes, read_files(self.repo.path), due and passes
            )
        else:
            self._conclude(host, pending.result(), due)

    def end_integrate(self) -> None:
        assert self.fold
        fold, self.fold = self.fold, None
        self.work[fold.host].verified |= fold.passes
        fold.gate.open()
        self._conclude(fold.host, fold.pending.result(), fold.due)

    def resume(self, host: str, killed_at: int | None = None) -> None:
        self.runs[host].status().expect("STATUS")
        with self._killing(host, killed_at):
            reply = self.runs[host].resume()
        if reply.word == "RESUMED" and not self.fold:
            if host in self.crashed:
                self.runs[host].recover(lambda _: reply)
            self.crashed.discard(host)
        elif reply.word and not (self.fold or self.crashed - {host} or self.edited):
            reply.expect("RESUMED")

    def abandon(self, host: str) -> None:
        work = self.work[host]
        if self._granted(work.unit.abandon(), "CLEANED"):
            self._look_at_history()
            work.phase = "committed" if work.phase == "committed" else "abandoned"

    # The user, and the machine

    def edit(self, path: str, then: Literal["", "add", "commit"] = "") -> None:
        self.counts["edits"] += 1
        line = f"typed by the user, {self.counts['edits']}\n"
        self.repo.write(path, (self.repo.read(path) or b"") + line.encode())
        self.user_lines.append(line)
        if self.fold:
            self.fold.due = False
            self.fold.files = read_files(self.repo.path)
        # Git may refuse, as it would the user: the path is ignored, or a lock is in the way.
        if then:
            self.repo.git("add", path, check=False)
        # To commit a file while it holds half a fold-in is to take the worker's line as one's own.
        if then == "commit" and not (path in WORKER_PATHS and self.unsettled):
            self.repo.git("commit", "--quiet", "--message", "By hand", "--", path, check=False)
            self.head = self.repo.head

    def stash(self) -> None:
        self.repo.git_bytes("stash", "push", "--quiet", "--include-untracked", check=False)
        # Git logs only the newest stash, so each gets a ref of the user's own.
        self.counts["stashes"] += 1
        self.repo.git_bytes("tag", f"stash-{self.counts['stashes']}", "refs/stash", check=False)

    def kill_everything(self) -> None:
        self.lab.sandbox.kill_all()
        if self.fold:
            self.counts["crashes"] += 1
            self.fold.pending.result()
            self.crashed.add(self.fold.host)
            self.fold = None
        for host in self.hosts("out"):
            if self.work[host].succeeds:
                self.work[host].succeeds = None

    def finish(self) -> None:
        """Whatever has happened, each unit lands or is abandoned, and nothing is left."""
        if self.fold:
            self.end_integrate()
        for host in sorted(self.crashed):
            self.resume(host)
        self.check()
        self.stash()
        self._resume_all()
        self._settle_units()
        left = [name for name in leftovers(self.lab) if "stash" not in name]
        assert not left, f"expected nothing to be left behind; saw {left}"

    def _resume_all(self) -> None:
        crashed = sorted(self.crashed)
        for host in crashed + crashed:  # One may have to wait for the other.
            self.resume(host)
        assert not self.crashed, (
            f"expected `resume` to converge; saw {self.lab.controller.replies[-1]}"
        )

    def _settle_units(self) -> None:
        for host in self.hosts("out"):
            self.collect(host)
        for host in self.hosts("pinned"):
            if self.work[host].base == self.head:
                self.integrate(host)
        for host in self.hosts("pinned", "failed"):
            self.abandon(host)

    # The model

    def check(self) -> None:
        """What must hold after every step."""
        self._look_at_history()
        files = read_files(self.repo.path)
        if self.fold:
            assert files == self.fold.files, "expected nobody to touch a checkout during its check"
        text = os.fsdecode(b"".join(entry.content for entry in files.values()))
        self._require_user_lines(text)
        if not self.unsettled:
            waiting = [work.line for work in self.work.values() if work.phase != "committed"]
            stray = [line for line in waiting if line in text]
            assert not stray, f"expected no uncommitted unit in the checkout; saw {stray}"

    def _require_user_lines(self, checkout_text: str) -> None:
        """Each is in the checkout, in some commit, or somewhere that the controller reported."""
        moved = [line for line in self.user_lines if line not in checkout_text]
        if not moved:
            return
        history = self.repo.git("log", "--all", "--patch", "-m", "--format=") + "\n"
        elsewhere = [line for line in moved if line not in history]
        if elsewhere:
            assert_survives(self.lab, *elsewhere)

    def _look_at_history(self) -> None:
        """A new commit is one verified unit, whole and alone, on the base it was written for."""
        if (head := self.repo.head) == self.head:
            return
        edits = self._edited_lines(self.head, head)
        work = next((w for w in self.work.values() if edits == [f"+{w.line}"]), None)
        assert work, f"expected a commit of one unit and nothing else; saw {edits}"
        name, parents = work.unit.id, self.repo.parents(head)
        assert work.phase == "pinned", f"expected no commit of {name}, which was {work.phase}"
        assert work.verified, f"expected no commit of {name}, as no check passed"
        assert parents == [self.head] == [work.base], f"expected {name} on its base; saw {parents}"
        self.head, work.phase = head, "committed"
        self.counts["commits"] += 1

    def _edited_lines(self, old: str, new: str) -> list[str]:
        """The lines that differ between two commits, each after its ``+`` or ``-``."""
        diff = self.repo.git("diff", "--unified=0", old, new).splitlines()
        signed = [line for line in diff if line.startswith(("+", "-"))]
        return [f"{line}\n" for line in signed if not line.startswith(("+++", "---"))]

    @property
    def unsettled(self) -> bool:
        return bool(self.fold or self.crashed)

    @property
    def edited(self) -> bool:
        return bool(self.user_lines and self.repo.status())

    def _may_fold(self, work: UnitModel) -> bool:
        """Whether nothing would excuse a refusal."""
        ready = work.phase == "pinned" and work.base == self.head
        return ready and not (self.unsettled or self.repo.status())

    def _granted(self, reply: Reply, word: str, excused: bool = False) -> bool:
        if reply.word != word and (excused or self.unsettled):
            reply.expect_refusal("the checkout is in use")
            return False
        return bool(reply.expect(word))

    def _conclude(self, host: str, reply: Reply, due: bool) -> None:
        work = self.work[host]
        before = work.phase
        self._look_at_history()
        if host in self.crashed and not reply.word:
            return
        if due or work.phase != before:
            reply.expect("UNIT_COMMITTED")
        if reply.word == "UNIT_COMMITTED":
            assert work.phase == "committed", f"expected a commit to go with {reply}"
        else:
            reply.expect_refusal("nothing was committed")

    @contextlib.contextmanager
    def _killing(self, host: str, point: int | None) -> Iterator[None]:
        if point is None:
            yield
            return
        injection = self.injector.strike(Fault.KILL, Point(point))
        with injection, self.lab.controller.wrapped(injection.wrap):
            yield
        if injection.fired:
            self.counts["crashes"] += 1
            self.crashed.add(host)
