"""What can be true of a run, what can be done to it, and what each action makes of it."""

from __future__ import annotations

import enum
from typing import Literal, NamedTuple

NAMES = ("U1", "U10", "U1-b")
"""The first is a prefix of the others, and they do not sort in their order."""
USER = -1
"""Stands for the user, where others stand for a unit."""

Relation = Literal[
    "apart",  # the units have nothing to do with each other
    "chain",  # each depends on the one before
    "wave",
    "clash",  # a wave whose units turn out to change one file
]


class Phase(enum.StrEnum):
    NEW = "new"
    QUEUED = "queued"
    RUNNING = "running"
    ENDED = "ended"  # its worker has completed, and no verb has looked since
    PINNED = "pinned"
    FAILED = "failed"
    UNDONE = "undone"  # its fold-in was rolled back
    CRASHED = "crashed"  # its fold-in was killed during the check
    ABANDONED = "abandoned"
    CLAIMED = "claimed"
    WORKED = "worked"  # the host has committed its native work, and not recorded that yet
    NATIVE = "native"
    COMMITTED = "committed"


DONE = (Phase.NATIVE, Phase.COMMITTED)
WITH_THE_HOST = (Phase.CLAIMED, Phase.WORKED)
WITH_A_WORKER = (Phase.QUEUED, Phase.RUNNING, Phase.ENDED)


class Verb(enum.StrEnum):
    """A call of the controller's, a few that go together, or something that happens beside it."""

    PREPARE = "prepare"
    START = "start"  # a worker that goes on until it is let finish
    AUTHOR = "author"  # prepare, start and wait, for a worker that completes
    AUTHOR_FAILING = "author-failing"
    AUTHOR_BLOCKED = "author-blocked"
    AUTHOR_ASKING = "author-asking"  # for more scope
    AUTHOR_SILENT = "author-silent"  # prepare and start
    LET_FINISH = "let-finish"
    WAIT = "wait"
    TERMINALIZE = "terminalize"
    REAP = "reap"
    INTEGRATE = "integrate"
    INTEGRATE_FAILING = "integrate-failing"
    INTEGRATE_KILLED = "integrate-killed"
    CLEANUP = "cleanup"
    ABANDON = "abandon"
    CLAIM = "claim-fallback"
    WORK = "work-natively"
    COMPLETE = "complete-fallback"
    STATUS = "status"
    RESUME = "resume"
    DISCOVER = "discover"
    VERIFY = "verify-run"
    VERIFY_FAILING = "verify-run-failing"
    EDIT = "user-edits"
    COMMIT = "user-commits"
    RESET = "user-resets"  # the last unit's commit away


OPENS = {
    Verb.PREPARE: Phase.QUEUED,
    Verb.AUTHOR: Phase.PINNED,
    Verb.AUTHOR_FAILING: Phase.FAILED,
    Verb.AUTHOR_BLOCKED: Phase.FAILED,
    Verb.AUTHOR_ASKING: Phase.FAILED,
    Verb.AUTHOR_SILENT: Phase.RUNNING,
}
"""The verbs that open a new attempt, and where each leaves it."""
FOLDS = {
    Verb.INTEGRATE: Phase.COMMITTED,
    Verb.INTEGRATE_FAILING: Phase.UNDONE,
    Verb.INTEGRATE_KILLED: Phase.CRASHED,
}
BY_THE_USER = (Verb.EDIT, Verb.COMMIT, Verb.RESET)
UNASKED = (*BY_THE_USER, Verb.WORK, Verb.LET_FINISH)
"""These happen without the controller."""
MAIN = (
    Verb.AUTHOR,
    Verb.INTEGRATE,
    Verb.ABANDON,
    Verb.CLAIM,
    Verb.WORK,
    Verb.COMPLETE,
    Verb.STATUS,
    Verb.RESUME,
    Verb.DISCOVER,
    Verb.VERIFY,
)
"""The verbs that move a run on, or tell of it."""
ON_THE_RUN = (Verb.STATUS, Verb.RESUME, Verb.DISCOVER, Verb.VERIFY, Verb.VERIFY_FAILING)


class Action(NamedTuple):
    verb: Verb
    unit: int = USER

    def __str__(self) -> str:
        return self.verb if self.unit == USER else f"{self.verb} {NAMES[self.unit]}"


class Unit(NamedTuple):
    phase: Phase = Phase.NEW
    attempts: int = 0
    ended_by: Verb | None = None
    """What decided its last attempt, since a controller may treat each kind of failure its way."""
    has_output: bool = False
    """Whether that attempt's workspace must still be there."""
    overtaken_by: frozenset[int] = frozenset()
    """Who has committed since that attempt began."""

    @property
    def has_result(self) -> bool:
        return self.has_output and self.ended_by is Verb.AUTHOR


class State(NamedTuple):
    relation: Relation
    units: tuple[Unit, ...]
    last_commit: int | None = None
    """Whose commit HEAD is."""
    is_dirty: bool = False
    lost: int | None = None
    """The unit whose commit the user has reset away."""
    last_check: Literal["none", "passed", "failed since"] = "none"
    """How the plan-wide check of these units went."""

    @classmethod
    def blank(cls, relation: Relation, units: int) -> State:
        return cls(relation, (Unit(),) * units)

    @property
    def is_disturbed(self) -> bool:
        return self.is_dirty or self.last_commit == USER

    def has(self, *phases: Phase) -> bool:
        return any(unit.phase in phases for unit in self.units)

    def but(self, index: int, **changes: object) -> State:
        changed = self.units[index]._replace(**changes)  # type: ignore[arg-type]
        return self._replace(units=(*self.units[:index], changed, *self.units[index + 1 :]))


def after(state: State, action: Action) -> State:
    """The state once an action has been accepted. One that is refused changes nothing."""
    verb = action.verb
    if verb is Verb.EDIT:
        return state._replace(is_dirty=True)
    if verb is Verb.COMMIT:
        return _with_a_commit(state, USER)
    if verb is Verb.RESET:
        return _with_a_commit(state, USER)._replace(lost=state.last_commit)
    if verb is Verb.STATUS:
        return state
    if _must_recover_first(state, action):
        state = recovered(state)
    if verb is Verb.VERIFY:
        return state._replace(last_check="passed")
    if verb is Verb.VERIFY_FAILING:
        return state if state.last_check == "none" else state._replace(last_check="failed since")
    if verb in (Verb.RESUME, Verb.DISCOVER):
        return _with_results_pinned(state)
    return _after_a_step(state, verb, action.unit)


def _must_recover_first(state: State, action: Action) -> bool:
    """What builds on the checkout must, and what would take a half-done fold-in's result away."""
    verb, phase = action.verb, state.units[action.unit].phase
    if verb in (Verb.ABANDON, Verb.CLEANUP):
        return phase is Phase.CRASHED
    if verb in (*OPENS, *FOLDS, Verb.CLAIM, Verb.COMPLETE):
        return phase not in DONE
    return verb in ON_THE_RUN


def recovered(state: State) -> State:
    """The state once a fold-in that was cut short has been undone."""
    for index, unit in enumerate(state.units):
        if unit.phase is Phase.CRASHED:
            return state.but(index, phase=Phase.UNDONE)
    return state


def _with_results_pinned(state: State) -> State:
    for index, unit in enumerate(state.units):
        if unit.phase is Phase.ENDED:
            state = state.but(index, phase=Phase.PINNED, ended_by=Verb.AUTHOR)
    return state


def _with_a_commit(state: State, author: int) -> State:
    for index, unit in enumerate(state.units):
        if index != author and unit.phase not in (Phase.NEW, *DONE):
            state = state.but(index, overtaken_by=unit.overtaken_by | {author})
    return state._replace(last_commit=author)


def _after_a_step(state: State, verb: Verb, index: int) -> State:
    unit = state.units[index]
    if unit.phase in DONE:
        return state.but(index, has_output=False) if verb is Verb.ABANDON else state
    if verb in OPENS:
        ended_by = None if OPENS[verb] in WITH_A_WORKER else verb
        fresh = Unit(OPENS[verb], unit.attempts + 1, ended_by, has_output=True)
        return state.but(index, **fresh._asdict())._replace(last_check="none")
    if verb is Verb.INTEGRATE:
        landed = Unit(Phase.COMMITTED, unit.attempts)
        return _with_a_commit(state.but(index, **landed._asdict()), index)
    if verb in FOLDS:
        return state.but(index, phase=FOLDS[verb], ended_by=Verb.AUTHOR)
    if verb is Verb.WORK:
        return _with_a_commit(state.but(index, phase=Phase.WORKED), index)
    if verb is Verb.COMPLETE:
        return state.but(index, phase=Phase.NATIVE, overtaken_by=frozenset())
    if verb is Verb.ABANDON:
        phase = unit.phase if unit.phase in WITH_THE_HOST else Phase.ABANDONED
        return state.but(index, phase=phase, has_output=False)
    if verb is Verb.CLAIM and unit.phase not in WITH_THE_HOST:
        return state.but(index, phase=Phase.CLAIMED)
    return _after_a_word_to_the_worker(state, verb, index)


def _after_a_word_to_the_worker(state: State, verb: Verb, index: int) -> State:
    match state.units[index].phase, verb:
        case Phase.QUEUED, Verb.START:
            return state.but(index, phase=Phase.RUNNING)
        case Phase.RUNNING, Verb.LET_FINISH:
            return state.but(index, phase=Phase.ENDED)
        case Phase.RUNNING, Verb.REAP:
            return state.but(index, phase=Phase.FAILED, ended_by=Verb.REAP)
        case Phase.ENDED, Verb.WAIT | Verb.TERMINALIZE:
            return state.but(index, phase=Phase.PINNED, ended_by=Verb.AUTHOR)
    return state
