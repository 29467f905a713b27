"""The fixes to try, from the command line and from lists."""

from __future__ import annotations

import codecs
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_cework.reports.text import clip, visible
from pytest_cework.runner.source import Source

_ID = re.compile(r"[0-9a-fA-F]{4,}")


class Fix(NamedTuple):
    """A commit that fixed a bug."""

    commit: str
    short: str
    hints: list[str]
    """Checks, obligations and clauses to try first. A word that names none has no effect."""
    patch: Path | None = None
    """What puts the bug back on HEAD."""
    patch_digest: str = ""


class _Line(NamedTuple):
    place: str
    words: list[str]


def read(arguments: Sequence[str], source: Source, patches: Path | None) -> list[Fix]:
    """Each fix once, in the order given. All that is wrong with the commits is refused at once."""
    hints: dict[str, list[str]] = {}
    mistakes = []
    for place, (name, *rest) in _lines(arguments):
        commit = source.find(name)
        if not commit:
            mistakes.append(f"{place}{name} is no commit of {source.root}")
        elif rest and _ID.fullmatch(rest[0]) and source.find(rest[0]):
            mistakes.append(f"{place}give each commit a line of its own")
        else:
            hints.setdefault(commit, []).extend(rest)
    if mistakes:
        raise pytest.UsageError(visible(clip("\n".join(mistakes), 10)))
    if not hints:
        raise pytest.UsageError("the list names no commit")
    fixes = [Fix(commit, source.short(commit), words) for commit, words in hints.items()]
    if not patches:
        return fixes
    try:
        return [_with_patch(fix, patches) for fix in fixes]
    except OSError as error:
        raise pytest.UsageError(f"cannot read {error.filename}: {error.strerror}") from None


def _lines(arguments: Sequence[str]) -> Iterator[_Line]:
    for argument in arguments:
        if not os.path.exists(argument) or os.path.isdir(argument):
            yield _Line("there is no such file, and ", [argument])
            continue
        for number, line in enumerate(_text(Path(argument)).split("\n"), 1):
            words = line.partition("#")[0].replace(",", " ").split()
            if words:
                yield _Line(f"{argument}:{number}: ", [word.strip("'\"`:;") for word in words])


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise pytest.UsageError(f"cannot read {path}: {error.strerror}") from None
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    if "\0" in text:
        raise pytest.UsageError(f"{path} is not a text file")
    return re.sub(r"\r\n?", "\n", text)


def _with_patch(fix: Fix, patches: Path) -> Fix:
    found = [path for path in sorted(patches.iterdir()) if _is_patch_of(path, fix.commit)]
    if not found:
        return fix
    if len(found) > 1:
        raise pytest.UsageError(f"{found[0]} and {found[1]} are both patches for {fix.short}")
    digest = hashlib.sha256(found[0].read_bytes()).hexdigest()
    return fix._replace(patch=found[0].resolve(), patch_digest=digest)


def _is_patch_of(path: Path, commit: str) -> bool:
    is_an_id = _ID.fullmatch(path.stem) is not None
    return path.suffix == ".patch" and is_an_id and commit.startswith(path.stem.lower())
