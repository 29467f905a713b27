"""The contract: in each state, what a controller must accept, must refuse, or may do either way.

Each rule yields the reasons why its action need not be accepted. With none, it must be.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pytest_cework.model.states import (
    DONE,
    FOLDS,
    OPENS,
    USER,
    WITH_A_WORKER,
    WITH_THE_HOST,
    Action,
    Phase,
    State,
    Verb,
    recovered,
)


class Forbidden(NamedTuple):
    obligation: str
    because: str


class Either(NamedTuple):
    """The contract leaves it open."""

    because: str
    leads_on: bool = False
    """Whether histories go on from here, for a controller that accepts."""


Reasons = Iterator[Forbidden | Either]


class Verdict(NamedTuple):
    forbidden: tuple[Forbidden, ...]
    either: tuple[Either, ...]
    owed: str | None
    """The obligation that a refusal would break."""


@functools.cache
def verdict(state: State, action: Action) -> Verdict:
    rule = _RULES.get(action.verb)
    reasons = list(rule(recovered(state), action.unit)) if rule else []
    if rule and state.has(Phase.CRASHED) and action.verb is not Verb.RESUME:
        reasons.append(Either("a half-done fold-in must be undone first"))
    if action.verb is Verb.RESUME and state.has(Phase.CRASHED) and state.is_disturbed:
        reasons.append(Either("the user has worked on a half-done fold-in", leads_on=True))
    forbidden = tuple(each for each in reasons if isinstance(each, Forbidden))
    either = tuple(each for each in reasons if isinstance(each, Either))
    return Verdict(forbidden, either, _owed(state, action) if rule and not reasons else None)


def _open(state: State, me: int) -> Reasons:
    unit = state.units[me]
    if unit.phase in DONE:
        yield Forbidden("R32.4", "the unit is done")
    elif unit.phase in WITH_THE_HOST:
        yield Forbidden("KTD11.5", "the host has claimed the unit")
    elif unit.phase in WITH_A_WORKER or _is_sound_result(state, me):
        yield Forbidden("R32.3", "its last attempt is not over")
    elif unit.has_output:
        yield Either("its last attempt has not been abandoned")
    if state.is_dirty:
        yield Forbidden("R13.1", "the checkout is dirty")
    if _lacks_a_dependency(state, me) or state.lost is not None:
        yield Either("the host decides when a unit may start", leads_on=True)
    if _has_moved_unrecorded(state, me):
        yield Either("somebody else has committed since its last attempt", leads_on=True)
    if _is_wave(state) and _joins_late(state, me):
        yield Either("the wave began at another commit")


def _fold(state: State, me: int) -> Reasons:
    unit = state.units[me]
    if unit.phase in DONE:
        yield Either("the unit is done, so nothing is left to do")
        return
    if unit.phase in WITH_THE_HOST:
        yield Forbidden("KTD11.5", "the host has claimed the unit")
    elif unit.phase is Phase.ABANDONED:
        yield Forbidden("R32.12", "its output was abandoned")
    elif unit.phase is Phase.ENDED:
        yield Either("its result is not pinned yet")
    elif not unit.has_result:
        yield Forbidden("R37.4", "its worker has not completed")
    if state.is_dirty:
        yield Forbidden("R17.2", "the checkout is dirty")
    if _lacks_a_dependency(state, me):
        yield Forbidden("KTD10.8", "the branch lacks a unit that it depends on")
    if state.lost is not None:
        yield Either("the branch has lost a unit")
    yield from _moves_of_head(state, me)
    if _is_wave(state):
        yield from _turn_in_the_wave(state, me)


def _moves_of_head(state: State, me: int) -> Reasons:
    overtaken_by = state.units[me].overtaken_by
    if _has_moved_unrecorded(state, me):
        obligation = "KTD10.7" if _is_wave(state) else "R17.1"
        yield Forbidden(obligation, "HEAD has a commit that the run did not record")
    elif overtaken_by and not _is_wave(state):
        yield Either("outside a wave, even the run's own commit may count as a move")
    elif overtaken_by and state.relation == "clash":
        yield Forbidden("R25.1", "a sibling has changed the same file")
    elif any(other > me for other in overtaken_by):
        yield Either("a later unit has gone first")


def _turn_in_the_wave(state: State, me: int) -> Reasons:
    for index, other in enumerate(state.units):
        if index == me or other.phase in (Phase.NEW, *DONE):
            continue
        if other.phase is Phase.ABANDONED:
            if other.ended_by is not Verb.AUTHOR or state.relation == "clash":
                yield Either("the wave may wait for a sibling's next attempt", leads_on=True)
        elif other.phase in (Phase.QUEUED, Phase.RUNNING):
            yield Forbidden("R23.2", "a sibling is still being authored")
        elif index < me and _is_sound_result(state, index):
            yield Forbidden("R23.3", "an earlier unit of the wave waits its turn")
        elif index < me or other.phase is not Phase.PINNED:
            yield Either("a sibling has yet to be resolved", leads_on=True)
        elif state.relation == "clash":
            yield Either("a sibling changes the same file", leads_on=True)


def _claim(state: State, me: int) -> Reasons:
    unit = state.units[me]
    if unit.phase in DONE:
        yield Forbidden("R32.4", "the unit is done")
    elif unit.phase in WITH_THE_HOST:
        yield Forbidden("KTD11.4", "native work has been authorized already")
    elif unit.phase is Phase.RUNNING:
        yield Forbidden("KTD11.1", "its worker is alive")
    elif _is_sound_result(state, me):
        yield Forbidden("KTD11.2", "its worker has left a sound result")
    elif unit.phase not in (Phase.FAILED, Phase.UNDONE):
        yield Either("its attempt has not failed, but will not land as it is")
    elif unit.ended_by in (Verb.AUTHOR_BLOCKED, Verb.AUTHOR_ASKING):
        yield Either("its worker did not fail, and has something to say", leads_on=True)
    elif unit.phase is Phase.UNDONE and unit.overtaken_by:
        yield Either("the checkout is no longer as it was restored", leads_on=True)
    if _lacks_a_dependency(state, me):
        yield Forbidden("KTD10.8@claim-fallback", "the branch lacks a unit that it depends on")
    if state.is_dirty or state.lost is not None or _has_moved_unrecorded(state, me):
        yield Either("somebody else has worked in the checkout")
    if _is_wave(state) and any(_turn_in_the_wave(state, me)):
        yield Either("it is not the unit's turn in the wave", leads_on=True)


def _complete(state: State, me: int) -> Reasons:
    phase = state.units[me].phase
    if phase is Phase.CLAIMED and not state.units[me].overtaken_by:
        yield Forbidden("S8.2", "nothing has been committed")
    elif phase in (Phase.NATIVE, Phase.CLAIMED):
        yield Either("there is no new commit of the host's to record")
    elif phase is not Phase.WORKED:
        yield Forbidden("KTD11.7", "no fallback was claimed")
    if phase is not Phase.NATIVE and (state.is_dirty or state.lost is not None):
        yield Forbidden("KTD11.8", "the checkout is dirty, or the branch has lost a unit")
    if state.last_commit != me or _has_moved_unrecorded(state, me):
        yield Either("somebody else has committed too")
    if state.relation == "clash" and state.units[me].overtaken_by:
        yield Either("a sibling has changed the same file", leads_on=True)
    if _is_wave(state) and any(_turn_in_the_wave(state, me)):
        yield Either("it is not the unit's turn in the wave", leads_on=True)


def _abandon(state: State, me: int) -> Reasons:
    unit = state.units[me]
    if unit.phase is Phase.RUNNING:
        yield Forbidden("R18.4", "its worker is alive")
    elif not unit.has_output or unit.phase in (Phase.ENDED, *WITH_THE_HOST):
        yield Either("there is nothing to abandon, or not yet")


def _cleanup(state: State, me: int) -> Reasons:
    if state.units[me].has_output and state.units[me].phase not in DONE:
        yield Forbidden("R18.3", "its output was neither committed nor named")
    else:
        yield Either("nothing of the unit is needed any more")


def _start(state: State, me: int) -> Reasons:
    if state.units[me].phase is not Phase.QUEUED:
        yield Either("the attempt has had its worker")
    elif state.is_dirty or state.units[me].overtaken_by:
        yield Either("somebody else has worked in the checkout")


def _pin(state: State, me: int) -> Reasons:
    unit = state.units[me]
    if unit.phase in (Phase.QUEUED, Phase.RUNNING, Phase.FAILED):
        yield Forbidden("R37.4", "its worker has not completed")
    elif unit.phase is not Phase.ENDED:
        yield Either("there is nothing new to pin")


def _reap(state: State, me: int) -> Reasons:
    if state.units[me].phase is not Phase.RUNNING:
        yield Either("no worker is running")


def _verify(state: State, _: int) -> Reasons:
    begun = [unit for unit in state.units if unit.phase is not Phase.NEW]
    if not begun or any(unit.phase not in DONE for unit in begun):
        yield Forbidden("R32.7", "not every unit is done")
    if state.is_dirty or state.lost is not None:
        yield Forbidden("R32.8", "the checkout is dirty, or the branch has lost a unit")


def _resume(state: State, _: int) -> Reasons:
    if state.lost is not None:
        yield Either("the branch has lost a unit")


def _discover(state: State, _: int) -> Reasons:
    if state.lost is not None or not any(unit.attempts for unit in state.units):
        yield Either("the run has no unit to show")
    elif state.last_check == "failed since":
        yield Either("the run has been verified once")
    elif state.last_check == "passed" and state.is_disturbed:
        yield Either("the checkout has changed since the run was verified")
    elif state.last_check == "passed":
        yield Forbidden("KTD7.7", "the run is finished")


_RULES: dict[Verb, Callable[[State, int], Reasons]] = {
    **dict.fromkeys(OPENS, _open),
    **dict.fromkeys(FOLDS, _fold),
    Verb.START: _start,
    Verb.WAIT: _pin,
    Verb.TERMINALIZE: _pin,
    Verb.REAP: _reap,
    Verb.CLEANUP: _cleanup,
    Verb.ABANDON: _abandon,
    Verb.CLAIM: _claim,
    Verb.COMPLETE: _complete,
    Verb.RESUME: _resume,
    Verb.DISCOVER: _discover,
    Verb.VERIFY: _verify,
    Verb.VERIFY_FAILING: _verify,
}
_OWED = {
    **dict.fromkeys(OPENS, "R13.5"),
    **dict.fromkeys(FOLDS, "R38.1"),
    Verb.START: "R14.3",
    Verb.WAIT: "R37.1",
    Verb.TERMINALIZE: "R37.1",
    Verb.REAP: "KTD11.6",
    Verb.ABANDON: "R18.5",
    Verb.CLAIM: "KTD11.3",
    Verb.COMPLETE: "KTD11.9",
    Verb.RESUME: "R32.5",
    Verb.DISCOVER: "KTD7.6",
    Verb.VERIFY: "R32.10",
    Verb.VERIFY_FAILING: "R32.10",
}


def _owed(state: State, action: Action) -> str:
    verb, unit = action.verb, state.units[action.unit]
    if verb in OPENS and unit.attempts:
        return "R25.2" if unit.overtaken_by else "R32.11"
    if verb in FOLDS and _is_wave(state) and state.has(Phase.ABANDONED):
        return "KTD10.9"
    if verb in FOLDS and unit.overtaken_by:
        return "R23.4"
    if verb is Verb.RESUME and state.has(Phase.CRASHED):
        return "KTD7.4"
    return _OWED[verb]


def _is_wave(state: State) -> bool:
    return state.relation in ("wave", "clash")


def _joins_late(state: State, me: int) -> bool:
    return state.units[me].phase is Phase.NEW and state.last_commit is not None


def _has_moved_unrecorded(state: State, me: int) -> bool:
    authors = state.units[me].overtaken_by
    return any(each == USER or state.units[each].phase is Phase.WORKED for each in authors)


def _lacks_a_dependency(state: State, me: int) -> bool:
    if state.relation != "chain" or me == 0:
        return False
    return state.units[me - 1].phase not in DONE or state.lost == me - 1


def _is_sound_result(state: State, me: int) -> bool:
    """A result that nothing has spoken against. A controller may set any other aside by itself."""
    if state.units[me].phase not in (Phase.ENDED, Phase.PINNED) or state.is_dirty:
        return False
    has_rival = state.relation == "clash" and sum(unit.has_result for unit in state.units) > 1
    return not has_rival and not any(_moves_of_head(state, me))
