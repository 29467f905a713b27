"""The way on when the plan of an unfinished run is no longer where it was typed (S5)."""

from __future__ import annotations

import os
from hashlib import sha256
from pathlib import Path

from cework.protocol import requests
from cework.protocol.errors import Blocked, Refusal
from cework.repo.checkout import Place
from cework.run import discovery
from cework.run.runs import Run


def mend(refusal: Refusal, request: requests.RunPlan, place: Place) -> None:
    """It may have been renamed, or left behind on the run's branch."""
    path = Path(request.repo, request.plan or "").resolve()
    runs = [run for run in discovery.of_repository(place) if _is_under_way(run, path)]
    if path.exists() or not runs:
        return
    run = runs[-1]
    try:
        run.checkout.status(request.command())
    except Blocked as elsewhere:
        refusal.reason += f"; {elsewhere.reason}"
        refusal.next = elsewhere.next
        return
    if moved := _with_its_text(run, path.suffix):
        refusal.reason += f"; the next command goes on with {moved}, which has its text"
        refusal.next = request.but(plan=os.path.relpath(moved, request.repo)).command()


def _is_under_way(run: Run, plan: Path) -> bool:
    manifest = run.manifest
    return manifest.source.path == str(plan) and not (manifest.complete or manifest.replaced_by)


def _with_its_text(run: Run, suffix: str) -> Path | None:
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", f"*{suffix}")
    for name in run.checkout.git.records(*listing):
        file = run.checkout.top / os.fsdecode(name)
        if file.is_file() and sha256(file.read_bytes()).hexdigest() == run.manifest.source.digest:
            return file
    return None
