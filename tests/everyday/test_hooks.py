"""A hook may change a unit's commit, but not unchecked, and not at the cost of anyone's work."""

import pytest

from .scenes import WORK, assert_finished, assert_stopped, seed
from .world import unit


def seed_a_unit_of_two_files(world):
    seed(world, unit("U1", "U1.txt", "helper.txt"))
    world.worker = f"echo handiwork > helper.txt; {WORK}"


@pytest.mark.parametrize("unstage", ["git reset -q HEAD", "git rm -q --cached --ignore-unmatch"])
def test_a_file_that_the_check_saw_is_not_left_out_by_a_hook(world, unstage):
    seed_a_unit_of_two_files(world)
    world.hook("pre-commit", f"{unstage} helper.txt; exit 0")
    stop = world.run(verify="! grep U1 U1.txt || test -e helper.txt")
    assert_stopped(world, stop)
    assert "helper.txt" in stop.under("stopped")
    assert world.sh("git rev-list --count HEAD") == "1"


def test_a_hook_that_adds_everything_takes_no_file_that_was_lying_about(world):
    seed(world)
    world.hook("pre-commit", "git add -A")
    result = world.run(verify="test -e diary.txt || echo private > diary.txt")
    assert result.status == 0
    assert world.committed("U1.txt") == "first\nU1\n"
    assert world.sh("git log --branches --oneline -- diary.txt") == ""
    assert world.read("diary.txt") == "private\n"


def test_a_hook_that_amends_the_commit_is_pointed_to(world):
    seed(world)
    amend = "echo stamp > VERSION; git add VERSION; AMENDING=1 git commit -q --amend --no-edit"
    world.hook("post-commit", f'[ -z "$AMENDING" ] || exit 0; {amend}')
    stop = world.run()
    assert_stopped(world, stop)
    assert "hook" in stop.under("stopped")
    assert world.sh("git log --branches --oneline -- VERSION") == ""
    world.follow(stop)
    assert world.sh("git log --branches --oneline -- VERSION") == ""


def test_a_hook_that_takes_the_commit_back_is_pointed_to(world):
    seed(world)
    world.hook("post-commit", "git reset -q --soft HEAD^")
    stop = world.run()
    assert_stopped(world, stop)
    assert "hook" in stop.under("stopped")
    assert world.sh("git status --porcelain") == ""


def test_the_plans_commit_takes_the_users_subject_or_says_that_it_was_refused(world):
    seed(world)
    world.hook("commit-msg", 'grep -q ^ABC-12 "$1"')
    world.sh("echo 'A remark.' >> plan.md")
    assert "commit plan.md yourself" in world.run().under("stopped")
    assert_finished(world, world.run("--commit-message", "ABC-12 {title}"), "U1")
