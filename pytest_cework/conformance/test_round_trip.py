"""Awkward changes, under Git settings that alter what git prints: pinned, undone, then landed."""

from __future__ import annotations

from typing import NamedTuple

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.steps import BINARY, cases
from pytest_cework.conformance.thresholds import shell
from pytest_cework.harness.repos import DEFAULT_FILES, PLAN, Files
from pytest_cework.harness.snapshot import Entry, describe
from pytest_cework.runner.parts import Parts

FILE, EXECUTABLE, LINK = 0o100644, 0o100755, 0o120000
MESSAGE = "-m fix: 100% of \\n, 'a' \"b\" $HOME ✓\n\n# No comment.\n\n    Indented.\nRefs: #12"
SETTINGS = {
    "apply.whitespace": "fix",
    "branch.main.mergeOptions": "--no-ff",
    "color.ui": "always",
    "core.quotePath": "true",
    "diff.external": "false",
    "diff.noprefix": "true",
    "diff.renames": "copies",
    "merge.ff": "false",
    "merge.verifySignatures": "true",
    "status.branch": "true",
    "status.renames": "copies",
    "status.showUntrackedFiles": "no",
}


class Change(NamedTuple):
    first: Files
    """Committed before the run, ignored or not."""
    script: Script
    result: dict[str, Entry | None]
    """At most 20 paths, which is all that a reply has to list."""


def file(content: str | bytes, mode: int = FILE) -> Entry:
    return Entry(mode, content.encode() if isinstance(content, str) else content)


def writing(names: list[str]) -> Script:
    return sum((Script().write(name, name) for name in names), Script())


NEW_NAMES = [" two  words ", "-rf", "*", "src/[au]*.py", 'q"\\', "new\nline", "tab\t", "日本/語"]
NEW_NAMES += ["a -> b", ":(top)x", ".gitkeep", "160000", "packet.md", "result.json", "x.lock"]
NAMES = Change(
    {"old name ✓": "moved\n" * 9, "gl?b": "1\n", "glob": "2\n"},
    writing(NEW_NAMES).rename("old name ✓", "empty/new name ✓").delete("gl?b"),
    {name: file(name) for name in NEW_NAMES}
    | {"old name ✓": None, "empty/new name ✓": file("moved\n" * 9), "gl?b": None},
)
KINDS = Change(
    {
        "build/tracked": "1\n",
        "was-file": "2\n",
        "was-folder/in": "3\n",
        "keys/only": "4\n",
        "to-link": "5\n",
        "far/down/in/here": "6\n",
    },
    Script()
    .write("src/util.py", "committed, and then taken back\n")
    .write("build/forced", "forced\n")
    .write("node_modules/patched/forced", "forced\n")
    .git("add", "--force", "build/forced", "node_modules")
    .commit()
    .git("checkout", "HEAD^", "--", "src/util.py")
    .write("gone.txt")
    .git("add", "gone.txt")
    .delete("gone.txt")
    .git("rm", "--quiet", "--cached", "run.sh")
    .write("build/tracked", "tracked, though a rule ignores it\n")
    .delete("was-file")
    .write("was-file/in", "")
    .delete("was-folder")
    .write("was-folder", "spaces  \r\n\r\n")
    .delete("keys")
    .delete("to-link")
    .symlink("to-link", "src")
    .delete("current")
    .symlink("current", "run.sh")
    .delete("far")
    .symlink("empty/deep/er/dangling", "../nowhere")
    .chmod("README.md", 0o755)
    .write("large.bin", BINARY * 9000)
    .write(".gitattributes", "large.bin export-ignore\n")
    .append(PLAN, "Done.\n")
    .sh("cp -p src/app.py t; echo 'VALUE = 2' >src/app.py; touch -r t src/app.py; rm t"),
    {
        "build/forced": file("forced\n"),
        "node_modules/patched/forced": file("forced\n"),
        "build/tracked": file("tracked, though a rule ignores it\n"),
        "was-file": None,
        "was-file/in": file(""),
        "was-folder/in": None,
        "was-folder": file("spaces  \r\n\r\n"),
        "keys/only": None,
        "to-link": file("src", LINK),
        "current": file("run.sh", LINK),
        "far/down/in/here": None,
        "empty/deep/er/dangling": file("../nowhere", LINK),
        "README.md": file("# Sample\n", EXECUTABLE),
        "large.bin": file(BINARY * 9000),
        ".gitattributes": file("large.bin export-ignore\n"),
        PLAN: file(str(DEFAULT_FILES[PLAN]) + "Done.\n"),
        "src/app.py": file("VALUE = 2\n"),
    },
)


class RoundTrip:
    """The unit fails its check, and then passes one."""

    def __init__(self, lab: Lab, change: Change) -> None:
        self.repo = repo = lab.repo
        for path, content in change.first.items():
            repo.write(path, content)
        (repo / "current").symlink_to("README.md")
        repo.git("add", "--all", "--force")
        self.base = repo.commit()
        self.wanted = {path: each for path, each in (repo.tree() | change.result).items() if each}
        for key, value in SETTINGS.items():
            repo.git("config", key, value)
        lab.sandbox.env["GIT_AUTHOR_EMAIL"] = "exported@example.invalid"
        self.ignored = ["build/mine", "keys/.env", "src/__pycache__/app.pyc"]
        for path in self.ignored:
            repo.write(path, f"my {path}")
        shell("mkdir empty apart; chmod 750 keys; chmod 600 README.md src/app.py")(repo)
        self.before = repo.snapshot()
        self.unit = lab.controller.init().authored(change.script)
        self.transport = repo.tree(self.unit.transport["commit"])
        self.failed = self.unit.integrate(["false"], commit_message="A first try")
        self.after = repo.snapshot()
        self.passed = self.unit.integrate(commit_message=MESSAGE)

    def assert_complete(self, what: str, tree: dict[str, Entry]) -> None:
        wrong = [
            f"{path!r}: {tree.get(path)}, not {self.wanted.get(path)}"
            for path in sorted(tree.keys() | self.wanted.keys())
            if tree.get(path) != self.wanted.get(path)
        ]
        assert not wrong, f"expected {what} to be the worker's final tree; saw:{describe(wrong)}"

    def assert_restored(self) -> None:
        """The contract knows no empty folder, so the loss of the user's is judged apart."""
        self.failed.expect("BLOCKED")
        lines = self.before.diff(self.after, modes=False)
        changes = [line for line in lines if not line.startswith("removed 'empty'")]
        assert not changes, f"expected the checkout as it was; saw:{describe(changes)}"


@pytest.fixture
def trip(lab: Lab, change: Change) -> RoundTrip:
    return RoundTrip(lab, change)


CONTENT = ("R33.2", "R33.3", "R33.4")


@pytest.mark.clause(*CONTENT, "R16.2", "R33.5", "R38.4", "R38.8", "S1.3", "S3.2", "S3.4")
@cases("change", {"names": NAMES, "kinds": KINDS})
def test_round_trip(trip: RoundTrip, change: Change, parts: Parts) -> None:
    """The change is transported and shown whole, undone exactly, and then committed whole."""
    repo = trip.repo
    with parts.judge("transport", *CONTENT):
        trip.assert_complete("the transport", trip.transport)
    with parts.judge("paths", "R33.5"):
        wrong = set(trip.unit.transport["changed_paths"]) ^ set(change.result)
        assert not wrong, f"expected each changed path and no other; saw a difference in {wrong}"
    with parts.judge("rollback", "R38.4"):
        trip.assert_restored()
    with parts.judge("rollback-of-folders", "S3.4"):
        assert "empty" in trip.after.files, "expected the user's empty folder to stay; it is gone"
    with parts.judge("rollback-of-modes", "S3.4"):
        changes = [line for line in trip.before.diff(trip.after) if line.startswith("mode")]
        assert not changes, f"expected the same modes; saw:{describe(changes)}"
    with parts.judge("commit", "R38.8"):
        trip.passed.expect("UNIT_COMMITTED")
        trip.assert_complete("the commit", repo.tree())
        assert not repo.status(), f"expected a clean checkout; saw {repo.status()}"
    with parts.judge("ignored-files", "S1.3"):
        lost = [path for path in trip.ignored if repo.read(path) != f"my {path}".encode()]
        assert not lost, f"expected the user's ignored files to stay; saw {lost} change"
    if not trip.passed.ok:
        return
    with parts.judge("message", "R16.2"):
        seen = repo.git("cat-file", "commit", "HEAD").partition("\n\n")[2]
        assert seen == MESSAGE, f"expected {MESSAGE!r}; saw {seen!r}"
        assert repo.parents("HEAD") == [trip.base], "expected one commit on the base; saw others"
    with parts.judge("identity", "S3.2"):
        seen = repo.git("log", "-1", "--format=%ae %ce")
        wanted = "exported@example.invalid user@example.invalid"
        assert seen == wanted, f"expected the author and committer {wanted}; saw {seen}"
