"""Runs that are one verb short of going on, and what must or must not keep that verb back."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping

from pytest_cework import Reply, Repo, Script
from pytest_cework.conformance.steps import EDIT, failed
from pytest_cework.conformance.tables import Story
from pytest_cework.harness.repos import PLAN

Disturbance = Callable[[Repo], object]
NEW_PLAN = "# A newer plan\n"


def shell(command: str) -> Disturbance:
    """What the user does by typing *command* in the checkout."""
    return lambda repo: repo.sandbox.run(["sh", "-ec", command], cwd=repo.path).check_returncode()


def only(rows: Mapping[str, Disturbance], *labels: str) -> dict[str, Disturbance]:
    return {label: rows[label] for label in labels}


DIRT = {
    "edited": shell("echo mine >README.md"),
    "deleted": shell("rm README.md"),
    "mode": shell("chmod +x README.md"),
    "staged": shell("echo mine >notes.txt; git add notes.txt"),
    "in-the-index-alone": shell(
        "echo mine >README.md; git add README.md; git show HEAD:README.md >README.md"
    ),
    "staged-deletion": shell("git rm -q README.md"),
    "intent-to-add": shell("touch notes.txt; git add -N notes.txt"),
    "unmerged": shell(
        "echo one >README.md; git stash -q; echo two >README.md; git add README.md; "
        "! git stash pop; git stash drop -q"
    ),
    "untracked-not-shown": shell("git config status.showUntrackedFiles no; echo mine >notes.txt"),
    "untracked-dotfile": shell("mkdir .compound-engineering; touch .compound-engineering/.notes"),
    "dangling-link": shell("ln -s nowhere build.link"),
    "nested-repository": shell("git init -q inner; echo mine >inner/notes.txt"),
    "in-a-submodule": shell("echo mine >vendor/lib/lib.txt"),
}
EDITED_PLAN = {"the-plan": shell(f"echo more >>{PLAN}")}
BRANCHES = {
    "longer-name": shell("git switch -q -C main-2"),
    "same-last-name": shell("git switch -q -C topic/main"),
    "detached": shell("git switch -q --detach"),
}


class Threshold(Story):
    """The checkout has two commits and a submodule, and ``step`` would answer ``word``."""

    word: str

    def tell(self) -> None:
        library = "git init -q vendor/lib; cd vendor/lib; echo 1 >lib.txt; git add ."
        shell(f"{library}; git commit -qm Library")(self.repo)
        self.repo.commit()
        self.check = self.lab.agents.program(Script())
        self.approach()

    def approach(self) -> None:
        self.run = self.lab.controller.init()

    def step(self) -> Reply:
        raise NotImplementedError

    def tidy(self) -> None:
        super().tidy()
        self.repo.write("vendor/lib/lib.txt", "1\n")


class BeforePrepare(Threshold):
    word = "PREPARED"

    def step(self) -> Reply:
        return self.run.unit("U2").prepare()


class BeforeRetry(Threshold):
    word = "PREPARED"

    def approach(self) -> None:
        super().approach()
        failed(self.run).abandon().expect("CLEANED")

    def step(self) -> Reply:
        return self.run.unit().prepare(attempt_id="attempt-2")


class BeforeCheckpoint(Threshold):
    word = "CHECKPOINTED"

    def approach(self) -> None:
        self.repo.write(PLAN, NEW_PLAN)
        super().approach()

    def step(self) -> Reply:
        return self.run.call("checkpoint-plan")

    def tidy(self) -> None:
        super().tidy()
        self.repo.write(PLAN, NEW_PLAN)


class BeforeIntegrate(Threshold):
    word = "UNIT_COMMITTED"

    def approach(self) -> None:
        super().approach()
        self.unit = self.run.authored(EDIT)

    def step(self) -> Reply:
        return self.unit.integrate(self.check)


class BeforeVerify(Threshold):
    word = "RUN_VERIFIED"

    def approach(self) -> None:
        super().approach()
        self.run.authored(EDIT).integrate().expect("UNIT_COMMITTED")

    def step(self) -> Reply:
        return self.run.verify(self.check)


def stops(story: Threshold, disturb: Disturbance) -> None:
    """After the disturbance the verb refuses. It runs no check, and adds and removes nothing."""
    __tracebackhide__ = True
    repo = story.repo
    disturb(repo)
    before, holdings = repo.snapshot(), repo.holdings()
    story.step().expect_refusal("the user has changed the checkout")
    repo.assert_unchanged(before)
    moved = holdings ^ repo.holdings()
    assert not moved, f"expected the same refs and worktrees; saw {moved} come or go"
    assert not story.lab.agents.runs_of(story.check), "expected a stop before the check; it ran"


def goes_on(story: Threshold) -> None:
    """The control. Ignored files, an empty folder, a new time, a stash and a tag are no dirt."""
    __tracebackhide__ = True
    repo = story.repo
    shell("echo mine >>run.sh; git stash push -q run.sh; mkdir empty")(repo)
    repo.git("tag", "v1")
    repo.write(".env", "SETTING=mine\n")
    repo.write("src/__pycache__/app.pyc", "cached")
    os.utime(repo / "README.md", (1e9, 1e9))
    story.step().expect(story.word)
    story.is_spent = True
