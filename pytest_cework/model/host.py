"""Carry out the model's actions in a lab, through the protocol alone."""

from __future__ import annotations

import copy
import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pytest_cework.contract.outcomes import Breach
from pytest_cework.drivers.reply import Reply
from pytest_cework.drivers.runs import Run
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.fakes.script import Script
from pytest_cework.harness.repos import DEFAULT_FILES
from pytest_cework.harness.sandbox import Gate, wait_until
from pytest_cework.lab import Lab
from pytest_cework.model.states import FOLDS, NAMES, OPENS, Action, Phase, State, Verb
from pytest_cework.shapes.shape import FIXED_DATES

FILES = ("src/app.py", "src/app.py.orig", "src/app/é x.py")
"""Each unit's own. They are near misses of one another."""
SHARED = "api.txt"
USERS_FILE, USERS_EDIT = "README.md", "# Sample\n\nThe user was here.\n"

_EDITS_OF_SHARED = (
    f"{{ echo first; cat {SHARED}; }} >new; mv new {SHARED}",
    f"echo last >>{SHARED}",
    f"echo later >>{SHARED}",
)
_ENDINGS = {
    Verb.AUTHOR_FAILING: Script().fail("server-error"),
    Verb.AUTHOR_BLOCKED: Script().finish("blocked", "The database is down."),
    Verb.AUTHOR_ASKING: Script().finish("scope_expansion", "More.", requested_paths=["run.sh"]),
}


class Answer(NamedTuple):
    is_accepted: bool
    reply: Reply | None = None


def content(index: int, attempt: int | str) -> str:
    return f"{NAMES[index]} by {attempt}\n"


class Host:
    """A host with one run, which does as it is told and knows the model's state."""

    def __init__(self, lab: Lab, blank: State) -> None:
        self.lab, self.state = lab, blank
        lab.sandbox.env |= FIXED_DATES
        numbered = "".join(f"line {number}\n" for number in range(20))
        self.repo = lab.repo = lab.new_repo("repo", {**DEFAULT_FILES, SHARED: numbered})
        self.run = lab.controller.init()
        self.units = [self.run.unit(name) for name in NAMES[: len(blank.units)]]
        self.checked = lab.sandbox.private / "checked"
        """Where a check notes the units' files as it saw them."""
        self.workers = 0
        self.head = self.repo.head

    def fork(self) -> Host:
        other = copy.copy(self)
        other.units = [replace(unit) for unit in self.units]
        return other

    def take(self, action: Action) -> Answer:
        verb, index = action
        self.checked.unlink(missing_ok=True)
        if verb in OPENS:
            return self._open(verb, index)
        if verb in FOLDS:
            return self._fold(verb, index)
        answer: Answer = getattr(self, f"_{verb.name.lower()}")(index)
        return answer

    # The worker

    def gate(self, index: int, attempt: int) -> Gate:
        return Gate(self.lab.sandbox.private / f"gate-{index}-{attempt}")

    def _open(self, verb: Verb, index: int) -> Answer:
        unit, attempt = self.units[index], self.state.units[index].attempts + 1
        reply = unit.prepare(None, **self._terms(verb, index, attempt))
        if not reply.ok:
            return Answer(False, reply)
        unit.transport, unit.job_id = {}, None
        return Answer(True, reply)

    def _terms(self, verb: Verb, index: int, attempt: int) -> dict[str, object]:
        script = Script().write(FILES[index], content(index, attempt))
        if self.state.relation == "clash":
            script = script.sh(_EDITS_OF_SHARED[index])
        if verb in (Verb.PREPARE, Verb.AUTHOR_SILENT):
            script = script.wait(self.gate(index, attempt))
        title = f"Attempt {attempt} at {NAMES[index]}, to {verb}."
        self.lab.agents.script(script + _ENDINGS.get(verb, Script()), when=title)
        packet = self.lab.sandbox.private / "packet.md"
        packet.write_text(f"# {title}\n\n{self.lab.wording.packet}\n", "utf-8")
        terms: dict[str, object] = {"packet": packet, "attempt_id": f"attempt-{attempt}"}
        if self.state.relation in ("wave", "clash"):
            terms |= {"wave_id": "wave-1", "wave_position": index}
        if self.state.relation == "chain" and index:
            terms["dependency"] = NAMES[index - 1]
        return terms

    def see_through(self, action: Action) -> bool:
        """Once ``prepare`` is accepted, take the attempt as far as the action says.

        False if the controller pins the tree of a worker that asked for scope, as it may.
        """
        verb, unit = action.verb, self.units[action.unit]
        if verb is Verb.PREPARE:
            return True
        _expect(unit.start(), "AUTHORING", "R14.3")
        self.workers += 1
        if verb is Verb.AUTHOR_SILENT:
            self.gate(action.unit, self.state.units[action.unit].attempts + 1).wait()
            return True
        if not self.state.has(Phase.RUNNING):
            settle(self.lab)  # which is quicker than a controller that polls
        reply = unit.wait()
        if verb is Verb.AUTHOR:
            _expect(reply, "INTEGRATION_PENDING", "R37.1")
        elif verb is Verb.AUTHOR_ASKING and reply.ok:
            return False
        else:
            _expect(reply, "BLOCKED", "KTD11.10")
        return True

    def _start(self, index: int) -> Answer:
        unit = self.state.units[index]
        if unit.phase is not Phase.QUEUED:  # The host has forgotten that it did this.
            reply = replace(self.units[index]).start()
            self._let_strays_end()
            return Answer(reply.ok, reply)
        reply = self.units[index].start()
        if reply.ok:
            self.gate(index, unit.attempts).wait()
            self.workers += 1
        return Answer(reply.ok, reply)

    def _let_strays_end(self) -> None:
        if self.state.has(Phase.RUNNING):
            wait_until(lambda: len(self.lab.agents.calls) > self.workers, 1)
        else:
            settle(self.lab)

    def _let_finish(self, index: int) -> Answer:
        self.gate(index, self.state.units[index].attempts).open()
        settle(self.lab)
        return Answer(True)

    def _wait(self, index: int) -> Answer:
        return _by_status(self.units[index].wait())

    def _terminalize(self, index: int) -> Answer:
        return _by_status(self.units[index].terminalize())

    def _reap(self, index: int) -> Answer:
        answer = _by_status(self.units[index].reap())
        if answer.is_accepted and sum(u.phase is Phase.RUNNING for u in self.state.units) == 1:
            wait_until(lambda: not self.lab.sandbox.processes(), 10)
        return answer

    # The checkout

    def _check(self, then: str) -> list[str]:
        note = f"cat {shlex.join(FILES)} >{shlex.quote(str(self.checked))} 2>/dev/null"
        return ["sh", "-c", f"{note}; {then}"]

    def _fold(self, verb: Verb, index: int) -> Answer:
        unit = self.units[index]
        if verb is Verb.INTEGRATE:
            return _by_status(unit.integrate(self._check("true")))
        if verb is Verb.INTEGRATE_FAILING:
            return self._by_the_check(unit.integrate(self._check("false")), "R38.3")
        pending = unit.integrating(self._check("exec sleep 600"))
        wait_until(lambda: self.checked.exists() or not pending.process.running)
        if not self.checked.exists():
            return Answer(False, pending.result())
        pending.kill(group=False)
        wait_until(lambda: not self.lab.sandbox.processes(), 0.5)  # Some may end by themselves.
        self.lab.sandbox.kill_all()
        return Answer(True)

    def _by_the_check(self, reply: Reply, obligation: str) -> Answer:
        """A verb with a failing check is accepted if it gets as far as that check."""
        if reply.ok and self.checked.exists():
            raise Breach(f"expected a refusal, as the check failed; saw {reply}", obligation)
        return Answer(self.checked.exists() or reply.ok, reply)

    def _cleanup(self, index: int) -> Answer:
        return _by_status(self.units[index].call("cleanup"))

    def _abandon(self, index: int) -> Answer:
        reply = self.units[index].abandon()
        if self.state.units[index].phase is Phase.CRASHED:  # It may leave the undoing to `resume`.
            self.run.recover(lambda _: reply)
        return _by_status(reply)

    def _claim(self, index: int) -> Answer:
        reply = self.units[index].claim_fallback()
        return Answer(bool(reply.body.get("start_native")), reply)

    def _work(self, index: int) -> Answer:
        files = {FILES[index]: content(index, "the host")}
        if self.state.relation == "clash":
            files[SHARED] = f"{(self.repo / SHARED).read_text()}{NAMES[index]}\n"
        return self._commit_only(files)

    def _complete(self, index: int) -> Answer:
        return _by_status(self.units[index].complete_fallback())

    # The run

    def _status(self, _: int) -> Answer:
        return _by_status(self.run.status())

    def _resume(self, _: int) -> Answer:
        return self._resuming(Run.resume)

    def _discover(self, _: int) -> Answer:
        return self._resuming(Run.discover)

    def _resuming(self, find: Callable[[Run], Reply]) -> Answer:
        is_crashed = self.state.has(Phase.CRASHED)
        return _by_status(self.run.recover(find) if is_crashed else find(self.run))

    def _verify(self, _: int) -> Answer:
        return _by_status(self.run.verify(self._check("true")))

    def _verify_failing(self, _: int) -> Answer:
        return self._by_the_check(self.run.verify(self._check("false")), "R32.9")

    # The user

    def _edit(self, _: int) -> Answer:
        self.repo.write(USERS_FILE, USERS_EDIT)
        return Answer(True)

    def _commit(self, _: int) -> Answer:
        return self._commit_only({"notes.txt": f"On top of {self.head}\n"})

    def _reset(self, _: int) -> Answer:
        self.repo.git("update-index", "-q", "--refresh", check=False)
        self.repo.git("reset", "--quiet", "--keep", "HEAD^")
        self.head = self.repo.head
        return Answer(True)

    def _commit_only(self, files: dict[str, str]) -> Answer:
        for path, text in files.items():
            self.repo.write(path, text)
        self.repo.git("add", "--", *files, check=False)
        self.repo.git("commit", "--quiet", "--message=By hand", "--", *files, check=False)
        before, self.head = self.head, self.repo.head
        return Answer(self.head != before)  # After a crash, a stale lock may be in Git's way.


def _by_status(reply: Reply) -> Answer:
    return Answer(reply.ok, reply)


def _expect(reply: Reply, word: str, obligation: str) -> None:
    if reply.word != word:
        raise Breach(f"expected {word}; saw {reply}\n  from `{reply.command}`", obligation)
