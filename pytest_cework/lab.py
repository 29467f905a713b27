"""Everything that one test works with, and its teardown."""

from __future__ import annotations

import copy
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_cework.drivers import uses
from pytest_cework.drivers.base import Driver
from pytest_cework.drivers.controller import Controller
from pytest_cework.harness.floods import DISK_LIMIT
from pytest_cework.harness.leaks import leaked_holdings, leaked_processes
from pytest_cework.harness.repos import Templates
from pytest_cework.harness.sandbox import Sandbox, path_without_agents
from pytest_cework.harness.snapshot import describe
from pytest_cework.harness.workbench import Workbench


class Lab(Workbench):
    """A sandbox with fake agents, sentinels, repositories and the controller under test."""

    def __init__(self, sandbox: Sandbox, templates: Templates, driver: Driver) -> None:
        super().__init__(sandbox, templates)
        self.controller = Controller(driver, self)
        self.failed = False
        """Once true, the directory is kept for inspection and leaks go unreported."""
        self.interrupted = False
        """Whether the run is ending early, so that what still runs is no leak."""
        self._allowed: list[str] = []

    def allow(self, prefix: str | Path = "") -> None:
        """Let refs and worktrees whose names start with *prefix* outlive the test."""
        self._allowed.append(str(prefix))

    def leaks(self) -> list[str]:
        """Open every gate, then list the processes, worktrees and refs that should be gone."""
        found = leaked_processes(self.sandbox)
        for repo in self.repos:
            found += leaked_holdings(repo, self._excused)
        return found

    def assert_tidy(self) -> None:
        """Fail after a leak, or a flood that no call has reported."""
        __tracebackhide__ = True
        leaks = self.leaks()
        self.sandbox.limits.check()
        if leaks:
            raise AssertionError(f"expected nothing to outlive the test; saw:{describe(leaks)}")

    def _excused(self, name: str) -> bool:
        return name.startswith(tuple(self._allowed)) or self.controller.may_retain(name)


class Labs:
    """Makes labs: for scenarios that several tests share, and tests that need many."""

    def __init__(self, root: Path, driver: Driver) -> None:
        self.driver = driver
        self.live: list[Lab] = []
        self.last_closed: list[Lab] = []
        self.used: set[uses.Use] = set()
        """The verbs, flags and refusals that the closed labs saw."""
        self.disk_limit: int | None = DISK_LIMIT
        """Bytes that the files of each new lab may take."""
        self._root = root
        self._path = path_without_agents(root / "path")
        self._templates = Templates(root / "templates")
        self._furnish: Callable[[Lab], None] = lambda lab: None
        self._inspect: Callable[[Lab], None] = lambda lab: None

    def furnished(self, furnish: Callable[[Lab], None], inspect: Callable[[Lab], None]) -> Labs:
        """Labs like these, each given to *furnish* when new and to *inspect* once it is still."""
        other = copy.copy(self)
        other._furnish, other._inspect = furnish, inspect
        return other

    @contextmanager
    def open(self) -> Iterator[Lab]:
        """A new lab. Leaving it stops its processes, and fails if anything leaked."""
        __tracebackhide__ = True
        sandbox = Sandbox(Path(tempfile.mkdtemp(prefix="lab-", dir=self._root)), self._path)
        sandbox.limits.disk = self.disk_limit
        lab = Lab(sandbox, self._templates, self.driver)
        self._furnish(lab)
        self.live.append(lab)
        try:
            yield lab
            if not lab.failed and not lab.interrupted:
                lab.assert_tidy()
        except Exception as error:
            lab.failed = True
            error.add_note(f"kept for inspection: {sandbox.root}")
            raise
        finally:
            sandbox.close()
            self.live.remove(lab)
            self.last_closed[:] = [lab]
            self.used |= uses.seen_in(lab.controller.history)
            self._inspect(lab)
            if lab.failed:
                (sandbox.root / "transcript.txt").write_text(lab.controller.transcript())
            else:
                _remove(sandbox.root)


def _remove(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    if root.exists():  # Something in it is read-only.
        subprocess.run(["chmod", "-R", "u+rwX", root], stderr=subprocess.DEVNULL)
        shutil.rmtree(root, ignore_errors=True)
