"""A full disk or changed permissions under a run, and the one line that mends each (S5)."""

from __future__ import annotations

import contextlib
import os
import shutil
import traceback
from pathlib import Path

from cework.protocol import requests, shell
from cework.protocol.errors import Blocked, Refusal
from cework.repo.checkout import Place
from cework.routes.settings import user_dir
from cework.run import roots, runs
from cework.run.runs import Run
from cework.system import private

_ELBOW_ROOM = 256 << 10


def from_os_error(error: OSError) -> Refusal:
    is_ours = error.filename is not None and _is_state(Path(os.fsdecode(error.filename)))
    if isinstance(error, PermissionError) and is_ours:
        return private.WrongMode("unsafe-state", str(error))
    return Blocked("io-error", described(error))


def described(error: Exception) -> str:
    """The system's words. Where they name no file, our last steps say what had failed."""
    if not isinstance(error, OSError) or error.filename is not None:
        return str(error)
    steps = []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        package, _, module = frame.f_globals.get("__name__", "").partition(".")
        if package == "cework":
            steps.append(f"{module}.{frame.f_code.co_name}")
    return f"{error}, in {' > '.join(steps[-3:])}" if steps else str(error)


def _is_state(path: Path) -> bool:
    in_a_root = any(path.is_relative_to(root) for root in roots.candidates())
    return in_a_root or "cework" in path.parts


def mend_permissions(refusal: Refusal, place: Place | None) -> str | None:
    """What makes all the state private again. Where one mode has changed, others have too."""
    trees = [Path(place.common_dir, "cework")] if place else []
    tops = []
    for root in roots.candidates():
        if not os.environ.get(roots.VARIABLE):
            tops.append(root.parent)
        trees.append(root)
    tops = [path for path in tops if _is_the_users(path)]
    trees = [path for path in trees if _is_the_users(path) or path.parent in tops]
    if not trees:
        return refusal.next
    # The worker's files, and the journal's copies of the user's, keep the modes that they have.
    workspaces = ["-path", "*/units/*/cework-*/*", "-prune", "-o"]
    directories = ["-type", "d", "!", "-perm", "700", "-exec", "chmod", "700", "{}", ";", "-o"]
    files = ["-type", "f", "!", "-perm", "600", "-exec", "chmod", "600", "{}", "+"]
    originals = ["-path", "*.journal/[0-9]*", "-o", "-path", "*/left-out/*/*", "-prune", "-o"]
    find = shell.line("find", *trees, *workspaces, *originals, *directories, *files)
    return shell.chain(shell.line("chmod", "700", *tops) if tops else None, find)


def _is_the_users(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return path.lstat().st_uid == os.geteuid() and not path.is_symlink()
    return False


def is_out_of_space(refusal: Refusal) -> bool:
    """Whether we, a git or a worker ran out of space. All three say so in the system's words."""
    return any(os.strerror(number) in refusal.reason for number in runs.NO_SPACE)


def _is_full(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return shutil.disk_usage(path).free < _ELBOW_ROOM
    return False


def make_room(refusal: Refusal, run: Run | None, again: str) -> Refusal:
    """The refusal as ``disk-full``, with a ``next`` that frees space or goes elsewhere."""
    elsewhere = user_dir(os.environ, "cache") / "runs"
    if run is None or not run.directory.exists():
        where = roots.candidates()[0]
        next = f"{roots.VARIABLE}={shell.line(elsewhere)} {again}"
    elif _is_full(run.durable):
        where, next = run.checkout.common_dir, shell.chain(*_abandon_failures(run), again)
    else:
        move = requests.Resume(run_id=run.id, move_to=str(elsewhere)).command()
        steps = _abandon_failures(run) or [shell.quietly(move)]
        where, next = run.directory, shell.chain(*steps, again)
    reason = f"the disk that holds {where} is full: {refusal.reason}"
    return Blocked("disk-full", reason, next, None, **refusal.detail)


def _abandon_failures(run: Run) -> list[str]:
    """Commands that delete what failed workers left, which is no result."""
    commands = []
    for unit in run.manifest.units.values():
        is_failure = unit.state == "preserved" and unit.attempt.job.state != "done"
        if is_failure and unit.holds_output:
            commands.append(shell.quietly(run.abandon_command(unit)))
    return commands
