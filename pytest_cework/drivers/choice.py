"""Turn command-line options into a driver, and make sure that it drives a controller."""

from __future__ import annotations

import os
import shlex
import shutil
import sysconfig
import tempfile
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

import pytest

from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.data import FIXTURES
from pytest_cework.drivers.base import Driver
from pytest_cework.drivers.peer import PeerDriver
from pytest_cework.lab import Labs

GROUP = "cework.drivers"


def reference(checkout: Path | None) -> Driver:
    """The controller that ships with this plugin."""
    if checkout:
        raise ValueError("--checkout needs --controller NAME or --controller-cmd")
    search = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    package = find_spec("cework")
    skill = Path(package.origin).parent / "skill" if package and package.origin else None
    program = shutil.which("cework", path=search) or "cework"
    return Driver("reference", [program], skill=skill, docs=_pages(FIXTURES.parent))


def from_command(command: str, checkout: Path | None) -> Driver:
    """Any program that speaks the protocol. Its skill and docs are looked for in *checkout*."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ValueError(f"--controller-cmd {command!r}: {error}") from None
    program = shutil.which(words[0]) if words else None
    if program is None:
        raise ValueError(f"--controller-cmd {command!r} does not name an executable program")
    # Verbs run inside a sandbox, where a relative path would name something else.
    arguments = [os.path.abspath(word) if os.path.isfile(word) else word for word in words[1:]]
    argv = [os.path.abspath(program), *arguments]
    if checkout is None:
        return Driver(command, argv)
    skills = sorted(checkout.glob("**/SKILL.md"), key=lambda path: path.parent.name != "ce-work")
    return Driver(command, argv, skill=skills[0].parent if skills else None, docs=_pages(checkout))


def chosen(config: pytest.Config) -> Driver:
    """The driver for ``--controller``, ``--checkout`` and ``--controller-cmd``."""
    options = ("controller", "checkout", "controller_cmd")
    name, checkout, command = (config.getoption(option, None) for option in options)
    directory = Path(checkout).expanduser().resolve() if checkout else None
    try:
        if directory and not directory.is_dir():
            raise ValueError(f"--checkout {checkout}: no such directory")
        if command is None:
            return _named(name or "reference", directory)
        if name:
            raise ValueError("give --controller or --controller-cmd, not both")
        return from_command(command, directory)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def smoke_test(driver: Driver) -> None:
    """Stop with one message, not hundreds, if the program is no controller at all."""
    with tempfile.TemporaryDirectory() as root:
        try:
            with Labs(Path(root), driver).open() as lab:
                unit = lab.controller.init().unit()
                prepared = unit.prepare().expect("PREPARED")
                if not (unit.workspace / ".git").exists():
                    raise AssertionError(f"expected `prepare` to make a workspace; saw {prepared}")
        except (AssertionError, OSError, Unsupported) as error:
            seen = str(error).partition("\n")[0]
            message = f"{driver.name} does not speak the controller protocol: {seen}"
            raise pytest.UsageError(message) from None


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
