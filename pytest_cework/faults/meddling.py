"""What a user may do between a crash and its recovery, and what must be left of that."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from pytest_cework.faults.host import EDITED, StoryHost
from pytest_cework.faults.survival import assert_survives
from pytest_cework.harness.repos import Repo

Act = Callable[[Repo], list[str]]
"""It returns the texts that the user wrote."""


def write_all(repo: Repo, texts: Mapping[str, str]) -> list[str]:
    for path, text in texts.items():
        repo.write(path, text)
    return list(texts.values())


def edit(repo: Repo) -> list[str]:
    """Write in and beside the paths of a unit that edits ``src/`` and adds ``lib/added.py``."""
    texts = {
        "README.md": "my edit of another file",
        "src/app.py": "my edit of the unit's file",
        "src/util.py": "my edit of a file that the unit may delete",
        "lib/added.py": "my edit of the unit's new file",
        "lib/added.py.bak": "my file in the unit's new directory",
    }
    return write_all(repo, texts)


def commit(repo: Repo) -> list[str]:
    """A stale lock may keep Git from doing it, and then the file is only there."""
    repo.write("notes.txt", "my notes")
    repo.git("add", "notes.txt", check=False)
    repo.git("commit", "--quiet", "--message=My notes", "--", "notes.txt", check=False)
    return ["my notes"]


ACTS: dict[str, Act] = {"edit": edit, "commit": commit}


def judge_recovery(host: StoryHost, act: Act) -> None:
    """Recovery may block. It may not cost the user a byte, or take a commit off the branch."""
    texts = act(host.repo)
    head = host.repo.head
    host.run.resume()
    host.unit.integrate()
    assert_survives(host.lab, *texts)
    lost = host.repo.git("rev-list", head, "^HEAD")
    assert not lost, f"expected {head} to stay on the branch; saw {host.repo.head}"


def judge_claim(host: StoryHost) -> None:
    """The user's commit is not the unit's, though it lies where the unit's would."""
    shown = set(map(str, host.unit.status().values("state")))
    if shown & {"committed", "cleaned"}:
        missing = EDITED.keys() - host.repo.changed(host.before.head)
        assert not missing, f"expected a committed unit to be on the branch; saw no {missing}"
