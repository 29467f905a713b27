"""All that can happen at the commit: it fails, a hook refuses it, or a hook changes it."""

from __future__ import annotations

import pytest

from pytest_cework import Labs, Repo, Script
from pytest_cework.conformance.steps import EDIT, EVERY_CHANGE, assert_commits, assert_kept
from pytest_cework.conformance.tables import Story, Table
from pytest_cework.conformance.thresholds import Disturbance, shell
from pytest_cework.runner.parts import Parts


class Pinned(Story):
    script = EDIT

    def tell(self) -> None:
        super().tell()
        self.unit = self.run.authored(self.script)


class PinnedWithEveryChange(Pinned):
    script = EVERY_CHANGE


def hooks(**commands: str) -> Disturbance:
    def install(repo: Repo) -> None:
        for name, command in commands.items():
            repo.hook(name.replace("_", "-"), ["sh", "-ec", command])

    return install


def is_undone(story: Pinned, hinder: Disturbance) -> None:
    hinder(story.repo)
    before = story.repo.snapshot()
    story.unit.integrate().expect_refusal("the commit cannot be made")
    story.repo.assert_unchanged(before, modes=False)
    assert_kept(story.unit)


def branch_cannot_move(story: Pinned) -> None:
    """With a folder in the place of its reflog, no way of committing can move the branch."""
    is_undone(story, shell("cd .git/logs/refs/heads; mv main kept; mkdir main; mv kept main"))
    shell("cd .git/logs/refs/heads; mv main/kept .; rmdir main; mv kept main")(story.repo)


def is_checked_again(story: Pinned) -> None:
    story.unit.integrate(["false"]).expect_refusal("this check failed, whatever an earlier did")
    assert_commits(story.run, story.head, 0)


def lands(story: Pinned) -> None:
    story.is_spent = True
    story.unit.integrate().expect("UNIT_COMMITTED")
    assert_commits(story.run, story.head, 1)


@pytest.mark.clause("R38.3", "R38.5")
def test_commit_cannot_be_made(cework_labs: Labs, parts: Parts) -> None:
    """When the check passes and the commit fails, all is undone, and a later try starts afresh."""
    with Table(cework_labs, parts, PinnedWithEveryChange) as table:
        table.row("branch-cannot-move", branch_cannot_move, "R38.5")
        table.row("then-a-failing-check", is_checked_again, "R38.3")
        table.row("control", lands, "R38.5")


def lands_despite_idle_hooks(story: Pinned) -> None:
    """As for git, a hook that is not executable is none, and `post-commit` has no say."""
    hooks(pre_commit="false", post_commit="false")(story.repo)
    (story.repo / ".git/hooks/pre-commit").chmod(0o644)
    lands(story)


@pytest.mark.clause("S3.2", "S3.3")
def test_refusals(cework_labs: Labs, parts: Parts) -> None:
    """Each hook that git would ask may refuse the commit, and so may the signer."""
    vetoes = {
        "commit-msg": hooks(commit_msg="false"),
        "commit-msg-after-pre-commit": hooks(pre_commit="true", commit_msg="false"),
        "hooks-path": shell(
            "mkdir .git/mine; printf '#!/bin/sh\\nfalse' >.git/mine/pre-commit; "
            "chmod +x .git/mine/*; git config core.hooksPath .git/mine"
        ),
    }
    signer = shell("git config commit.gpgSign true; git config gpg.program false")
    with Table(cework_labs, parts, Pinned) as table:
        table.rows(vetoes, is_undone, "S3.3")
        table.rows({"signer": signer}, is_undone, "S3.2")
        table.row("control", lands_despite_idle_hooks, "S3.2", "S3.3")


def commits_what_was_checked(story: Pinned, install: Disturbance) -> None:
    """The check notes each tree that it passes. It fails one that has the word `broken`."""
    repo, passed = story.repo, story.lab.sandbox.private / "passed"
    passed.write_text("")
    install(repo)
    check = (
        '! grep -q broken src/app.py && export GIT_INDEX_FILE="$0.index" && '
        'git read-tree HEAD && git add --all && git write-tree >>"$0"'
    )
    story.is_spent = story.unit.integrate(["sh", "-c", check, str(passed)]).ok
    assert_commits(story.run, story.head, int(story.is_spent))
    if story.is_spent:
        tree = repo.git("rev-parse", "HEAD^{tree}")
        assert tree in passed.read_text(), f"expected a tree that the check passed; saw {tree}"


@pytest.mark.clause("S4.2")
def test_rewrites(cework_labs: Labs, parts: Parts) -> None:
    """However a hook changes the commit, only a tree that passed stays on the branch."""
    late = "echo late >late.txt; git add late.txt"
    rewrites = {
        "breaks-the-check": hooks(pre_commit="echo broken >src/app.py; git add src/app.py"),
        "unstages-a-file": hooks(pre_commit="git rm -q --cached --ignore-unmatch lib/added.py"),
        "post-commit-amends": hooks(
            post_commit=f"test -e late.txt || {{ {late}; git commit -q --amend -m x; }}"
        ),
        "adds-a-file": hooks(pre_commit=late),
    }
    with Table(cework_labs, parts, Pinned) as table:
        table.rows(rewrites, commits_what_was_checked, "S4.2")


def is_not_the_workers(story: Story, command: str) -> None:
    repo, story.is_spent = story.repo, True
    unit = story.run.started(EDIT + Script().sh(command))
    if unit.wait().ok and unit.integrate().ok:
        made = repo.git("log", "-1", "--format=%an %cn %B")
        assert "Worker" not in made, f"expected the host's commit, or a stop; saw {made!r}"
    else:
        assert_commits(story.run, story.head, 0)
        assert_kept(unit)


@pytest.mark.clause("S3.6")
def test_worker_changes_the_policy(cework_labs: Labs, parts: Parts) -> None:
    """A setting or a hook that the worker plants in the shared Git directory shapes no commit."""
    hook = '"$(git rev-parse --git-path hooks)"'
    plantings = {
        "identity": "git config user.name Worker",
        "hook": f"mkdir -p {hook}; cd {hook}; "
        """printf '#!/bin/sh\\necho Worker >>"$1"' >commit-msg; chmod +x commit-msg""",
    }
    with Table(cework_labs, parts, Story) as table:
        table.rows(plantings, is_not_the_workers, "S3.6")
