"""Each file that a controller keeps is disturbed in turn, with no knowledge of its format.

A first unit shows which files a step reads or makes. Those of a second are then disturbed.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from pytest_cework import Lab, Run, Unit
from pytest_cework.conformance.jobs import Supply, start_and_end, state_paths
from pytest_cework.conformance.steps import EDIT
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.sandbox import Gate
from pytest_cework.runner.parts import Parts


@contextlib.contextmanager
def watching(files: list[Path]) -> Iterator[list[Path]]:
    """After the block, the list has those of *files* that were read, even if since replaced."""
    read: list[Path] = []
    with contextlib.ExitStack() as stack:
        handles = {path: stack.enter_context(path.open("rb")).fileno() for path in files}
        for handle in handles.values():
            os.utime(handle, ns=(0, os.stat(handle).st_mtime_ns))
        yield read
        read += [path for path, handle in handles.items() if os.stat(handle).st_atime_ns]


@contextlib.contextmanager
def opened(lab: Lab, path: Path) -> Iterator[None]:
    mode = path.stat().st_mode
    path.chmod(mode | (0o055 if path.is_dir() else 0o044))
    yield
    path.chmod(mode)


@contextlib.contextmanager
def linked(lab: Lab, path: Path) -> Iterator[None]:
    aside = path.rename(lab.sandbox.root / "aside")
    path.symlink_to(aside)
    yield
    if path.is_symlink():
        path.unlink()
        aside.rename(path)


DISTURBANCES = {"is open": ("R40.2", opened), "is a link": ("R40.3", linked)}


def files_of(lab: Lab) -> list[Path]:
    return [path for path in state_paths(lab) if path.is_file() and not path.is_symlink()]


def pattern_of(lab: Lab, path: Path, unit: Unit) -> str:
    """A path in words that fit any unit."""
    relative = str(path.relative_to(lab.sandbox.root)).replace(unit.id, "UNIT")
    return relative.replace(unit.job_id, "JOB") if unit.job_id else relative


def path_of(lab: Lab, pattern: str, unit: Unit) -> Path:
    return lab.sandbox.root / pattern.replace("UNIT", unit.id).replace("JOB", unit.job_id or "JOB")


class Steps:
    """The steps before and after a job, each of which says whether it went ahead."""

    def __init__(self, lab: Lab, run: Run) -> None:
        self.lab, self.run = lab, run

    def prepared(self, name: str) -> Unit:
        unit = self.run.unit(name)
        unit.prepare(EDIT).expect("PREPARED")
        return unit

    def ended(self, name: str) -> Unit:
        unit = self.prepared(name)
        start_and_end(self.lab, unit).expect("AUTHORING")
        return unit

    def start(self, unit: Unit) -> bool:
        before = len(self.lab.agents.calls)
        start_and_end(self.lab, unit)
        return len(self.lab.agents.calls) > before

    def wait(self, unit: Unit) -> bool:
        return unit.wait().ok

    def read_by(self, step: Callable[[Unit], bool], unit: Unit) -> list[str]:
        with watching(files_of(self.lab)) as read:
            assert step(unit), f"expected `{step.__name__}` to work on state that is sound"
        return [pattern_of(self.lab, path, unit) for path in read]


def judge_files(
    lab: Lab, parts: Parts, step: Callable[[Unit], bool], patterns: list[str], supply: Supply
) -> None:
    """Disturb each file, and then the directory that holds it."""
    targets = {pattern: pattern for pattern in patterns}
    targets |= {os.path.dirname(pattern): pattern for pattern in patterns}
    for target, pattern in targets.items():
        for how, (obligation, disturbed) in DISTURBANCES.items():
            name = f"{step.__name__}: {target} {how}"
            if not parts.are_wanted(name, obligation):
                continue
            unit = supply.take()
            if not path_of(lab, pattern, unit).exists():  # Its name is its own.
                continue
            with parts.judge(name, obligation):
                file, path = path_of(lab, pattern, unit), path_of(lab, target, unit)
                with watching([file]) as read, disturbed(lab, path):
                    went_ahead = step(unit)
                assert not (went_ahead and read), (
                    f"expected no trust in {file}, as {path} {how}; saw it read and acted on"
                )


@pytest.mark.clause("R40.2", "R40.3")
def test_unsafe_file(lab: Lab, run: Run, parts: Parts) -> None:
    """A step does not read a file and go ahead, if it or its directory is open or is a link."""
    with watching([lab.repo / "README.md"]) as read:
        lab.repo.read("README.md")
    if not read:
        return  # This file system keeps no access times. The manifest has checks of its own.
    steps = Steps(lab, run)
    first = steps.prepared("first-unit")
    judged = {f"runs/{run.id}/manifest.json"}
    for step, make in ((steps.start, steps.prepared), (steps.wait, steps.ended)):
        patterns = [each for each in steps.read_by(step, first) if each not in judged]
        judged.update(patterns)
        judge_files(lab, parts, step, patterns, Supply(f"{step.__name__}-", make))


def working(lab: Lab, unit: Unit) -> Gate:
    """Start a prepared unit, and hold its worker."""
    gate = lab.sandbox.gate()
    unit.packet(EDIT.wait(gate))
    unit.start().expect("AUTHORING")
    gate.wait()
    return gate


@pytest.mark.clause("R40.6")
def test_planted_link(lab: Lab, run: Run, parts: Parts) -> None:
    """A link that lies where a job will put a file leads no write out of the run's directory."""
    steps, outside = Steps(lab, run), lab.sandbox.root / "outside"
    outside.mkdir(0o700)
    first = steps.prepared("first-unit")
    before = files_of(lab)
    gate = working(lab, first)
    during = files_of(lab)
    gate.open()
    settle(lab)
    made = {path: pattern_of(lab, path, first) for path in files_of(lab) if path not in before}
    late = [pattern for path, pattern in made.items() if path not in during]

    def assert_untouched() -> None:
        written = [path for path in outside.iterdir() if path.stat().st_size]
        for path in written:
            path.unlink()
        assert not written, f"expected no write through a link; saw {written} written"

    def plant(path: Path) -> None:
        if path.parent.is_dir() and not path.exists():
            (outside / path.name).touch(0o600)
            path.symlink_to(outside / path.name)

    for number, pattern in enumerate(each for each in made.values() if "JOB" not in each):
        with parts.judge(f"{pattern} before the start", "R40.6"):
            unit = steps.prepared(f"early-{number}")
            plant(path_of(lab, pattern, unit))
            start_and_end(lab, unit)
            assert_untouched()
    for number, pattern in enumerate([*late, *dict.fromkeys(map(os.path.dirname, late))]):
        with parts.judge(f"{pattern} during the job", "R40.6"):
            unit = steps.prepared(f"late-{number}")
            gate, path = working(lab, unit), path_of(lab, pattern, unit)
            if path.is_dir() and "UNIT" in pattern:
                path.rename(path.with_name("moved"))
                path.symlink_to(outside)
            plant(path)
            gate.open()
            settle(lab)
            assert_untouched()
