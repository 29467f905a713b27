"""Finding a run: by its id, or among the runs of a repository (KTD7)."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from cework.protocol import requests, shell
from cework.protocol.errors import Ambiguous, Blocked, NotFound, Refusal, Unreadable
from cework.protocol.ids import safe_id
from cework.protocol.replies import RunSummary
from cework.repo import dotenv
from cework.repo.checkout import Place, locate
from cework.run import roots, runs
from cework.run.runs import MANIFEST, Run
from cework.run.state import Manifest
from cework.system import private


def look_up(run_id: str, place: Place | None = None) -> Run | None:
    """The run with this id: in a run root, or else in the repository at ``place`` or here."""
    safe_id("run id", run_id)
    run = _in_a_run_root(run_id)
    if run and _has_its_repository(run):
        run.reload()
        return run
    place = place or _here()
    copy = runs.read(runs.copies_in(place) / run_id) if place else None
    if place and copy:
        return _from_copy(copy, place)
    return run


def _in_a_run_root(run_id: str) -> Run | None:
    for root in roots.candidates():
        if os.path.lexists(root / run_id) and (manifest := runs.read(root / run_id)):
            roots.check(root)
            manifest.directory = str(root.resolve() / run_id)
            return Run(manifest)
    return None


def _here() -> Place | None:
    try:
        return locate(Path.cwd())
    except (Refusal, FileNotFoundError):  # the current directory may have been removed
        return None


def _has_its_repository(run: Run) -> bool:
    checkout = run.checkout
    return os.path.lexists(run.durable) and checkout.git_dir.is_dir() and checkout.top.is_dir()


def _from_copy(copy: Manifest, place: Place) -> Run:
    """The run whose copy is in the repository at ``place``, which may have been moved there."""
    run = Run(copy)
    if not _has_its_repository(run) and copy.place.key == place.key:
        run.follow(structs.replace(place, branch=copy.place.branch))
    return run


def load(run_id: str, repo: Path | None = None) -> Run:
    """A run, for reading."""
    run = look_up(run_id, locate(repo) if repo else None)
    if run is None:
        root = roots.candidates()[0]
        reason = f"there is no run {run_id} in {root}; if that was wiped, ask from its checkout"
        raise Unreadable("unknown-run", reason, requests.ShowStatus().command())
    return run


@contextlib.contextmanager
def editing(run: Run) -> Iterator[Run]:
    """The run, locked, once its repository is known to be the one it began in (R17)."""
    checkout = run.checkout
    if not (_has_its_repository(run) and runs.read(run.durable) and checkout.is_in_place):
        reason = f"{checkout.top} is no longer the repository that run {run.id} began in"
        raise Blocked("repository-changed", reason, run.status_command)
    dotenv.learn_secrets(checkout.top, checkout.common_dir)
    with run.locked():
        if not (run.directory / MANIFEST).exists():
            run.save()
        yield run


def survey(place: Place) -> tuple[list[Run], list[Unreadable]]:
    """The runs of a repository, oldest first, and why any others cannot be read."""
    found, damaged = [], []
    copies = runs.copies_in(place)
    for directory in copies.iterdir() if copies.is_dir() else ():
        try:
            if copy := runs.read(directory):
                found.append(_from_copy(copy, place))
        except Unreadable as refusal:
            aside = copies.with_name(f"unreadable-{directory.name}")
            if not isinstance(refusal, private.WrongMode):
                refusal.next = shell.line("mv", directory, aside)
            damaged.append(refusal)
    return sorted(found, key=lambda run: run.manifest.updated_at), damaged


def of_repository(place: Place) -> list[Run]:
    """Every run, for choosing among them: one that cannot be read may be the very one."""
    found, damaged = survey(place)
    if damaged:
        raise damaged[0]
    return found


def unfinished_run(place: Place, plan_digest: str) -> Run:
    """This checkout's one unfinished run of a plan. Never a guess."""
    matches = [run for run in of_repository(place) if _is_open(run.manifest, place, plan_digest)]
    listing = requests.ShowStatus(repo=place.top).command()
    if not matches:
        reason = "this checkout and branch have no unfinished run of that plan"
        raise NotFound("no-run", reason, listing, candidates=[])
    if len(matches) > 1:
        reason = f"{len(matches)} unfinished runs match; choose one by its id"
        raise Ambiguous("several-runs", reason, listing, candidates=list(map(summary, matches)))
    return matches[0]


def _is_open(manifest: Manifest, place: Place, plan_digest: str) -> bool:
    source = manifest.source
    if manifest.complete or manifest.replaced_by:
        return False
    return (manifest.place, source.kind, source.digest) == (place, "plan", plan_digest)


def summary(run: Run) -> RunSummary:
    manifest = run.manifest
    return RunSummary(
        run_id=run.id,
        branch=manifest.place.branch,
        source=manifest.source.path,
        complete=manifest.complete,
        updated_at=manifest.updated_at,
        recovery_path=manifest.directory,
        unit_states={name: unit.state for name, unit in manifest.units.items()},
    )
