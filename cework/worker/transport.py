"""All that is in a workspace, as one commit on its base (R33, R37, S2, S9)."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple

from cework.plan import scope
from cework.protocol import shell
from cework.protocol.errors import Blocked
from cework.protocol.records import Transport
from cework.protocol.text import SAMPLE, listing, sample, shown
from cework.repo import gitlocks, leaks, objects
from cework.repo.git import GITLINK, IndexEntry
from cework.repo.objects import Objects
from cework.repo.paths import is_file, literals, parents
from cework.run.state import Unit
from cework.system import secrets, trees
from cework.worker import leftovers
from cework.worker.workspace import Workspace


class Output(NamedTuple):
    """What a worker left in its workspace."""

    changed: set[bytes]
    ignored: list[bytes]
    submodules: list[bytes]


def pin(workspace: Workspace) -> Transport:
    """Make the commit, and pin it with a ref. With the workspace gone, find the one pinned."""
    checkout, base = workspace.run.checkout, workspace.attempt.base
    with objects.opened(checkout.common_dir) as store:
        if workspace.is_intact:
            output = look(workspace)
            commit = _commit(workspace, output, store)
            gitlocks.update_refs(checkout, f"update {workspace.ref} {commit}")
        else:
            output = Output(set(), [], [])
            commit = _pinned_earlier(workspace)
        changed, tree = store.changes(base, commit), store.tree_of(commit)
    unexpected = outside_scope(workspace.unit, changed)
    return Transport(
        base=base,
        tree=tree,
        commit=commit,
        ref=workspace.ref,
        changed_count=len(changed),
        changed_paths=sample(changed),
        unexpected_count=len(unexpected),
        unexpected_paths=sample(unexpected),
        ignored_count=len(output.ignored),
        ignored_output=sample(map(secrets.redact, output.ignored)),
    )


def outside_scope(unit: Unit, paths: Collection[bytes]) -> set[str]:
    """Those of ``paths`` that the unit's Files do not cover (R22)."""
    expected = unit.expected_files
    if expected is None:
        return set()
    names = map(shown, paths)
    return {name for name in names if not any(scope.covers(entry, name) for entry in expected)}


def look(workspace: Workspace) -> Output:
    """Compare the files with the index as it was checked out, whatever the worker has staged."""
    git = workspace.git
    status = git.using(GIT_INDEX_FILE=workspace.pristine_index).status("--ignore-submodules=none")
    tracked = git.entries()
    candidates = {*status.unstaged, *status.untracked, *_forced(tracked, status.ignored)}
    changed = {path for path in candidates if not _is_only_sparse(workspace, tracked, path)}
    submodules = [path for path, found in tracked.items() if found.entry.startswith(GITLINK)]
    if submodules:  # one that is not checked out can be pointed elsewhere in the index alone
        pristine = git.using(GIT_INDEX_FILE=workspace.pristine_index).entries()
        kept = {(path, found.entry) for path, found in pristine.items()}
        changed |= {path for path in submodules if (path, tracked[path].entry) not in kept}
    return Output(
        changed=changed,
        ignored=[root for root in status.ignored if not _is_all_in(workspace, root, changed)],
        submodules=submodules,
    )


def _is_all_in(workspace: Workspace, root: bytes, changed: set[bytes]) -> bool:
    """Whether an ignored file, or every file of an ignored folder, was added by force."""
    if not root.endswith(b"/"):
        return root in changed
    top = bytes(workspace.path) + b"/"
    files = (entry for entry in trees.walk(top + root) if not entry.is_dir(follow_symlinks=False))
    return all(entry.path.removeprefix(top) in changed for entry in files)


def _forced(tracked: Collection[bytes], ignored: list[bytes]) -> set[bytes]:
    """The ignored files that were added all the same."""
    roots = {path.rstrip(b"/") for path in ignored}
    if not roots:
        return set()
    return {path for path in tracked if not roots.isdisjoint([path, *parents(path)])}


def _is_only_sparse(workspace: Workspace, tracked: dict[bytes, IndexEntry], path: bytes) -> bool:
    """A file that the worker hid with a sparse checkout is not deleted."""
    is_hidden = path in tracked and tracked[path].skips_worktree
    return is_hidden and not is_file(workspace.path, path)


def _commit(workspace: Workspace, output: Output, store: Objects) -> str:
    attempt = workspace.attempt
    _refuse_repositories(workspace, output)
    _refuse_secrets(workspace, output.changed)
    _refuse_ignored_deliverables(workspace, output)
    scratch = workspace.records / "snapshot-index"
    tree = workspace.git.tree_with(output.changed, on=attempt.base, scratch=scratch)
    if tree == store.tree_of(attempt.base):
        reason = "the worker finished without changing any file"
        if output.ignored:
            reason += f" but ignored ones: {listing(output.ignored)}"
        raise Blocked("no-change", reason)
    message = f"Transport for unit {workspace.unit.unit_id} of run {workspace.run.id}\n"
    return store.commit(tree, [attempt.base], message, attempt.job.started_at or 0)


def _pinned_earlier(workspace: Workspace) -> str:
    commit = workspace.run.checkout.git.resolve(workspace.ref)
    if commit is None:
        reason = f"{workspace.path} was wiped before its work had been pinned"
        raise Blocked("workspace-lost", reason)
    return commit


def _refuse_repositories(workspace: Workspace, output: Output) -> None:
    """A commit holds only a pointer to another repository, so work in one would be lost."""
    stranded = {path for path in output.changed if path.endswith(b"/")}
    for path in output.submodules:
        inside = workspace.path / os.fsdecode(path)
        has_loose_files = inside.is_dir() and any(inside.iterdir())
        if path in output.changed or (has_loose_files and not (inside / ".git").exists()):
            stranded.add(path)
    if stranded:
        reason = (
            f"work in a submodule or nested repository cannot be transported: {listing(stranded)}; "
            f"it is kept in {workspace.path}"
        )
        raise Blocked("untransportable", reason, paths=sample(stranded))


def _refuse_ignored_deliverables(workspace: Workspace, output: Output) -> None:
    """An ignored file is a by-product (S12), unless the unit was asked for it (S2)."""
    wanted = leftovers.asked_for(workspace, output.ignored) - output.changed
    if wanted:
        reason = (
            f"Git ignores files that the unit lists, so no commit would hold them: "
            f"{listing(wanted)}; add them by force or delete them, in {workspace.path}"
        )
        names = literals(sorted(wanted)[:SAMPLE])
        force = shell.line("git", "-C", workspace.path, "add", "--force", "--sparse", "--", *names)
        raise Blocked("untransportable", reason, force, paths=sample(wanted))


def _refuse_secrets(workspace: Workspace, changed: set[bytes]) -> None:
    """Look before git does, so that a secret never reaches the object database."""
    leak = leaks.find(workspace.run.checkout, workspace.attempt.base, workspace.path, changed)
    if leak:
        reason = f"{leak}; remove it from {workspace.path}"
        raise Blocked("secret-in-output", reason, paths=sample(leak.paths))
