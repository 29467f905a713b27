"""Whatever a worker does to a tree, that tree arrives."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st

from pytest_cework import Lab, Repo, Script
from pytest_cework.conformance.plugin import Tally
from pytest_cework.faults.rewind import Saved
from pytest_cework.faults.search import Search
from pytest_cework.harness.repos import Files
from pytest_cework.harness.snapshot import Entry, Snapshot, describe, read_files
from pytest_cework.shapes.edits import remove

# So few names that edits keep running into each other, and into the first commit.
NAMES = ["a", "b", "c", "-n", " x ", "*", 'q"\\', "new\nline", ":(top)", "日本"]
if sys.platform == "linux":
    NAMES.append(os.fsdecode(b"caf\xe9"))
FIRST: Files = {"a/a": "one\n", "a/b": "#!/bin/sh\n", "b": b"\0\1", "*": "a\r\nb"}
PATHS = st.lists(st.sampled_from(NAMES), min_size=1, max_size=3).map("/".join)
KNOWN = st.sampled_from(["a", "c", *FIRST]) | PATHS
CONTENTS = st.sampled_from([b"", b"one\n", b"a\r\nb\r\n", b"\xef\xbb\xbf"]) | st.binary(max_size=20)
EDITS = st.one_of(
    st.tuples(st.just("write"), KNOWN, CONTENTS),
    st.tuples(st.just("link"), KNOWN, st.sampled_from(["a", "../b", "nowhere"])),
    st.tuples(st.just("move"), KNOWN, PATHS),
    st.tuples(st.sampled_from(["remove", "flip_executable"]), KNOWN),
    st.tuples(st.sampled_from(["stage", "commit"])),
)
# Short lists would waste a run of the controller, so a script shrinks by turning edits into None.
SCRIPTS = st.lists(st.none() | EDITS, min_size=16, max_size=16).map(lambda e: [*filter(None, e)])


class Editor:
    """Edits that always succeed: each clears away what is in its way, and follows no link."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo

    def write(self, path: str, content: bytes) -> None:
        self._vacate(path).write_bytes(content)

    def link(self, path: str, target: str) -> None:
        self._vacate(path).symlink_to(target)

    def move(self, old: str, new: str) -> None:
        if old in read_files(self.repo.path):
            (self.repo / old).rename(self.repo / "moving").rename(self._vacate(new))

    def remove(self, path: str) -> None:
        self._vacate(path)

    def flip_executable(self, path: str) -> None:
        entry = read_files(self.repo.path).get(path)
        if entry and stat.S_ISREG(entry.mode):
            (self.repo / path).chmod(stat.S_IMODE(entry.mode) ^ 0o111)

    def stage(self) -> None:
        self.repo.git("add", "--all")

    def commit(self) -> None:
        self.repo.commit()

    def _vacate(self, path: str) -> Path:
        for parent in reversed(Path(path).parents[:-1]):
            with contextlib.suppress(IsADirectoryError, PermissionError):
                (self.repo.path / parent).unlink(missing_ok=True)
            (self.repo.path / parent).mkdir(exist_ok=True)
        remove(self.repo / path)
        return self.repo / path


def as_git_sees(files: dict[str, Entry]) -> Snapshot:
    """Files and links only, with the three modes that a tree can hold."""
    tree = {}
    for path, (mode, content) in files.items():
        if stat.S_ISLNK(mode):
            tree[path] = Entry(0o120000, content)
        elif stat.S_ISREG(mode):
            tree[path] = Entry(0o100755 if mode & stat.S_IXUSR else 0o100644, content)
    return Snapshot("", "", {}, tree, frozenset())


@pytest.mark.clause("R33.1", "R33.2", "R33.3", "R33.4", "R37.2", "R38.8")
def test_any_edit_survives_transport(
    lab: Lab, pytestconfig: pytest.Config, tmp_path: Path, tally: Tally
) -> None:
    """The transport, the commit and the checkout each hold exactly the tree the worker left."""
    option = pytestconfig.option
    examples, patience = (200, 300) if option.deep else (5, 15)
    search = Search(lab, tmp_path, examples, patience)
    (lab.repo / "c").symlink_to("b")
    base = lab.repo.commit(FIRST)
    blank = Saved(lab, tmp_path)

    @hypothesis.seed(option.seed)
    @hypothesis.settings(search.settings)
    @hypothesis.given(SCRIPTS)
    def carry(edits: list[tuple[str | bytes, ...]]) -> None:
        search.begin()
        with search.step(*(f"{name!s}{tuple(arguments)}" for name, *arguments in edits)):
            blank.restore()
            gate = lab.sandbox.gate()
            unit = lab.controller.init().started(Script().write("changed").wait(gate))
            gate.wait()
            editor = Editor(Repo(lab.sandbox, unit.workspace))
            for name, *arguments in edits:
                getattr(editor, str(name))(*arguments)
            left = as_git_sees(read_files(unit.workspace))
            gate.open()
            transport = unit.wait().expect("INTEGRATION_PENDING")["transport"]["commit"]
            parents = lab.repo.parents(transport)
            assert parents == [base], f"expected the base as the only parent; saw {parents}"
            trees = {"transport": lab.repo.tree(transport)}
            unit.integrate().expect("UNIT_COMMITTED")
            trees |= {"commit": lab.repo.tree(), "checkout": read_files(lab.repo.path)}
            for place, tree in trees.items():
                wrong = left.diff(as_git_sees(tree))
                assert not wrong, (
                    f"expected the worker's tree in the {place}; saw:{describe(wrong)}"
                )

    search.run(carry)
    tally("Generated edits", "", examples=len(search.scripts), edits=sum(map(len, search.scripts)))
