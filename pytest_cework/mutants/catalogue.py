"""The mutants in ``fixtures/mutants.yaml``, and a patched copy of the reference for each."""

from __future__ import annotations

import functools
import py_compile
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import msgspec

from pytest_cework.data import FIXTURES

# Python puts a script's own directory first on its path, so this runs the copy beside it.
_LAUNCHER = """\
import sys

def note(*error, log=__file__ + ".crashes"):  # __file__ may be gone by the time of a crash
    import traceback
    with open(log, "a") as file:
        traceback.print_exception(*error, file=file)
    traceback.print_exception(*error)

sys.excepthook = note
from cework.cli import main
main()
"""
_HUNK = re.compile(r"(?:@ (.+)\n)?((?:- .*\n)+)((?:\+(?: .*)?\n)*)")


class BadMutant(Exception):
    """The mutant proves nothing: it no longer applies, or is broken beyond its one bug."""


class Mutant(msgspec.Struct, forbid_unknown_fields=True):
    """One bug. The head of the data file explains the fields."""

    clause: str
    bug: str
    patch: str
    first: str | None = None

    def hunks(self) -> Iterator[tuple[str, str, str]]:
        """Each file, a text in it, and the text to put in its place."""
        file, position = "", 0
        while position < len(self.patch):
            hunk = _HUNK.match(self.patch, position)
            if not hunk or not (file := hunk[1] or file):
                raise BadMutant(f"cannot read the patch from {self.patch[position:][:60]!r}")
            old, new = ("\n".join(x[2:] for x in side.splitlines()) for side in hunk.groups()[1:])
            yield file, old, new
            position = hunk.end()


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal[1]
    mutants: dict[str, Mutant]


@functools.cache
def load() -> dict[str, Mutant]:
    """Every mutant by name."""
    return msgspec.yaml.decode((FIXTURES / "mutants.yaml").read_bytes(), type=_File).mutants


class Copy:
    """The reference controller with its skill and docs, copied to ``root``."""

    def __init__(self, root: Path) -> None:
        package = find_spec("cework")
        assert package
        assert package.origin
        self.root = root
        shutil.copytree(Path(package.origin).parent, root / "cework")
        shutil.copytree(FIXTURES.parent / "docs", root / "docs")
        shutil.copy(FIXTURES.parent / "README.md", root)
        (root / "launch.py").write_text(_LAUNCHER)
        self.command = shlex.join([sys.executable, str(root / "launch.py")])

    def apply(self, mutant: Mutant) -> None:
        """Put the bug in. Each text that it replaces must be there exactly once."""
        for name, old, new in mutant.hunks():
            file = self.root / name
            text = file.read_text("utf-8") if file.is_file() else ""
            if (found := text.count(old)) != 1:
                raise BadMutant(f"it no longer applies: {name} has {old!r} {found} times, not once")
            file.write_text(text.replace(old, new), "utf-8")
            if file.suffix == ".py":  # Old bytecode could pass for that of an edit of equal size.
                py_compile.compile(str(file), doraise=True)

    def require_no_crash(self) -> None:
        """Fail if any verb has ended in a traceback."""
        if (crashes := self.root / "launch.py.crashes").exists():
            raise BadMutant(f"it crashes: {crashes.read_text().splitlines()[-1]}")
