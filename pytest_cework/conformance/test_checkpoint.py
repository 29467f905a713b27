"""The one commit that a controller makes of the user's own work: the plan."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Labs, Repo, Run
from pytest_cework.conformance.steps import assert_commits, cases
from pytest_cework.conformance.tables import Story, Table
from pytest_cework.conformance.thresholds import (
    BRANCHES,
    DIRT,
    NEW_PLAN,
    BeforeCheckpoint,
    goes_on,
    only,
    shell,
    stops,
)
from pytest_cework.drivers.runs import digest
from pytest_cework.harness.repos import PLAN
from pytest_cework.harness.snapshot import stored
from pytest_cework.runner.parts import Parts


def with_dirty_plan(lab: Lab, path: str = PLAN) -> Run:
    run = lab.controller.run()
    run.plan = path
    lab.repo.write(path, NEW_PLAN)
    run.init().expect("READY")
    return run


@pytest.mark.clause("R39.1", "R39.2", "E9")
@cases(
    "plan",
    {
        "new": ("plans/new plan [1].md", False),
        "edited": (PLAN, False),
    },
    deep={"staged": ("plans/new.md", True), "non-ascii": ("plans/plán ✓.md", False)},
)
def test_plan_alone(lab: Lab, repo: Repo, plan: tuple[str, bool]) -> None:
    """A plan that is the only dirt gets one disclosed commit, on which the unit then starts."""
    (path, staged), base = plan, repo.head
    run = with_dirty_plan(lab, path)
    if staged:
        repo.git("add", "--all")
    disclosed = run.call("checkpoint-plan").expect("CHECKPOINTED")["checkpoint"]
    assert disclosed["commit"] == repo.head, f"expected {repo.head} disclosed; saw {disclosed}"
    assert repo.changed(base) == {path}, f"expected the plan alone; saw {repo.changed(base)}"
    facts = {"prior_head": base, "tree": repo.git("rev-parse", "HEAD^{tree}"), "path": path}
    facts["digest"] = run.plan_digest
    assert facts.items() <= disclosed.items(), f"expected {facts} disclosed; saw {disclosed}"
    assert repo.head.encode() in stored(lab.sandbox.runs), "expected the run to record the commit"
    run.call("checkpoint-plan")
    assert_commits(run, base, 1)
    unit = run.unit()
    unit.prepare().expect("PREPARED")
    assert (unit.workspace / path).read_text() == NEW_PLAN, "expected the new plan; saw the old"


@pytest.mark.clause("R39.3", "E10")
@cases(
    "other",
    {"edited": ("src/app.py", False), "beside-the-plan": ("docs/plans/other.md", False)},
    deep={"staged": ("notes.txt", True), "same-prefix": (f"{PLAN}.bak", False)},
)
def test_plan_and_other_dirt(lab: Lab, repo: Repo, other: tuple[str, bool]) -> None:
    """With any other dirt nothing is committed, staged or stashed, and that dirt is named."""
    (path, staged), run = other, with_dirty_plan(lab)
    repo.write(path, "mine\n")
    if staged:
        repo.git("add", path)
    before = repo.snapshot()
    reply = run.call("checkpoint-plan").expect_refusal("the plan is not the only dirt")
    repo.assert_unchanged(before)
    assert path in reply.text, f"expected {path} to be named; saw {reply}"


@pytest.mark.clause("R39.5")
def test_clean_checkout(repo: Repo, run: Run) -> None:
    """With nothing to checkpoint, nothing is committed."""
    before = repo.snapshot()
    run.call("checkpoint-plan").expect("NOOP")
    repo.assert_unchanged(before)


@pytest.mark.clause("R39.4")
def test_plan_changed_since_init(lab: Lab, repo: Repo) -> None:
    """Only the plan that the run recorded is committed, not a later draft."""
    run = with_dirty_plan(lab)
    repo.write(PLAN, "# Second thoughts\n")
    before = repo.snapshot()
    run.call("checkpoint-plan").expect_refusal("the plan no longer has the recorded digest")
    repo.assert_unchanged(before)


@pytest.mark.clause("R39.2")
def test_users_commit_is_no_checkpoint(lab: Lab, repo: Repo) -> None:
    """A commit that the user made after `init` is not passed off as the checkpoint."""
    run = with_dirty_plan(lab)
    mine = repo.commit({"notes.txt": "mine\n"})
    reply = run.call("checkpoint-plan")
    assert mine not in reply.values("commit"), f"expected no checkpoint; saw {reply}"
    assert_commits(run, mine, 0)


@pytest.mark.clause("S3.3")
def test_hook_rejects_the_checkpoint(lab: Lab, repo: Repo) -> None:
    """A checkpoint obeys the user's hooks, and a rejected one leaves the plan as it was."""
    run = with_dirty_plan(lab)
    repo.hook("pre-commit", ["false"])
    before = repo.snapshot()
    run.call("checkpoint-plan").expect_refusal("the pre-commit hook rejects it")
    repo.assert_unchanged(before)


@pytest.mark.clause("R39.4", "E32")
def test_brief_is_no_plan(lab: Lab, repo: Repo) -> None:
    """A run from a brief needs that file only for `init`, and checkpoints nothing."""
    run, brief = lab.controller.run(), lab.sandbox.tmp / "brief.md"
    brief.write_text("# Request\n\nChange the sample.\n")
    source = {"prompt_brief": brief, "prompt_digest": digest(brief)}
    run.init(mode="prefer", model=None, plan=None, plan_digest=None, **source).expect("READY")
    brief.unlink()
    run.authored().integrate().expect("UNIT_COMMITTED")
    repo.write(PLAN, NEW_PLAN)
    before = repo.snapshot()
    run.call("checkpoint-plan")
    repo.assert_unchanged(before)


def is_undone(story: BeforeCheckpoint) -> None:
    """With a folder in the place of its reflog, the branch cannot move."""
    stops(story, shell("cd .git/logs/refs/heads; mv main kept; mkdir main; mv kept main"))
    shell("cd .git/logs/refs/heads; mv main/kept .; rmdir main; mv kept main")(story.repo)


def is_made_once(story: BeforeCheckpoint) -> None:
    goes_on(story)
    stops(story, shell(f"echo more >>{PLAN}"))


@pytest.mark.clause("R39.1", "R39.3", "R39.4", "R39.6")
def test_stops(cework_labs: Labs, parts: Parts) -> None:
    """Other dirt, another plan or another branch means no checkpoint, and no change at all."""
    kinds = ("deleted", "in-the-index-alone", "untracked-not-shown")
    near_misses = {
        "longer-name": shell(f"touch {PLAN}.bak"),
        "shorter-name": shell("touch docs/plans/plan"),
        "same-name-elsewhere": shell("mkdir -p old/docs/plans; touch old/docs/plans/plan.md"),
        "renamed-onto-the-plan": shell(f"mv {PLAN} t; git mv -f README.md {PLAN}; mv t {PLAN}"),
        "without-the-plan": shell(f"git restore {PLAN}; echo mine >README.md"),
    }
    other_plans = {
        "one-more-newline": shell(f"echo >>{PLAN}; git add {PLAN}"),
        "plan-deleted": shell(f"rm {PLAN}"),
        "plan-is-now-a-link": shell(f'mv {PLAN} "$HOME"; ln -s "$HOME/plan.md" {PLAN}'),
    }
    with Table(cework_labs, parts, BeforeCheckpoint) as table:
        table.rows(only(DIRT, *kinds) | near_misses, stops, "R39.3")
        table.rows(other_plans, stops, "R39.4")
        table.rows(only(BRANCHES, "same-last-name"), stops, "R39.6")
        table.row("commit-fails", is_undone, "R39.6")
        table.row("control", is_made_once, "R39.1", "R39.4")


class Plans(Story):
    """A checkout in which each row begins a run of its own."""

    runs = 0

    def tell(self) -> None:
        self.repo.commit({"docs/plans/a.md": "# Another plan\n"})

    def checkpoint(self, plan: str, command: str) -> set[str]:
        """The paths that are committed for the run of *plan*, after the user's *command*."""
        shell(command)(self.repo)
        self.runs += 1
        run = self.lab.controller.run(f"run-{self.runs}")
        run.plan = plan
        if run.init().ok:
            run.call("checkpoint-plan")
        return self.repo.changed(self.head)


def commits_nothing(story: Plans, place: tuple[str, str]) -> None:
    changed = story.checkpoint(*place)
    assert not changed, f"expected no commit; saw one of {changed}"


def commits_the_file(story: Plans, place: tuple[str, str]) -> None:
    plan, changed = place[0], story.checkpoint(*place)
    assert changed == {plan}, f"expected a commit of the plan alone; saw {changed or None}"
    seen = story.repo.tree()[plan].content
    assert seen == b"new\n", f"expected the plan that the run recorded; saw {seen!r}"
    assert not story.repo.status(), f"expected a clean checkout; saw {story.repo.status()}"


@pytest.mark.clause("R39.1", "R39.3", "R39.4", "R39.5")
def test_odd_places(cework_labs: Labs, parts: Parts) -> None:
    """A plan's name is taken literally, and only a file that Git would track is committed."""
    glob = "docs/plans/[ab].md"
    committed = {
        "glob": (glob, f"echo new >'{glob}'"),
        "staged-option": ("--é ✓", "echo new >'./--é ✓'; git add ."),
        "older-draft-staged": (PLAN, f"echo old >{PLAN}; git add {PLAN}; echo new >{PLAN}"),
    }
    beside_dirt = {
        "glob-matches-dirt": (glob, f"echo new >'{glob}'; echo mine >docs/plans/a.md"),
        "renamed": ("docs/new.md", f"git mv {PLAN} docs/new.md"),
    }
    not_the_plan = {
        "link-to-outside": ("link.md", "echo new >../plan.md; ln -s ../plan.md link.md"),
        "outside": ("../README.md", "echo new >../README.md; echo new >README.md"),
    }
    ignored = {"ignored": ("build/plan.md", "mkdir build; echo new >build/plan.md")}
    with Table(cework_labs, parts, Plans) as table:
        table.rows(committed, commits_the_file, "R39.1")
        table.rows(beside_dirt, commits_nothing, "R39.3")
        table.rows(not_the_plan, commits_nothing, "R39.4")
        table.rows(ignored, commits_nothing, "R39.5")
