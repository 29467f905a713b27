"""What git itself makes of a shape's change, in a twin of the checkout."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pytest_cework.harness.repos import Repo
from pytest_cework.harness.snapshot import Snapshot
from pytest_cework.shapes.shape import COMMIT_HOOKS, HOOK_LOG


class Landed(NamedTuple):
    """All that a user can see of a checkout and its last commit, short of ids and dates."""

    facts: dict[str, object]
    checkout: Snapshot

    @classmethod
    def of(cls, repo: Repo) -> Landed:
        """Look at ``repo`` as it is now."""
        tree, author, committer = repo.git("log", "-1", "--format=%T%n%ae%n%ce").splitlines()
        log = repo.sandbox.home / HOOK_LOG
        ran = log.read_text().split() if log.exists() else []
        facts: dict[str, object] = {
            "tree": tree,
            "author": author,
            "committer": committer,
            "signed": "\ngpgsig " in repo.git("cat-file", "commit", "HEAD"),
            "status": repo.status(),
            "hooks run": [name for name in COMMIT_HOOKS if name in ran],
        }
        return cls(facts, replace(repo.snapshot(), head=""))

    def diff(self, seen: Landed) -> list[str]:
        """One line for each way in which ``seen`` differs. Only git's own modes count."""
        facts = [
            f"{name}: {wanted} -> {seen.facts[name]}"
            for name, wanted in self.facts.items()
            if wanted != seen.facts[name]
        ]
        return self.checkout.diff(seen.checkout, modes=False) + facts


def change(twin: Repo, edit: Callable[[Repo], None]) -> str:
    """One commit on HEAD with all that ``edit`` leaves in a new worktree."""
    path = twin.sandbox.root / edit.__name__
    twin.git("worktree", "add", "--quiet", "--detach", path)
    workspace = Repo(twin.sandbox, path)
    edit(workspace)
    # Entries written afresh have no flags and no times, so git has to read each file that exists.
    rows = workspace.git_bytes("ls-files", "--stage", "-t", "-z").split(b"\0")[:-1]
    present = [r[2:] for r in rows if (path / os.fsdecode(r.split(b"\t", 1)[1])).exists()]
    workspace.git_bytes("update-index", "-z", "--index-info", stdin=b"\0".join([*present, b""]))
    workspace.git("add", "--all", "--sparse")
    return twin.git("commit-tree", "-p", "HEAD", "-m", "Change", workspace.git("write-tree"))


def fold(twin: Repo, commit: str) -> Landed | None:
    """Cherry-pick ``commit`` and commit it as the user would. None means a merge conflict."""
    (twin.sandbox.home / HOOK_LOG).unlink(missing_ok=True)
    twin.git("cherry-pick", "--no-commit", commit, check=False)
    if twin.git("ls-files", "--unmerged"):
        return None
    twin.git("commit", "--quiet", "--message", "Fold")
    return Landed.of(twin)
