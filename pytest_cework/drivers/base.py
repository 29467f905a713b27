"""How to speak to one kind of controller."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pytest_cework.drivers.features import FEATURES
from pytest_cework.drivers.reply import Reply
from pytest_cework.drivers.routes import ROUTES
from pytest_cework.drivers.runs import Unit
from pytest_cework.harness.fakes.receipts import write_receipt
from pytest_cework.harness.sandbox import Sandbox
from pytest_cework.harness.warm import Preload


class Driver:
    """A program that speaks the protocol as it is written.

    For one that spells a step differently, override that step. A driver holds no state of a
    test, and does only what the controller's own instructions tell a host to do.
    """

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        *,
        skill: Path | None = None,
        docs: Sequence[Path] = (),
    ) -> None:
        self.name = name
        self.command = list(command)
        self.skill = skill
        """The directory that holds the controller's ``SKILL.md``, if it has one."""
        self.docs = list(docs)
        """Its pages for users."""
        self.routes = dict(ROUTES)
        """The routes that it serves, by name."""
        self.features = set(FEATURES)
        """The optional parts of the protocol that it has."""
        self.preload: Preload | None = None
        """For a controller in Python: what the labs that call it most may import just once."""
        self.file = "" if type(self) is Driver else type(self).__module__.replace(".", "/") + ".py"
        """Where the driver is written, for one who has to mend it."""

    def route_or_usual(self, wanted: str = "codex") -> str:
        """For a story that any route will do for: *wanted*, or else the first that is served."""
        return wanted if wanted in self.routes else next(iter(self.routes))

    def argv(self, verb: str, arguments: Sequence[str]) -> list[str]:
        """The command line for *verb*."""
        return [*self.command, verb, *arguments]

    def environment(self) -> dict[str, str]:
        """Variables that the controller needs beyond the sandbox's, which take precedence."""
        return {}

    def qualify(self, sandbox: Sandbox, route: str, *, incremental: bool) -> None:
        """Make the controller trust the fake CLI behind *route*."""
        write_receipt(sandbox.home, route, incremental=incremental, like=self.routes[route].like)

    def prepare_options(self, unit: Unit) -> dict[str, object]:
        """Further options for ``prepare``."""
        return {}

    def start(self, unit: Unit, input_digest: str) -> Reply:
        """Start and record the detached job of a prepared unit."""
        return unit.call("start", attempt_id=unit.prepared["attempt_id"], input_digest=input_digest)

    def wait(self, unit: Unit, max_secs: float) -> Reply:
        """Wait for the job: ``RUNNING``, ``INTEGRATION_PENDING`` or ``BLOCKED``."""
        return unit.call("wait", max_secs=f"{max_secs:g}")
