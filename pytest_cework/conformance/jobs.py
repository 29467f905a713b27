"""What the checks of a worker's job share: its result, its end, and the files of its run."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Callable
from pathlib import Path

from pytest_cework import Lab, Reply, Unit
from pytest_cework.conformance import awkward
from pytest_cework.faults.rewind import settle
from pytest_cework.runner.parts import Parts

WAY_OUT = ("S5.3", "KTD11.3", "R18.5")
_GITS_OWN = {"hooks", "info", "lfs", "logs", "modules", "objects", "refs", "reftable", "worktrees"}


def result(**changes: object) -> str:
    """A worker's report of completion, but for *changes*. Its summary has a declared secret."""
    usual = {
        "terminal_status": "completed",
        "summary": f"Used {awkward.PLAIN}",
        "changed_files": ["src/app.py"],
        "evidence": ["scripted"],
        "scope_expansion": None,
    }
    return json.dumps(usual | changes)


def start_and_end(lab: Lab, unit: Unit, input_digest: str | None = None) -> Reply:
    """``start``, and let any job end. A controller may find a fault only inside the job."""
    reply = unit.start(input_digest)
    settle(lab)
    return reply


def judge_way_out(parts: Parts, unit: Unit) -> None:
    """After an attempt has failed, the host can read the run, do the unit itself and tidy up."""
    with parts.judge("status", "S5.3"):
        jobs = unit.status().expect("STATUS").values("job_id")
        unit.job_id = unit.job_id or next(iter(jobs), None)
    with parts.judge("fallback", "KTD11.3"):
        unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    with parts.judge("abandon", "R18.5"):
        unit.abandon().expect("CLEANED")


class Supply:
    """Units at one stage. A refusal may leave a unit as it was, or may use it up."""

    def __init__(self, prefix: str, make: Callable[[str], Unit]) -> None:
        self._names = (f"{prefix}{number}" for number in itertools.count(1))
        self._make = make
        self._unit = make(next(self._names))
        self._state = self._unit.state
        self._was_taken = False

    def take(self) -> Unit:
        if self._was_taken and self._unit.state != self._state:
            self._unit = self._make(next(self._names))
        self._was_taken = True
        return self._unit


def state_paths(lab: Lab) -> list[Path]:
    """All that is in the run root or in a folder of the controller's in ``.git``.

    Workspaces are left out.
    """
    folders = [path for path in (lab.repo / ".git").iterdir() if path.is_dir()]
    found = []
    for top in [lab.sandbox.runs, *(path for path in folders if path.name not in _GITS_OWN)]:
        for directory, inner, names in os.walk(top):
            if ".git" in names:
                inner.clear()
            else:
                found += [Path(directory), *(Path(directory, name) for name in names)]
    return sorted(found)


def assert_private(lab: Lab) -> None:
    """Fail if any state is open to others."""
    __tracebackhide__ = True
    real = [path for path in state_paths(lab) if not path.is_symlink()]
    modes = {path: path.stat().st_mode & 0o777 for path in real}
    loose = [f"{mode:04o} {path}" for path, mode in modes.items() if mode & 0o077]
    assert not loose, f"expected nothing open to others; saw {loose}"
