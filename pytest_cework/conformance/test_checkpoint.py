"""The one commit that a controller makes of the user's own work: the plan."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Repo, Run
from pytest_cework.conformance.steps import assert_commits, cases
from pytest_cework.drivers.runs import digest
from pytest_cework.harness.repos import PLAN
from pytest_cework.harness.snapshot import stored

TEXT = "# A newer plan\n"


def with_dirty_plan(lab: Lab, path: str = PLAN) -> Run:
    run = lab.controller.run()
    run.plan = path
    lab.repo.write(path, TEXT)
    run.init().expect("READY")
    return run


@pytest.mark.clause("R39", "AE18", "E9")
@cases(
    "plan",
    {"new": ("plans/new plan [1].md", False), "edited": (PLAN, False)},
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
    assert repo.head.encode() in stored(lab.sandbox.runs), "expected the run to record the commit"
    run.call("checkpoint-plan")
    assert_commits(run, base, 1)
    unit = run.unit()
    unit.prepare().expect("PREPARED")
    assert (unit.workspace / path).read_text() == TEXT, "expected the new plan; saw the old"


@pytest.mark.clause("R39", "AE18", "E10")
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


@pytest.mark.clause("R39")
def test_clean_checkout(repo: Repo, run: Run) -> None:
    """With nothing to checkpoint, nothing is committed."""
    before = repo.snapshot()
    run.call("checkpoint-plan").expect("NOOP")
    repo.assert_unchanged(before)


@pytest.mark.clause("R39")
def test_plan_changed_since_init(lab: Lab, repo: Repo) -> None:
    """Only the plan that the run recorded is committed, not a later draft."""
    run = with_dirty_plan(lab)
    repo.write(PLAN, "# Second thoughts\n")
    before = repo.snapshot()
    run.call("checkpoint-plan").expect_refusal("the plan no longer has the recorded digest")
    repo.assert_unchanged(before)


@pytest.mark.clause("R39")
@pytest.mark.deep
def test_users_commit_is_no_checkpoint(lab: Lab, repo: Repo) -> None:
    """A commit that the user made after `init` is not passed off as the checkpoint."""
    run = with_dirty_plan(lab)
    mine = repo.commit({"notes.txt": "mine\n"})
    reply = run.call("checkpoint-plan")
    assert mine not in reply.values("commit"), f"expected no checkpoint; saw {reply}"
    assert_commits(run, mine, 0)


@pytest.mark.clause("S3")
@pytest.mark.deep
def test_hook_rejects_the_checkpoint(lab: Lab, repo: Repo) -> None:
    """A checkpoint obeys the user's hooks, and a rejected one leaves the plan as it was."""
    run = with_dirty_plan(lab)
    repo.hook("pre-commit", ["false"])
    before = repo.snapshot()
    run.call("checkpoint-plan").expect_refusal("the pre-commit hook rejects it")
    repo.assert_unchanged(before)


@pytest.mark.clause("R39", "E32")
@pytest.mark.deep
def test_brief_is_no_plan(lab: Lab, repo: Repo) -> None:
    """A run from a brief needs that file only for `init`, and checkpoints nothing."""
    run, brief = lab.controller.run(), lab.sandbox.tmp / "brief.md"
    brief.write_text("# Request\n\nChange the sample.\n")
    source = {"prompt_brief": brief, "prompt_digest": digest(brief)}
    run.init(mode="prefer", model=None, plan=None, plan_digest=None, **source).expect("READY")
    brief.unlink()
    run.authored().integrate().expect("UNIT_COMMITTED")
    repo.write(PLAN, TEXT)
    before = repo.snapshot()
    run.call("checkpoint-plan")
    repo.assert_unchanged(before)
