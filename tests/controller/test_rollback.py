"""What the reference's rollback restores, saves and reports, beyond what the contract asks."""

import signal
from pathlib import Path

import pytest

from cework.foldin.journal import Journal, Record
from cework.repo.checkout import Checkout
from cework.repo.git import ABSENT
from pytest_cework import Script
from pytest_cework.conformance.steps import EDIT, during_check
from pytest_cework.harness.repos import PLAN


@pytest.fixture
def run(cework_controller):
    return cework_controller.init()


def test_index_flags_and_links_come_back_and_no_copy_stays(run):
    (run.repo / "latest").symlink_to("README.md")
    run.repo.commit()
    unit = run.authored(EDIT.append("src/util.py").delete("latest").symlink("latest", "run.sh"))
    run.repo.git("update-index", "--assume-unchanged", "src/app.py")
    run.repo.git("update-index", "--skip-worktree", "src/util.py")
    before = run.repo.snapshot()
    reply = unit.integrate(["false"])
    assert (reply["code"], reply["rescued"]) == ("verification-failed", [])
    run.repo.assert_unchanged(before)
    assert not list(run.repo.common_dir.glob("cework/*.journal/*"))


def test_a_record_never_outlives_its_copies(inside, monkeypatch):
    journal, head = Journal(Checkout.find(inside.repo.path)), inside.repo.head
    journal.reset()
    journal.write(Record("run-1", "U1", "token", head, head, {b"README.md": ABSENT}, {}))

    def cut_short(_):
        yield journal.directory / "0"
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "iterdir", cut_short)
        with pytest.raises(KeyboardInterrupt):
            journal.reset()
    assert journal.read() is None


def test_a_rollback_that_restored_only_the_files_is_finished_later(run):
    unit, before = run.authored(EDIT), run.repo.snapshot()
    assert unit.integrate(["sh", "-c", "touch .git/index.lock; false"])["code"] == "git-failed"
    assert run.repo.read("src/app.py") == before.files["src/app.py"].content
    (run.repo / ".git/index.lock").unlink()
    assert run.resume()["rescued"] == []
    run.repo.assert_unchanged(before)


def test_an_ignored_file_in_the_way_is_named(run):
    run.repo.write(".env", "mine")
    refusal = run.authored(Script().write(".env").git("add", "--force", ".env")).integrate()
    assert (refusal["code"], ".env" in refusal["reason"]) == ("user-files-in-the-way", True)


def test_a_flag_on_the_old_version_is_nothing_to_rescue(cework_lab, run):
    with during_check(cework_lab, run.authored(EDIT).integrating, 1) as pending:
        run.repo.git("reset", "--", "src/app.py")
        run.repo.git("update-index", "--assume-unchanged", "src/app.py")
    assert pending.result()["rescued"] == []


def test_other_peoples_changes_are_listed_and_block_until_they_are_gone(cework_lab, run):
    repo, unit = run.repo, run.authored(EDIT)
    with during_check(cework_lab, unit.integrating, 1) as pending:
        for path in ("README.md", "notes.txt", "src/app.py"):
            repo.write(path, "mine")
    reply = pending.result()
    assert (reply["dirty_paths"], reply["untracked_paths"]) == (["README.md"], ["notes.txt"])
    assert [repo.git("show", f"{ref}:src/app.py") for ref in reply["rescued"]] == ["mine"]

    for refusal in (run.resume(), unit.claim_fallback()):
        assert (refusal["dirty_paths"], refusal["rescued"]) == (["README.md"], reply["rescued"])
    repo.git("restore", "README.md")
    run.resume().expect("RESUMED")
    repo.write("README.md", "a later edit, which no rollback left")
    run.resume().expect("RESUMED")


def test_ctrl_c_rolls_back_before_it_answers(cework_lab, run):
    unit, before = run.authored(EDIT), run.repo.snapshot()
    with during_check(cework_lab, unit.integrating) as pending:
        assert pending.kill(signal.SIGINT).exit_code == 130
    run.repo.assert_unchanged(before)
    [blocker] = run.status()["blockers"]
    assert (blocker["code"], blocker["next"].split()[1]) == ("interrupted", "integrate")


@pytest.mark.parametrize("plan", [PLAN, "new-plan.md"])
def test_a_rejected_checkpoint_is_forgotten(cework_lab, plan):
    run, repo = cework_lab.controller.run(), cework_lab.repo
    run.plan = plan
    repo.write(plan, "# A newer plan\n")
    run.init().expect("READY")
    repo.hook("commit-msg", ["false"])
    reply = run.call("checkpoint-plan")
    assert (reply["code"], reply["dirty_paths"]) == ("commit-failed", [])
    assert reply["untracked_paths"] == []
    (repo / ".git/hooks/commit-msg").unlink()
    run.call("checkpoint-plan").expect("CHECKPOINTED")
    assert run.status()["plan_checkpoint"] == repo.head


def test_a_git_commit_that_dies_with_its_locks_wedges_nothing(run):
    unit, before = run.authored(EDIT), run.repo.snapshot()
    hook = run.repo.write(".git/hooks/reference-transaction", "#!/bin/sh\nkill -9 $PPID\n")
    assert unit.integrate()["code"] == "commit-failed"
    run.repo.assert_unchanged(before)
    hook.unlink()
    unit.integrate().expect("UNIT_COMMITTED")


@pytest.mark.parametrize("staging", ["; git add src/app.py", ""], ids=["staged", "unstaged"])
def test_a_formatting_hook_is_verified_and_committed(cework_lab, run, staging):
    tidy = f"echo ran >>.git/hook-runs; echo tidy >src/app.py{staging}"
    unit, check = run.authored(EDIT), cework_lab.agents.program(Script())
    run.repo.hook("pre-commit", ["sh", "-c", tidy])
    unit.integrate(check).expect("UNIT_COMMITTED")
    assert (run.repo.tree()["src/app.py"].content, run.repo.status()) == (b"tidy\n", [])
    assert (len(cework_lab.agents.runs_of(check)), run.repo.read(".git/hook-runs")) == (
        2,
        b"ran\nran\n",
    )


def test_an_edit_of_another_file_during_a_hook_is_not_committed(run):
    unit, base = run.authored(EDIT), run.repo.head
    run.repo.hook("pre-commit", ["sh", "-c", "echo mine >README.md"])
    assert unit.integrate()["code"] == "changed-during-check"
    assert (run.repo.head, run.repo.read("README.md")) == (base, b"mine\n")


def test_an_edit_after_the_commit_is_no_failed_rollback(run):
    unit = run.authored(EDIT)
    run.repo.hook("post-commit", ["sh", "-c", "echo mine >README.md"])
    unit.integrate().expect("UNIT_COMMITTED")
    run.resume().expect("RESUMED")
