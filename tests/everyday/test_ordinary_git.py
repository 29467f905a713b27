"""A run survives what people do with Git: no unit is redone, and no worker is stranded."""

import pytest

from pytest_cework.harness.sandbox import alive

from .scenes import CHAIN, ONE, WORK, assert_finished, assert_stopped, hold_check, hold_worker, seed
from .world import command, unit

PULL = "git pull -q --rebase ../theirs main"


def push_as_a_colleague(world):
    world.sh("git clone -q . ../theirs; cd ../theirs; echo x >> notes.txt; git commit -qam Theirs")


def stop_after_the_first_unit(world):
    seed(world, CHAIN)
    push_as_a_colleague(world)
    assert_stopped(world, world.run(verify="test ! -e U2.txt"))
    assert world.committed("U1.txt") == "first\nU1\n"


def assert_no_workspace_is_left(world):
    assert len(world.sh("git worktree list").splitlines()) == 1


@pytest.mark.parametrize(
    "routine",
    [
        "git switch -qc feature",
        "git branch -m renamed",
        "git switch -qc feature; git branch -f main HEAD^",
        "git commit -q --amend -m Reworded",
        PULL,
        f"{PULL}; git reflog expire --expire=now --all; git gc -q --prune=now",
    ],
)
def test_a_unit_that_head_holds_is_not_done_again(world, routine):
    stop_after_the_first_unit(world)
    world.sh(routine)
    assert_finished(world, world.follow(world.run(), 2), "U1", "U2")
    assert world.authored.count("U1") == 1
    assert_no_workspace_is_left(world)


@pytest.mark.parametrize("routine", ["git switch -qc feature", PULL, "git commit --amend -m Mine"])
def test_nor_is_a_finished_plan(world, routine):
    seed(world, CHAIN)
    push_as_a_colleague(world)
    world.run()
    world.sh(routine)
    assert_finished(world, world.follow(world.run(), 2), "U1", "U2")
    assert world.authored == ["U1", "U2"]


@pytest.mark.parametrize("routine", ["git reset -q --hard HEAD^", "git switch -qc fresh HEAD^"])
def test_a_unit_that_was_reset_away_is_done_again(world, routine):
    stop_after_the_first_unit(world)
    world.sh(routine)
    assert_finished(world, world.follow(world.run(), 3), "U1", "U2")


def test_a_moved_repository(world):
    stop_after_the_first_unit(world)
    world.move_repository("elsewhere")
    assert_finished(world, world.follow(world.run(), 2), "U1", "U2")
    assert world.authored.count("U1") == 1
    assert_no_workspace_is_left(world)


def test_a_repository_that_is_moved_with_a_worker_out(world):
    seed(world, CHAIN)
    hold_worker(world, "U2")
    world.interrupt()
    world.move_repository("elsewhere")
    assert_finished(world, world.follow(world.run(), 2), "U1", "U2")
    assert world.authored.count("U1") == 1
    assert_no_workspace_is_left(world)


@pytest.mark.parametrize("routine", [PULL, "git switch -qc feature", "git commit --amend -m Mine"])
@pytest.mark.parametrize("out", ["U1", "U2"])
def test_git_while_a_worker_is_out(world, out, routine):
    seed(world, CHAIN)
    push_as_a_colleague(world)
    hold_worker(world, out)
    world.sh(routine)
    branch = world.sh("git branch --show-current")
    assert_finished(world, world.follow(world.finish(), 2), "U1", "U2")
    assert world.sh("git branch --show-current") == branch
    assert world.authored == ["U1", "U2"]
    assert_no_workspace_is_left(world)


@pytest.mark.parametrize(
    "edited",
    [
        CHAIN.replace("Step U2", "Second step"),
        CHAIN.replace("Step U1", "First step"),
        CHAIN + unit("U3", "U3.txt"),
        unit("U2", "U2.txt"),
    ],
    ids=["a-later-unit", "its-own-unit", "one-more-unit", "its-unit-removed"],
)
def test_a_plan_that_is_edited_with_a_worker_out(world, edited):
    seed(world, CHAIN)
    worker = hold_worker(world)
    world.interrupt()
    world.held.remove(worker)
    world.write("plan.md", edited)
    world.start(command())
    world.settle()
    if world.running:  # it waits for that worker, which is one right answer
        world.release(worker)
    stop = world.finish()
    result = stop
    if stop.status:
        world.start(stop.next)
        world.settle()
        if world.running and "### U1" in edited:
            world.release(worker)
        result = world.finish()
    assert_finished(world, result, "U2")
    is_gone = not alive(worker.pid) and len(world.sh("git worktree list").splitlines()) == 1
    assert is_gone or "U1" in result.under("running", "kept")


def test_an_edited_plan_does_not_redo_a_committed_unit(world):
    stop_after_the_first_unit(world)
    world.write("plan.md", CHAIN.replace("Step", "Stage"))
    assert_finished(world, world.follow(world.run(), 2), "U1", "U2")
    assert world.authored.count("U1") == 1


@pytest.mark.parametrize(
    ("hold", "lock"),
    [
        (hold_check, "index.lock"),
        (hold_worker, "index.lock"),
        (hold_worker, "HEAD.lock"),
        (hold_worker, "refs/heads/main.lock"),
    ],
)
def test_somebody_elses_brief_lock_is_waited_for(world, hold, lock):
    seed(world)
    world.sh("git config core.filesRefLockTimeout 0")  # or git's own 100 ms would be enough
    hold(world)
    world.write(f".git/{lock}", "")
    world.release_all()
    world.settle()
    (world.repo / ".git" / lock).unlink()
    assert_finished(world, world.finish(), "U1")


REVERT = "git revert --no-edit HEAD"


def test_a_unit_that_was_reverted_in_a_stopped_run_is_done_again(world):
    stop_after_the_first_unit(world)
    world.sh(REVERT)
    assert_finished(world, world.follow(world.run(), 3), "U1", "U2")


@pytest.mark.parametrize(
    "undoing",
    [
        REVERT,
        f"{REVERT}; echo unrelated >> U1.txt; git commit -qam Typo",
        "git switch -qc other HEAD^; git merge -q --no-ff -s ours main -m Merge",
    ],
    ids=["reverted", "reverted-and-edited", "merged-without-its-changes"],
)
def test_a_finished_unit_whose_work_is_gone_is_done_again(world, undoing):
    seed(world)
    assert_finished(world, world.run(), "U1")
    world.sh(undoing)
    assert "U1" not in world.committed("U1.txt")
    assert_finished(world, world.follow(world.run(), 3), "U1")


@pytest.mark.parametrize("then", [":", "echo more >> U1.txt; git commit -qam More"])
def test_a_unit_whose_revert_was_reverted_is_done(world, then):
    seed(world)
    assert_finished(world, world.run(), "U1")
    world.sh(f"{REVERT}; {REVERT}; {then}")
    head = world.sh("git rev-parse HEAD")
    assert_finished(world, world.run())
    assert world.sh("git rev-parse HEAD") == head
    assert world.authored == ["U1"]


@pytest.mark.parametrize("then", [":", "echo more >> notes.txt; git commit -qam Notes"])
def test_a_unit_that_a_later_unit_undid_is_done(world, then):
    seed(world, unit("U1", "U1.txt") + unit("U2", "U1.txt", "U2.txt", needs="U1"))
    world.worker = f"{WORK}; [ $UNIT = U1 ] || echo first > U1.txt"
    result = world.run()
    assert_finished(world, result, "U2")
    assert "nothing of what U1 wrote" in result.notices
    world.sh(then)
    assert_finished(world, world.run(), "U2")
    assert world.committed("U1.txt") == "first\n"
    assert world.authored == ["U1", "U2"]


def test_a_next_from_before_the_plan_was_reworded_redoes_no_unit(world):
    seed(world, CHAIN + unit("U3", "U3.txt", needs="U2"))
    world.worker = f"{WORK}; [ $UNIT != U3 ] || exit 1"
    world.run()
    world.sh("git reset -q --hard HEAD^")
    stop, world.worker = world.run(), WORK
    world.write("plan.md", world.read("plan.md").replace("Step U1", "Step one"))
    assert_finished(world, world.follow(stop, 3), "U1", "U2")
    assert world.authored.count("U1") == 1


def test_a_next_from_before_a_reset_takes_no_unit_for_done(world):
    stop_after_the_first_unit(world)
    world.write("plan.md", world.read("plan.md").replace("Step U1", "Step one"))
    stop = world.run("--replace-run", world.type("cework status").reply["runs"][0]["run_id"])
    assert "--done U1" in stop.next
    world.sh("git reset -q --keep HEAD^")
    assert_finished(world, world.follow(stop, 3), "U1", "U2")


def stop_at_a_unit_that_wipes_out_another(world, wipe):
    seed(world, CHAIN)
    world.worker = f"{WORK}; [ $UNIT = U1 ] || {wipe}"
    stop = world.run()
    assert_stopped(world, stop)
    assert "nothing of U1" in stop.under("stopped")
    return stop


@pytest.mark.parametrize("wipe", ["echo first > U1.txt", "echo other > U1.txt", "rm U1.txt"])
def test_next_never_lets_a_unit_wipe_out_another_outside_its_files(world, wipe):
    stop = stop_at_a_unit_that_wipes_out_another(world, wipe)
    assert_stopped(world, world.follow(stop))
    world.worker = WORK
    assert_finished(world, world.follow(stop), "U1", "U2")


def test_the_user_may_let_a_unit_wipe_out_another(world):
    stop = stop_at_a_unit_that_wipes_out_another(world, "rm U1.txt")
    result = world.type(stop.text.partition("accept: ")[2].splitlines()[0])
    assert_finished(world, result, "U2")
    assert "nothing of what U1 wrote" in result.notices


def test_a_unit_that_was_rewritten_into_other_work_is_not_called_done(world):
    seed(world, CHAIN)
    assert_finished(world, world.run(), "U1", "U2")
    other = unit("U2", "export.csv", needs="U1", goal="Export it.").replace("Step", "Export")
    world.write("plan.md", ONE + other)
    world.worker = "echo rows > export.csv"
    assert_finished(world, world.follow(world.run(), 3))
    assert world.committed("export.csv") == "rows\n"


def finish_a_unit_beside_a_clashing_commit(world):
    seed(world)
    world.sh("git switch -qc feature")
    assert_finished(world, world.run(), "U1")
    world.sh("git switch -q main; echo theirs >> U1.txt; git commit -qam Theirs; git switch -q -")


@pytest.mark.parametrize(
    "routine",
    [
        "git merge main || git checkout --theirs U1.txt; git commit -qam Merged",
        "git merge -s ours main -m Merged; git checkout main -- U1.txt; git commit -qam Theirs",
        "git rebase main || git rebase --skip",
        "git checkout HEAD^ -- U1.txt; echo more >> U1.txt; git commit -qam Undone",
    ],
)
def test_a_unit_that_git_has_dropped_is_not_called_done(world, routine):
    finish_a_unit_beside_a_clashing_commit(world)
    world.sh(routine)
    result = world.follow(world.run(), 2)
    assert result.status != 0 or "U1" in world.committed("U1.txt").split(), result


def test_the_user_says_whether_a_unit_that_was_written_over_is_done(world):
    seed(world)
    world.run()
    world.sh("echo my own way > U1.txt; git commit -qam Mine")
    stop = world.run()
    assert_stopped(world, stop)
    assert_finished(world, world.type(stop.under("or").removeprefix("take as done: ")))
    assert world.authored == ["U1"]


def forget_every_run(world):
    """Leave what a fresh clone has: the history, and no record of a run."""
    world.sh('git clone -q . ../clone; rm -rf .git "$CE_WORK_RUNS_ROOT"; mv ../clone/.git .')


@pytest.mark.parametrize("edit", [":", "sed -i 's/Step U1/Step one/' plan.md; git commit -qam X"])
def test_a_clone_does_not_redo_a_committed_unit(world, edit):
    stop_after_the_first_unit(world)
    forget_every_run(world)
    world.sh(edit)
    assert_finished(world, world.follow(world.run(), 1), "U1", "U2")
    assert world.authored.count("U1") == 1


def test_a_clone_redoes_a_reverted_unit(world):
    stop_after_the_first_unit(world)
    world.sh(REVERT)
    forget_every_run(world)
    assert_finished(world, world.run(), "U1", "U2")


def test_a_clone_does_not_take_a_new_plan_in_the_same_file_for_done(world):
    seed(world)
    world.run()
    forget_every_run(world)
    world.write("plan.md", unit("U1", "notes.txt", goal="Other.").replace("Step U1", "Take notes"))
    world.worker = "echo more >> notes.txt"
    assert_finished(world, world.run())
    assert world.committed("notes.txt") == "notes\nmore\n"


AMEND = "echo mine >> notes.txt; git commit -qa --amend --no-edit"
AMENDED_AWAY = f"git checkout HEAD^ -- U1.txt; {AMEND}"


@pytest.mark.parametrize(
    "routine",
    [
        AMENDED_AWAY,
        f"{AMENDED_AWAY}; git reflog expire --expire=now --all; git gc -q --prune=now",
        f"echo other > U1.txt; {AMEND}",
        f"{PULL}; {REVERT}",
        "git reset -q --hard HEAD^; git commit -q --allow-empty -C ORIG_HEAD",
    ],
    ids=["amended", "and-pruned", "amended-into-other-work", "rebased-and-reverted", "emptied"],
)
def test_a_commits_message_does_not_stand_for_its_work(world, routine):
    seed(world)
    push_as_a_colleague(world)
    assert_finished(world, world.run(), "U1")
    world.sh(routine)
    assert_finished(world, world.follow(world.run(), 2), "U1")


def test_nor_does_it_in_a_clone(world):
    seed(world)
    world.run()
    world.sh(AMENDED_AWAY)
    forget_every_run(world)
    assert_finished(world, world.follow(world.run()), "U1")


def test_a_unit_that_was_amended_and_kept_is_done(world):
    seed(world)
    world.run()
    world.sh(f"echo more >> U1.txt; {AMEND}")
    assert_finished(world, world.run(), "U1")
    assert world.authored == ["U1"]


def test_a_unit_that_only_removed_lines_is_not_done_once_they_are_back(world):
    seed(world, **{"U1.txt": "first\nobsolete\n"})
    world.worker = "grep -v obsolete U1.txt > new; mv new U1.txt"
    world.run()
    world.sh(f"git checkout HEAD^ -- U1.txt; echo more >> U1.txt; {AMEND}")
    assert_finished(world, world.follow(world.run(), 2))
    assert world.committed("U1.txt") == "first\nmore\n"


def test_a_line_that_another_file_always_had_is_no_sign_of_a_unit(world):
    seed(world, **{"notes.txt": "U1\n"})
    world.run()
    world.sh("echo other > U1.txt; git commit -qam Mine")
    assert_stopped(world, world.run())


def test_work_on_a_branch_that_was_deleted_and_pruned_is_done_again(world):
    seed(world, CHAIN)
    world.sh("git switch -qc feature")
    world.run()
    world.sh("git switch -q main; git branch -qD feature")
    world.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    stop = world.run()
    assert "--done U1" in stop.text
    assert_finished(world, world.follow(stop), "U1", "U2")


@pytest.mark.parametrize("is_forgotten", [False, True])
@pytest.mark.parametrize(("word", "times"), [("Alfa", 1), ("Logging", 2)])
def test_a_finished_unit_in_other_words_is_not_done_unasked(world, word, times, is_forgotten):
    plan = "### U1. {0}\n\n- **Goal:** Do {0}.\n- **Files:** `U1.txt`\n"
    seed(world, plan.format("Alpha"))
    world.run()
    if is_forgotten:
        forget_every_run(world)
    world.write("plan.md", plan.format(word))
    stop = world.run()
    assert_stopped(world, stop)
    assert world.authored == ["U1"]
    assert world.follow(stop).status == 0
    assert world.authored == ["U1"] * times


@pytest.mark.parametrize(
    "dirt",
    [
        "echo mine > new.txt",
        "git update-index --assume-unchanged U1.txt; echo mine >> U1.txt",
        "git rm -q U1.txt; mkdir U1.txt; echo mine > U1.txt/inner",
    ],
)
def test_the_stash_of_next_spares_a_hidden_edit_of_another_file(world, dirt):
    seed(world)
    world.sh(f"git update-index --assume-unchanged notes.txt; echo hidden >> notes.txt; {dirt}")
    assert_finished(world, world.follow(world.run()), "U1")
    assert world.read("notes.txt") == "notes\nhidden\n"
    assert "+mine" in world.sh("git stash show -p --include-untracked")


def test_no_pop_is_offered_that_would_write_over_an_ignored_file(world):
    seed(world, **{".gitignore": "local\n"})
    world.sh("echo old > local; git add -f local")
    world.follow(world.run())
    world.write("local", "new\n")
    assert "once you have moved local" in " ".join(world.run().under("stashed").split())


@pytest.mark.parametrize(
    ("left", "authored"),
    [("import log", ["U1", "U1"]), ("import log\ndef alpha(\n  x,\n): log.info(x)", ["U1"])],
    ids=["gutted", "reformatted"],
)
def test_a_unit_is_done_again_if_an_amend_takes_its_work_out(world, left, authored):
    seed(world)
    world.worker = r"printf 'import log\ndef alpha(x):\n  log.info(x)\n' > U1.txt"
    assert world.run().status == 0
    world.write("U1.txt", f"{left}\n")
    world.sh("git commit -qa --amend --no-edit")
    assert world.follow(world.run(), 2).status == 0
    assert world.authored == authored


@pytest.mark.parametrize("first", ["Step U1", "Export to CSV"])
def test_a_new_plan_in_the_old_file_is_not_taken_for_done(world, first):
    seed(world)
    world.write("plan.md", unit("U1", "U1.txt") + unit("U2", "U2.txt"))
    assert world.run().status == 0
    plan = unit("U1", "U1.txt", goal="Export.") + unit("U2", "U2.txt", goal="Describe that.")
    second = "Write it down" if first == "Step U1" else "Step U2"
    world.write("plan.md", plan.replace("Step U1", first).replace("Step U2", second))
    assert world.follow(world.run(), 2).status == 0
    assert world.authored == ["U1", "U1", "U2", "U2"]


def test_a_hidden_edit_of_a_path_that_was_checked_out_during_a_check_stays(world):
    seed(world)
    world.sh("git switch -qc other; echo other > notes.txt; git commit -qam Other; git switch -q -")
    hide = "git update-index --assume-unchanged notes.txt; echo mine > notes.txt"
    assert_stopped(world, world.run(verify=f"git checkout other -- notes.txt; {hide}"))
    assert world.read("notes.txt") == "mine\n"


def test_a_checkout_of_paths_during_a_check_is_not_called_a_switch(world):
    seed(world)
    world.sh("git switch -qc other; echo other > notes.txt; git commit -qam Other; git switch -q -")
    result = world.run(verify="git checkout other -- notes.txt")
    assert "a checkout of paths" in " ".join(result.under("warning").split())


def test_a_rename_that_is_undone_by_hand_is_done_again(world):
    seed(world, unit("U1", "notes.txt", "moved.txt"))
    world.worker = "mv notes.txt moved.txt"
    assert_finished(world, world.run())
    world.sh("git mv moved.txt notes.txt; git commit -qm 'Put the name back'")
    assert_finished(world, world.follow(world.run(), times=3))
    assert world.committed("moved.txt") == "notes\n"
