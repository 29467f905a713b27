"""The Git state that a workspace shares with the checkout, before and after a worker (R35).

Nothing says whether the worker or the user made a change. So one that would shape a commit stops
the next commit until it is undone or accepted, and one to a ref is reported.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from cework.protocol import requests, shell
from cework.protocol.errors import Blocked, Remedy
from cework.protocol.text import SAMPLE, listing, shown
from cework.repo import stashes
from cework.repo.aside import STASH_MESSAGE
from cework.repo.checkout import Checkout
from cework.run.runs import Run
from cework.run.state import Attempt, GitChanges
from cework.system import private, secrets
from cework.worker.jobs import JobFiles

# Making or pushing a branch, and the first use of LFS or of a submodule, write these.
_ROUTINE_SETTINGS = re.compile(
    rb"branch\..*|gui\..*|lfs\.(repositoryformatversion|.*\.(access|locksverify))"
    rb"|submodule\.(.*\.)?(active|url)"
)
_RULE_FILES = ("info/attributes", "info/exclude", "info/grafts", "objects/info/alternates")
_REFS = ("refs/heads", "refs/tags", "refs/notes", "refs/replace")


class GitState(Struct):
    settings: dict[str, str]
    """A digest of each, since a value may be a secret."""
    refs: dict[str, str]
    format: Literal[1] = 1


def remember(run: Run, attempt: Attempt) -> None:
    private.store(JobFiles(run, attempt).git_state, _observe(run.checkout))


def changes_since(run: Run, attempt: Attempt) -> GitChanges:
    now = _observe(run.checkout)
    before = private.load(JobFiles(run, attempt).git_state, GitState) or now
    settings = {
        name: before.settings.get(name, "") for name in _differing(before.settings, now.settings)
    }
    names = _differing(before.refs, now.refs)
    refs = [_what_became_of(name, before.refs.get(name), now.refs.get(name)) for name in names]
    if len(refs) > SAMPLE:
        refs[SAMPLE:] = [f"and {len(refs) - SAMPLE} more"]
    return GitChanges(settings, refs)


def require_unchanged(run: Run, again: str) -> None:
    """Stop a commit while settings differ from what they were before one of the run's workers."""
    changed = _unaccepted(run)
    if changed:
        reason = (
            f"shared Git state changed while a worker was out: {listing(changed)}. If the worker "
            "did that, undo it and repeat the command; the next command accepts it as it is"
        )
        resume = requests.Resume(run_id=run.id, accept_git_state=_token(changed))
        remedy = Remedy(first=shell.quietly(resume.command()))
        refusal = Blocked("git-state-changed", reason, shell.chain(remedy.first, again), remedy)
        raise refusal.offering({"once undone": again})


def accept(run: Run, token: str) -> None:
    """Take the changes as the user's own, if they are still the ones that were shown."""
    if token != _token(_unaccepted(run)):
        return
    for attempt in _attempts(run):
        if attempt.job.git_changes:
            attempt.job.git_changes.settings = {}
        elif not attempt.job.has_ended:
            remember(run, attempt)
    run.save()


def _attempts(run: Run) -> list[Attempt]:
    return [attempt for unit in run.manifest.units.values() for attempt in unit.attempts]


def _unaccepted(run: Run) -> dict[str, str]:
    """Each setting that changed under a worker and is not back, with its digest now."""
    before: dict[str, str] = {}
    for attempt in reversed(_attempts(run)):
        job = JobFiles(run, attempt).observe()
        if job.git_changes:
            before |= job.git_changes.settings
        elif not attempt.job.has_ended:
            before |= changes_since(run, attempt).settings
    if not before:
        return {}
    now = _observe(run.checkout).settings
    return {name: now.get(name, "") for name in before if now.get(name, "") != before[name]}


def _token(changed: dict[str, str]) -> str:
    return _digest(repr(sorted(changed.items())).encode())


def _observe(checkout: Checkout) -> GitState:
    state = GitState(_configuration(checkout) | _hooks_and_rules(checkout), _refs(checkout))
    for stash in stashes.listed(checkout.git):
        name = f"the stash {stash.commit[:12]}"
        if "(no branch):" in stash.message:  # made on a detached HEAD, as a workspace has
            state.settings[f"{name}, which may hold some of the worker's output"] = stash.commit
        elif not stash.message.endswith(STASH_MESSAGE):
            state.refs[name] = stash.commit
    return state


def _configuration(checkout: Checkout) -> dict[str, str]:
    fields = checkout.git.records("config", "--list", "-z", "--show-scope")
    values: dict[bytes, bytes] = defaultdict(bytes)
    for level, setting in zip(fields[::2], fields[1::2], strict=True):
        key, _, value = setting.partition(b"\n")
        if level != b"command" and not _ROUTINE_SETTINGS.fullmatch(key):
            values[key] += value + b"\0"
    return {f"git config {shown(secrets.redact(key))}": _digest(values[key]) for key in values}


def _hooks_and_rules(checkout: Checkout) -> dict[str, str]:
    common = checkout.common_dir
    hooks = [path for path in common.glob("hooks/*") if path.suffix != ".sample"]
    found = {}
    for path in [*hooks, *(common / name for name in _RULE_FILES)]:
        # A CLI's sandbox leaves empty files where it has kept its worker from writing.
        if path.is_file() and path.stat().st_size:
            runs = b"x" if os.access(path, os.X_OK) else b"-"
            name = f".git/{shown(bytes(path.relative_to(common)))}"
            found[name] = _digest(runs + path.read_bytes())
    return found


def _refs(checkout: Checkout) -> dict[str, str]:
    """All but the run's own branch, which the fold-in watches."""
    listed = checkout.git.run("for-each-ref", "--format=%(objectname) %(refname)", *_REFS)
    refs = {shown(line[41:]): line[:40].decode() for line in listed.splitlines()}
    refs.pop(checkout.place.branch, None)
    return refs


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:12]


def _differing(before: dict[str, str], now: dict[str, str]) -> list[str]:
    return sorted({name for name, _ in before.items() ^ now.items()})


def _what_became_of(name: str, before: str | None, now: str | None) -> str:
    if before is None:
        return f"{name} was made"
    if now is None:
        return f"{name} was deleted (it was {before[:12]})"
    return f"{name} moved from {before[:12]} to {now[:12]}"
