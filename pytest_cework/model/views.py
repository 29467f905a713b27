"""Ways of looking at a question. It is worth asking if some view of it has not come up before.

A view returns what it sees, or None if it has no interest in the question.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

from pytest_cework.model import rules
from pytest_cework.model.states import FOLDS, MAIN, OPENS, USER, Action, Phase, State, Verb

View = Callable[[State, Action], Hashable | None]

_VARIANTS = (*OPENS.keys() - {Verb.AUTHOR}, *FOLDS.keys() - {Verb.INTEGRATE}, Verb.VERIFY_FAILING)
_BUILDERS = (Verb.AUTHOR, Verb.INTEGRATE, Verb.CLAIM, Verb.COMPLETE, Verb.VERIFY)
_ABOUT_COMMITS = ("R17.1", "R25.1", "R32.8", "KTD10.7", "KTD10.8", "KTD11.8")


def phases(state: State, action: Action) -> Hashable | None:
    """A main verb and the phase of each unit, whatever the rules say of them."""
    if action.verb not in MAIN:
        return None
    own, others = _own_and_others(state, action)
    return "phases", action.verb, own, *sorted(others)


def verdict(state: State, action: Action) -> Hashable | None:
    """What the rules say, in each phase of the unit and each relation to the others."""
    if not _is_telling(state, action):
        return None
    own, _ = _own_and_others(state, action)
    return "verdict", state.relation, action.verb, own, _gist(state, action)


def ground(state: State, action: Action) -> Hashable | None:
    """The same, for each way in which the commits that a step builds on have come or gone."""
    found = rules.verdict(state, action)
    bans = [each.obligation.partition("@")[0] for each in found.forbidden]
    is_decided = found.owed or (len(bans) == 1 and bans[0] in _ABOUT_COMMITS)
    if not is_decided or action.verb not in _BUILDERS:
        return None
    _, others = _own_and_others(state, action)
    is_overtaken = action.unit != USER and bool(state.units[action.unit].overtaken_by - {USER})
    commits = state.lost is not None, is_overtaken, Phase.NATIVE in others
    return "ground", state.relation, action.verb, _gist(state, action), *commits


def past(state: State, action: Action) -> Hashable | None:
    """For a lone unit: what the rules say, and how it came to be in its phase."""
    if not _is_telling(state, action):
        return None
    unit = state.units[0]
    how = unit.ended_by if rules.verdict(state, action).owed else None
    last_check = state.last_check if action.unit == USER else None
    where = unit.phase, unit.has_output, state.is_dirty
    return "past", action.verb, where, how, last_check, _gist(state, action)


def turn(state: State, action: Action) -> Hashable | None:
    """For a step that is owed in a wave: where the unit stands, and what its siblings are at."""
    is_owed = action.unit != USER and rules.verdict(state, action).owed
    if not is_owed or action.verb is Verb.ABANDON:
        return verdict(state, action)
    unit, (_, others) = state.units[action.unit], _own_and_others(state, action)
    return "turn", action, unit.phase, unit.attempts, bool(unit.overtaken_by), *others


def _own_and_others(state: State, action: Action) -> tuple[Phase | None, list[Phase]]:
    others = [unit.phase for unit in state.units]
    return None if action.unit == USER else others.pop(action.unit), others


def _gist(state: State, action: Action) -> Hashable:
    found = rules.verdict(state, action)
    return found.forbidden or found


def _is_telling(state: State, action: Action) -> bool:
    """Whether the answer could show that a controller has one rule wrong."""
    found = rules.verdict(state, action)
    if found.owed:
        return True
    if action.verb in _VARIANTS:
        return False  # to be refused, it need not differ from the plain verb
    if found.forbidden:
        return len(found.forbidden) == 1  # or another reason would hide a forgotten one
    is_plain = len(state.units) == 1 and not state.is_disturbed
    return not found.either or is_plain or state.has(Phase.CRASHED)
