"""Whether a branch still holds a unit's commit, after whatever the user did to its history."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from cework.foldin import undoing
from cework.foldin.undoing import Edit, Fate
from cework.protocol import requests
from cework.protocol.errors import Blocked
from cework.protocol.records import Transport
from cework.protocol.text import listing
from cework.repo import objects
from cework.repo.checkout import Checkout
from cework.repo.paths import literals
from cework.run.runs import Run
from cework.run.state import Landing, Unit


class Trace(NamedTuple):
    fate: Fate
    commit: str
    """If the work is there, the commit that now holds it."""


def trace(checkout: Checkout, landings: Mapping[str, Landing], tip: str) -> dict[str, Trace]:
    """What has become of each unit's commit, in the history of ``tip``."""
    head = checkout.git.resolve(tip) if landings else None
    if head is None:  # there is no unit, or the branch has been deleted
        return {name: Trace("dropped", str(each.current)) for name, each in landings.items()}
    tracer = _Tracer(checkout, landings, head)
    traces = {}
    for name, landing in landings.items():
        try:
            traces[name] = tracer.find(landing)
        except Blocked:
            traces[name] = Trace("unclear", str(landing.current))
    return traces


def missing(traces: Mapping[str, Trace]) -> list[str]:
    return [name for name, each in traces.items() if each.fate != "held"]


class _Tracer:
    """Looks for each of a run's commits in one HEAD."""

    def __init__(self, checkout: Checkout, landings: Mapping[str, Landing], head: str) -> None:
        self.checkout, self.git, self.head = checkout, checkout.git, head
        self.own = {str(landing.current) for landing in landings.values()}
        self.start = self._earliest({landing.prior_head for landing in landings.values()}) or head
        self.is_in_history = self.git.contains(head, self.own)
        self.since = self.git("rev-list", head, f"^{self.start}", "--").split()

    def _earliest(self, commits: set[str]) -> str | None:
        present = self.git("rev-list", "--no-walk", "--ignore-missing", *commits, "--").split()
        found = self.git.finds("merge-base", "--octopus", *present) if present else None
        return found.decode().strip() if found else None

    def find(self, landing: Landing) -> Trace:
        commit = str(landing.current)
        if self.is_in_history and self.own.issuperset(self.since):  # nobody else has committed
            return Trace("held", commit)
        if not (self.is_in_history or self.git.contains(self.head, [commit])):
            return self._after_a_rewrite(landing)
        edit = self._edit(landing)
        if commit in self._reverted:
            is_back = undoing.is_applied(self.checkout, edit, self.head)
            return Trace("held" if is_back else "dropped", commit)
        return Trace(self._by_content(edit, commit), commit)

    def _after_a_rewrite(self, landing: Landing) -> Trace:
        """Its place may have been taken by a rebased copy, or by a squash that includes it."""
        old, edit = str(landing.current), self._edit(landing)
        with objects.opened(self.checkout.common_dir) as store:
            paths = sorted(store.changes(edit.base, edit.commit))[: undoing.MOST_PATHS]
            names = literals(paths)
            newer = self.git("rev-list", "--reverse", self.head, f"^{old}", "--", *names).split()
            copies = [commit for commit in newer if store.stamp(commit) == store.stamp(old)]
        if not newer:
            return Trace("dropped", old)
        # A copy says where the work would be. It may have been amended or merged out of it.
        fate, heir = self._by_content(edit, old), copies[0] if copies else newer[-1]
        if fate == "held" and self._was_amended_away(edit, copies):
            fate = "vanished"
        return Trace(fate, heir)

    def _was_amended_away(self, edit: Edit, copies: list[str]) -> bool:
        """Later commits may change a unit's work at will. Its own commit must have held it."""
        versions = [*copies[:1], self.head]
        return bool(copies) and all(undoing.is_gutted(self.checkout, edit, v) for v in versions)

    def _by_content(self, edit: Edit, commit: str) -> Fate:
        return undoing.fate(
            self.checkout, edit, self.head, start=self.start, later=self._later(commit)
        )

    def _later(self, commit: str) -> list[str]:
        """The run's commits that descend from this one."""
        walk = ("--ignore-missing", "--ancestry-path", *self.own, f"^{commit}", "--")
        return [each for each in self.git("rev-list", *walk).split() if each in self.own]

    @cached_property
    def _reverted(self) -> set[str]:
        return undoing.reverted(self.checkout, self.head, self.start)

    def _edit(self, landing: Landing) -> Edit:
        """The landing's change: as it was made, or as rewritten if that has been pruned."""
        base, commit = landing.prior_head, str(landing.commit)
        if landing.rewritten and not self.git.resolve(commit):
            base = commit = landing.rewritten
        if base == commit:  # or the user's own commit had taken the change
            base = self.git.resolve(f"{commit}^") or base
        return Edit(base, commit)


def follow(run: Run, head: str) -> list[str]:
    """Keep what a run's commits have become, and name the missing. The caller saves the run."""
    landings = run.manifest.landings()
    traces = trace(run.checkout, landings, head)
    for name, found in traces.items():
        if found.fate == "held" and found.commit != landings[name].current:
            landings[name].rewritten = found.commit
    return missing(traces)


def require_commits(run: Run, head: str) -> None:
    if gone := follow(run, head):
        reason = f"the branch no longer holds what run {run.id} committed for {listing(gone)}"
        raise Blocked("commits-missing", reason, requests.Dispatch(run_id=run.id).command())


def require_dependencies(run: Run, unit: Unit, head: str) -> None:
    """A unit that was committed is no foundation once the branch has lost it (KTD10)."""
    if unit.dependencies and not set(follow(run, head)).isdisjoint(unit.dependencies):
        require_commits(run, head)


def undone_by(run: Run, result: Transport, paths: Collection[bytes]) -> list[str]:
    """The committed units of which a result, by changing ``paths``, would leave nothing."""
    some = sorted(paths)[: undoing.MOST_PATHS]
    undone = []
    for name, landing in run.manifest.landings().items():
        edit = Edit(landing.prior_head, str(landing.commit))
        with contextlib.suppress(Blocked):  # its commit has been pruned
            if undoing.is_undone(run.checkout, edit, by=Edit(result.base, result.commit), at=some):
                undone.append(name)
    return undone


def paths_of(run: Run, landing: Landing) -> set[bytes]:
    """What a landing changed. Native work may be many commits, with other units' among them."""
    git, tip = run.checkout.git, str(landing.commit)
    with objects.opened(run.checkout.common_dir) as store:
        paths = set(store.changes(landing.prior_head, tip))
        if landing.tree:
            return paths
        others = {each.commit for each in run.manifest.landings().values() if each.tree}
        own: set[bytes] = set()
        for line in git("rev-list", "--parents", tip, f"^{landing.prior_head}").splitlines():
            commit, *parents = line.split()
            if parents and commit not in others:
                own.update(store.changes(parents[0], commit))
    return paths & own
