"""Rules for ``info/exclude``, by which a file stays in place and out of a stash."""

from __future__ import annotations

import os
from collections.abc import Collection

from cework.repo.git import Git, Status


def uncommitted(git: Git, status: Status, stashed: Collection[bytes]) -> list[str]:
    """The rules in use that a stash would take away, spelled as from the top of the checkout."""
    files = {path for path in stashed if os.path.basename(path) == b".gitignore"}
    if not (files and status.ignored):
        return []
    asked = b"\0".join(status.ignored)
    fields = (git.finds("check-ignore", "-v", "-z", "--stdin", stdin=asked) or b"").split(b"\0")
    in_use = dict.fromkeys(zip(fields[0::4], fields[2::4], strict=False))
    committed = {file: git.committed(file).splitlines() for file in files}
    return [
        _from_the_top(os.fsdecode(os.path.dirname(file)), os.fsdecode(rule))
        for file, rule in in_use
        if file in files and rule not in committed[file] and not rule.startswith(b"!")
    ]


def escaped(path: str) -> str:
    """A pattern that matches this path alone."""
    return "".join(f"\\{c}" if c in "[]*?\\" else c for c in path).replace("\n", "?")


def _from_the_top(folder: str, rule: str) -> str:
    if not folder:
        return rule
    is_anchored = "/" in rule.rstrip("/")
    return f"/{escaped(folder)}/{rule.lstrip('/') if is_anchored else '**/' + rule}"


def ignorable(git: Git, paths: set[bytes]) -> set[bytes]:
    """Those that no rule names yet. One with "!" would outrank ours."""
    if not paths:
        return set()
    rules = git.finds("check-ignore", "--verbose", "-z", "--stdin", stdin=b"\0".join(paths)) or b""
    return paths.difference(rules.split(b"\0")[3::4])
