"""All that a run has left out, rescued, set aside or left running (S1, S2, S12).

These are worked out from the run and the repository each time, so a crash loses none, and each
lasts until it has been dealt with.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from cework.protocol import requests, shell
from cework.protocol.records import Notice
from cework.protocol.text import counted, listing, shown
from cework.repo import shelf, stashes, unstash
from cework.repo.aside import STASH_MESSAGE
from cework.repo.checkout import OVERWRITTEN, RESCUED, Checkout, ref_name
from cework.repo.git import GITLINK, Git, GitError
from cework.repo.paths import is_repository
from cework.run import discovery
from cework.run.runs import Run
from cework.run.state import Attempt, GitChanges, Unit
from cework.system import secrets
from cework.worker import jobs, leftovers
from cework.worker.workspace import Workspace


def of_run(run: Run) -> list[Notice]:
    if not run.checkout.git_dir.is_dir():
        return []
    found = [notice for unit in run.manifest.units.values() for notice in warnings(unit)]
    found += [*_left_out(run), *_in_the_checkout(run), *_kept(run), *_safety(run)]
    return found + of_checkout(run.checkout, but=run.id)


def of_checkout(checkout: Checkout, but: str | None = None) -> list[Notice]:
    """What the checkout's other unfinished runs still hold, and what a ``next`` has stashed."""
    found = []
    for other in discovery.survey(checkout.place)[0]:
        manifest = other.manifest
        if other.id != but and manifest.place.top == checkout.place.top and not manifest.complete:
            found += [*_safety(other), *_left_behind(other)]
    return [*found, *_stashed(checkout.git), *_shelved(checkout)]


def _shelved(checkout: Checkout) -> Iterator[Notice]:
    for path, file in shelf.contents(checkout.common_dir):
        text = f"your {shown(path)} is set aside as {shown(str(file))}"
        yield Notice("stashed", text, shell.line("mv", "-i", file, checkout.top / path))


def _stashed(git: Git, whose: str = "") -> Iterator[Notice]:
    for stash in reversed(stashes.listed(git)):  # to pop one renumbers those that are older
        if stash.message.endswith(STASH_MESSAGE):
            text = f"your uncommitted changes are in {stash.name}{whose}"
            step = unstash.step(git, stash)
            yield Notice("stashed", text + step.effect, step.command)
    if not (git.cwd / ".gitmodules").exists():
        return
    for path, found in git.entries().items():
        if found.entry.startswith(GITLINK) and is_repository(git.cwd, path):
            with contextlib.suppress(GitError):  # a broken submodule is no reason to fail
                yield from _stashed(Git(git.cwd / os.fsdecode(path)), f" of {shown(path)}{whose}")


def warnings(unit: Unit) -> Iterator[Notice]:
    """What a person should hear of a unit before it is committed."""
    name, attempt, report = unit.unit_id, unit.attempt, unit.attempt.job.report
    if attempt.redacted:
        text = f"the secret value of {attempt.redacted} was cut from its packet"
        yield Notice("warning", f"{name}  {text}")
    if report and report.model_receipt_status == "mismatch":
        text = f"was served by {report.actual_model}, not by the model asked for"
        yield Notice("warning", f"{name}  {text}")
    if attempt.is_mended:
        yield Notice("warning", f"{name}  holds the edits that were made in its workspace by hand")
    if unit.is_reworded:
        text = "was done before its text was edited; put what is new in a unit of its own"
        yield Notice("warning", f"{name}  {text}")
    if unit.undid and unit.commit:
        yield Notice("warning", f"{name}  has left nothing of what {listing(unit.undid)} wrote")
    if unit.taken_up:
        yield Notice(
            "warning", f"{name}  holds what the check or a hook wrote to {listing(unit.taken_up)}"
        )
    for each in unit.attempts:
        if what := _git_changes(each):
            yield Notice("warning", f"{name}  while its worker was out, {what}")


def _git_changes(attempt: Attempt) -> str:
    changes = attempt.job.git_changes or GitChanges()
    settings = [f"{listing(changes.settings)} changed"] if changes.settings else []
    return "; ".join([*changes.refs, *settings])


def _left_out(run: Run) -> Iterator[Notice]:
    for name, unit in run.manifest.units.items():
        if not unit.commit or unit.claim:
            continue
        parts = list(_not_committed(unit))
        kept = leftovers.kept_in(run) / name
        if parts and kept.exists():
            parts.append(f"all but caches, secrets and large builds are kept in {kept}")
        if parts:
            yield Notice("left out", f"{name}  {'; '.join(parts)}")


def _not_committed(unit: Unit) -> Iterator[str]:
    result = unit.attempt.transport
    if result and result.ignored_output:
        files = listing(result.ignored_output, result.ignored_count)
        yield f"Git ignores {files}, which its worker wrote"
    if earlier := [attempt for attempt in unit.attempts[:-1] if attempt.left_files]:
        yield f"the files of {counted(len(earlier), 'earlier attempt')} are in no commit"


def _in_the_checkout(run: Run) -> Iterator[Notice]:
    manifest, top = run.manifest, run.checkout.top
    mask = secrets.MASK.decode()
    if untracked := [p for p in manifest.byproducts if mask in p or os.path.lexists(top / p)]:
        yield Notice(
            "untracked", f"appeared during a check, and not committed: {listing(untracked)}"
        )
    if manifest.clobbered:
        text = (
            f"ignored files were written or deleted during a check: {listing(manifest.clobbered)}"
        )
        yield Notice("changed", text)
    if manifest.turned_back:
        text = (
            f"files of {manifest.turned_back[:12]} were staged during the check, by a checkout of "
            "paths or by a switch that was held off"
        )
        yield Notice("warning", f"{text}. They are put back, so repeat that command after the run")
    if manifest.hidden_edits:
        text = (
            f"the check saw your edits to {listing(manifest.hidden_edits)}, which no commit holds"
        )
        yield Notice("unverified", f"{text}: an index flag hides them from Git")
    if manifest.unrestored:
        status = run.checkout.git.status()
        staged = {shown(path) for path in status.staged}.intersection(manifest.unrestored)
        edited = {shown(path) for path in status.unstaged}.intersection(manifest.unrestored)
        for paths, how in ((staged, "staged"), (edited - staged, "modified")):
            if paths:
                yield Notice("changed", f"not by the unit, and so left {how}: {listing(paths)}")


def _kept(run: Run) -> Iterator[Notice]:
    for name, unit in run.manifest.units.items():
        if not unit.commit or unit.state == "committed":
            continue
        why = "its failed attempt" if unit.claim else "edits that are in no commit"
        for attempt in unit.attempts:
            if not attempt.removed:
                text = f"{name}  {_whereabouts(run, unit, attempt)} holds {why}; to delete it:"
                yield Notice("kept", text, run.abandon_command(unit))


def _left_behind(run: Run) -> Iterator[Notice]:
    yield from _kept(run)
    for name, unit in run.manifest.units.items():
        if not unit.commit and unit.holds_output:
            where = _whereabouts(run, unit, unit.attempt)
            text = f"{name} of run {run.id} was never committed, and is in {where}; to delete it:"
            yield Notice("kept", text, run.abandon_command(unit))


def _whereabouts(run: Run, unit: Unit, attempt: Attempt) -> str:
    workspace = Workspace(run, unit, attempt)
    return (
        str(workspace.path) if workspace.path.exists() or not attempt.transport else workspace.ref
    )


def _safety(run: Run) -> Iterator[Notice]:
    yield from _rescued(run)
    yield from _unverified(run)
    for name, unit in run.manifest.units.items():
        if jobs.is_running(run, unit):
            reap = requests.Reap(run_id=run.id, unit_id=name).command()
            yield Notice("running", f"the worker of {name} carries on; to stop it:", reap)


def _rescued(run: Run) -> Iterator[Notice]:
    if not run.manifest.rescued:
        return
    git = run.checkout.git
    wanted = [ref_name(RESCUED, run.id), *run.manifest.rescued]
    for ref in git("for-each-ref", "--format=%(refname)", *wanted).split():
        if ref.rpartition("/")[2].startswith(leftovers.LEFT_COMMIT):
            text = f"a commit was made in a workspace and left behind; it is saved in {ref}"
            if not git("rev-parse", ref).startswith(ref.rpartition("-")[2]):
                text += ", as a copy with a mask in place of each secret"
            yield Notice("rescued", text, run.checkout.command("show", ref))
            continue
        paths = git.records("ls-tree", "-r", "-z", "--name-only", ref)
        text = f"edits to {listing(paths)} were displaced, and are saved in {ref}"
        if ref.rpartition("/")[2].startswith(OVERWRITTEN):
            text = f"the check or a hook rewrote {listing(paths)}; the author's version is in {ref}"
        if git.finds("grep", "--quiet", "--fixed-strings", secrets.MASK.decode(), ref) is not None:
            text += ", with a mask in place of each secret"
        show = run.checkout.command("show", f"{ref}:{os.fsdecode(paths[0])}")
        yield Notice("rescued", text, show)


def _unverified(run: Run) -> Iterator[Notice]:
    manifest = run.manifest
    if not manifest.unverified:
        return
    stashed = {stash.commit: stash.name for stash in stashes.listed(run.checkout.git)}
    committed = manifest.landings()
    for commit, name in manifest.unverified.items():
        took = f"took the change of {name} from the checkout before it had been verified"
        if commit in stashed:
            yield Notice("unverified", f"your {stashed[commit]} {took}")
        elif name not in committed and run.checkout.git.contains("HEAD", [commit]):
            yield Notice("unverified", f"your commit {commit[:12]} {took}")
