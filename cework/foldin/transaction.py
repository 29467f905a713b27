"""One change to the canonical checkout: applied, verified, then committed or undone (R38, S4)."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from cework.foldin.journal import Journal, Record
from cework.foldin.reconcile import landed, reconcile
from cework.protocol.errors import Blocked, Refusal, sample, shown
from cework.repo.checkout import new_token
from cework.repo.git import Entries, GitError, Status, user_environment
from cework.repo.ignored import Inventory
from cework.run.runs import Run
from cework.run.state import Landing, Verification
from cework.system import private, secrets, supervisor

# With --no-verify, git skips commit-msg too. The editor's turn comes at just the same point.
_COMMIT_MSG_AS_EDITOR = "GIT_EDITOR=: git hook run --ignore-missing commit-msg --"


@contextlib.contextmanager
def transaction(run: Run, start: Status, unit_id: str | None, again: str) -> Iterator[Transaction]:
    """Under the integration lock, make a change that ends either committed or undone."""
    supervisor.hard_cap()  # a bad value is refused before anything changes
    with private.Lock(run.durable / "checking") as checking:
        checking.acquire(within=60)
        try:
            yield Transaction(run, start, unit_id, again, checking)
        except Refusal as refusal:
            refusal.next = refusal.next or again
            reconcile(run, refusal)
            manifest = run.manifest
            refusal.detail |= {
                "rescued": sample(manifest.rescued),
                "dirty_paths": sample(manifest.unrestored),
                "untracked_paths": sample(manifest.byproducts),
            }
            raise
        except BaseException:
            reconcile(run)
            raise
        reconcile(run, succeeded=True)


class Transaction:
    def __init__(
        self, run: Run, start: Status, unit_id: str | None, again: str, hold: private.Lock
    ) -> None:
        self.run, self.checkout, self.git = run, run.checkout, run.checkout.git
        self.start, self.again, self._hold = start, again, hold
        self.journal = Journal(run.checkout)
        self.journal.reset()
        self.record = Record(run.id, unit_id, new_token(), start.head, start.head, {}, {})
        # What a commit would hold now. It parts from the record if a hook rewrites the change.
        self.tree, self.staged = start.head, start.staged

    def begin(self, tree: str, changes: Entries) -> None:
        """Journal the ``changes`` that turn HEAD into ``tree``."""
        self.record.tree = self.tree = tree
        self.record.changes = self.staged = changes
        self.journal.write(self.record)

    def apply(self, commit: str) -> None:
        """Bring the index and the files to ``commit``, a child of HEAD.

        Unlike cherry-pick or read-tree, a fast-forward merge refuses to overwrite ignored files.
        """
        branch = self.checkout.place.branch.removeprefix("refs/heads/")
        try:
            with self.checkout.locking("merge") as git:
                git.using(f"branch.{branch}.mergeOptions=", "submodule.recurse=false")(
                    *("merge", "--quiet", "--ff-only", "--squash", "--no-overwrite-ignore"),
                    *("--no-verify-signatures", "--no-autostash", "--no-stat", commit),
                )
        except GitError as error:
            if "overwritten" in error.stderr or "lose untracked" in error.stderr:
                reason = f"the change collides with files of yours: {error.stderr[:1500]}"
                raise Blocked("user-files-in-the-way", reason) from None
            raise

    def stage(self) -> None:
        """As ``apply``, for a change that the files already hold."""
        with self.checkout.locking("index") as git:
            git.stage(self.staged)

    def _run(
        self, name: str, command: supervisor.Command
    ) -> tuple[supervisor.Exit, supervisor.Log]:
        logs = private.directory(self.run.directory, "logs")
        log = supervisor.Log(logs / f"{self.record.unit_id or 'run'}-{name}-{new_token()[:8]}.log")
        return command.run(log.write), log

    def _command(self, argv: Sequence[str], **variables: str) -> supervisor.Command:
        env = user_environment() | variables
        return supervisor.Command(argv, self.checkout.top, env, self.record.token, self._hold)

    def check(
        self, argv: Sequence[str], summary: str, keep: Callable[[Verification], None]
    ) -> None:
        """Run the authoritative check, and stop unless it passed on just what is staged."""
        inventory = Inventory(self.checkout.top, self.start.ignored)
        os.utime(self._hold.fd)  # the file system's clock is coarser than ours
        began = os.fstat(self._hold.fd).st_ctime_ns
        # Bytecode of a rolled-back file can pass for that of the restored one.
        ending, log = self._run("check", self._command(argv, PYTHONDONTWRITEBYTECODE="1"))
        status = self.checkout.status(self.again)
        self.run.manifest.byproducts = [shown(path) for path in status.untracked]
        verification = Verification(
            summary=secrets.redact_text(summary),
            head=self.start.head,
            exit=ending.code,
            evidence_digest=sha256(private.read(log.path)).hexdigest(),
            log=str(log.path),
            ignored_state=inventory.compare(status.ignored, began),
            untracked_paths=sample(status.untracked),
        )
        keep(verification)
        try:
            if ending.code != 0:
                raise Blocked("verification-failed", f"the check {ending.reason}", **_tail(log))
            self._require_undisturbed(status)
        except Refusal as refusal:
            refusal.detail |= evidence(verification)
            raise
        verification.passed = True

    def _require_undisturbed(self, status: Status) -> None:
        if status.head != self.start.head:
            reason = f"HEAD moved to {status.head} during verification, so nothing was committed"
            raise Blocked("head-moved", reason, head=status.head)
        paths = {path for path, _ in status.staged.items() ^ self.staged.items()}
        paths.update(status.unstaged, self.staged.keys() & set(status.untracked))
        if paths:
            reason = "tracked files changed during verification, so nothing was committed"
            refusal = self.checkout.dirty(paths, reason, self.again)
            raise Blocked("changed-during-check", refusal.reason, refusal.next)

    def commit(self, landing: Landing, message: str, verify: Callable[[], None]) -> None:
        """Verify, then commit as the user would, with their identity, hooks and signing (S3).

        The pre-commit hook is run by itself, so that what it rewrites never reaches the branch
        unverified.
        """
        hooks = self.git._replace(settings=())("rev-parse", "--git-path", "hooks")
        hooked = os.access(self.checkout.top / hooks / "pre-commit", os.X_OK)
        verify()
        if hooked and self._hook_rewrites():
            verify()
            if self._hook_rewrites():
                raise Blocked(
                    "hook-keeps-rewriting", "the pre-commit hook rewrote the change twice"
                )
        landing.tree = self.tree
        if self.record.unit_id:
            self.run.unit(self.record.unit_id).move("verified")
        self.run.save()
        argv = ["git", "-c", "maintenance.auto=false", "commit", "--quiet", "--message", message]
        if hooked:
            argv += ["--no-verify", "--edit", "--no-status", "--cleanup=whitespace"]
        with self.checkout.locking("commit") as git:
            command = self._command(argv, GIT_EDITOR=_COMMIT_MSG_AS_EDITOR, **dict(git.variables))
            ending, log = self._run("commit", command._replace(is_commit=True))
            failure = Blocked("commit-failed", f"git commit {ending.reason}", **_tail(log))
            if ending.code is None or ending.code < 0 or b"unlink" in log.tail:
                raise failure  # from in here, since it may have left its locks
        landing.commit = landed(self.run, landing)
        if not landing.commit:
            raise failure if ending.code else self._take_back_commit()

    def _hook_rewrites(self) -> bool:
        # Its own index tells what the hook stages from what the user stages meanwhile.
        index = Path(shutil.copy2(self.checkout.git_dir / "index", self.journal.scratch_index))
        argv = ["git", "hook", "run", "pre-commit"]
        command = self._command(argv, GIT_INDEX_FILE=str(index), GIT_EDITOR=":")
        ending, log = self._run("pre-commit", command)
        status, scratch = self.checkout.status(self.again), self.git.using(GIT_INDEX_FILE=index)
        scratch.add(self.staged.keys() & set(status.unstaged))
        tree = scratch.write_tree()
        if tree != self.tree:
            rewritten = self.git.on_index(index, self.tree).changes_to_reach(tree)
            with self.checkout.locking("index") as git:
                git.stage(rewritten)
            self.tree = tree
            self.staged = self.git.on_index(index, self.start.head).changes_to_reach(tree)
            return True
        if ending.code != 0:
            raise Blocked("hook-rejected", f"the pre-commit hook {ending.reason}", **_tail(log))
        self._require_undisturbed(status)
        return False

    def _take_back_commit(self) -> Blocked:
        """Something was staged or amended at the last moment, so the commit is unverified."""
        tip, parent = self.git("rev-parse", "HEAD", "HEAD^").split()
        if parent != self.start.head:
            return Blocked("head-moved", f"HEAD moved to {tip} during the commit", head=tip)
        with self.checkout.locking("commit") as git:
            git("update-ref", "-m", "cework: not what was verified", "HEAD", parent, tip)
        return Blocked("changed-during-commit", f"commit {tip} was not what had been verified")


def _tail(log: supervisor.Log) -> dict[str, str]:
    return {"output_tail": log.tail.decode(errors="replace")}


def evidence(verification: Verification) -> dict[str, object]:
    return {
        "verification_exit": verification.exit,
        "verification_log": verification.log,
        "evidence_digest": verification.evidence_digest,
        "ignored_state": verification.ignored_state,
        "untracked_paths": verification.untracked_paths,
    }
