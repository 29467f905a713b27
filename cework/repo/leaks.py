"""Whether a change would add a secret to the repository, or only moves one that it holds (S9)."""

from __future__ import annotations

from collections.abc import Collection

from cework.repo import objects
from cework.repo.checkout import Checkout
from cework.system import secrets
from cework.system.secrets import Secret


def new_to(
    checkout: Checkout, base: str, suspects: set[Secret], changed: Collection[bytes]
) -> set[Secret]:
    """Those of ``suspects`` that ``base`` does not hold, in the ``changed`` files or elsewhere."""
    if not suspects:
        return set()
    held = set()
    with objects.opened(checkout.common_dir) as store:
        for path in changed:
            held |= secrets.found_in(store.content(base, path))
    return {secret for secret in suspects - held if not _is_in(checkout, base, secret)}


def _is_in(checkout: Checkout, commit: str, secret: Secret) -> bool:
    patterns = b"".join(each + b"\n" for each in secret.spellings if each and b"\n" not in each)
    search = ("grep", "--quiet", "--fixed-strings", "--no-recurse-submodules", "-f", "-", commit)
    return checkout.git.finds(*search, "--", stdin=patterns) is not None
