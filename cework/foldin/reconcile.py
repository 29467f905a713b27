"""Bring a run into line with Git: the one path that both rolls back and resumes (KTD7, S5)."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator

from cework.foldin import switches
from cework.foldin.journal import Journal, Record
from cework.protocol.errors import Blocked, Refusal
from cework.protocol.text import SAMPLE, sample, shown
from cework.repo import gitlocks, objects, stashes
from cework.repo.checkout import RESCUED, ref_name
from cework.run import discovery
from cework.run.runs import Run
from cework.run.state import Landing, Unit
from cework.system import locks, logs, processes, secrets


@contextlib.contextmanager
def integration_lock(run: Run) -> Iterator[dict[str, str]]:
    """Own the checkout, with whatever an earlier owner left half done put right (S6)."""
    checkout, journal = run.checkout, Journal(run.checkout)

    def refuse_if_folding() -> None:
        if record := journal.read():
            reason = f"another cework process is at work in this checkout, for {record.run_id}"
            raise Blocked("busy", reason, run.status_command)

    with locks.holding(checkout.store() / f"{checkout.place.key}.lock", refuse_if_folding):
        if record := journal.read():
            # The dead owner's keeper holds this lock until it has ended the check.
            owners_lock = run.durable.with_name(record.run_id) / run.checking_lock.name
            locks.await_release(owners_lock, at_most=30)
            processes.stop(record.token)
            _redact_logs(run, record.run_id)
        yield reconcile(run)


def _redact_logs(run: Run, owner_id: str) -> None:
    """A secret may have become known during the check or the hook that was cut short (S9)."""
    owner = run if owner_id == run.id else discovery.look_up(owner_id, run.checkout.place)
    for log in owner.directory.glob("logs/*.log") if owner else ():
        logs.redact_abandoned(log)


def clean_head(run: Run, again: str | None = None) -> str:
    """The checkout's HEAD, once nothing is half done or uncommitted there (R13)."""
    with integration_lock(run):
        return run.checkout.require_clean(run.manifest.byproducts, again).head


def landed(run: Run, landing: Landing) -> str | None:
    """The commit that put the verified tree on the branch, if one did."""
    if landing.tree is None:
        return None
    span = f"{landing.prior_head}..{run.manifest.place.branch}"
    options = ("--first-parent", "--ignore-missing", "--no-commit-header", "--format=%H %T %P")
    first = run.checkout.git("rev-list", *options, span, "--").rpartition("\n")[2]
    commit, _, evidence = first.partition(" ")
    return commit if evidence == f"{landing.tree} {landing.prior_head}" else None


def reconcile(
    run: Run, cause: Refusal | None = None, *, succeeded: bool = False, held_head: bool = False
) -> dict[str, str]:
    """Record what landed and undo what did not. Returns what was done for each unit."""
    manifest, journal = run.manifest, Journal(run.checkout)
    gitlocks.remove_our_stale_locks(run.checkout)
    record = journal.read()
    folding = [unit for unit in manifest.units.values() if unit.is_folding]
    landings = [*(unit.landing for unit in folding), manifest.checkpoint]
    pending = [landing for landing in landings if landing and not landing.commit]
    if not (record or folding or pending):
        return {}
    for landing in pending:
        landing.commit = landed(run, landing)
    if not succeeded:
        _roll_back(run, journal, record, held_head)
    actions = {unit.unit_id: _settle(unit, cause) for unit in folding}
    _settle_checkpoint(run)
    run.save()
    journal.reset()
    return actions


def _roll_back(run: Run, journal: Journal, record: Record | None, held_head: bool) -> None:
    if record:
        _note_who_took_the_change(run, journal, record)
        if rescued := journal.undo(record):
            run.manifest.rescued.append(rescued)
        if held_head:
            run.manifest.turned_back = switches.turn_back(run.checkout, record.changes)
    # A checkpoint only stages the plan, which was dirty before and is again.
    _note_what_remains(run, record.changes if record and not record.unit_id else ())


def _settle(unit: Unit, cause: Refusal | None) -> str:
    if unit.commit:
        unit.move("committed")
        return "commit-reconciled"
    again = unit.landing.again if unit.landing else None
    unit.preserve(cause or Blocked("interrupted", "the fold-in was rolled back", again))
    unit.landing, unit.taken_up = None, []
    return "rolled-back"


def _settle_checkpoint(run: Run) -> None:
    manifest, checkpoint = run.manifest, run.manifest.checkpoint
    if checkpoint and checkpoint.commit:
        manifest.accepted_moves.setdefault(checkpoint.prior_head, checkpoint.commit)
    else:
        manifest.checkpoint = None


def _note_who_took_the_change(run: Run, journal: Journal, record: Record) -> None:
    """Nothing holds off a stash, and after a crash nothing holds off a commit either (S4)."""
    unit = run.manifest.units.get(record.unit_id or "") if record.run_id == run.id else None
    if not record.unit_id or (unit and unit.commit):
        return
    git, began = run.checkout.git, int(journal.written_at)
    suspects = [stash.commit for stash in stashes.listed(git) if stash.made_at >= began]
    if journal.committed_since(record):
        newer = git("rev-list", "--reverse", "--first-parent", "HEAD", f"^{record.head}")
        suspects += newer.split()[:SAMPLE]
    with objects.opened(run.checkout.common_dir) as store:
        own = record.changes.keys() & store.changes(record.head, record.tree).keys()
        for commit in suspects:
            parent = git.resolve(f"{commit}^")
            if parent and own & store.changes(parent, commit).keys():
                run.manifest.unverified[commit] = record.unit_id


def _note_what_remains(run: Run, expected: Collection[bytes]) -> None:
    """Other people's changes stay (S1): untracked ones are tolerated, tracked ones block."""
    manifest, git = run.manifest, run.checkout.git
    status = git.status()
    untracked = [shown(path) for path in status.untracked if path not in expected]
    manifest.byproducts = [secrets.redact_text(name) for name in untracked]
    tracked = {*status.staged, *status.unstaged}
    manifest.unrestored = [shown(path) for path in tracked if path not in expected]
    refs = git("for-each-ref", "--format=%(refname)", ref_name(RESCUED, run.id))
    manifest.rescued = sorted({*manifest.rescued, *refs.split()})


def require_restored(run: Run, again: str) -> None:
    """Block while tracked files that changed beside a rolled-back fold-in are still changed."""
    unrestored = set(run.manifest.unrestored)
    if not unrestored:
        return
    status = run.checkout.status(again)
    paths = [path for path in {*status.staged, *status.unstaged} if shown(path) in unrestored]
    if paths:
        reason = "tracked files changed during the fold-in, and were left as they are"
        refusal = run.checkout.dirty(status, paths, reason, again)
        refusal.detail["rescued"] = sample(run.manifest.rescued)
        raise refusal
    run.manifest.unrestored = []
    run.save()
