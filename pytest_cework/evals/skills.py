"""Load a skill's text, from a directory or from a Git revision of it."""

from __future__ import annotations

import hashlib
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pytest

from pytest_cework.data import EVALS
from pytest_cework.evals.schema import SkillMap, read
from pytest_cework.runner.source import git

SHIPPED = Path(__file__).parents[2] / "cework" / "skill"

_ENTRY = "SKILL.md"
_ANSWER_KEY = "cross-model-work-eval.md"


def digest(*texts: str) -> str:
    """A SHA-256 that tells sequences of texts apart."""
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


@dataclass(frozen=True)
class Skill:
    """The text of every file that a map can activate."""

    name: str
    topics: dict[str, list[str]]
    files: dict[str, str]

    @cached_property
    def digest(self) -> str:
        """The source digest."""
        return digest(*(part for item in sorted(self.files.items()) for part in item))

    def activated(self, topics: Iterable[str]) -> dict[str, str]:
        """SKILL.md and the files for ``topics``, each once."""
        if not self.files:
            return {}
        paths = [_ENTRY]
        for topic in topics:
            if topic not in self.topics:
                raise pytest.UsageError(f"the skill map {self.name} has no topic {topic!r}")
            paths += self.topics[topic]
        return {path: self.files[path] for path in paths if path in self.files}


NO_SKILL = Skill("none", {}, {})


def load(directory: Path, map_file: Path | None = None) -> Skill:
    """Read a skill. Without ``map_file``, use the shipped map that fits the directory best."""
    if not (directory / _ENTRY).is_file():
        raise pytest.UsageError(f"{directory} is not a skill: it has no {_ENTRY}")
    candidates = [map_file] if map_file else sorted((EVALS / "maps").glob("*.yaml"))
    skill_map = max(
        (read(path, SkillMap) for path in candidates),
        key=lambda found: sum((directory / path).is_file() for path in _paths(found.topics)),
    )
    files = {}
    for path in _paths(skill_map.topics):
        if (directory / path).resolve().name == _ANSWER_KEY:
            raise pytest.UsageError(f"{path} is the answer key; take it out of the skill map")
        try:
            files[path] = (directory / path).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise pytest.UsageError(
                f"cannot read {path}, which the skill map {skill_map.name} names ({error}); "
                "for a skill with other files, pass --skill-map FILE"
            ) from None
    return Skill(skill_map.name, skill_map.topics, files)


def at_revision(skill: Skill, directory: Path, revision: str) -> Skill:
    """The same skill as it was at ``revision``, less any file that did not exist then."""
    files = {}
    for path in skill.files:
        show = ["git", "-C", str(directory), "show", "--end-of-options", f"{revision}:./{path}"]
        shown = subprocess.run(show, capture_output=True, encoding="utf-8-sig", errors="replace")
        if shown.returncode == 0:
            files[path] = shown.stdout
        elif path == _ENTRY:
            raise pytest.UsageError(f"--base {revision}: {shown.stderr.strip()}")
    return replace(skill, files=files)


def changed_pages(directory: Path, revision: str) -> list[str]:
    """The files that differ from ``revision``, less the scripts, which conformance judges."""
    pages = ["--", ".", ":!scripts"]
    edited = ["diff", "--name-only", "--no-renames", "--relative", "-z", revision, *pages]
    added = ["ls-files", "--others", "--exclude-standard", "-z", *pages]
    listed = git(directory, *edited) + git(directory, *added)
    return sorted(set(listed.split("\0")) - {""})


def _paths(topics: dict[str, list[str]]) -> list[str]:
    return list(dict.fromkeys([_ENTRY, *(path for paths in topics.values() for path in paths)]))
