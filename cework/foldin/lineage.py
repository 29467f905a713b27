"""How HEAD has moved under a unit, and which of those moves the run knows of (R17, AE14)."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from cework.foldin import history
from cework.run.runs import Run
from cework.run.state import Landing, Unit


class Lineage(NamedTuple):
    """The way that HEAD has come since a unit's base, as far as the run can account for it."""

    heads: list[str]
    overtakers: list[Landing]
    """The commits of other units on that way."""


def of(run: Run, unit: Unit) -> Lineage:
    """Only moves that were accepted count, and under a wave the run's own commits."""
    own = [other.landing for other in run.manifest.units.values() if unit.wave]
    landings = {
        each.prior_head: each for each in own if each and each.commit not in (None, each.prior_head)
    }
    moves = dict(run.manifest.accepted_moves)
    found = Lineage([unit.attempt.base], [])
    while True:
        head = found.heads[-1]
        if head in landings:
            landing = landings.pop(head)
            found.overtakers.append(landing)
            found.heads.append(str(landing.commit))
        elif head in moves:
            found.heads.append(moves.pop(head))
        else:
            return found


def accept(run: Run, units: Iterable[Unit], head: str) -> None:
    """Let these units be merged onto a HEAD that somebody else moved. The caller saves the run."""
    history.require_commits(run, head)
    for unit in units:
        known = of(run, unit).heads[-1]
        if known != head:
            run.manifest.accepted_moves[known] = head
