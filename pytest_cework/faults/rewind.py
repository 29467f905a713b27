"""Return a lab to an earlier state, which costs far less than building that state again."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, Self, TypeVar

from pytest_cework.harness.sandbox import wait_until
from pytest_cework.lab import Lab


class Memory(Protocol):
    """What a test knows about a lab, beside the lab's files."""

    lab: Lab

    def fork(self) -> Self:
        """A copy that goes its own way."""


M = TypeVar("M", bound=Memory)


class Saved:
    """The files of an idle lab, at one moment. The lab has none until ``restore``."""

    def __init__(self, lab: Lab, scratch: Path) -> None:
        self._lab = lab
        self._history = list(lab.controller.history)
        # The originals keep their inode numbers out of use, so a controller that refuses copied
        # state does so at the first attempt and at every other.
        self._files = Path(tempfile.mkdtemp(dir=scratch))
        for path in self._state():
            shutil.move(path, self._files)

    def restore(self) -> None:
        """End the lab's processes, and put its files back at the same paths."""
        self._lab.sandbox.kill_all()
        for path in self._state():
            shutil.rmtree(path)
        shutil.copytree(self._files, self._lab.sandbox.root, symlinks=True, dirs_exist_ok=True)
        self._lab.controller.history[:] = self._history

    def _state(self) -> list[Path]:
        # The fakes never change, and a controller would ask new ones for their version again.
        sandbox = self._lab.sandbox
        return [path for path in sandbox.root.iterdir() if path != sandbox.bin]


def bookmark(memory: M, scratch: Path) -> Callable[[], M]:
    """A function that goes back to this moment, and returns what was known then."""
    settle(memory.lab)
    saved = Saved(memory.lab, scratch)

    def go_back() -> M:
        saved.restore()
        return memory.fork()

    return go_back


def repeatable(
    build: Callable[[], M], probe: Callable[[M], object], scratch: Path
) -> Callable[[], M]:
    """A cheaper ``build``, unless ``probe`` fails on a copy: a controller may pin inodes."""
    saved = bookmark(build(), scratch)
    try:
        probe(saved())
    except AssertionError:
        return build
    return saved


def settle(lab: Lab) -> None:
    """Wait until nothing runs in the background."""
    ended = wait_until(lambda: not lab.sandbox.processes())
    assert ended, f"expected every process to end; saw {lab.sandbox.command_lines()}"


def keep(lab: Lab, scratch: Path) -> Path:
    """Copy a lab that is about to be rewound, for a person to look into."""
    lab.sandbox.kill_all()
    kept = Path(tempfile.mkdtemp(prefix="failed-", dir=scratch))
    shutil.copytree(lab.sandbox.root, kept, symlinks=True, dirs_exist_ok=True)
    (kept / "transcript.txt").write_text(lab.controller.transcript())
    return kept
