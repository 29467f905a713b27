"""What earlier runs of a plan have committed, so that no new run does it again (R32)."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from cework.foldin import history
from cework.plan import editions
from cework.repo.checkout import Checkout, Place
from cework.run import discovery
from cework.run.runs import Run
from cework.run.state import Landing, Manifest
from cework.schedule import footprints
from cework.schedule.work import Work


class Inheritance(NamedTuple):
    """Units of the plan as it is now, by their present ids."""

    sure: dict[str, Landing]
    """The same unit, and HEAD holds its commit."""
    reworded: dict[str, Landing]
    """HEAD holds its commit, but its text has been edited since."""
    unclear: set[str]
    """Its commit has been pruned, or may be that of other work with its id and its files."""
    vanished: set[str]
    """It was committed, but has since been written over."""
    dropped: set[str]
    """It was committed, but has since been reset away or reverted."""

    @property
    def probably_done(self) -> set[str]:
        return self.reworded.keys() - self.sure.keys()

    @property
    def probably_undone(self) -> set[str]:
        return (self.vanished | self.unclear) - self.sure.keys() - self.probably_done

    @property
    def gone(self) -> set[str]:
        return self.dropped - self.sure.keys() - self.probably_done - self.probably_undone

    def add(self, name: str, landing: Landing, trace: history.Trace, *, is_same: bool) -> None:
        if trace.fate == "unclear":
            self.unclear.add(name)
        elif trace.fate == "vanished":
            self.vanished.add(name)
        elif trace.fate == "dropped":
            self.dropped.add(name)
        else:
            kind = self.sure if is_same else self.reworded
            kind[name] = structs.replace(landing, rewritten=trace.commit)


def runs_of(work: Work, place: Place) -> list[Run]:
    """The repository's runs of this work, in any edition, checkout or branch. Oldest first."""
    return [run for run in discovery.of_repository(place) if _is_of(run.manifest, work, place)]


def _is_of(manifest: Manifest, work: Work, place: Place) -> bool:
    if manifest.source.kind != work.source.kind:
        return False
    if manifest.source.digest == work.source.digest:
        return True
    if work.is_brief:
        return False
    path = Path(manifest.source.path)
    if path.is_relative_to(manifest.place.top):
        path = place.top / path.relative_to(manifest.place.top)
    if str(path) == work.source.path:
        return True
    was_renamed = not path.exists() and bool(manifest.fingerprints)
    return was_renamed and is_edition(manifest, work)


def new_ids(manifest: Manifest, work: Work) -> dict[str, str]:
    """What each unit of a run is called in the plan now, as far as its text shows."""
    if manifest.source.digest == work.source.digest:
        return {name: name for name in work.plan.units}
    return editions.match(manifest.fingerprints, work.fingerprints)


def is_edition(manifest: Manifest, work: Work) -> bool:
    return editions.is_edition(manifest.fingerprints, work.fingerprints, new_ids(manifest, work))


def is_unchanged(manifest: Manifest, old_id: str, work: Work, new_id: str) -> bool:
    if manifest.source.digest == work.source.digest:
        return True
    return manifest.fingerprints.get(old_id) == work.fingerprints[new_id]


def find(work: Work, checkout: Checkout) -> Inheritance:
    found = Inheritance({}, {}, set(), set(), set())
    if work.is_brief:
        return found
    known: set[str] = set()
    for run in runs_of(work, checkout.place):
        manifest, landings = run.manifest, run.manifest.landings()
        known.update(str(landing.current) for landing in landings.values())
        traces = history.trace(checkout, landings, checkout.place.branch)
        for old_id, name in _heirs(manifest, work).items():
            if old_id in landings:
                is_same = is_unchanged(manifest, old_id, work, name)
                found.add(name, landings[old_id], traces[old_id], is_same=is_same)
        found.unclear.update(_namesakes(manifest, work, traces))
    if found.sure.keys() >= work.plan.units.keys():
        return found

    forgotten = footprints.find(work, checkout, known)
    landings = {name: each.landing for name, each in forgotten.items()}
    traces = history.trace(checkout, landings, checkout.place.branch)
    for name, each in forgotten.items():
        if each.is_hollow:
            found.vanished.add(name)
        elif name not in found.sure:
            found.add(name, each.landing, traces[name], is_same=each.is_unchanged)
    return found


def _namesakes(manifest: Manifest, work: Work, traces: dict[str, history.Trace]) -> set[str]:
    """The units that are no heirs, and yet may be committed ones in other words."""
    heirs, ids = _heirs(manifest, work), new_ids(manifest, work)
    held = [old for old in traces.keys() - heirs.keys() if traces[old].fate == "held"]
    then, now = manifest.fingerprints, work.fingerprints
    found = {editions.namesake(old, then, now, ids) for old in held}
    return {name for name in found if name}


def _heirs(manifest: Manifest, work: Work) -> dict[str, str]:
    """The unit of the plan now that each committed one is, or may be."""
    ids = new_ids(manifest, work)
    if manifest.complete and not is_edition(manifest, work):  # its file holds a new plan
        return {old: new for old, new in ids.items() if is_unchanged(manifest, old, work, new)}
    return ids
