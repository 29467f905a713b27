"""A `next` that is pasted unread costs nothing, and does not go round in a circle."""

import signal
import sys
from pathlib import Path

import pytest

from .scenes import CHAIN, ONE, WORK, assert_findable, assert_finished, assert_stopped, seed
from .world import command, unit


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


def seed_with_a_folder(world, work):
    seed(world, unit("U1", "U1.txt", "d"), **{"d/a": "a\n"})
    world.worker = f"{WORK}; {work}"


def in_one_shell(world, before, verify="true"):
    """Type the command in d/ and then its `next`, if any, in the same shell."""
    said = world.sandbox.root / "said"
    first = command(verify=verify, plan="../plan.md")
    follow = f"""eval "$(sed -n 's/^ *next  //p' {said})" """
    # The stand-in for cework could not start in a directory that has gone.
    path = f"PATH={Path(sys.executable).parent}:$PATH"
    return world.type(f"{path}; cd d; {before}; {first} > {said} 2>&1; cat {said}; {follow}")


@pytest.mark.parametrize("work", ["mv d/a d/b", "rm d/a"])
@pytest.mark.parametrize("check", ["true", "false"])
def test_the_folder_where_you_stand_is_kept(world, work, check):
    seed_with_a_folder(world, work)
    run = command(verify=check, plan="../plan.md")
    result = world.type(f"cd d; {run}; env pwd -P > ../../where")
    assert bool(result.under("verified")) == (check == "true")
    assert world.read("../where") == f"{world.repo}/d\n"


def test_a_rollback_keeps_the_new_folder_where_you_stand(world):
    seed(world, unit("U1", "d/"))
    world.worker = "mkdir d; echo a > d/a"
    world.start(command(verify="gate"))
    world.reach("check")
    world.interrupt(signal.SIGKILL)
    world.settle()
    result = world.type(f"cd d; {command(plan='../plan.md')} && env pwd -P")
    assert_finished(world, result)


@pytest.mark.parametrize(
    ("before", "check"),
    [
        ("rm -r ../d; git -C $OLDPWD checkout -q d", "true"),
        ("git rm -q a; git commit -qm Gone; rmdir ../d", "true"),
        (":", "[ -e ../../once ] || { touch ../../once; cd ..; cp -r d e; rm -r d; mv e d; }"),
    ],
    ids=["made-again", "for-good", "by-the-check"],
)
def test_a_folder_that_has_gone_is_named_and_left(world, before, check):
    seed_with_a_folder(world, ":")
    result = in_one_shell(world, before, check)
    assert f"{world.repo}/d, the directory where you typed" in result.under("stopped")
    assert "Errno" not in result.text
    assert_finished(world, result, "U1")


def test_a_folder_that_becomes_a_file_is_left_first(world):
    seed_with_a_folder(world, "rm -r d; echo file > d")
    result = in_one_shell(world, ":")
    assert "a file in the place of" in result.under("stopped")
    assert_finished(world, result, "U1")
    assert world.authored == ["U1"]


def test_a_run_that_begins_on_a_detached_head_gets_a_branch(world):
    seed(world)
    main = world.sh("git switch -qd; git rev-parse main")
    stop = world.run()
    assert_finished(world, world.follow(stop), "U1")
    assert f"makes the branch {world.sh('git branch --show-current')}" in stop.under("stopped")
    assert world.sh("git rev-parse main") == main


def begin_a_conflict(world, operation):
    seed(world)
    world.sh("git switch -qc side; echo side > notes.txt; git commit -qam Side; git switch -q main")
    world.sh("echo stashed > notes.txt; git stash -q; echo main > notes.txt; git commit -qam Main")
    assert world.attempt(f"git {operation}").returncode


@pytest.mark.parametrize(
    "operation", ["merge side", "rebase side", "cherry-pick side", "revert side", "stash pop"]
)
def test_next_concludes_an_operation_but_resolves_no_conflict(world, operation):
    begin_a_conflict(world, operation)
    before = world.sh("git rev-parse HEAD; git status --porcelain; cat notes.txt")
    stop = world.follow(world.run())
    assert_stopped(world, stop)
    assert world.sh("git rev-parse HEAD; git status --porcelain; cat notes.txt") == before
    world.write("notes.txt", "resolved\n")
    if operation != "stash pop":
        world.sh("git add notes.txt")
    assert_finished(world, world.follow(stop, 2), "U1")
    holder = "stash" if operation == "stash pop" else "HEAD"
    assert world.committed("notes.txt", holder) == "resolved\n"


def test_next_ends_a_pick_that_changes_nothing(world):
    seed(world)
    world.sh("echo more >> notes.txt; git commit -qam More")
    assert world.attempt("git cherry-pick HEAD").returncode
    assert_finished(world, world.follow(world.run()), "U1")


def test_an_operation_can_be_given_up_instead(world):
    begin_a_conflict(world, "merge side")
    result = world.type(world.run().under("or").removeprefix("abort it: "))
    assert_finished(world, result, "U1")
    assert world.committed("notes.txt") == "main\n"


def test_no_abort_is_offered_that_would_wipe_a_hidden_edit(world):
    seed(world, **{"local.cfg": "theirs\n"})
    world.sh("git switch -qc side; echo side > notes.txt; git commit -qam Side; git switch -q main")
    world.sh("echo main > notes.txt; git commit -qam Main")
    assert world.attempt("git rebase side").returncode
    world.sh("git update-index --assume-unchanged local.cfg; echo mine > local.cfg")
    stop = world.run()
    assert_stopped(world, stop)
    assert "--abort" not in stop.text


def test_next_stashes_the_edit_that_holds_up_a_rebase(world):
    begin_a_conflict(world, "rebase side")
    world.sh("echo resolved > notes.txt; git add notes.txt; echo mine >> plan.md")
    stop = world.run()
    assert "--abort" not in stop.text
    done = world.follow(stop, 2)
    assert_finished(world, done, "U1")
    assert world.committed("notes.txt") == "resolved\n"
    world.sh(stash_commands(done)[0])
    assert world.read("plan.md").endswith("mine\n")


@pytest.mark.parametrize("routine", ["git switch -q main", "git mv next.md old.md"])
def test_next_finds_a_plan_that_has_gone(world, routine):
    seed(world)
    world.sh("git switch -qc feature; git mv plan.md next.md; git commit -qm Plan")
    assert_stopped(world, world.run(plan="next.md", verify="test -e ../mended"))
    world.sh(f"touch ../mended; {routine}; git commit -qm Move || true")
    done = world.follow(world.run(plan="next.md", verify="test -e ../mended"), 2)
    assert done.status == 0, done
    assert world.committed("U1.txt", "feature").endswith("U1\n")


@pytest.mark.parametrize(("typed", "pasted"), [("api", "."), (".", "api")])
def test_next_keeps_the_check_in_its_folder(world, typed, pasted):
    seed(world, **{f"{typed}/check": "false\n", f"{pasted}/check": "true\n"})
    stop = world.type(f"cd {typed}; {command(verify='sh check', plan=str(world.repo / 'plan.md'))}")
    assert_stopped(world, world.type(f"cd {pasted}; {stop.next}"))
    assert "U1" not in world.committed("U1.txt")


def stash_commands(result):
    return [line for line in result.under("stashed").splitlines() if line.startswith("git ")]


@pytest.mark.parametrize(
    ("mine", "written"), [("new", "new"), ("new/a", "new"), ("new", "new/a"), ("U1.txt", "new")]
)
def test_a_stash_comes_back_though_a_unit_has_written_there(world, mine, written):
    seed(world, unit("U1", "U1.txt", "new"))
    world.write(mine, "mine\n")
    world.worker = f"{WORK}; mkdir -p $(dirname {written}); echo unit > {written}"
    result = world.follow(world.run())
    assert_finished(world, result, "U1")
    world.sh(*stash_commands(result))
    assert world.read(mine) == "mine\n"
    assert world.committed(written, "main") == "unit\n"
    assert world.sh("git branch --show-current") in result.under("stashed")


def test_a_stash_is_not_popped_onto_a_newer_file_of_yours(world):
    seed(world)
    world.write("new", "older\n")
    world.follow(world.run())
    world.write("new", "newer\n")
    stop = world.run()
    assert "once you have moved new" in stop.under("stashed")
    assert "older" in world.sh(*stash_commands(stop))
    assert world.read("new") == "newer\n"


def test_several_stashes_can_be_popped_in_the_order_given(world):
    seed(world)
    world.sh("echo own > own; git stash -qu; echo a > a")
    world.follow(world.run())
    world.write("b", "b\n")
    world.sh("\n".join(stash_commands(world.follow(world.run()))))
    assert [world.read(name) for name in ("a", "b", "own")] == ["a\n", "b\n", ""]


def test_a_file_that_comes_back_after_its_stash_is_left_in_place(world):
    seed(world)
    world.write("dev.out", "tick\n")
    stash, _, again = world.run().next.rpartition(" && ")
    world.sh(stash)
    world.write("dev.out", "tock\n")
    assert_finished(world, world.follow(world.type(again)), "U1")
    assert world.read("dev.out") == "tock\n"
