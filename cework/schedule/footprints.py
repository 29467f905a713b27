"""Units that the branch's history shows as committed, though no run here recalls them (R32).

That is all there is to go by in a fresh clone, or once a run has been cleaned up.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from cework.plan import editions, plans, scope
from cework.plan.editions import Fingerprints
from cework.plan.units import Plan
from cework.protocol.errors import Refusal
from cework.protocol.text import shown
from cework.repo import objects
from cework.repo.checkout import Checkout
from cework.repo.objects import Objects
from cework.run.state import Landing
from cework.schedule.work import Work
from cework.system import secrets

MOST_COMMITS = 1000


class Footprint(NamedTuple):
    unit_id: str
    """In the plan as it is now."""
    landing: Landing
    is_unchanged: bool
    """Whether the commit's copy of the plan has the unit as it is now."""
    is_hollow: bool = False
    """Whether the commit changes none of the unit's files, or may be that of other work."""


class _Edition(NamedTuple):
    plan: Plan
    fingerprints: Fingerprints


_UNKNOWN = _Edition(Plan({}, [], []), {})


def trailer(unit_id: str, work: Work) -> str:
    """What a unit's commit message ends in."""
    return f"Unit {unit_id} of {work.path.name}."


def find(work: Work, checkout: Checkout, known: Collection[str]) -> dict[str, Footprint]:
    """The newest footprint of each unit, other than the ``known`` commits and copies of them."""
    found: dict[str, Footprint] = {}
    commits = list(_commits_with_trailers(work, checkout))
    if not commits:
        return found
    with objects.opened(checkout.common_dir) as store:
        judged = {store.stamp(commit) for commit in known if store.has(commit)}
        for unit_id, landing, message in commits:
            if store.stamp(str(landing.commit)) in judged:
                continue
            then = _plan_at(work, checkout, store, str(landing.commit))
            if footprint := _read(then.fingerprints, work.fingerprints, unit_id, landing, message):
                unit = then.plan.units.get(unit_id) or work.plan.units[footprint.unit_id]
                is_hollow = footprint.is_hollow or not _changes_any(store, landing, unit.files)
                found.setdefault(footprint.unit_id, footprint._replace(is_hollow=is_hollow))
    return found


def _changes_any(store: Objects, landing: Landing, files: tuple[str, ...]) -> bool:
    paths = [shown(path) for path in store.changes(landing.prior_head, str(landing.commit))]
    if not files:
        return bool(paths)
    return any(scope.covers(entry, path) for entry in files for path in paths)


def _commits_with_trailers(work: Work, checkout: Checkout) -> Iterator[tuple[str, Landing, str]]:
    """Each with its unit's id and its message. A squash indents the messages that it joins."""
    any_unit = re.escape(trailer("\0", work)).replace("\0", r"(\S+)")
    pattern = re.compile(rf"^ *{any_unit}$", re.MULTILINE)
    flags = (f"--max-count={MOST_COMMITS}", "--no-show-signature", "-z", "--format=%H %P%n%B")
    for record in checkout.git("log", *flags, "--ignore-missing", "HEAD", "--").split("\0"):
        ancestry, _, message = record.partition("\n")
        commit, *parents = ancestry.strip().split(" ")
        if parents:
            for unit_id in pattern.findall(message):
                yield unit_id, Landing(parents[0], commit=commit), message


def _read(
    then: Fingerprints, now: Fingerprints, unit_id: str, landing: Landing, message: str
) -> Footprint | None:
    """None, if the commit is from another plan with the same file name."""
    if not then:
        has_its_title = unit_id in now and now[unit_id].title in message.casefold()
        return Footprint(unit_id, landing, is_unchanged=False) if has_its_title else None
    ids = editions.match(then, now)
    if unit_id in ids:
        is_unchanged = then[unit_id] == now[ids[unit_id]]
        if is_unchanged or editions.is_edition(then, now, ids):
            return Footprint(ids[unit_id], landing, is_unchanged)
    name = editions.namesake(unit_id, then, now, ids)
    return Footprint(name, landing, is_unchanged=False, is_hollow=True) if name else None


def _plan_at(work: Work, checkout: Checkout, store: Objects, commit: str) -> _Edition:
    path = Path(work.source.path)
    if not path.is_relative_to(checkout.top):
        return _UNKNOWN
    return _edition(store.content(commit, bytes(path.relative_to(checkout.top))), path.name)


@functools.cache  # most of a plan's commits hold the same edition
def _edition(text: bytes, name: str) -> _Edition:
    try:
        plan = plans.parse(text, name)
    except Refusal:
        return _UNKNOWN
    return _Edition(plan, editions.fingerprints(plan, secrets.redact_text))
