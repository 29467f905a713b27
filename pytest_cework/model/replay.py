"""Show a failure again in a new lab, with no rewinding, and shrink its history."""

from __future__ import annotations

from typing import NamedTuple

from pytest_cework.contract.outcomes import Breach
from pytest_cework.lab import Labs
from pytest_cework.model import oracle, survey
from pytest_cework.model.host import Host
from pytest_cework.model.states import State
from pytest_cework.model.survey import History


class Failure(NamedTuple):
    history: History
    """It ends in the step that failed."""
    breach: Breach


def replay(labs: Labs, blank: State, history: History, *, keep: bool = False) -> Failure | None:
    """The first step that fails, if one does before the controller takes another way."""
    with labs.open() as lab:
        lab.allow()
        host = Host(lab, blank)
        try:
            for length, action in enumerate(history, 1):
                if action not in survey.possible(host.state):
                    break
                try:
                    oracle.step(host, action)
                except Breach as breach:
                    lab.failed = keep
                    seen = f"{breach}\nkept at {lab.sandbox.root}" if keep else str(breach)
                    return Failure(history[:length], Breach(seen, *breach.obligations))
        finally:
            lab.sandbox.kill_all()
    return None


def shrink(labs: Labs, blank: State, failure: Failure) -> Failure:
    """Leave out each step that the same breach can do without, from the last to the first."""
    for index in reversed(range(len(failure.history) - 1)):
        shorter = (*failure.history[:index], *failure.history[index + 1 :])
        if index < len(shorter) and survey.could_happen(blank, shorter):
            found = replay(labs, blank, shorter)
            if found and found.breach.obligations == failure.breach.obligations:
                failure = found
    return replay(labs, blank, failure.history, keep=True) or failure


def with_script(blank: State, failure: Failure) -> Breach:
    script = [f"# units: {len(blank.units)}, {blank.relation}", *map(str, failure.history)]
    return Breach(str(failure.breach), *failure.breach.obligations, script=script)
