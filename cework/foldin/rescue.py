"""Save what a fold-in is about to displace, in a ref that is never deleted (S1, S9)."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Collection

from cework.repo import branches, dotenv, gitlocks, objects, shelf
from cework.repo.checkout import RESCUED, Checkout, ref_name
from cework.repo.git import ABSENT, GITLINK, Entries
from cework.repo.objects import Objects
from cework.system import evident, secrets


def save(
    checkout: Checkout, run_id: str, files: Collection[bytes], staged: Entries, kind: str = ""
) -> str:
    """Returns the ref. The index entries are one commit, and the files another on top of it."""
    head = checkout.git("rev-parse", "HEAD")
    with objects.opened(checkout.common_dir) as store:
        index = {
            path: _from_index(checkout, store, head, path, entry) for path, entry in staged.items()
        }
        working = {path: _from_file(checkout, store, head, path) for path in files}
        history: list[str] = []
        for entries, what in ((index, "Staged"), (working, "Working")):
            if entries:
                message = f"{what} files displaced by run {run_id}\n"
                history = [store.commit(store.tree(entries), history, message, time.time())]
    ref = ref_name(RESCUED, run_id, kind + history[0][:12])
    gitlocks.update_refs(checkout, f"update {ref} {history[0]}")
    return ref


def without_secrets(checkout: Checkout, commit: str) -> str:
    """The commit, unless it or one that leads to it brings a known secret in.

    Then it is a masked copy of each of those that no branch holds, with the files that they wrote.
    """
    walk = ("--topo-order", "--reverse", "--no-show-signature", "-z", "--format=%H %P%n%B")
    log = checkout.git.records("log", *walk, commit, "--not", *branches.NAMED, "--")
    drafts, is_masked = [], False
    files: Entries = {}
    with objects.opened(checkout.common_dir) as store:
        for record in log:
            ancestry, _, message = record.partition(b"\n")
            own, *parents = ancestry.decode().split()
            parent = parents[0] if parents else store.tree({})
            written = {p: e for p, e in store.changes(parent, own).items() if e != ABSENT}
            is_masked = is_masked or _adds_a_secret(store, parent, written, message)
            files = files | dict(_masked(store, path, entry) for path, entry in written.items())
            drafts.append((files, secrets.redact_text(os.fsdecode(message)), store.stamp(own)[0]))
        if not is_masked:
            return commit
        history: list[str] = []
        for entries, text, when in drafts:
            history = [store.commit(store.tree(entries), history, text, when)]
    return history[0]


def _adds_a_secret(store: Objects, parent: str, written: Entries, message: bytes) -> bool:
    found = secrets.found_in(b"\n".join([message, *written]))
    for path, entry in written.items():
        if not entry.startswith(GITLINK):
            before = secrets.found_in(store.content(parent, path))
            found |= secrets.found_in(store.blob(entry)) - before
    return bool(found)


def _masked(store: Objects, path: bytes, entry: str) -> tuple[bytes, str]:
    mode = entry.split()[0]
    if mode != GITLINK:
        entry = store.new_entry(mode, secrets.redact(store.blob(entry)))
    return secrets.redact(path), entry


def _from_index(checkout: Checkout, store: Objects, head: str, path: bytes, entry: str) -> str:
    mode = entry.split()[0]
    if mode == GITLINK:
        return entry
    before = store.content(head, path)
    return store.new_entry(mode, _without_new_secrets(checkout, path, before, store.blob(entry)))


def _from_file(checkout: Checkout, store: Objects, head: str, path: bytes) -> str:
    file = checkout.top / os.fsdecode(path)
    if file.is_symlink():
        return store.new_entry("120000", bytes(file.readlink()))
    mode = "100755" if file.stat().st_mode & stat.S_IXUSR else "100644"
    before = store.content(head, path)
    return store.new_entry(mode, _without_new_secrets(checkout, path, before, file.read_bytes()))


def _without_new_secrets(checkout: Checkout, path: bytes, before: bytes, data: bytes) -> bytes:
    """A mask loses nothing while the secret is kept elsewhere. A private file may be that place.

    A secret that is only evident has no other place, so the shelf gets the file as well.
    """
    if dotenv.is_private(os.fsdecode(path)):
        return data
    if secrets.found_in(data) - secrets.found_in(before):
        data = secrets.redact(data)
    if pasted := evident.added(before, data):
        shelf.put(checkout.common_dir, os.fsdecode(path), data)
        return secrets.without(data, pasted)
    return data
