"""Putting a bug back into a clone of HEAD."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

import pytest

from pytest_cework.runner.source import git

_TESTS_AND_DOCS = re.compile(
    r"""
      (^|/) (tests? | __tests__ | specs? | testdata | docs?) /
    | (^|/) (test_[^/]* | conftest\.py | README | CHANGELOG | CHANGES | NEWS) $
    | [._] (test | spec) \. \w+ $
    | \. (md | mdx | rst | adoc) $
    """,
    re.VERBOSE,
)


class NoWay(Exception):
    """One way to put a bug back does not work. The message quotes nothing of the controller's."""


def apply(clone: Path, patch: Path) -> None:
    """Apply a patch, whose paths start at the top of the repository."""
    try:
        git(clone, "apply", "--whitespace=nowarn", str(patch))
    except pytest.UsageError:
        raise NoWay("it does not apply to HEAD") from None


def revert(clone: Path, commit: str, programs: Collection[Path]) -> None:
    """Undo a commit. A test or a doc that conflicts stays as it is on HEAD.

    ``programs`` are files of the controller, whatever their names suggest.
    """
    git(clone, "fetch", "--quiet", "--depth=2", "origin", commit)
    conflicts = []
    try:
        git(clone, "revert", "--no-commit", "--mainline=1", commit)
    except pytest.UsageError:
        conflicts = _paths(clone, "--diff-filter=U")
        if not conflicts:
            raise NoWay("Git cannot revert it") from None
    fixes_code = _has_code(_paths(clone, f"{commit}^", commit), programs)
    # If the fix has no code, the bug may lie in the very doc that conflicts.
    if _has_code(conflicts, programs) or (conflicts and not fixes_code):
        raise NoWay("it conflicts with HEAD")
    if conflicts:
        _keep_head(clone, conflicts)
    changed = _paths(clone, "HEAD")
    if not changed or (fixes_code and not _has_code(changed, programs)):
        raise NoWay("HEAD does not have the fix")


def _keep_head(clone: Path, paths: list[str]) -> None:
    literal = [f":(literal){path}" for path in paths]
    git(clone, "add", "--force", "--", *literal)  # `restore` refuses a path that is unmerged.
    git(clone, "restore", "--source=HEAD", "--staged", "--worktree", "--", *literal)


def _paths(clone: Path, *which: str) -> list[str]:
    return git(clone, "diff", "--name-only", "--no-renames", "-z", *which, "--").split("\0")[:-1]


def _has_code(paths: list[str], programs: Collection[Path]) -> bool:
    return any(Path(path) in programs or not _TESTS_AND_DOCS.search(path) for path in paths)
