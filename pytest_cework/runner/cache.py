"""The results of earlier runs, kept under a digest of all that could change them."""

from __future__ import annotations

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Literal

import msgspec

from pytest_cework import data
from pytest_cework.reports.model import Check

KEPT = 12
_TOOLS = ("bash", "bwrap", "git", "git-lfs", "node", "python3", "sh", "ssh-keygen", "strace")


class _File(msgspec.Struct):
    format: Literal[1]
    checks: dict[str, Check]


def of_files(top: Path, names: Iterable[str]) -> str:
    """A digest of the names, executable bits and contents. A name may be of nothing."""
    digest = hashlib.sha256()
    for name in sorted(set(names)):
        path = top / name
        if path.is_symlink():
            digest.update(os.fsencode(f"{name}\0{os.readlink(path)}\0"))
        if path.is_file():
            digest.update(os.fsencode(f"{name}\0{os.access(path, os.X_OK)}\0"))
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def of_the_suite() -> str:
    """It changes with any file of the plugin."""
    digests = []
    for top in (Path(__file__).parents[1], data.FIXTURES):
        paths = [path for path in top.rglob("*") if "__pycache__" not in path.parts]
        digests.append(of_files(top, (str(path.relative_to(top)) for path in paths)))
    return "".join(digests)


def of_the_machine(programs: Sequence[str]) -> str:
    """The system, the libraries, the tools that checks use, and the controller's *programs*."""
    tools = [path for name in (*_TOOLS, *programs) if (path := shutil.which(name))]
    git = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout
    libraries = sorted(f"{each.name} {each.version}" for each in distributions())
    files = of_files(Path("/"), map(os.path.realpath, [*tools, *programs]))
    return repr([platform.system(), sys.version, os.geteuid() == 0, git, libraries, files])


class Cache:
    """For one suite, with some options, on one machine."""

    def __init__(self, options: Sequence[str], programs: Sequence[str]) -> None:
        self._basis = repr([of_the_suite(), of_the_machine(programs), list(options)])
        self._folder = data.cache() / "results"

    def get(self, code: str) -> dict[str, Check] | None:
        """The checks of the controller whose files have this digest. A damaged entry is none."""
        try:
            found = msgspec.json.decode(self._path(code).read_bytes(), type=_File)
            self._path(code).touch()
        except (OSError, msgspec.DecodeError):
            return None
        return found.checks

    def put(self, code: str, checks: dict[str, Check]) -> None:
        """Raises ``OSError``."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
            draft.write(msgspec.json.encode(_File(1, checks)))
        os.replace(draft.name, self._path(code))
        for old in sorted(self._folder.iterdir(), key=os.path.getmtime)[:-KEPT]:
            old.unlink(missing_ok=True)

    def _path(self, code: str) -> Path:
        return (
            self._folder / f"{hashlib.sha256(repr([self._basis, code]).encode()).hexdigest()}.json"
        )
