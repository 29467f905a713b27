"""Every state that the model can reach, a shortest history to each, and what to ask there."""

from __future__ import annotations

import functools
import heapq
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from pytest_cework.model import rules, views
from pytest_cework.model.states import (
    BY_THE_USER,
    DONE,
    MAIN,
    ON_THE_RUN,
    OPENS,
    UNASKED,
    USER,
    Action,
    Phase,
    Relation,
    State,
    Verb,
    after,
)
from pytest_cework.model.views import View

History = tuple[Action, ...]


def possible(state: State) -> Iterator[Action]:
    """All that a host could type, or that could happen, whether or not it is allowed."""
    for index in range(len(state.units)):
        for verb in Verb:
            if verb not in (*ON_THE_RUN, *BY_THE_USER) and _can_be_spelled(state, verb, index):
                yield Action(verb, index)
    yield from map(Action, ON_THE_RUN)
    if not state.is_dirty:
        yield Action(Verb.EDIT)
    if state.last_commit != USER:
        yield Action(Verb.COMMIT)
    if _can_be_reset(state):
        yield Action(Verb.RESET)


def _can_be_spelled(state: State, verb: Verb, index: int) -> bool:
    phase = state.units[index].phase
    if phase is Phase.NEW:
        return verb in OPENS
    if verb is Verb.LET_FINISH:
        return phase is Phase.RUNNING
    if verb is Verb.WORK:
        return phase is Phase.CLAIMED and not state.has(Phase.CRASHED, Phase.WORKED)
    if verb is Verb.INTEGRATE_KILLED:  # which would take a sibling's worker with it
        return not state.has(Phase.RUNNING, Phase.CRASHED)
    if verb is Verb.WAIT:
        return phase is Phase.ENDED
    if verb in (Verb.ABANDON, Verb.REAP):  # a queued unit has no job to name
        return phase is not Phase.QUEUED
    return True


def _can_be_reset(state: State) -> bool:
    last = state.last_commit
    if last is None or last == USER or state.lost is not None or state.has(Phase.CRASHED):
        return False
    return state.units[last].phase in DONE


class Scope(NamedTuple):
    """A part of the model that is explored to its end."""

    name: str
    relation: Relation
    units: int
    admits: Callable[[State, Action], bool]
    views: tuple[View, ...]
    """By which a default run chooses among its questions."""
    shards: int = 1
    """How many tests share it, so that several processes can."""


def _is_plain(state: State) -> bool:
    """No worker has failed in an unusual way, and no unit has been tried twice."""
    usual = (None, Verb.AUTHOR, Verb.AUTHOR_FAILING)
    return all(unit.attempts < 2 and unit.ended_by in usual for unit in state.units)


def _any_verb(state: State, action: Action) -> bool:
    """One unit, with at most one retry and one act of the user's."""
    verb, unit = action.verb, state.units[0]
    if verb in BY_THE_USER:
        return _is_plain(state) and not state.is_disturbed and unit.phase is not Phase.NEW
    if verb in OPENS and unit.attempts:
        return verb is Verb.AUTHOR and unit.attempts == 1
    if state.is_disturbed or not _is_plain(state):
        return verb in MAIN or verb in (Verb.WAIT, Verb.LET_FINISH)
    return True


def _two_units(state: State, action: Action) -> bool:
    """The main verbs on both, with each first attempt ending in any of four ways."""
    verb, unit = action.verb, state.units[action.unit]
    if action.unit == 1 and state.units[0].phase is Phase.NEW:
        return False
    if verb in OPENS:
        firsts = (Verb.AUTHOR, Verb.AUTHOR_FAILING, Verb.AUTHOR_SILENT)
        return verb in firsts if not unit.attempts else verb is Verb.AUTHOR and unit.attempts == 1
    return verb in MAIN or (verb is Verb.INTEGRATE_FAILING and unit.attempts == 1)


def _in_turn(state: State, action: Action) -> bool:
    """Each unit is authored, and then each in its turn is brought to an end in some way."""
    verb, unit = action.verb, state.units[action.unit]
    if action.unit == USER:
        return verb is Verb.VERIFY
    earlier = state.units[: action.unit]
    if unit.phase is Phase.NEW:
        is_next = all(other.phase is not Phase.NEW for other in earlier)
        may_fail = action.unit < 2 and not state.has(Phase.FAILED)
        return is_next and (verb is Verb.AUTHOR or (may_fail and verb is Verb.AUTHOR_FAILING))
    if state.has(Phase.NEW) or any(
        other.phase not in (*DONE, Phase.ABANDONED) for other in earlier
    ):
        return False
    return _leads_to_an_end(state, action)


def _leads_to_an_end(state: State, action: Action) -> bool:
    ways = {
        Phase.PINNED: (Verb.INTEGRATE,),
        Phase.FAILED: (Verb.CLAIM, Verb.ABANDON),
        Phase.ABANDONED: (Verb.AUTHOR,),
        Phase.CLAIMED: (Verb.WORK,),
        Phase.WORKED: (Verb.COMPLETE,),
    }
    return action.verb in ways.get(state.units[action.unit].phase, ())


def _with_the_user(state: State, action: Action) -> bool:
    """Two units on their way to an end, and one act of the user's or one crash."""
    verb, unit = action.verb, state.units[action.unit]
    is_upset = state.is_disturbed or state.has(Phase.CRASHED, Phase.UNDONE)
    if verb in BY_THE_USER or verb is Verb.INTEGRATE_KILLED:
        return not is_upset
    if action.unit == USER:
        return is_upset and verb in MAIN
    if unit.phase is Phase.NEW:
        is_next = action.unit == 0 or state.units[0].phase is not Phase.NEW
        return is_next and verb in (Verb.AUTHOR, Verb.AUTHOR_FAILING)
    return unit.attempts == 1 and (verb in MAIN if is_upset else _leads_to_an_end(state, action))


SCOPES = [
    Scope("one", "apart", 1, _any_verb, (views.past,), shards=5),
    Scope("wave", "wave", 2, _two_units, (views.phases, views.turn, views.ground), shards=14),
    Scope("apart", "apart", 2, _two_units, (views.phases, views.verdict, views.ground)),
    Scope("chain", "chain", 2, _two_units, (views.phases, views.verdict, views.ground)),
    Scope("clash", "clash", 2, _two_units, (views.phases, views.verdict, views.ground)),
    Scope("upset-wave", "wave", 2, _with_the_user, (views.verdict, views.ground), shards=2),
    Scope("upset-chain", "chain", 2, _with_the_user, (views.verdict, views.ground)),
    Scope("three", "wave", 3, _in_turn, (views.turn,), shards=2),
]


def leads_on(state: State, action: Action) -> bool:
    verdict = rules.verdict(state, action)
    return not verdict.forbidden and all(each.leads_on for each in verdict.either)


def reachable(scope: Scope) -> dict[State, History]:
    """Each state, by the shortest of the histories that ask for the fewest optional steps."""
    found: dict[State, History] = {}
    ties = itertools.count()
    waiting: list[tuple[int, int, int, State, History]] = []
    waiting.append((0, 0, next(ties), State.blank(scope.relation, scope.units), ()))
    while waiting:
        options, length, _, state, history = heapq.heappop(waiting)
        if state in found:
            continue
        found[state] = history
        for action in possible(state):
            if scope.admits(state, action) and leads_on(state, action):
                cost = options + bool(rules.verdict(state, action).either), length + 1, next(ties)
                heapq.heappush(waiting, (*cost, after(state, action), (*history, action)))
    return found


class Question(NamedTuple):
    """An action to try after a history."""

    history: History
    action: Action

    @property
    def steps(self) -> History:
        return (*self.history, self.action)


def every_question(scope: Scope) -> Iterator[tuple[State, Question]]:
    """Each pair of a reachable state and a call, the shortest histories first."""
    for state, history in reachable(scope).items():
        for action in possible(state):
            if action.verb not in UNASKED and scope.admits(state, action):
                yield state, Question(history, action)


@functools.cache
def distinct_questions() -> dict[Scope, list[Question]]:
    """The first question for each thing that a view sees."""
    seen: set[Hashable] = {None}
    chosen: dict[Scope, list[Question]] = {scope: [] for scope in SCOPES}
    for scope in SCOPES:
        for state, question in every_question(scope):
            if new := {view(state, question.action) for view in scope.views} - seen:
                seen |= new
                chosen[scope].append(question)
    return chosen


def shard(questions: Iterable[Question], number: int, of: int) -> list[Question]:
    """A share of the questions, in an order in which each is a few steps from the one before."""
    ordered = sorted(questions)
    return ordered[len(ordered) * number // of : len(ordered) * (number + 1) // of]


def could_happen(blank: State, history: History) -> bool:
    """Whether each step is possible after those before it."""
    state = blank
    for action in history:
        if action not in possible(state):
            return False
        state = state if rules.verdict(state, action).forbidden else after(state, action)
    return True
