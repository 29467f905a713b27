"""The ignore rules that a stash would take away, and so bare the files that they cover (S9)."""

from __future__ import annotations

import os
from collections.abc import Collection

from cework.repo.git import Git, Status


def uncommitted(git: Git, status: Status, stashed: Collection[bytes]) -> list[str]:
    """Those in use, each spelled as from the top of the checkout."""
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
