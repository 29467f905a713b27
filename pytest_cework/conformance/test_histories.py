"""A controller against the model of the contract: in each state, each thing that a host can ask."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

import hypothesis
import pytest
from hypothesis import strategies as st

from pytest_cework import Labs
from pytest_cework.conformance.plugin import Tally
from pytest_cework.contract.outcomes import Breach, Unreached
from pytest_cework.faults import copies
from pytest_cework.model import oracle, replay, survey
from pytest_cework.model.replay import Failure
from pytest_cework.model.states import Relation, State, after
from pytest_cework.model.survey import SCOPES, History, Question, Scope
from pytest_cework.model.tour import Declined, Tour
from pytest_cework.runner.parts import Parts

# A tour forks the controller all the same. The lab that shows a failure again does not.
pytestmark = [pytest.mark.clause(*oracle.OBLIGATIONS), pytest.mark.cold]

DEEP_SHARDS = 20
_confirmed: Counter[object] = Counter()
"""How often this process has shown each kind of failure again. A few times is enough."""


class Examiner:
    """Puts questions to the controller, each as a part of the test."""

    def __init__(
        self, labs: Labs, scope: Scope, parts: Parts, scratch: Path, stack: contextlib.ExitStack
    ) -> None:
        self.labs, self.scope, self.parts = labs, scope, parts
        self.blank = State.blank(scope.relation, scope.units)
        self.counts = Counter({"asked": 0, "behind an optional step": 0, "not shown again": 0})
        self._scratch, self._stack = scratch, stack
        self._dead_ends: dict[History, Exception] = {}

    @functools.cached_property
    def _tour(self) -> Tour:
        exactly = copies.are_noticed(self.labs)
        lab = self._stack.enter_context(self.labs.open())
        self._stack.callback(lab.sandbox.kill_all)
        return Tour(lab, self.blank, self._scratch, exactly=exactly)

    def put(self, questions: Iterable[Question]) -> None:
        for question in questions:
            state = functools.reduce(after, question.history, self.blank)
            name, at_stake = self._name(question.steps), oracle.at_stake(state, question.action)
            if not self.parts.are_wanted(name, *at_stake):
                continue
            try:
                with self.parts.judge(name, *at_stake):
                    self._put(question)
                self.counts["asked"] += 1
            except Declined:
                self.counts["behind an optional step"] += 1

    def _name(self, history: History) -> str:
        return f"{self.scope.name}: {', '.join(map(str, history))}"

    def _put(self, question: Question) -> None:
        for history, dead_end in self._dead_ends.items():
            if question.history[: len(history)] == history:
                raise dead_end
        try:
            self._tour.ask(question)
        except Declined as declined:
            self._dead_ends[self._tour.taken] = declined
            raise
        except Breach as breach:
            self._report(question, Failure(self._tour.taken, breach))

    def _report(self, question: Question, suspected: Failure) -> None:
        is_earlier = len(suspected.history) <= len(question.history)
        name = self._name(suspected.history if is_earlier else question.steps)
        failure = suspected if self.parts.is_known(name) else self._confirm(suspected)
        if failure and self._tour.was_going_on:  # The fault is the idle call's, and not the next's.
            failure = failure._replace(breach=Breach(str(failure.breach), "S5.2"))
        if failure is None:  # The rewinding had misled the controller, so a new lab decides.
            self.counts["not shown again"] += 1
            failure = replay.replay(self.labs, self.blank, question.steps)
            if failure:
                raise replay.with_script(self.blank, failure)
        elif is_earlier:
            stop = Unreached(self.parts.id_of(name), replay.with_script(self.blank, failure))
            self._dead_ends[suspected.history] = stop
            raise stop
        else:
            raise replay.with_script(self.blank, failure)

    def _confirm(self, suspected: Failure) -> Failure | None:
        kind = suspected.breach.obligations, suspected.history[-1].verb
        if _confirmed[kind] >= 3:
            return suspected
        failure = replay.replay(self.labs, self.blank, suspected.history)
        if failure and not _confirmed[kind]:
            failure = replay.shrink(self.labs, self.blank, failure)
        _confirmed[kind] += failure is not None
        return failure


@pytest.fixture
def examiner(
    cework_labs: Labs, scope: Scope, parts: Parts, tmp_path: Path, tally: Tally
) -> Iterator[Examiner]:
    parts.leave_out_parameters()
    with contextlib.ExitStack() as stack:
        examiner = Examiner(cework_labs, scope, parts, tmp_path, stack)
        yield examiner
    tally("Questions of the model", scope.name, **examiner.counts)


def shards(count: int | None = None) -> pytest.MarkDecorator:
    cases = [
        pytest.param(scope, number, id=f"{scope.name}-{number + 1}")
        for scope in SCOPES
        for number in range(count or scope.shards)
    ]
    return pytest.mark.parametrize(("scope", "number"), cases)


@shards()
def test_model(examiner: Examiner, scope: Scope, number: int) -> None:
    """The reply is one that the contract allows, and Git and the ledger are as it says."""
    examiner.put(survey.shard(survey.distinct_questions()[scope], number, of=scope.shards))


@pytest.mark.deep
@shards(DEEP_SHARDS)
def test_whole_model(examiner: Examiner, scope: Scope, number: int) -> None:
    """So it is for the questions that differ from others only in what no rule looks at."""
    rest = {question for _, question in survey.every_question(scope)}
    rest.difference_update(survey.distinct_questions()[scope])
    examiner.put(survey.shard(rest, number, of=DEEP_SHARDS))


@st.composite
def histories(draw: st.DrawFn, state: State) -> History:
    """Two steps in three move the run on. The others are any call at all."""
    history = []
    for number in range(30):
        actions = list(survey.possible(state))
        onward = [a for a in actions if survey.leads_on(state, a) and after(state, a) != state]
        action = draw(st.sampled_from(onward if onward and number % 3 else actions))
        history.append(action)
        if action in onward:
            state = after(state, action)
    return tuple(history)


@pytest.mark.deep
@pytest.mark.parametrize("relation", get_args(Relation))
def test_long_histories(
    cework_labs: Labs, parts: Parts, pytestconfig: pytest.Config, relation: Relation
) -> None:
    """So it is in long histories of three units, with any verb at any time."""
    blank, failures = State.blank(relation, 3), list[Failure]()

    @hypothesis.seed(pytestconfig.option.seed)
    @hypothesis.settings(
        max_examples=50,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(histories(blank))
    def explore(history: History) -> None:
        if not failures and (failure := replay.replay(cework_labs, blank, history)):
            failures.append(failure)

    explore()
    with parts.judge("any order", "S5.2"):
        for failure in failures:
            raise replay.with_script(blank, replay.shrink(cework_labs, blank, failure))
