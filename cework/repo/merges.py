"""Three-way merges that touch no file. git does them, for the sake of the user's merge drivers."""

from __future__ import annotations

from cework.protocol.errors import Blocked
from cework.protocol.text import listing, sample
from cework.repo import objects
from cework.repo.checkout import Checkout
from cework.repo.git import GitError


def replay(checkout: Checkout, base: str, change: str, *, onto: str) -> str:
    """The tree of ``onto`` with what turns ``base`` into ``change``, whatever their ancestry."""
    with objects.opened(checkout.common_dir) as store:
        # Before git 2.40 a merge base cannot be named, so both sides are made children of it.
        sides = [store.commit(store.tree_of(side), [base], "Side\n", 0) for side in (onto, change)]
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    try:
        return checkout.git("merge-tree", *options, *sides).rstrip("\0")
    except GitError as error:
        if error.returncode != 1 or not error.stdout:
            raise
        paths = [path for path in error.stdout.split(b"\0")[1:] if path]
        reason = f"the change has a merge conflict with HEAD: {listing(paths)}"
        raise Blocked("conflict", reason, collisions=sample(paths)) from None
