"""Ask a controller many questions in one lab, rewinding it to where their histories part."""

from __future__ import annotations

from pathlib import Path

from pytest_cework.faults.rewind import Saved
from pytest_cework.lab import Lab
from pytest_cework.model import oracle, rules, survey
from pytest_cework.model.host import Host
from pytest_cework.model.states import Action, Phase, State, Verb, after
from pytest_cework.model.survey import History, Question

_WAYS_ON = (Verb.COMPLETE, Verb.INTEGRATE, Verb.CLAIM, Verb.ABANDON, Verb.VERIFY)


class Declined(Exception):
    """The controller has refused a step of the history, as the contract lets it."""


class Tour:
    """With ``exactly``, a state whose directories have been lost is built again and not copied."""

    def __init__(self, lab: Lab, blank: State, scratch: Path, *, exactly: bool) -> None:
        lab.allow()  # Each step is judged; the lab ends in no state of interest.
        lab.controller.warm_up()
        self._lab, self._scratch, self._exactly = lab, scratch, exactly
        self._host = Host(lab, blank)
        self._marks: dict[History, tuple[Saved, Host]] = {}
        self._at: History | None = None
        """The history whose state the lab is known to be in."""
        self.taken: History = ()
        """All that the lab has been through, the step that failed included."""
        self.was_going_on = False
        """Whether that step came after the question, to see if it had done harm."""
        self._mark(())

    def ask(self, question: Question) -> None:
        """Raises ``Breach`` or ``Declined``."""
        history, self.was_going_on = question.history, False
        for length in range(self._rewind(history), len(history)):
            if not self._take(history[length]):
                raise Declined
            self._mark(history[: length + 1])
        state, workers = self._host.state, self._host.workers
        is_accepted = self._take(question.action)
        if not is_accepted and self._host.workers != workers:
            raise Declined
        if self._host.state != state:
            self._mark((*history, question.action))
        elif state.has(Phase.RUNNING):  # There is no rewinding a process, so the next goes on here.
            self._at = history
        elif self._has_written(history):
            self._try_to_go_on(state)

    def _take(self, action: Action) -> bool:
        self._at, self.taken = None, (*self.taken, action)
        return oracle.step(self._host, action)

    def _mark(self, history: History) -> None:
        if self.taken == history:
            self._at = history
            if not self._host.state.has(Phase.RUNNING):
                self._marks[history] = Saved(self._lab, self._scratch), self._host.fork()

    def _rewind(self, history: History) -> int:
        """Go back as little as need be. Returns how much of the history is then done."""
        if self._at == history:
            return len(history)
        for length in range(len(history), -1, -1):
            self.taken = history[:length]
            if self.taken in self._marks:
                saved, host = self._marks[self.taken]
                self._host = host.fork()
                if saved.restore() or not self._exactly or not length:
                    break
                del self._marks[self.taken]
        return len(self.taken)

    def _has_written(self, history: History) -> bool:
        changed = self._marks[history][0].changed()
        return any(not path.is_relative_to(self._lab.sandbox.private) for path in changed)

    def _try_to_go_on(self, state: State) -> None:
        """A call that should have changed nothing has written something. See if that matters."""
        owed = [each for each in survey.possible(state) if rules.verdict(state, each).owed]
        onward = [each for each in owed if each.verb in _WAYS_ON and after(state, each) != state]
        if onward:
            self.was_going_on = True
            self._take(min(onward, key=lambda each: _WAYS_ON.index(each.verb)))
