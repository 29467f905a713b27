"""A unit's fold-in: every gate before it, then apply, verify and commit (R17, R22-R25, R38)."""

from __future__ import annotations

import os
import time
from collections.abc import Collection

from cework.foldin import checks, commits, history, lineage, retention
from cework.foldin.reconcile import integration_lock
from cework.foldin.transaction import transaction
from cework.plan import scope
from cework.protocol import requests, shell
from cework.protocol.codes import Code
from cework.protocol.errors import Blocked, Refusal, Remedy
from cework.protocol.records import Transport
from cework.protocol.text import listing, sample, shown
from cework.repo import merges, objects
from cework.repo.checkout import moved
from cework.repo.git import ABSENT
from cework.run.runs import Run
from cework.run.state import Landing, Unit
from cework.system import secrets
from cework.worker import gitstate, results, transport
from cework.worker.workspace import Workspace

# The result is sound as far as it goes, and somebody must decide what becomes of it.
_FOR_THE_HOST: tuple[Code, ...] = (
    "collision",
    "conflict",
    "head-moved",
    "undoes-unit",
    "unexpected-scope",
)


def integrate(run: Run, request: requests.Integrate) -> bool:
    """Fold a unit in, verify it, and commit it or restore. Says whether it was done already."""
    unit = run.unit(request.unit_id)
    if not request.check or not request.commit_message.strip():
        raise Refusal("bad-input", "integrate needs a commit message, and a check after `--`")
    if found := secrets.found_in(os.fsencode(request.commit_message)):
        reason = f"the commit message holds the secret value of {secrets.names(found)}"
        raise Refusal("secret-in-input", reason)
    with integration_lock(run):
        was_done = unit.commit is not None
        if was_done:
            history.require_commits(run, run.manifest.place.branch)
        else:
            _FoldIn(run, unit, request).attempt()
    if unit.state == "committed":
        retention.remove_attempts(run, unit)
    return was_done


class _FoldIn:
    def __init__(self, run: Run, unit: Unit, request: requests.Integrate) -> None:
        self.run = run
        self.unit = unit
        self.request = request
        self.checkout = run.checkout
        self.check = checks.typed_here(run.checkout, request.check, request.verification_summary)

    def again(self, **consent: object) -> str:
        """The command that repeats this fold-in."""
        command = secrets.redact_text(self.request.but(**consent).command())
        return self.check.from_its_directory(self.checkout, command)

    def attempt(self) -> None:
        try:
            self._fold()
        except Refusal as refusal:
            refusal.detail["unit_id"] = self.unit.unit_id
            refusal.next = self._way_on(refusal)
            if refusal.code in _FOR_THE_HOST or self.unit.stopped_by(refusal.code):
                self.unit.preserve(refusal)
                self.run.save()
            raise

    def _way_on(self, refusal: Refusal) -> str | None:
        """The refusal's ``next``, as a host should type it."""
        remedy, request = refusal.remedy, self.request
        if refusal.code in ("collision", "conflict", "undoes-unit"):
            return self.run.retry_command(self.unit)
        if remedy is None:
            return refusal.next
        first = remedy.first
        if refusal.code == "changed-during-check":
            first = self.checkout.stash_command(self.checkout.git.status())
        again = self.again(
            accept_path=(*request.accept_path, *remedy.accept_path),
            take_up=tuple(dict.fromkeys([*request.take_up, *remedy.take_up])),
            take_up_as=remedy.take_up_as or request.take_up_as,
            accept_head=remedy.accept_head or request.accept_head,
        )
        return shell.chain(first, again)

    def _fold(self) -> None:
        """Each result is checked on top of all that has landed before it (R24)."""
        run, unit, again = self.run, self.unit, self.again()
        if unit.claim:
            raise Refusal("fallback-claimed", f"unit {unit.unit_id} is being implemented natively")
        result = results.terminalize(run, unit)
        with objects.opened(self.checkout.common_dir) as store:
            paths = set(store.changes(result.base, result.commit))
        self._require_in_scope(result, paths)
        unit.undid = history.undone_by(run, result, paths)
        _require_turn(run, unit)
        gitstate.require_unchanged(run, again)
        status = self.checkout.require_clean(run.manifest.byproducts, again)
        overtakers = self._require_known_head(status.head)
        history.require_dependencies(run, unit, status.head)
        if not self.request.accept_overlap:
            _require_no_overlap(run, overtakers, paths)
        commit = _on_top_of(run, result, status.head)
        rewritable = self._rewritable(commit, paths)

        with transaction(run, status, unit.unit_id, again) as change:
            unit.move("integrated")
            unit.landing = Landing(status.head, again=again)
            run.save()
            change.begin(commit, also=rewritable)
            if change.staged:
                change.apply(commit)
                message = self.request.commit_message
                commits.commit(
                    change,
                    unit.landing,
                    message,
                    lambda: checks.verify(change, self.check, rewritable, self.request.take_up_as),
                )
            else:  # The accepted HEAD holds the change already, as after a commit of the user's.
                checks.verify(change, self.check)
                unit.move("verified")
                unit.landing.commit = status.head

    def _require_in_scope(self, result: Transport, paths: set[bytes]) -> None:
        """Consent is for the paths that were shown, and for this unit alone (R22)."""
        unexpected = transport.outside_scope(self.unit, paths) - set(self.request.accept_path)
        if self.request.accept_scope or not unexpected:
            return
        offered = sample(unexpected)
        reason = f"the worker changed paths outside its unit: {listing(unexpected)}"
        choices = {}
        strays = [path for path in paths if shown(path) in unexpected]
        if len(strays) == len(paths):
            reason += ", and none of the unit's own"
        if undone := history.undone_by(self.run, result, strays):
            reason += f", which leaves nothing of {listing(undone)}"
            choices["accept"] = self.again(accept_path=(*self.request.accept_path, *offered))
        retry = self.run.retry_command(self.unit)
        choices |= ways_to_decline(self.run, self.unit, self.again(), retry)
        raise Blocked(
            "undoes-unit" if undone else "unexpected-scope",
            reason,
            remedy=Remedy(accept_path=tuple(offered)),
            unexpected_paths=offered,
            unexpected_count=len(unexpected),
            workspace=str(Workspace(self.run, self.unit).path),
        ).offering(choices)

    def _require_known_head(self, head: str) -> list[Landing]:
        """Returns the commits of other units that the result has not seen."""
        run, accepted = self.run, self.request.accept_head
        known = lineage.of(run, self.unit)
        if unknown := set(self.request.allowed_head) - set(known.heads):
            reason = f"--allowed-head {min(unknown)} is not a commit that this wave recorded"
            raise Blocked("unrecorded-head", reason, self.again(allowed_head=()))
        if head == known.heads[-1]:
            return known.overtakers
        if not accepted or self.checkout.git.resolve(accepted) != head:
            reason = (
                f"HEAD moved from {known.heads[-1]} to {head} while {self.unit.unit_id} was out"
            )
            raise moved(reason, head)
        lineage.accept(run, [self.unit], head)
        return known.overtakers

    def _rewritable(self, commit: str, paths: set[bytes]) -> set[bytes]:
        """What the check may rewrite: the unit's lockfiles, and the paths that the host names."""
        expected = self.unit.expected_files or []
        names = [*map(shown, paths), *expected]
        listed = {name for name in names if scope.is_lockfile(name)}
        beside = {lockfile for path in paths for lockfile in scope.lockfiles_for(shown(path))}
        with objects.opened(self.checkout.common_dir) as store:
            candidates = map(os.fsencode, {*beside, *self.request.take_up})
            tracked = {path for path in candidates if store.entry(commit, path) != ABSENT}
        return tracked | {os.fsencode(name) for name in listed if _is_plain(name)}


def ways_to_decline(run: Run, unit: Unit, again: str, retry: str) -> dict[str, str]:
    """What else can be done with a result that was refused."""
    return {
        "review": run.checkout.command("show", Workspace(run, unit).ref),
        "once mended": again,
        "retry": retry,
        "reject": run.abandon_command(unit),
    }


def _is_plain(name: str) -> bool:
    """Whether an entry of Files is one path inside the checkout."""
    return "*" not in name and not {"", ".."} & set(name.split("/"))


def _require_turn(run: Run, unit: Unit) -> None:
    """A wave is folded in order, once all of it has been authored (KTD10)."""
    if unit.wave is None:
        return
    others = run.manifest.wave_of(unit.wave, but=unit.unit_id)
    for other in others:
        results.collect(run, other)
    busy = [other.unit_id for other in others if other.state in ("queued", "authoring")]
    if busy:
        reason = f"the wave is not all authored: {', '.join(busy)}"
        raise Blocked("wave-unfinished", reason, requests.Wait(run_id=run.id).command(), units=busy)
    pending = [other for other in others if other.state == "integration-pending"]
    earlier = [u.unit_id for u in pending if u.wave and u.wave.position < unit.wave.position]
    if earlier:
        reason = f"{', '.join(earlier)} must be folded in, or abandoned, first"
        raise Blocked("wave-order", reason, run.status_command, units=earlier)


def _require_no_overlap(run: Run, overtakers: Collection[Landing], paths: set[bytes]) -> None:
    """That two changes merge is no proof that they agree (R24, R25)."""
    shared: set[bytes] = set()
    with objects.opened(run.checkout.common_dir) as store:
        for landing in overtakers:
            shared |= paths.intersection(store.changes(landing.prior_head, str(landing.commit)))
    if shared:
        reason = f"an earlier unit of the wave also changed {listing(shared)}"
        raise Blocked("collision", reason, collisions=sample(shared))


def _on_top_of(run: Run, result: Transport, head: str) -> str:
    """A child of ``head`` that holds the unit's change. No file is touched."""
    if head == result.base:
        return result.commit
    tree = merges.replay(run.checkout, result.base, result.commit, onto=head)
    with objects.opened(run.checkout.common_dir) as store:
        return store.commit(tree, [head], "Fold\n", time.time())
