"""One change to the canonical checkout, which ends either committed or undone (R38)."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from cework.foldin import rescue
from cework.foldin.journal import Journal, Record
from cework.foldin.reconcile import reconcile
from cework.plan import scope
from cework.protocol.errors import Blocked, Refusal, Remedy
from cework.protocol.ids import new_token
from cework.protocol.text import SAMPLE, sample, shown
from cework.repo import aside, dotenv, gitlocks, objects
from cework.repo.checkout import OVERWRITTEN, moved
from cework.repo.git import ABSENT, Entries, Git, GitError, Status, user_environment
from cework.repo.paths import is_repository, literals, obstacles, parents, standing_in
from cework.run.runs import Run
from cework.system import caps, locks, private, supervisor
from cework.system.logs import Log

_MERGE = (
    "merge",
    "--quiet",
    "--ff-only",
    "--squash",
    "--no-overwrite-ignore",
    "--no-verify-signatures",
    "--no-autostash",
    "--no-stat",
)


@contextlib.contextmanager
def transaction(run: Run, start: Status, unit_id: str | None, again: str) -> Iterator[Change]:
    """Call this under the integration lock. ``again`` is the command that would repeat it."""
    caps.hard_cap()  # a bad value is refused before anything changes
    with locks.holding(run.checking_lock) as lock:
        change = Change(run, start, unit_id, again, lock)
        try:
            yield change
        except Refusal as refusal:
            refusal.next = refusal.next or again
            _end(change, refusal)
            refusal.detail["rescued"] = sample(run.manifest.rescued)
            refusal.detail["dirty_paths"] = sample(run.manifest.unrestored)
            refusal.detail["untracked_paths"] = sample(run.manifest.byproducts)
            raise
        except BaseException:
            _end(change)
            raise
        _end(change, succeeded=True)


def _end(change: Change, cause: Refusal | None = None, succeeded: bool = False) -> None:
    held_head = change.holds_head
    if change.has_one_lock_for_all_refs:
        change.release_head()  # the rollback may have to write a ref
    try:
        reconcile(change.run, cause, succeeded=succeeded, held_head=held_head)
    except KeyboardInterrupt:  # only the first signal interrupts
        reconcile(change.run, cause, succeeded=succeeded, held_head=held_head)
        raise
    finally:
        change.release_head()


class Change:
    """The index and the files of the checkout, on their way from HEAD to ``tree``."""

    def __init__(self, run: Run, start: Status, unit_id: str | None, again: str, lock: int) -> None:
        self.run = run
        self.checkout = run.checkout
        self.start = start
        self.unit = run.unit(unit_id) if unit_id else None
        self.again = again
        self.lock = lock
        self.tree = start.head
        self.staged: Entries = {}
        self._as_authored: Entries = {}
        self.journal = Journal(run.checkout)
        self.journal.reset()
        run.manifest.turned_back = None
        self._token = new_token()
        self._head_hold: contextlib.ExitStack | None = None

    def begin(self, tree: str, also: Collection[bytes] = ()) -> None:
        """Journal the way to ``tree``, and any paths that may ``also`` be written on it."""
        with objects.opened(self.checkout.common_dir) as store:
            self.tree, self.staged = store.tree_of(tree), store.changes(self.start.head, tree)
            paths = {path: store.entry(tree, path) for path in also} | self.staged
        self._as_authored = {path: entry for path, entry in self.staged.items() if entry != ABSENT}
        unit_id = self.unit.unit_id if self.unit else None
        record = Record(self.run.id, unit_id, self._token, self.start.head, self.tree, paths, {})
        self.journal.write(record)

    def apply(self, commit: str) -> None:
        """Bring the index and the files to ``commit``, a child of HEAD.

        Unlike cherry-pick or read-tree, a fast-forward merge refuses to overwrite ignored files.
        """
        branch = self.checkout.place.branch_name
        plainly = (f"branch.{branch}.mergeOptions=", "submodule.recurse=false")
        self._displace_byproducts()
        if not self.has_one_lock_for_all_refs:  # the merge writes ORIG_HEAD
            self.hold_head()
        folder = self._folder_to_keep()
        try:
            gitlocks.patiently(
                self.checkout,
                "merge",
                lambda git: git._replace(cwd=folder).using(*plainly)(*_MERGE, commit),
            )
        except GitError as error:
            if "overwritten" in error.stderr or "lose untracked" in error.stderr:
                raise self._obstructed(error) from None
            raise

    def _folder_to_keep(self) -> Path:
        """git removes each folder that it empties, but for the one in which it runs."""
        top, here = self.checkout.top, standing_in(self.checkout.top)
        if here is None or any(is_repository(top, name) for name in [here, *parents(here)]):
            return top
        is_touched = any(path.startswith(here + b"/") for path in self.staged)
        return top / os.fsdecode(here) if is_touched else top

    def _displace_byproducts(self) -> None:
        """What a check left does not stop a later unit (S12). It is saved all the same."""
        top = self.checkout.top
        if not self.start.untracked:
            return
        found = {file for path in self.staged for file in obstacles(top, path)}
        found.intersection_update(self.start.untracked)
        if found:
            self.run.manifest.rescued.append(rescue.save(self.checkout, self.run.id, found, {}))
            for path in found:
                (top / os.fsdecode(path)).unlink()

    def _obstructed(self, error: GitError) -> Blocked:
        reason = f"the change collides with files of yours: {error.stderr[:1500]}"
        steps = aside.steps(self.git, self.git.status(), (), arriving=self.staged)
        reason += "".join(f". The next command {step.effect}" for step in steps if step.effect)
        return Blocked("user-files-in-the-way", reason, remedy=Remedy(first=aside.chain(steps)))

    def stage(self, entries: Entries) -> None:
        """Write index entries for what the files hold already."""
        gitlocks.patiently(self.checkout, "index", lambda git: git.stage(entries))

    def grow_to(self, tree: str) -> None:
        """Make what a check or a hook has written part of the change."""
        with objects.opened(self.checkout.common_dir) as store:
            rewritten, staged = store.changes(self.tree, tree), store.changes(self.start.head, tree)
        if not staged:
            raise Blocked("no-change", "the check or a hook has undone the whole change")
        kept = {p: entry for p, entry in self._as_authored.items() if p not in rewritten}
        dropped = {p: entry for p, entry in self._as_authored.items() if p not in kept}
        self._as_authored = kept
        if dropped:  # the worker's output survives (S2)
            if self.has_one_lock_for_all_refs:
                self.release_head()
            rescued = rescue.save(self.checkout, self.run.id, set(), dropped, OVERWRITTEN)
            self.run.manifest.rescued.append(rescued)
        self.hold_head()
        self.stage(rewritten)
        if self.unit:
            added = map(shown, staged.keys() - self.staged.keys())
            self.unit.taken_up = sorted({*self.unit.taken_up, *added})
        self.tree, self.staged = tree, staged

    def strays(self, status: Status) -> set[bytes]:
        """The paths at which the index or the files are not ``tree``."""
        restaged = {path for path, _ in status.staged.items() ^ self.staged.items()}
        return {*restaged, *status.unstaged, *self.staged.keys() & set(status.untracked)}

    def require_same_head(self, status: Status) -> None:
        if status.head != self.start.head:
            reason = f"HEAD moved to {status.head} during verification, so nothing was committed"
            raise moved(reason, status.head)

    def disturbed(self, status: Status, paths: Collection[bytes]) -> Blocked:
        reason = "tracked files changed during verification, so nothing was committed"
        dirty = self.checkout.dirty(status, paths, reason, self.again)
        # Set aside, an edit of the user's will not come again. One of the check's will.
        remedy = Remedy(take_up=tuple(sample(paths)), take_up_as=self.digest_of(paths))
        refusal = Blocked("changed-during-check", dirty.reason, dirty.next, remedy)
        if self.unit is None:
            refusal.reason += "; if the check wrote them, commit them or have it leave them be"
            names = literals(sorted(paths)[:SAMPLE])
            commit = ("commit", "--message", "Update what the check writes", "--", *names)
            refusal.offering({"commit them": self.checkout.command(*commit)})
        return refusal

    def digest_of(self, paths: Collection[bytes]) -> str | None:
        """What these files hold now. Lockfiles are left out, since they need no consent."""
        names = sorted(path for path in paths if not scope.is_lockfile(shown(path)))
        files = [self.checkout.top / os.fsdecode(name) for name in names]
        contents = [file.read_bytes() if file.is_file() else None for file in files]
        return sha256(repr([names, contents]).encode()).hexdigest()[:12] if names else None

    @property
    def has_one_lock_for_all_refs(self) -> bool:
        return (self.checkout.common_dir / "reftable").is_dir()

    @property
    def holds_head(self) -> bool:
        return self._head_hold is not None

    def hold_head(self) -> None:
        """Keep the user's own commit from taking the unverified change (S4)."""
        if self._head_hold is None:
            self._head_hold = contextlib.ExitStack()
            self._head_hold.enter_context(gitlocks.head_held(self.checkout, self.start.head))

    def release_head(self) -> None:
        hold, self._head_hold = self._head_hold, None
        if hold:
            hold.close()

    @property
    def git(self) -> Git:
        return self.checkout.git

    def execute(
        self, name: str, argv: Sequence[str], variables: Mapping[str, str], cwd: Path | None = None
    ) -> tuple[supervisor.Exit, Log]:
        """Run a check, a hook or the commit under the supervisor, with a log called ``name``."""
        logs = private.directory(self.run.directory, "logs")
        owner = self.unit.unit_id if self.unit else "run"
        log = Log(logs / f"{owner}-{name}-{new_token()[:8]}.log")
        env = {**user_environment(), **variables}
        command = supervisor.Command(
            argv, cwd or self.checkout.top, env, self._token, self.lock, is_commit=name == "commit"
        )
        try:
            return supervisor.run(command, log.write), log
        finally:  # a dotenv file may have gained a secret meanwhile
            try:
                self._redact_again(log)
            except KeyboardInterrupt:  # only the first signal interrupts
                self._redact_again(log)
                raise

    def _redact_again(self, log: Log) -> None:
        dotenv.learn_secrets(self.checkout.top, self.checkout.common_dir)
        log.redact_again()
