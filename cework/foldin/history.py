"""Whether a branch still holds a unit's commit, after whatever the user did to its history."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cework.protocol import requests
from cework.protocol.errors import Blocked
from cework.protocol.text import listing
from cework.repo import merges, objects
from cework.repo.checkout import Checkout
from cework.repo.objects import Objects
from cework.run.runs import Run
from cework.run.state import Landing, Unit

_PATHS = 200


class Traces(NamedTuple):
    held: dict[str, str]
    """Each unit whose work is there, and the commit that now holds it."""
    unclear: list[str]
    """Their commits are gone, and their files have been changed in some other way."""
    dropped: list[str]

    @property
    def missing(self) -> list[str]:
        return [*self.unclear, *self.dropped]


def trace(checkout: Checkout, landings: Mapping[str, Landing], tip: str) -> Traces:
    if not landings:
        return Traces({}, [], [])
    head = checkout.git.resolve(tip)
    if head is None:  # the branch has been deleted
        return Traces({}, [], list(landings))
    commits = {name: str(landing.current) for name, landing in landings.items()}
    traces = Traces(commits, [], [])
    if not checkout.git.contains(head, commits.values()):
        traces = _through_a_rewrite(checkout, landings, head)
    held = {name: landings[name] for name in traces.held}
    for name in _undone(checkout, held, head):
        del traces.held[name]
        traces.dropped.append(name)
    return traces


def _through_a_rewrite(checkout: Checkout, landings: Mapping[str, Landing], head: str) -> Traces:
    traces, git = Traces({}, [], []), checkout.git
    versions = [commit for each in landings.values() if (commit := git.resolve(str(each.current)))]
    for name, landing in landings.items():
        commit = landing.current
        try:
            if not git.contains(head, [str(commit)]):
                commit = _successor(checkout, landing, versions, head)
        except Blocked:  # it conflicts with what is there, or it has been pruned
            traces.unclear.append(name)
            continue
        if commit:
            traces.held[name] = commit
        else:
            traces.dropped.append(name)
    return traces


def _undone(checkout: Checkout, landings: Mapping[str, Landing], head: str) -> list[str]:
    """The units whose commits are in the history, but whose work somebody has since taken out."""
    if not landings:
        return []
    commits = {str(landing.commit) for landing in landings.values()}
    start = _earliest(checkout, {landing.prior_head for landing in landings.values()})
    since = checkout.git("rev-list", head, f"^{start}", "--").split() if start else []
    if start is None or commits.issuperset(since):  # nobody else has committed
        return []
    reverted, undone = _reverted(checkout, head, start), []
    for name, landing in landings.items():
        is_undone = landing.current in reverted
        with contextlib.suppress(Blocked):  # it has been pruned, or its lines edited since
            if is_undone:
                is_undone = not _is_there(checkout, landing, head)
            else:
                is_undone = _is_as_before(checkout, landing, head, start, commits)
        if is_undone:
            undone.append(name)
    return undone


def _earliest(checkout: Checkout, commits: set[str]) -> str | None:
    """The commit that all of these descend from."""
    git = checkout.git
    present = (
        git("rev-list", "--no-walk", "--ignore-missing", *commits, "--").split() if commits else []
    )
    found = git.finds("merge-base", "--octopus", *present) if present else None
    return found.decode().strip() if found else None


def _reverted(checkout: Checkout, head: str, start: str) -> set[str]:
    """The commits that ``git revert`` has undone, and whose revert has not been undone in turn."""
    search = (
        "--topo-order",
        "--no-show-signature",
        "--grep=This reverts commit",
        "-z",
        "--format=%H %B",
    )
    reverted: set[str] = set()
    for record in checkout.git("log", *search, head, f"^{start}", "--").split("\0"):  # newest first
        if record[:40] not in reverted:
            reverted.update(re.findall(r"This reverts commit ([0-9a-f]{40})", record))
    return reverted


def _is_as_before(
    checkout: Checkout, landing: Landing, head: str, start: str, own: set[str]
) -> bool:
    """Whether the unit's files are as they were before it, and no later unit made them so."""
    base, commit = _base_of(checkout, landing), str(landing.commit)
    with objects.opened(checkout.common_dir) as store:
        paths = sorted(store.changes(base, commit))[:_PATHS]

        def files_at(version: str) -> list[str]:
            return [store.entry(version, path) for path in paths]

        now = files_at(head)
        if now == files_at(commit) or now not in (files_at(base), files_at(start)):
            return False
        alike = [other for other in own if files_at(other) == now]
    return not any(checkout.git.contains(other, [commit]) for other in alike)


def _is_there(checkout: Checkout, landing: Landing, head: str) -> bool:
    """Whether the landing's change would add nothing to ``head``. A conflict is raised."""
    tree = merges.replay(checkout, _base_of(checkout, landing), str(landing.commit), onto=head)
    with objects.opened(checkout.common_dir) as store:
        return tree == store.tree_of(head)


def _base_of(checkout: Checkout, landing: Landing) -> str:
    if landing.prior_head != landing.commit:
        return landing.prior_head
    # The user's own commit had taken the change.
    return checkout.git.resolve(f"{landing.commit}^") or landing.prior_head


def _successor(checkout: Checkout, landing: Landing, versions: list[str], head: str) -> str | None:
    """The commit that took this one's place: its rebased copy, or a squash that includes it."""
    git, old = checkout.git, str(landing.current)
    with objects.opened(checkout.common_dir) as store:
        paths = set(store.changes(_base_of(checkout, landing), str(landing.commit)))
        literals = [f":(literal){os.fsdecode(path)}" for path in sorted(paths)[:_PATHS]]
        newer = git("rev-list", "--reverse", head, f"^{old}", "--", *literals).split()
        later = [version for version in versions if git.contains(version, [old])]
        for commit in newer:
            if store.stamp(commit) == store.stamp(old) or _squashes(store, commit, later, paths):
                return commit
    return newer[-1] if newer and _is_there(checkout, landing, head) else None


def _squashes(store: Objects, commit: str, versions: list[str], paths: set[bytes]) -> bool:
    """Whether ``commit`` has the unit's files as it left them, or as a later unit did."""
    return any(paths.isdisjoint(store.changes(version, commit)) for version in versions)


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


class Lineage(NamedTuple):
    """The way that HEAD has come since a unit's base, as far as the run can account for it."""

    heads: list[str]
    overtakers: list[Landing]
    """The commits of other units on that way."""


def lineage(run: Run, unit: Unit) -> Lineage:
    """Only moves that were accepted count, and under a wave the run's own commits (R17, AE14)."""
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
    require_commits(run, head)
    for unit in units:
        known = lineage(run, unit).heads[-1]
        if known != head:
            run.manifest.accepted_moves[known] = head
