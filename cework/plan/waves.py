"""The independence gate: which units may be authored at once, and why the others wait."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from cework.plan.scope import covers
from cework.plan.units import PlannedUnit
from cework.protocol.requests import MAX_WORKERS

MAX_COLLISIONS = 2  # after this many, the plan's Files fields have stopped being evidence

# Different files that still collide, because one tool orders or regenerates them all.
_SURFACES = {
    "lockfiles or package manifests": re.compile(
        r"""(^|/)( [^/]*[.-]lock(b|file|\.json|\.ya?ml|\.hcl)?    # yarn.lock, pnpm-lock.yaml
                 | go\.(sum|mod) | package\.(json|resolved) | npm-shrinkwrap\.json
                 | pyproject\.toml | requirements[^/]*\.txt | cargo\.toml | gemfile
        )$""",
        re.VERBOSE,
    ),
    "migrations": re.compile(
        r"""  (^|/) (migrations?|migrate|alembic) (/|$)    # their folder
            | (^|/) schema\.(rb|sql|prisma) $              # or what they add up to""",
        re.VERBOSE,
    ),
    "generated files": re.compile(
        r"""  (^|[/._]) (generated|gen|pb2?) ([/._]|$)     # gen/, api.generated.ts, user_pb2.py
            | \.(proto|snap) $""",
        re.VERBOSE,
    ),
}


class Wave(NamedTuple):
    units: list[PlannedUnit]
    serialized: dict[str, str]  # for each ready unit that was left out, why


def conflict(unit: PlannedUnit, other: PlannedUnit) -> str | None:
    """Why two units cannot share a wave, or None when nothing in the plan speaks against it."""
    reason = _must_go_alone(unit, other) or _must_go_alone(other, unit)
    if reason:
        return reason
    for resource in unit.resources:
        if resource in other.resources:
            return f"{other.id} and {unit.id} both need {resource}"
    common = next(_changed_by_both(unit, other), None)
    return f"{other.id} and {unit.id} both change {common}" if common else None


def _must_go_alone(unit: PlannedUnit, other: PlannedUnit) -> str | None:
    if other.id in unit.dependencies:
        return f"{unit.id} depends on {other.id}"
    if not unit.declared:
        return f"{unit.id} does not declare its dependencies"
    if not unit.files:
        return f"{unit.id} does not declare its files"
    return None


def _changed_by_both(unit: PlannedUnit, other: PlannedUnit) -> Iterator[str]:
    for path in unit.files:
        if any(_overlap(path, theirs) for theirs in other.files):
            yield path
    for surface in unit.shared:
        if surface in other.shared:
            yield f"the shared surface {surface}"
    for surface, pattern in _SURFACES.items():
        if _touches(unit, pattern) and _touches(other, pattern):
            yield surface


def _touches(unit: PlannedUnit, surface: re.Pattern[str]) -> bool:
    return any(surface.search(path.lower()) for path in unit.files)


def _overlap(one: str, other: str) -> bool:
    """Whether two entries of Files may include the same file."""
    one, other = one.casefold(), other.casefold()  # the same file on a default macOS volume
    if "*" not in one and "*" not in other:
        return covers(one, other) or covers(other, one)
    if _is_one_file(other):
        return covers(one, other)
    if _is_one_file(one):
        return covers(other, one)
    # A glob against a glob or a folder: only what comes before the first star is certain.
    shorter, longer = sorted([one.partition("*")[0], other.partition("*")[0]], key=len)
    return longer.startswith(shorter)


def _is_one_file(entry: str) -> bool:
    return "*" not in entry and "." in entry.rpartition("/")[2]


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
        reason = _first_conflict(unit, earlier)
        if reason:
            wave.serialized[unit.id] = reason
        else:
            wave.units.append(unit)
        earlier.append(unit)
    return wave


def _first_conflict(unit: PlannedUnit, earlier: list[PlannedUnit]) -> str | None:
    for other in earlier:
        reason = conflict(unit, other)
        if reason:
            return reason
    return None


def schedule(
    units: Iterable[PlannedUnit], done: Collection[str] = (), limit: int = MAX_WORKERS
) -> Iterator[Wave]:
    """The waves that a plan takes when nothing goes wrong."""
    finished = set(done)
    pending = [unit for unit in units if unit.id not in finished]
    while pending:
        wave = next_wave(pending, finished, limit)
        finished.update(unit.id for unit in wave.units)
        pending = [unit for unit in pending if unit.id not in finished]
        yield wave
