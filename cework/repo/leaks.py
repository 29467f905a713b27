"""Whether a change would add a secret to the repository, or only moves one that it holds (S9)."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from cework.protocol.text import listing
from cework.repo import objects, refused
from cework.repo.checkout import Checkout
from cework.repo.paths import is_file
from cework.system import secrets, spelling
from cework.system.secrets import Secret


class Leak(NamedTuple):
    found: set[Secret]
    paths: list[bytes]

    def __str__(self) -> str:
        return f"the secret value of {secrets.names(self.found)} is in {listing(self.paths)}"


def find(checkout: Checkout, base: str, top: Path, changed: Collection[bytes]) -> Leak | None:
    """The known secrets that the ``changed`` files under ``top`` hold, and ``base`` does not."""
    inside = {path: _in_file(checkout, top, path) for path in changed if is_file(top, path)}
    suspects = set[Secret]().union(*inside.values())
    if not suspects:
        return None
    with objects.opened(checkout.common_dir) as store:
        for path in changed:
            suspects -= secrets.found_in(store.content(base, path))
    added = {secret for secret in suspects if not _is_in(checkout, base, secret)}
    leaking = [path for path, found in inside.items() if found & added]
    for path in leaking:
        refused.remember(checkout, top / os.fsdecode(path), added)
    return Leak(added, list(map(secrets.redact, leaking))) if added else None


def _in_file(checkout: Checkout, top: Path, path: bytes) -> set[Secret]:
    file = top / os.fsdecode(path)
    return secrets.found_in_file(file) | secrets.found_in(path) or refused.found_in(checkout, file)


def _is_in(checkout: Checkout, commit: str, secret: Secret) -> bool:
    """git picks the files that have the longest word of some spelling, and we read those."""
    longest = [spelling.words(each)[0] for each in secret.spellings]
    search = ("grep", "-lz", "--no-color", "--fixed-strings", "--no-recurse-submodules", "-f", "-")
    names = checkout.git.finds(*search, commit, "--", stdin=b"\n".join(longest) + b"\n") or b""
    with objects.opened(checkout.common_dir) as store:
        for name in names.split(b"\0")[:-1]:
            content = store.content(commit, name.partition(b":")[2])
            if secret.value in content or secret in secrets.found_in(content):
                return True
    return False
