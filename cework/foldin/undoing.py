"""Whether a commit's work is still in a tree, judged by content and not by ancestry."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from cework.protocol.errors import Blocked
from cework.repo import merges, objects
from cework.repo.checkout import Checkout
from cework.repo.objects import Objects

MOST_PATHS = 200
Fate = Literal[
    "held",
    "dropped",  # reset away or reverted
    "vanished",  # written over, so that no line of it is left
    "unclear",  # pruned, so that there is nothing to compare
]


class Edit(NamedTuple):
    """What turned ``base`` into ``commit``."""

    base: str
    commit: str


def fate(checkout: Checkout, edit: Edit, head: str, *, start: str, later: Collection[str]) -> Fate:
    """What others have made of an edit. ``later`` is the run's commits since, which may undo it.

    ``start`` is where the run began.
    """
    with objects.opened(checkout.common_dir) as store:
        paths = sorted(store.changes(edit.base, edit.commit))[:MOST_PATHS]

        def files_at(version: str) -> list[str]:
            return [store.entry(version, path) for path in paths]

        now = files_at(head)
        if any(files_at(version) == now for version in (edit.commit, *later)):
            return "held"
        is_as_before = now in (files_at(edit.base), files_at(start))
        if is_as_before and not _is_renamed_away(checkout, edit.commit, head, set(paths)):
            return "dropped"
        before, after = _lines(store, edit.base, paths), _lines(store, edit.commit, paths)
        added, removed = after - before, before - after
        for version in later:
            lines = _lines(store, version, paths)
            added, removed = added & lines, removed - lines
        present = _lines(store, head, paths)
    if not added:
        only_removed = removed and after <= before
        return "vanished" if only_removed and removed <= present else "held"
    return "held" if added & present or _has_moved(checkout, added, edit.base, head) else "vanished"


def is_gutted(checkout: Checkout, edit: Edit, head: str) -> bool:
    """Whether ``head`` has lost half of an edit. It goes by words, which a formatter keeps."""
    with objects.opened(checkout.common_dir) as store:
        paths = sorted(store.changes(edit.base, edit.commit))[:MOST_PATHS]
        added = _words(store, edit.commit, paths) - _words(store, edit.base, paths)
        moved = sorted(store.changes(edit.commit, head))[:MOST_PATHS]
        now = _words(store, head, {*paths, *moved})
    return bool(added) and 2 * len(added & now) <= len(added)


def _words(store: Objects, commit: str, paths: Iterable[bytes]) -> set[bytes]:
    return {word for line in _lines(store, commit, paths) for word in re.findall(rb"\w+", line)}


def is_undone(checkout: Checkout, edit: Edit, *, by: Edit, at: Collection[bytes]) -> bool:
    """Whether a later edit, which changes the paths ``at``, leaves nothing of an earlier one."""
    with objects.opened(checkout.common_dir) as store:
        if all(store.entry(edit.base, path) == store.entry(edit.commit, path) for path in at):
            return False
    before = fate(checkout, edit, by.base, start=edit.base, later=())
    after = fate(checkout, edit, by.commit, start=edit.base, later=())
    return before == "held" and after != "held"


def _lines(store: Objects, commit: str, paths: Iterable[bytes]) -> set[bytes]:
    lines = (line.strip() for path in paths for line in store.content(commit, path).splitlines())
    return {line for line in lines if re.search(rb"\w", line) and b"\0" not in line}


def _is_renamed_away(checkout: Checkout, since: str, head: str, paths: set[bytes]) -> bool:
    """Whether some commit has given one of these files a name that is not among them."""
    renames = ("--find-renames", "--diff-filter=R", "--name-status", "--no-show-signature")
    records = checkout.git.records("log", "-z", "--format=", *renames, head, f"^{since}", "--")
    pairs = zip(records[1::3], records[2::3], strict=True)
    return any(old in paths and new not in paths for old, new in pairs)


def _has_moved(checkout: Checkout, lines: set[bytes], base: str, head: str) -> bool:
    """Whether one of the most telling lines has come into some other file, as after a rename."""
    telling = b"".join(line + b"\n" for line in sorted(lines, key=len)[-50:])

    def count_in(commit: str) -> Counter[bytes]:
        search = ("grep", "-h", "-I", "--no-line-number", "--fixed-strings", "-f", "-", commit)
        found = checkout.git.finds(*search, "--", stdin=telling) or b""
        return Counter(line.strip() for line in found.splitlines())

    return not lines.isdisjoint(count_in(head) - count_in(base))


def is_applied(checkout: Checkout, edit: Edit, head: str) -> bool | None:
    """Whether the edit would add nothing to ``head``. None if it conflicts with it."""
    with contextlib.suppress(Blocked):
        tree = merges.replay(checkout, edit.base, edit.commit, onto=head)
        with objects.opened(checkout.common_dir) as store:
            return tree == store.tree_of(head)
    return None


def reverted(checkout: Checkout, head: str, start: str) -> set[str]:
    """The commits that ``git revert`` has undone, and whose revert has not been undone in turn."""
    search = ("--topo-order", "--no-show-signature", "--grep=This reverts commit")
    newest_first = checkout.git("log", *search, "-z", "--format=%H %B", head, f"^{start}", "--")
    found: set[str] = set()
    for record in newest_first.split("\0"):
        if record[:40] not in found:
            found.update(re.findall(r"This reverts commit ([0-9a-f]{40})", record))
    return found
