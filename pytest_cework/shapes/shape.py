"""A shape: an unusual repository, a worker's edits to it, and a sibling unit's."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import pytest

from pytest_cework.harness.repos import DEFAULT_FILES, PLAN, Files, Repo
from pytest_cework.lab import Lab
from pytest_cework.shapes.edits import Edits, Site

LINES = "".join(f"line {n:02}\n" for n in range(1, 21))
COMMIT_HOOKS = ("pre-commit", "commit-msg", "post-commit")
HOOK_LOG = "hooks-ran"  # in HOME
_BASE: Files = {
    PLAN: DEFAULT_FILES[PLAN],
    ".gitignore": "*.log\nbuild/\n.env\n",
    "top.txt": "top 1\n",
    "src/text.txt": LINES,
    "src/old-name.txt": LINES.upper(),
    "src/doomed.txt": "doomed\n",
    "src/tool.sh": "true\n",
    "src/data.bin": b"\0\1\2",
    "far/near.txt": "near\n",
    "far/deep/leaf.txt": "leaf\n",
}
# Fixed dates make two builds of a shape agree on every object name, a submodule's included.
FIXED_DATES = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2020-01-01T00:00:00Z")


@dataclass
class Shape:
    """What makes one kind of repository special, on top of what all shapes share."""

    name: str
    about: str
    init: str = ""  # options of ``git init``
    needs: tuple[str, ...] = ()  # programs, "git X.Y", "root" or "Linux"
    refusal: str = ""  # if no controller has to accept it: a pattern that finds the cause
    precious: str = ""  # a file of the user's that is in the way, so that git gives no right answer
    stranded: str = ""  # a file of the worker's that no commit can carry
    clause: str = "S3.5"  # the obligation that is at stake
    repo: Edits = field(default_factory=Edits)
    worker: Edits = field(default_factory=Edits)
    sibling: Edits = field(default_factory=Edits)

    def missing(self) -> str | None:
        """What this machine would need to build the shape, if anything."""
        return next((need for need in self.needs if not _available(need)), None)

    def build(self, lab: Lab) -> Repo:
        """Make a checkout of this shape the lab's repository; skip if the machine cannot."""
        if need := self.missing():
            remedy = {"Linux": "run on Linux", "root": "run as root"}.get(need, f"install {need}")
            pytest.skip(f"{remedy} to build the {self.name} shape")
        path = lab.sandbox.root / "site" / "repo"
        path.mkdir(parents=True)
        edits = Edits()
        edits.git(f"init -q -b main {self.init}")
        edits.commit(_BASE)
        edits.commit({"top.txt": "top 2\n"})
        for part in (edits, self.repo):
            part.play(Site(path, lab.sandbox.env | FIXED_DATES))
        lab.repo = Repo(lab.sandbox, path)
        lab.repo.adopt()
        lab.repos.append(lab.repo)
        return lab.repo

    def work(self, workspace: Repo) -> None:
        """Edit as the unit's worker: a commit, then each kind of change, left uncommitted."""
        edits = Edits()
        edits.commit({"src/committed.txt": "committed\n"})
        edits.replace("src/text.txt", "line 02", "worker")
        edits.remove("src/doomed.txt")
        edits.move("src/old-name.txt", "src/new-name.txt")
        edits.write({"src/tool.sh": "true\n"}, executable=True)
        edits.write({"src/data.bin": b"\0\3\4\5", "src/new/added.txt": "added\n"})
        edits.link("src/link", "text.txt")
        edits.do(self.worker.play)
        edits.play(Site.of(workspace))

    def add_a_file(self, workspace: Repo) -> None:
        """Edit as a sibling unit that shares no path with the worker."""
        workspace.write("src/sibling.txt", "sibling\n")

    def advance(self, workspace: Repo) -> None:
        """Edit as a sibling unit whose files have to be merged with the worker's."""
        self.add_a_file(workspace)
        edits = Edits()
        edits.replace("src/text.txt", "line 19", "sibling")
        edits.do(self.sibling.play)
        edits.play(Site.of(workspace))


SHAPES: dict[str, Shape] = {}


def shape(describe: Callable[[Shape], None]) -> None:
    """Register a shape under the name of the function that describes it."""
    name = describe.__name__.replace("_", "-")
    SHAPES[name] = Shape(name, describe.__doc__ or "")
    describe(SHAPES[name])


@cache
def _available(need: str) -> bool:
    if need.startswith("git "):
        found = subprocess.run(["git", "version"], capture_output=True, text=True).stdout
        return _version(found) >= _version(need)
    # macOS refuses file names that are not UTF-8.
    facts = {"root": os.geteuid() == 0, "Linux": sys.platform == "linux"}
    return facts.get(need, shutil.which(need) is not None)


def _version(text: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", text)[:2]]
