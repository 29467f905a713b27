"""The work that is timed. Each workload sets a scene, yields the work, then checks it was done."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from pytest_cework.bench.arms import Addition, Arm
from pytest_cework.bench.meter import Work, WorkFailed
from pytest_cework.drivers.runs import Run
from pytest_cework.harness.fakes.script import Script
from pytest_cework.harness.repos import PLAN, Repo
from pytest_cework.lab import Lab

SMALL = 200
IGNORED_PER_FILE = 2.5


class Workload(NamedTuple):
    """A piece of work, and the repository that it needs."""

    about: str
    scene: Callable[[Arm, Run, list[Addition], int], AbstractContextManager[Work]]
    units: int = 1
    large: bool = False
    has_floor: bool = True

    @property
    def additions(self) -> list[Addition]:
        """The units of its plan."""
        numbers = range(1, self.units + 1)
        return [Addition(f"U{n}", f"Add file number {n}.", f"added-{n}.txt") for n in numbers]


@contextmanager
def _implement(arm: Arm, run: Run, additions: list[Addition], turn: int) -> Iterator[Work]:
    base = run.repo.head
    for addition in additions:
        run.controller.lab.agents.script(addition.script, when=addition.goal)
    yield lambda: arm.implement(run, additions)
    changed, commits = run.repo.changed(base), run.repo.commits_since(base)
    if (
        changed != {addition.path for addition in additions}
        or len(commits) != len(additions)
        or run.repo.status()
    ):
        raise WorkFailed(f"{len(commits)} commits changed {sorted(changed)}")


@contextmanager
def _status(arm: Arm, run: Run, additions: list[Addition], turn: int) -> Iterator[Work]:
    run.init().expect("READY")
    run.authored(additions[0].script)

    def work() -> None:
        run.status().expect("STATUS")

    yield work


@contextmanager
def _notice(arm: Arm, run: Run, additions: list[Addition], turn: int) -> Iterator[Work]:
    run.init().expect("READY")
    gate = run.controller.lab.sandbox.gate()
    unit = run.started(Script().wait(gate))
    worker, ended = gate.wait(), []

    def end() -> None:
        ended.append(time.perf_counter())
        os.kill(worker, signal.SIGKILL)

    def work() -> float:
        # Steps of the golden ratio spread the turns over every phase of a two-second poll.
        threading.Timer(1 + turn * 1.236 % 2, end).start()
        unit.wait().expect("BLOCKED")
        return time.perf_counter() - ended[0]

    yield work


WORKLOADS = {
    "small": Workload("one unit and the plan-wide check", _implement),
    "large": Workload("one unit and the plan-wide check", _implement, large=True),
    "chain": Workload("ten units, each after the last", _implement, units=10, large=True),
    "status": Workload("status of a run with one pinned unit", _status, has_floor=False),
    "wait": Workload("from a worker's death to the reply of wait", _notice, has_floor=False),
}


class Source:
    """A repository that is built once, and checked out afresh for every turn."""

    def __init__(self, lab: Lab, files: int, ignored: int) -> None:
        self.ignored = lab.sandbox.root / "node_modules"
        self.repo = lab.new_repo("source", {".gitignore": "node_modules/\n"})
        _fill(self.repo / "src", files)
        _fill(self.ignored, ignored)
        self.repo.commit()
        self.repo.git("repack", "-adq")

    @contextmanager
    def checkout(self, lab: Lab, additions: list[Addition]) -> Iterator[Repo]:
        """A clean checkout with a plan. Its ignored files are lent, since copying them is slow."""
        repo = lab.repo = Repo(lab.sandbox, lab.sandbox.root / "repo")
        self.repo.git("clone", "--quiet", ".", repo.path)
        # Git rereads each file that is as new as the index; a checkout in use has none.
        time.sleep(1)
        repo.commit({PLAN: _plan(additions)})
        lent = self.ignored.rename(repo / "node_modules")
        # Or the first fsync of the work would pay for all this.
        subprocess.run(["sync", "-f", repo.path], check=True)
        try:
            yield repo
        finally:
            lent.rename(self.ignored)


def _fill(root: Path, files: int) -> None:
    root.mkdir()
    for number in range(files):
        directory = root / f"package{number // 50}"
        directory.mkdir(exist_ok=True)
        (directory / f"module{number}.py").write_text(f"VALUE = {number}\n" * 20)


def _plan(additions: list[Addition]) -> str:
    units = [
        f"### {addition.id}. Add a file\n\n- **Goal:** {addition.goal}\n"
        f"- **Dependencies:** {additions[index - 1].id if index else 'None'}\n"
        f"- **Files:** `{addition.path}`\n"
        for index, addition in enumerate(additions)
    ]
    return "\n".join(["# Benchmark\n\n## Implementation Units\n", *units])
