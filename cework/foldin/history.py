"""Whether a branch still holds a unit's commit, after whatever the user did to its history."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from cework.foldin import undoing
from cework.foldin.undoing import Edit, Fate
from cework.protocol import requests
from cework.protocol.errors import Blocked
from cework.protocol.text import listing
from cework.repo import objects
from cework.repo.checkout import Checkout
from cework.run.runs import Run
from cework.run.state import Landing


class Traces(NamedTuple):
    held: dict[str, str]
    """Each unit whose work is there, and the commit that now holds it."""
    dropped: list[str]
    """They were reset away or reverted."""
    vanished: list[str]
    """Their files have been written over, and no line of theirs is left."""
    unclear: list[str]
    """Their commits have been pruned, so there is nothing to compare."""

    @property
    def missing(self) -> list[str]:
        return [*self.dropped, *self.vanished, *self.unclear]


def trace(checkout: Checkout, landings: Mapping[str, Landing], tip: str) -> Traces:
    traces = Traces({}, [], [], [])
    head = checkout.git.resolve(tip) if landings else None
    if head is None:  # there is no unit, or the branch has been deleted
        return traces._replace(dropped=list(landings))
    tracer = _Tracer(checkout, landings, head)
    for name, landing in landings.items():
        try:
            fate, commit = tracer.find(landing)
        except Blocked:
            traces.unclear.append(name)
            continue
        if fate == "held":
            traces.held[name] = commit
        elif fate == "dropped":
            traces.dropped.append(name)
        else:
            traces.vanished.append(name)
    return traces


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

    def find(self, landing: Landing) -> tuple[Fate, str]:
        """The landing's fate and, if its work is there, the commit that holds it."""
        commit = str(landing.current)
        if self.is_in_history and self.own.issuperset(self.since):  # nobody else has committed
            return "held", commit
        if not (self.is_in_history or self.git.contains(self.head, [commit])):
            return self._after_a_rewrite(landing)
        edit = self._edit(landing)
        if commit in self._reverted:
            is_back = undoing.is_applied(self.checkout, edit, self.head)
            return "held" if is_back else "dropped", commit
        return self._by_content(edit, commit), commit

    def _after_a_rewrite(self, landing: Landing) -> tuple[Fate, str]:
        """Its place may have been taken by a rebased copy, or by a squash that includes it."""
        old, edit = str(landing.current), self._edit(landing)
        with objects.opened(self.checkout.common_dir) as store:
            paths = sorted(store.changes(edit.base, edit.commit))[: undoing.MOST_PATHS]
            literals = [f":(literal){os.fsdecode(path)}" for path in paths]
            newer = self.git("rev-list", "--reverse", self.head, f"^{old}", "--", *literals).split()
            copies = [commit for commit in newer if store.stamp(commit) == store.stamp(old)]
        if not newer:
            return "dropped", old
        if copies:
            return "held", copies[0]
        return self._by_content(edit, old), newer[-1]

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


def follow(run: Run, head: str) -> Traces:
    """Trace a run's commits, and keep what they have become. The caller saves the run."""
    landings = run.manifest.landings()
    traces = trace(run.checkout, landings, head)
    for name, commit in traces.held.items():
        if commit != landings[name].current:
            landings[name].rewritten = commit
    return traces


def require_commits(run: Run, head: str) -> None:
    if missing := follow(run, head).missing:
        reason = f"the branch no longer holds what run {run.id} committed for {listing(missing)}"
        raise Blocked("commits-missing", reason, requests.Dispatch(run_id=run.id).command())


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
