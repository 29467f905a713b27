"""A `next` that is pasted unread costs nothing, and does not go round in a circle."""

from .scenes import WORK, assert_finished, assert_stopped, seed


def stop_after(world, meanwhile):
    world.worker = f"{WORK}; cd {world.repo}; {meanwhile}"
    stop = world.run()
    assert_stopped(world, stop)
    return stop


def test_a_commit_on_a_detached_head_gets_a_branch(world):
    seed(world)
    stop = stop_after(world, "git switch -qd; echo mine > notes.txt; git commit -qam Mine")
    mine = world.sh("git rev-parse HEAD")
    assert_finished(world, world.follow(stop, 3), "U1")
    assert world.sh(f"git branch --format='%(refname:short)' --contains {mine}") in stop.text
    assert world.sh(f"git branch --contains {mine}")


def test_an_ignored_file_outlives_the_switch_back(world):
    seed(world)
    away = "git switch -qd; git rm -q notes.txt; echo notes.txt > .gitignore; git add .gitignore"
    world.follow(stop_after(world, f"{away}; git commit -qm Away; echo precious > notes.txt"))
    assert world.read("notes.txt") == "precious\n"


def test_an_ignored_file_in_the_place_of_a_tracked_one_is_stashed_too(world):
    seed(world, **{".gitignore": "*.log\n"})
    stop = stop_after(world, "rm notes.txt; mkdir notes.txt; echo precious > notes.txt/a.log")
    world.follow(stop)
    assert "precious" in world.sh("git show stash:notes.txt/a.log || cat notes.txt/a.log")


def test_an_edit_is_not_taken_for_the_checks_because_it_came_twice(world):
    seed(world)
    turns = world.sandbox.root / "turns"
    typing = f"echo x >> {turns}; [ $(wc -l < {turns}) -gt 2 ] || cat {turns} >> notes.txt"
    assert_finished(world, world.follow(world.run(verify=typing), 3), "U1")
    assert world.committed("notes.txt") == "notes\n"


def test_a_result_that_a_hook_refuses_is_authored_again(world):
    seed(world)
    world.hook("pre-commit", "! grep -q sloppy U1.txt")
    world.worker = f"{WORK}; echo sloppy >> U1.txt"
    stop = world.run()
    world.worker = WORK
    assert_finished(world, world.follow(stop), "U1")


def test_a_unit_whose_worker_finds_nothing_to_do_can_be_taken_as_done(world):
    seed(world)
    world.worker = ":"
    stop = world.type(world.run().under("or").removeprefix("take as done: "))
    assert_finished(world, world.follow(stop))
    assert world.authored == ["U1"]


def test_a_check_that_never_writes_the_same_is_named_and_no_stash_is_blamed(world):
    seed(world)
    stop = world.follow(world.run(verify="echo $$ > notes.txt"), 2)
    assert "something new each time" in stop.under("stopped")
    assert "took the change" not in stop.notices
