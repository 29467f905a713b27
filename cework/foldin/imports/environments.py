"""The site-packages folders that a check could import from."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from cework.foldin.imports.command import Command

# A script's interpreter: on its first line or, where that would be too long, on its second.
_INTERPRETER = re.compile(rb"#!(?:/bin/sh\n'''exec' [\"']?)?(/[^\n\"']*/bin/(?:python|pypy))")
_SEES_ITS_BASE = re.compile(r"^include-system-site-packages *= *true", re.MULTILINE)
_BASE = re.compile(r"^home *= *(.+)", re.MULTILINE)


def active(command: Command) -> list[Path]:
    """Those of the activated environment, and of the programs that the command names."""
    prefixes = _from_variables(command, "VIRTUAL_ENV")
    for word in dict.fromkeys(["python", "python3", *command.words]):
        for path in _named_paths(word, command):
            prefixes += _prefixes_of(path)
    return _sites(prefixes)


def others(command: Command) -> list[Path]:
    """Those that a script or a tool within the check could reach."""
    prefixes = _from_variables(
        command, "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONUSERBASE", "PYTHONHOME"
    )
    for folder in _here_and_above(command.folders):
        prefixes += [folder / name for name in (".venv", "venv", "env", ".env", ".conda")]
    managers = _from_variables(command, "PYENV_ROOT")
    for entry in os.get_exec_path(command.environ):
        folder = command.paths(entry)[0]
        (managers if folder.name == "shims" else prefixes).append(folder.parent)
    for root in managers:  # pyenv, asdf and mise
        prefixes += _matching(root, "versions/*") + _matching(root, "installs/python/*")
    for home in _from_variables(command, "HOME"):
        prefixes += [home / ".local", *_matching(home, "Library/Python/*")]
    return _sites(prefixes)


def _from_variables(command: Command, *names: str) -> list[Path]:
    return [command.paths(command.environ[name])[0] for name in names if command.environ.get(name)]


def _here_and_above(folders: list[Path]) -> list[Path]:
    return list(dict.fromkeys(each for folder in folders for each in [folder, *folder.parents]))


def _matching(folder: Path, pattern: str) -> list[Path]:
    return [folder / name for name in sorted(glob.glob(pattern, root_dir=folder))]


def _named_paths(word: str, command: Command) -> Iterator[Path]:
    """What a word may name: ``pytest``, ``.venv/bin/activate``, ``PATH=../env/bin:$PATH``."""
    if word.startswith("PATH="):
        word = word.removesuffix(command.environ.get("PATH", ""))
    for part in filter(None, re.split("[=:]", word)):
        yield from command.paths(part)
        program = shutil.which(part, path=command.environ.get("PATH", os.defpath))
        if program and "/" not in part:
            yield Path(program)


def _prefixes_of(path: Path) -> list[Path]:
    """The installations that a program, a bin folder or an environment's folder belongs to."""
    if os.path.isdir(path):
        return [path.parent if path.name == "bin" else path]
    if not os.path.isfile(path):
        return []
    programs = [path]
    if not os.path.exists(path.parent.parent / "pyvenv.cfg"):
        programs.append(path.resolve())
    interpreter = _INTERPRETER.match(_head(path))
    if interpreter:
        programs.append(Path(os.fsdecode(interpreter[1])))
    return [program.parent.parent for program in programs if program.parent.name == "bin"]


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(2048)
    except OSError:
        return b""


def _sites(prefixes: Iterable[Path]) -> list[Path]:
    sites = []
    for prefix in dict.fromkeys(prefixes):
        settings = os.fsdecode(_head(prefix / "pyvenv.cfg"))
        base = _BASE.search(settings)
        sites += _matching(prefix, "lib/py*/*-packages")
        if base and _SEES_ITS_BASE.search(settings):
            sites += _matching(Path(base[1]).parent, "lib/py*/*-packages")
    return list(dict.fromkeys(site.resolve() for site in sites))
