"""Making and removing a workspace, beside the repository's other worktrees (R13, R18, E20)."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from cework.system import locks, private, trees
from cework.worker import spare
from cework.worker.workspace import THOROUGH, Workspace

# An index this size holds a few thousand files: worth reusing, and deleting after the reply.
LARGE_INDEX = 200_000


def create(workspace: Workspace) -> None:
    """Check out the attempt's base, detached."""
    discard(workspace)
    private.directory(workspace.make_home(), workspace.path.name)
    if _take_spare(workspace):
        _register(workspace, "--no-checkout")
        _move_spare_in(workspace)
    else:
        _register(workspace)
    trees.delete(workspace.trash)
    run, index = workspace.run, workspace.records / "index"
    units_to_come = set(run.manifest.unfinished_units()) - set(run.manifest.units)
    if units_to_come and index.stat().st_size > LARGE_INDEX:
        spare.seal(run.checkout.git, workspace.path, workspace.attempt.base, workspace.home)
    # The worker may do anything to its index, such as flag files so as to hide its edits.
    # The copy keeps its time, by which git spots an edit made in the second of the checkout.
    Path(shutil.copy2(index, workspace.records / "copy")).rename(workspace.pristine_index)


def _register(workspace: Workspace, *options: str) -> None:
    checkout, base = workspace.run.checkout, workspace.attempt.base
    git = checkout.git.using(*THOROUGH)
    with locks.holding(checkout.store() / "worktrees.lock"):
        try:
            git("worktree", "add", "--quiet", "--detach", *options, str(workspace.path), base)
        except BaseException:
            discard(workspace)  # half-written records would break `git worktree` for the user
            raise


def discard(workspace: Workspace) -> None:
    """Unregister the worktree in one step. Delete its files, or keep them as the spare."""
    run, was_intact = workspace.run, workspace.is_intact
    is_large = was_intact and workspace.pristine_index.stat().st_size > LARGE_INDEX
    records = run.checkout.store() / workspace.trash.name
    trees.delete(records, workspace.trash)
    if workspace.records.exists():
        workspace.records.rename(records)
    if was_intact and _is_wanted_as_spare(workspace):
        _keep_as_spare(workspace, records / workspace.pristine_index.name)
    elif os.path.lexists(workspace.path):
        trees.move(workspace.path, workspace.trash)
    doomed = [records, workspace.trash]
    if not run.manifest.unfinished_units():
        doomed.append(_spare(workspace))
    trees.delete(*doomed, wait=not is_large)


def _spare(workspace: Workspace) -> Path:
    return workspace.run.directory / "spare"


def _is_wanted_as_spare(workspace: Workspace) -> bool:
    if not workspace.unit.commit or not (workspace.home / spare.SEAL).exists():
        return False
    return bool(workspace.run.manifest.unfinished_units()) and not _spare(workspace).exists()


def _keep_as_spare(workspace: Workspace, index: Path) -> None:
    bundle = private.directory(workspace.home, workspace.trash.name)
    trees.move(workspace.path, bundle / "tree")
    shutil.copy2(index, bundle / "index")
    (workspace.home / spare.SEAL).rename(bundle / spare.SEAL)
    bundle.rename(_spare(workspace))


def _take_spare(workspace: Workspace) -> bool:
    if not _spare(workspace).exists():
        return False
    bundle = _spare(workspace).rename(workspace.trash)
    return spare.scrub(workspace.run.checkout, bundle, workspace.attempt.base)


def _move_spare_in(workspace: Workspace) -> None:
    bundle = workspace.trash
    (workspace.path / ".git").rename(bundle / "tree" / ".git")
    (bundle / "tree").rename(workspace.path)
    shutil.copy2(bundle / "index", workspace.records / "index")
    workspace.git("reset", "--quiet", "--hard")
