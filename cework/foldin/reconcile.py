"""Bring a run into line with Git: the one path that both rolls back and resumes (KTD7, S5)."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator

from cework.foldin.journal import Journal
from cework.protocol.errors import Blocked, Refusal, sample, shown
from cework.repo.checkout import ref_name
from cework.run.runs import Run
from cework.run.state import Landing
from cework.system import private, supervisor


@contextlib.contextmanager
def integration_lock(run: Run) -> Iterator[dict[str, str]]:
    """Own the checkout, with whatever an earlier owner left half done put right (S6)."""
    with private.Lock(run.checkout.store() / f"{run.checkout.key}.lock") as lock:
        journal = Journal(run.checkout)
        while not lock.acquire(within=0.25):
            if record := journal.read():
                reason = f"another cework process is at work in this checkout, for {record.run_id}"
                raise Blocked("busy", reason, run.command("status"))
        if record := journal.read():
            # The dead owner's keeper holds this lock until it has ended the check.
            private.is_held(run.durable.with_name(record.run_id) / "checking", patience=30)
            supervisor.stop(record.token)
        yield reconcile(run)


def landed(run: Run, landing: Landing) -> str | None:
    """The commit that put the verified tree on the branch, if one did."""
    if landing.tree is None:
        return None
    span = f"{landing.prior_head}..{run.manifest.place.branch}"
    options = ("--first-parent", "--ignore-missing", "--no-commit-header", "--format=%H %T %P")
    first = run.checkout.git("rev-list", *options, span, "--").rpartition("\n")[2]
    commit, _, evidence = first.partition(" ")
    return commit if evidence == f"{landing.tree} {landing.prior_head}" else None


def reconcile(run: Run, cause: Refusal | None = None, succeeded: bool = False) -> dict[str, str]:
    """Record what landed and undo what did not. Returns what was done for each unit."""
    manifest, journal = run.manifest, Journal(run.checkout)
    run.checkout.remove_our_stale_locks()
    record = journal.read()
    folding = [u for u in manifest.units.values() if u.state in ("integrated", "verified")]
    landings = [u.landing for u in folding] + [manifest.checkpoint]
    pending = [landing for landing in landings if landing and not landing.commit]
    if not (record or folding or pending):
        return {}
    for landing in pending:
        landing.commit = landed(run, landing)
    if not succeeded:
        if record and (rescued := journal.undo(record)):
            manifest.rescued.append(rescued)
        # A checkpoint only stages the plan, which was dirty before and is again.
        _note_what_remains(run, record.changes if record and not record.unit_id else ())
    for unit in folding:
        if unit.commit:
            unit.move("committed")
        else:
            again = unit.landing.again if unit.landing else None
            unit.preserve(cause or Blocked("interrupted", "the fold-in was rolled back", again))
            unit.landing = None
    if manifest.checkpoint and not manifest.checkpoint.commit:
        manifest.checkpoint = None
    run.save()
    journal.reset()
    return {u.unit_id: "commit-reconciled" if u.commit else "rolled-back" for u in folding}


def _note_what_remains(run: Run, expected: Collection[bytes]) -> None:
    """Other people's changes stay (S1): untracked ones are tolerated, tracked ones block."""
    manifest, git = run.manifest, run.checkout.git
    status = git.status()
    manifest.byproducts = [shown(path) for path in status.untracked if path not in expected]
    tracked = {*status.staged, *status.unstaged}
    manifest.unrestored = [shown(path) for path in tracked if path not in expected]
    refs = git("for-each-ref", "--format=%(refname)", ref_name("ce-work-rescued", run.id))
    manifest.rescued = sorted({*manifest.rescued, *refs.split()})


def require_restored(run: Run, again: str) -> None:
    """Block while tracked files that changed beside a rolled-back fold-in are still changed."""
    if unrestored := set(run.manifest.unrestored):
        status = run.checkout.status(again)
        if paths := [p for p in {*status.staged, *status.unstaged} if shown(p) in unrestored]:
            reason = "tracked files changed during the fold-in, and were left as they are"
            refusal = run.checkout.dirty(paths, reason, again)
            refusal.detail["rescued"] = sample(run.manifest.rescued)
            raise refusal
        run.manifest.unrestored = []
        run.save()
