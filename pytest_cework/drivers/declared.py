"""The driver that a repository's settings describe."""

from __future__ import annotations

import os
import runpy
import shlex
import shutil
import traceback
from pathlib import Path

import pytest

from pytest_cework.drivers.base import Driver
from pytest_cework.drivers.settings import FILE, FOLDER, BadSetting, Settings

_MODULE = "cework_driver"


def from_settings(settings: Settings, top: Path) -> Driver:
    """The driver of the repository at *top*, with its routes, features, skill and docs."""
    try:
        if settings.driver:
            driver = _from_file(top, f"{FOLDER}/{settings.driver}")
        else:
            driver = _from_command(top, settings.command or "")
        if settings.skill:
            driver.skill = _existing(top, f"{settings.skill}/SKILL.md", "skill").parent
        if settings.docs:
            driver.docs = [_existing(top, page, "docs") for page in settings.docs]
    except BadSetting as error:
        raise pytest.UsageError(f"{top / FILE}: {error}") from None
    driver.routes, driver.features = settings.served_routes(), set(settings.features)
    return driver


def command_line(command: str, start: Path) -> list[str]:
    """The words of a command that was written for the directory *start*.

    Verbs run inside a sandbox, where a relative path would name something else.
    """
    program, *arguments = _words(command)
    found = shutil.which(start / program if "/" in program else program)
    if found is None:
        raise ValueError(f"{command!r} does not name an executable program")
    return [os.path.abspath(found), *(_anchored(word, start) for word in arguments)]


def names_own_file(command: str, top: Path) -> bool:
    """Whether the command would run something else in another copy of *top*."""
    try:
        program, *arguments = _words(command)
    except ValueError as error:
        raise pytest.UsageError(f"{top / FILE}: {BadSetting('command', str(error))}") from None
    paths = [word for word in arguments if _anchored(word, top) != word]
    if "/" in program:
        paths.append(program)
    return any(not os.path.isabs(path) for path in paths)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command) or [""]
    except ValueError as error:
        raise ValueError(f"{command!r}: {error}") from None


def _anchored(word: str, start: Path) -> str:
    is_folder = os.path.isdir(start / word) and (word == "." or "/" in word)
    return os.path.abspath(start / word) if is_folder or os.path.isfile(start / word) else word


def _from_command(top: Path, command: str) -> Driver:
    try:
        return Driver(command, command_line(command, top))
    except ValueError as error:
        raise BadSetting("command", str(error)) from None


def _from_file(top: Path, name: str) -> Driver:
    path = _existing(top, name, "driver")
    try:
        # Unlike an import, this leaves no bytecode in the repository and no module for the next.
        defined = runpy.run_path(str(path), run_name=_MODULE).values()
        kinds = {each for each in defined if _is_own_driver(each)}
        if len(kinds) != 1:
            raise ValueError(f"it must define one subclass of Driver, and has {len(kinds)}")
        driver: Driver = kinds.pop()(top)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {each.lineno}" for each in frames if each.filename == str(path)]
        reason = error if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise BadSetting("driver", f"{name}{lines[-1] if lines else ''}: {reason}") from None
    driver.file = name
    return driver


def _is_own_driver(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Driver) and value.__module__ == _MODULE


def _existing(top: Path, name: str, key: str) -> Path:
    if not os.path.isfile(top / name):
        raise BadSetting(key, f"there is no file {name}")
    return top / name
