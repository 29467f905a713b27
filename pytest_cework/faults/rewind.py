"""Return a lab to an earlier state, which costs far less than building that state again."""

import shutil
import tempfile
from pathlib import Path

from pytest_cework.lab import Lab


class Saved:
    """The files of an idle lab, at one moment."""

    def __init__(self, lab: Lab, scratch: Path) -> None:
        self._lab = lab
        self._history = list(lab.controller.history)
        self._files = Path(tempfile.mkdtemp(dir=scratch))
        # The lab gets a copy at once, and the originals keep their inode numbers out of use, so a
        # controller that refuses copied state does so at the first attempt and at every other.
        for path in self._state():
            shutil.move(path, self._files)
        self.restore()

    def restore(self) -> None:
        """End the lab's processes, and put its files back at the same paths."""
        self._lab.sandbox.kill_all()
        for path in self._state():
            shutil.rmtree(path)
        shutil.copytree(self._files, self._lab.sandbox.root, symlinks=True, dirs_exist_ok=True)
        self._lab.controller.history[:] = self._history

    def discard(self) -> None:
        """Free the space."""
        shutil.rmtree(self._files)

    def _state(self) -> list[Path]:
        # The fakes never change, and a controller would ask new ones for their version again.
        sandbox = self._lab.sandbox
        return [path for path in sandbox.root.iterdir() if path != sandbox.bin]
