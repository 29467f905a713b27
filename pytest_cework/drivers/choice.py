"""Turn command-line options into a driver."""

from __future__ import annotations

import os
import shutil
import sysconfig
from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

import pytest

from pytest_cework.data import FIXTURES
from pytest_cework.drivers import settings
from pytest_cework.drivers.base import Driver
from pytest_cework.drivers.declared import command_line, from_settings
from pytest_cework.drivers.peer import PeerDriver
from pytest_cework.harness.warm import Preload

GROUP = "cework.drivers"


def reference(checkout: Path | None) -> Driver:
    """The controller that ships with this plugin."""
    if checkout:
        raise ValueError(
            f"--checkout needs {settings.FILE} there, --controller NAME or --controller-cmd"
        )
    search = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    package = find_spec("cework")
    skill = Path(package.origin).parent / "skill" if package and package.origin else None
    program = shutil.which("cework", path=search) or "cework"
    driver = Driver("reference", [program], skill=skill, docs=_pages(FIXTURES.parent))
    if os.path.dirname(program) == sysconfig.get_path("scripts"):  # So it runs on this Python.
        driver.preload = Preload([program], ["cework"])
    return driver


def from_command(command: str, checkout: Path | None) -> Driver:
    """Any program that speaks the protocol. Its skill and docs are looked for in *checkout*."""
    try:
        argv = command_line(command, Path.cwd())
    except ValueError as error:
        raise ValueError(f"--controller-cmd {error}") from None
    if checkout is None:
        return Driver(command, argv)
    skills = sorted(checkout.glob("**/SKILL.md"), key=lambda path: path.parent.name != "ce-work")
    return Driver(command, argv, skill=skills[0].parent if skills else None, docs=_pages(checkout))


@dataclass(frozen=True)
class Choice:
    """What ``--controller``, ``--controller-cmd`` and ``--checkout`` say."""

    name: str | None = None
    command: str | None = None
    checkout: str | None = None

    @classmethod
    def of(cls, config: pytest.Config) -> Choice:
        """The choice of a pytest run, which need not have these options."""
        return cls(
            name=config.getoption("cework_controller", None),
            command=config.getoption("cework_controller_cmd", None),
            checkout=config.getoption("cework_checkout", None),
        )

    @property
    def directory(self) -> Path | None:
        """The checkout, as an absolute path."""
        return Path(self.checkout).expanduser().resolve() if self.checkout else None

    def own_settings(self) -> settings.Settings | None:
        """The checkout's settings, which count only if no controller is named."""
        if self.directory is None or self.name or self.command is not None:
            return None
        return settings.load(self.directory)

    def driver(self) -> Driver:
        """The chosen driver: by default the checkout's own, or else the reference's."""
        if self.directory and not self.directory.is_dir():
            raise pytest.UsageError(f"--checkout {self.checkout}: no such directory")
        if self.name and self.command is not None:
            raise pytest.UsageError("give --controller or --controller-cmd, not both")
        if self.directory and (declared := self.own_settings()):
            return from_settings(declared, self.directory)
        try:
            if self.command is not None:
                return from_command(self.command, self.directory)
            return _named(self.name or "reference", self.directory)
        except ValueError as error:
            raise pytest.UsageError(str(error)) from None


def _named(name: str, checkout: Path | None) -> Driver:
    if name == "reference":
        return reference(checkout)
    if name == "peer":
        return PeerDriver(checkout)
    registered = entry_points(group=GROUP)
    if name not in registered.names:
        known = ", ".join(sorted({"reference", "peer", *registered.names}))
        raise ValueError(
            f"unknown controller {name!r}; choose from {known}, or use --controller-cmd"
        )
    driver: Driver = registered[name].load()(checkout)
    return driver


def _pages(root: Path) -> list[Path]:
    return [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]
