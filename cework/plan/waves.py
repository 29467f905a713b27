"""The independence gate: which units may be authored at once, and why the others wait."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from cework.plan.scope import covers
from cework.plan.units import PlannedUnit

MAX_WORKERS = 5
MAX_COLLISIONS = 2  # after this many, the plan's Files fields have stopped being evidence

# Different files that still collide, because one tool orders or regenerates them all.
_SURFACES = {
    "lockfiles or package manifests": (
        r"(^|/)([^/]*[.-]lock(b|file|\.json|\.ya?ml|\.hcl)?|go\.(sum|mod)|package\.(json|resolved)"
        r"|npm-shrinkwrap\.json|pyproject\.toml|requirements[^/]*\.txt|cargo\.toml|gemfile)$"
    ),
    "migrations": r"(^|/)(migrations?|migrate|alembic)(/|$)|(^|/)schema\.(rb|sql|prisma)$",
    "generated files": r"(^|[/._])(generated|gen|pb2?)([/._]|$)|\.(proto|snap)$",
}


class Wave(NamedTuple):
    units: list[PlannedUnit]
    serialized: dict[str, str]  # for each ready unit that was left out, why


def _overlap(one: str, other: str) -> bool:
    one, other = one.casefold(), other.casefold()  # the same file on a default macOS volume
    if "*" not in one and "*" not in other:
        return covers(one, other) or covers(other, one)
    for glob, plain in ((one, other), (other, one)):
        if "*" not in plain and "." in plain.rpartition("/")[2]:
            return covers(glob, plain)
    stems = sorted((each.partition("*")[0] for each in (one, other)), key=len)
    return stems[1].startswith(stems[0])


def conflict(unit: PlannedUnit, other: PlannedUnit) -> str | None:
    """Why two units cannot share a wave, or None when nothing in the plan speaks against it."""
    for each, peer in ((unit, other), (other, unit)):
        if peer.id in each.dependencies:
            return f"{each.id} depends on {peer.id}"
        if not each.declared:
            return f"{each.id} does not declare its dependencies"
        if not each.files:
            return f"{each.id} does not declare its files"
    both = f"{other.id} and {unit.id} both"
    for path in unit.files:
        if any(_overlap(path, theirs) for theirs in other.files):
            return f"{both} change {path}"
    for surface in unit.shared:
        if surface in other.shared:
            return f"{both} change the shared surface {surface}"
    for surface, pattern in _SURFACES.items():
        if all(any(re.search(pattern, p.lower()) for p in each.files) for each in (unit, other)):
            return f"{both} change {surface}"
    return None


def next_wave(
    pending: Iterable[PlannedUnit],
    done: Collection[str],
    limit: int = MAX_WORKERS,
    held: Iterable[PlannedUnit] = (),
) -> Wave:
    """The next units to start. None overtakes an earlier or ``held`` one that it conflicts with."""
    wave = Wave([], {})
    earlier = list(held)
    for unit in pending:
        if not all(need in done for need in unit.dependencies):
            continue
        if len(wave.units) == limit:
            wave.serialized[unit.id] = "the wave is full"
            break
        if reason := next(filter(None, (conflict(unit, other) for other in earlier)), None):
            wave.serialized[unit.id] = reason
        else:
            wave.units.append(unit)
        earlier.append(unit)
    return wave


def schedule(
    units: Iterable[PlannedUnit], done: Collection[str] = (), limit: int = MAX_WORKERS
) -> Iterator[Wave]:
    """The waves that a plan takes when nothing goes wrong."""
    finished = set(done)
    pending = list(units)
    while pending := [unit for unit in pending if unit.id not in finished]:
        wave = next_wave(pending, finished, limit)
        finished.update(unit.id for unit in wave.units)
        yield wave
