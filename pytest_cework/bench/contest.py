"""Run a workload with the arms in turns, so that a busy moment costs them all alike."""

import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pytest_cework.bench import meter
from pytest_cework.bench.arms import Arm
from pytest_cework.bench.workloads import IGNORED_PER_FILE, SMALL, WORKLOADS, Source
from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.lab import Lab, Labs
from pytest_cework.reports.model import Sample, Timing

T = TypeVar("T")


class Contest:
    """The arms that are timed against each other, each with labs of its own under ``root``."""

    def __init__(self, arms: dict[str, Arm], root: Path, *, repeat: int, large_files: int) -> None:
        self.arms = arms
        self.repeat = repeat
        self.large_files = large_files
        self.labs = {
            name: Labs(Path(tempfile.mkdtemp(dir=root)), arm.driver) for name, arm in arms.items()
        }
        for labs in self.labs.values():
            labs.disk_limit = None  # The checkouts are as large as was asked.

    def measure(self, name: str) -> dict[str, dict[str, Timing]]:
        """A workload's title and each arm's cost, or nothing if no arm has a part in it."""
        workload = WORKLOADS[name]
        arms = [arm for arm in self.arms if arm != "git" or workload.has_floor]
        if not arms:
            return {}
        files, ignored = SMALL, 0
        if workload.large:
            files, ignored = self.large_files, int(self.large_files * IGNORED_PER_FILE)
        title = f"{name}: {workload.about}, {files:,} files"
        if ignored:
            title += f" and {ignored:,} ignored"
        with self.labs[arms[0]].open() as home:
            return {title: self._take_turns(name, Source(home, files, ignored), arms)}

    def _take_turns(self, name: str, source: Source, arms: list[str]) -> dict[str, Timing]:
        # The traced turn comes first, and so also warms the caches.
        footprints = {arm: self._turn(name, source, arm, 0, meter.traced) for arm in arms}
        samples: dict[str, list[Sample]] = {arm: [] for arm in arms}
        for number in range(1, self.repeat + 1):
            for arm in arms:
                cost = self._turn(name, source, arm, number, meter.timed)
                samples[arm].append(Sample(cost.wall, cost.cpu, *footprints[arm]))
        return {arm: _timing(each) for arm, each in samples.items()}

    def _turn(
        self,
        name: str,
        source: Source,
        arm: str,
        number: int,
        gauge: Callable[[Lab, meter.Work], T],
    ) -> T:
        which = f"turn {number} of {self.repeat}" if number else "traced turn"
        print(f"{name}: {arm}, {which}", file=sys.stderr)
        workload = WORKLOADS[name]
        try:
            with (
                self.labs[arm].open() as lab,
                source.checkout(lab, workload.additions),
                workload.scene(
                    self.arms[arm], lab.controller.run(), workload.additions, number
                ) as work,
            ):
                return gauge(lab, work)
        except (AssertionError, Unsupported, meter.WorkFailed) as error:
            raise meter.WorkFailed(f"{arm} failed at {name}: {error}") from None


def _timing(samples: list[Sample]) -> Timing:
    wall = statistics.median(sample.wall for sample in samples)
    cpu = statistics.median(sample.cpu for sample in samples)
    median = Sample(wall, cpu, samples[0].peak_mb, samples[0].processes)
    return Timing(median=median, samples=samples)
