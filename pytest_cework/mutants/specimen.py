"""A copy of the reference controller, into which a mutant's bug is put."""

import py_compile
import re
import shlex
import shutil
import sys
from importlib.resources import files
from pathlib import Path

from pytest_cework.data import FIXTURES
from pytest_cework.mutants import anchors
from pytest_cework.mutants.patch import BadMutant, Hunk, hunks

# Python puts a script's own directory first on its path, so this runs the copy beside it.
_LAUNCHER = """\
import sys, traceback

def note(*error, log=__file__ + ".crashes"):  # __file__ may be gone by the time of a crash
    with open(log, "a") as file:
        traceback.print_exception(*error, file=file)
    traceback.print_exception(*error)

sys.excepthook = note
from cework.cli import main
sys.exit(main())
"""


class Specimen:
    """The reference controller with its skill and docs, copied to ``root``."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.package = root / "cework"
        self.command = shlex.join([sys.executable, str(root / "launch.py")])
        self._traces: dict[Path, str] = {}
        shutil.copytree(str(files("cework")), self.package)
        shutil.copytree(FIXTURES.parent / "docs", root / "docs")
        shutil.copy(FIXTURES.parent / "README.md", root)
        (root / "launch.py").write_text(_LAUNCHER)

    def apply(self, patch: str, *, traced: bool = False) -> dict[Path, str]:
        """Put a bug in, whole or not at all, and return what the changed files held before.

        If ``traced``, changed code leaves a trace when it runs: see `unreached`.
        """
        originals: dict[Path, str] = {}
        try:
            for hunk in hunks(patch):
                file, text = self._patched(hunk, traced)
                originals.setdefault(file, file.read_text("utf-8"))
                file.write_text(text, "utf-8")
            for file, original in originals.items():
                if file.suffix == ".py":
                    _compile(file, original)
        except BadMutant:
            for file, original in originals.items():
                file.write_text(original, "utf-8")
            raise
        return originals

    def unreached(self) -> list[str]:
        """The anchors of the traced hunks that have not run."""
        return [anchor for trace, anchor in self._traces.items() if not trace.exists()]

    def require_no_crash(self) -> None:
        """Fail if any verb has ended in a traceback."""
        crashes = self.root / "launch.py.crashes"
        if crashes.exists():
            raise BadMutant(f"it crashes: {crashes.read_text().splitlines()[-1]}")

    def _patched(self, hunk: Hunk, traced: bool) -> tuple[Path, str]:
        if hunk.in_file:
            return self._patched_text(hunk)
        return anchors.patched(self.package, hunk, self._probe(hunk) if traced else "")

    def _probe(self, hunk: Hunk) -> str:
        trace = self.root / f"reached-{len(self._traces)}"
        self._traces[trace] = hunk.anchor
        return f"__import__('pathlib').Path({str(trace)!r}).touch()"

    def _patched_text(self, hunk: Hunk) -> tuple[Path, str]:
        file = self.root / hunk.anchor
        if not file.is_file():
            raise BadMutant(f"it no longer applies: there is no file {hunk.anchor}")
        pattern = re.escape(hunk.old)
        if file.suffix == ".md":  # Prose may be wrapped anew.
            pattern = r"\s+".join(map(re.escape, hunk.old.split()))
        text, found = re.subn(pattern, lambda _: hunk.new, file.read_text("utf-8"))
        if found != 1:
            raise BadMutant(
                f"it no longer applies: {hunk.anchor} has {hunk.old!r} {found} times, not once"
            )
        return file, text


def _compile(file: Path, original: str) -> None:
    """Refuse code that could only crash, and replace bytecode that could pass for the new."""
    try:
        py_compile.compile(str(file), doraise=True)
    except py_compile.PyCompileError as error:
        raise BadMutant(f"it does not compile: {error.exc_value}") from None
    undefined = anchors.undefined_names(file.read_text("utf-8")) - anchors.undefined_names(original)
    if undefined:
        raise BadMutant(f"it uses {', '.join(sorted(undefined))}, which {file.name} does not have")
