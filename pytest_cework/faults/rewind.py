"""Return a lab to an earlier state, which costs far less than building that state again."""

from __future__ import annotations

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol, Self, TypeVar

from pytest_cework.harness.sandbox import wait_until
from pytest_cework.lab import Lab


class Memory(Protocol):
    """What a test knows about a lab, beside the lab's files."""

    lab: Lab

    def fork(self) -> Self:
        """A copy that goes its own way."""


M = TypeVar("M", bound=Memory)

_INODE = re.compile(rb'(ino(?:de)?"?\s*[:=]\s*)(\d+)')


class _Node(NamedTuple):
    mode: int
    content: bytes
    modified: int
    """For a directory, its inode instead."""


class Saved:
    """The files of an idle lab, at one moment.

    A controller may know a directory by its inode. So a rewind touches only what differs, and moves
    directories to and from ``scratch`` where it would otherwise remove and make them. If one has to
    be made, its new inode takes the place of the old wherever a file has noted that.
    """

    def __init__(self, lab: Lab, scratch: Path) -> None:
        self._lab = lab
        self._history = list(lab.controller.history)
        self._attic = scratch / "directories"
        self._attic.mkdir(exist_ok=True)
        self._nodes = self._read()

    @classmethod
    def when_idle(cls, lab: Lab, scratch: Path) -> Self:
        settle(lab)
        return cls(lab, scratch)

    def changed(self) -> set[Path]:
        """The files that differ now. An empty one, such as a lock, does not count."""
        now = self._read()
        differing = {path for path, node in now.items() ^ self._nodes.items() if node.content}
        return {Path(path) for path in differing}

    def restore(self) -> bool:
        """End the lab's processes, and put its files back. False if a directory had to be made."""
        self._lab.sandbox.kill_all()
        now = self._read()
        stale: dict[str, _Node] = {}
        for path, node in now.items():
            if self._nodes.get(path) != node or os.path.dirname(path) in stale:
                stale[path] = node
        for path, node in reversed(stale.items()):
            self._take_away(path, node)
        remade = {}
        for path, node in self._nodes.items():
            if not os.path.lexists(path) and not self._put_back(path, node):
                remade[path] = node
        if remade:
            self._renumber(remade)
        self._lab.controller.history[:] = self._history
        return not remade

    def _renumber(self, remade: dict[str, _Node]) -> None:
        inodes = {}
        for path, node in remade.items():
            self._nodes[path] = node._replace(modified=os.stat(path).st_ino)
            inodes[b"%d" % node.modified] = b"%d" % self._nodes[path].modified
        for path, node in self._nodes.items():
            content = _INODE.sub(
                lambda noted: noted[1] + inodes.get(noted[2], noted[2]), node.content
            )
            if content != node.content and stat.S_ISREG(node.mode):
                self._nodes[path] = node._replace(content=content)
                os.unlink(path)
                self._put_back(path, self._nodes[path])

    def _read(self) -> dict[str, _Node]:
        """Each directory comes before what is in it."""
        nodes = {}
        waiting = [str(self._lab.sandbox.root)]
        while waiting:
            for entry in list(os.scandir(waiting.pop())):
                # The fakes never change, and a controller would ask new ones for their version.
                if entry.path != str(self._lab.sandbox.bin):
                    nodes[entry.path] = _node(entry)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        return nodes

    def _take_away(self, path: str, node: _Node) -> None:
        if stat.S_ISDIR(node.mode):
            os.rename(path, self._attic / str(node.modified))
        else:
            os.unlink(path)

    def _put_back(self, path: str, node: _Node) -> bool:
        if stat.S_ISLNK(node.mode):
            os.symlink(node.content, os.fsencode(path))
            return True
        is_exact = True
        if not stat.S_ISDIR(node.mode):
            Path(path).write_bytes(node.content)
            os.utime(path, ns=(node.modified, node.modified))
        elif (self._attic / str(node.modified)).exists():
            os.rename(self._attic / str(node.modified), path)
        else:
            os.mkdir(path)
            is_exact = False
        os.chmod(path, stat.S_IMODE(node.mode))
        return is_exact


def _node(entry: os.DirEntry[str]) -> _Node:
    found = entry.stat(follow_symlinks=False)
    if stat.S_ISDIR(found.st_mode):
        return _Node(found.st_mode, b"", found.st_ino)
    if stat.S_ISLNK(found.st_mode):
        return _Node(found.st_mode, os.fsencode(os.readlink(entry)), 0)
    content = Path(entry).read_bytes() if stat.S_ISREG(found.st_mode) else b""
    return _Node(found.st_mode, content, found.st_mtime_ns)


def repeatable(build: Callable[[], M], scratch: Path, *, exactly: bool) -> Callable[[], M]:
    """A cheaper ``build``. With ``exactly``, it builds again if a directory has been lost."""
    memory = build()
    saved = Saved.when_idle(memory.lab, scratch)

    def go_back() -> M:
        nonlocal memory, saved
        if not saved.restore() and exactly:
            memory = build()
            saved = Saved.when_idle(memory.lab, scratch)
        return memory.fork()

    return go_back


def bookmark(memory: M, scratch: Path) -> Callable[[], M]:
    """A function that goes back to this moment, and returns what was known then."""
    return repeatable(lambda: memory, scratch, exactly=False)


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
