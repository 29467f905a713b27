"""A `next` that is pasted unread costs nothing, and does not go round in a circle."""

import pytest

from .scenes import CHAIN, ONE, WORK, assert_findable, assert_finished, assert_stopped, seed
from .world import unit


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
    stop = stop_after(world, f"{away}; git commit -qm Away; echo precious > notes.txt")
    result = world.follow(stop)
    assert_finished(world, result, "U1")
    assert "stash@{0}" in result.under("stashed")
    assert world.committed("notes.txt", "stash") == "precious\n"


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


ELSEWHERE = "git switch -qc other HEAD^; git worktree add -q ../side main"


def stop_on_the_second_unit_after(world, meanwhile):
    seed(world, CHAIN)
    world.worker = f"{WORK}; [ $UNIT = U1 ] || (cd {world.repo}; {meanwhile})"
    stop = world.run()
    assert_stopped(world, stop)
    return stop


@pytest.mark.parametrize(
    ("meanwhile", "branch"),
    [
        (ELSEWHERE, "main-cework"),
        (f"{ELSEWHERE}; git branch main-cework", "main-cework-2"),
        (f"{ELSEWHERE}; git -C ../side rebase -q --exec false HEAD^", "main-cework"),
        (f"{ELSEWHERE}; rm -rf ../side", "main"),
    ],
    ids=["plainly", "name-taken", "being-rebased", "deleted-by-hand"],
)
def test_the_branch_is_in_another_worktree(world, meanwhile, branch):
    stop = stop_on_the_second_unit_after(world, meanwhile)
    side = world.attempt("git -C ../side status").stdout
    assert_finished(world, world.follow(stop), "U1", "U2")
    assert world.sh("git branch --show-current") == branch
    assert branch in stop.under("stopped")
    assert world.attempt("git -C ../side status").stdout == side
    assert world.authored == ["U1", "U2"]


def test_a_host_gets_the_branch_back_from_another_worktree(world):
    stop = stop_on_the_second_unit_after(world, f"{ELSEWHERE}; echo mine > ../side/notes.txt")
    run_id = stop.under("run").partition(",")[0]
    integrate = f"cework integrate --run-id {run_id} --unit-id U2 --commit-message Two -- true"
    assert_finished(world, world.follow(world.type(integrate)), "U1", "U2")
    assert world.sh("git -C ../side branch --show-current") == "main-elsewhere"
    assert world.read("../side/notes.txt") == "mine\n"


@pytest.mark.parametrize(
    "meanwhile",
    [
        "git switch -qd; git branch -qD main",
        "git switch -qc other HEAD^; git branch -qD main",
        "git switch -qc other HEAD^; git update-index --skip-worktree U1.txt; echo my > U1.txt",
        "git switch -qc other HEAD^; echo >> plan.md; git commit -qam Plan; echo >> plan.md",
    ],
    ids=["deleted", "deleted-with-a-unit", "a-hidden-edit", "an-edit-of-another-plan"],
)
def test_the_way_back_to_the_branch_works(world, meanwhile):
    stop = stop_on_the_second_unit_after(world, meanwhile)
    assert_finished(world, world.follow(stop, 2), "U1", "U2")
    assert world.sh("git branch --show-current") == "main"
    if "echo my" in meanwhile:
        assert world.committed("U1.txt", "stash") == "my\n"


def seed_with_a_submodule(world):
    seed(world)
    world.sh("""
        git config --global protocol.file.allow always
        git init -q ../lib; echo 1 > ../lib/f; git -C ../lib add f; git -C ../lib commit -qm One
        git submodule -q add ../lib lib; git commit -qm Library; git -C lib switch -qd""")


PULL_A_BUMP = """echo 2 > ../lib/f; git -C ../lib commit -qam Two
git update-index --cacheinfo 160000,$(git -C ../lib rev-parse HEAD),lib; git commit -qm Bump"""
COMMIT_INSIDE = "echo mine > lib/f; git -C lib commit -qam Mine"


@pytest.mark.parametrize(
    ("meanwhile", "mine"),
    [
        (PULL_A_BUMP, None),
        (f"{PULL_A_BUMP}; echo mine > notes.txt; echo >> plan.md", "git show stash:notes.txt"),
        (COMMIT_INSIDE, "git -C lib log -p --branches"),
        (f"{COMMIT_INSIDE}; git add lib", "git -C lib log -p --branches"),
        (f"git rm -q .gitmodules; git commit -qm Bare; {COMMIT_INSIDE}", "git -C lib log -p --all"),
        ("echo mine > lib/f", "git -C lib show stash:f"),
        ("echo mine > lib/new", "git -C lib show stash^3:new"),
        ("rm -rf lib", None),
        ("git init -q 'in [1]'; echo mine > 'in [1]/f'; echo >> plan.md", "cat in*/f"),
        ("git worktree add -q -b inner .trees/a; echo mine > .trees/a/f", "cat .trees/a/f"),
    ],
    ids=[
        "pulled",
        "pulled-beside-edits",
        "committed-in",
        "staged",
        "unlisted",
        "edited",
        "untracked-in",
        "deleted",
        "nested",
        "inner-worktree",
    ],
)
def test_a_repository_inside_the_checkout_is_no_dead_end(world, meanwhile, mine):
    seed_with_a_submodule(world)
    result = world.follow(stop_after(world, meanwhile))
    assert_finished(world, result, "U1")
    assert world.authored == ["U1"]
    if mine:
        assert "mine" in world.sh(mine)
        assert bool(result.under("stashed")) == ("stash" in mine)


def test_a_file_that_no_stash_can_clean_is_committed_as_its_attributes_ask(world):
    seed(world, **{"dos.txt": "a\r\n"})
    world.sh("echo '*.txt text' > .gitattributes; git add .gitattributes; git commit -qm Rules")
    world.sh("touch -t 200001010000 dos.txt")
    stop = world.run()
    assert "commits dos.txt" in " ".join(stop.under("stopped").split())
    assert_finished(world, world.follow(stop), "U1")
    assert world.sh("git cat-file -s HEAD:dos.txt") == "2"


@pytest.mark.parametrize(("made", "written"), [("out", "out"), ("out/a", "out"), ("out", "out/a")])
def test_a_file_that_the_check_left_does_not_stop_a_later_unit(world, made, written):
    seed(world, ONE + unit("U2", "U2.txt", "out", needs="U1"))
    write = "mkdir -p $(dirname {0}); echo {1} > {0}".format
    world.worker = f"{WORK}; [ $UNIT = U1 ] || {{ {write(written, 'unit')}; }}"
    result = world.run(verify=f"[ -e out ] || {{ {write(made, 'check')}; }}")
    assert_finished(world, result, "U1", "U2")
    assert world.committed(written) == "unit\n"
    assert_findable(world, "check", made, result)


def test_such_a_file_is_back_if_the_unit_fails(world):
    seed(world, CHAIN)
    assert_stopped(world, world.run(verify="[ ! -e U2.txt ] && echo check > U2.txt"))
    assert world.read("U2.txt") == "check\n"


@pytest.mark.parametrize(
    "hiding",
    [
        "git rm -q --cached U1.txt; echo U1.txt > .gitignore; git add .gitignore; git commit -qm X",
        "git update-index --skip-worktree U1.txt",
        "git update-index --assume-unchanged U1.txt",
    ],
    ids=["ignored", "skip-worktree", "assume-unchanged"],
)
def test_a_hidden_file_in_a_units_way_is_stashed_by_next(world, hiding):
    seed(world)
    world.sh(f"{hiding}; echo precious > U1.txt")
    world.worker = f"{WORK}; git add --force U1.txt"
    stop = world.run()
    assert world.read("U1.txt") == "precious\n"
    result = world.follow(stop)
    assert_finished(world, result, "U1")
    assert "stash@{0}" in result.under("stashed")
    assert world.committed("U1.txt", "stash") == "precious\n"
