"""Let Hypothesis look for a failure in a rewound lab, and report the shortest script found."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from hypothesis import HealthCheck, Phase, Verbosity, settings

from pytest_cework.faults.host import message
from pytest_cework.faults.rewind import keep
from pytest_cework.lab import Lab


class _Enough(KeyboardInterrupt):
    """Hypothesis takes any other exception for one more failing example."""


class Search:
    """Counts examples, and stops shrinking ``patience`` seconds after the first failure."""

    def __init__(self, lab: Lab, scratch: Path, examples: int, patience: float) -> None:
        self.settings = settings(
            settings.get_profile("default"),
            max_examples=examples,
            database=None,
            deadline=None,
            phases=[Phase.generate, Phase.shrink],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        self.scripts: list[list[str]] = []
        """Each example that was begun."""
        self._lab, self._scratch, self._patience = lab, scratch, patience
        self._deadline = float("inf")
        self._best: tuple[list[str], str, Path] | None = None
        lab.allow()  # Each example is judged by itself; the lab ends in no state of interest.

    def begin(self) -> None:
        """Start an example."""
        # Hypothesis would not count the examples that it cuts short, though they cost as much.
        done = not self._best and len(self.scripts) >= self.settings.max_examples
        if done or time.monotonic() > self._deadline:
            raise _Enough
        self.scripts.append([])

    @contextlib.contextmanager
    def step(self, *lines: str) -> Iterator[None]:
        """Add ``lines`` to the example's script, and take note if what they stand for fails."""
        script = self.scripts[-1]
        script += lines
        try:
            yield
        except AssertionError as error:
            self._deadline = min(self._deadline, time.monotonic() + self._patience)
            if not self._best or len(script) <= len(self._best[0]):
                if self._best:
                    shutil.rmtree(self._best[2])
                self._best = script, message(error), keep(self._lab, self._scratch)
            raise

    def run(self, test: Callable[[], None]) -> None:
        """Run a Hypothesis test whose examples call ``begin`` and ``step``."""
        try:
            test()
        except _Enough:
            pass
        except Exception:
            if not self._best:  # Otherwise it failed at least once, whether or not it repeats.
                raise
        finally:
            self._lab.sandbox.kill_all()
        if self._best:
            script, seen, kept = self._best
            lines = "".join(f"\n  {line}" for line in script)
            raise AssertionError(f"{seen}\nafter:{lines}\nkept at {kept}")
