"""Nothing that anyone wrote is lost in silence."""

import re
import signal

import pytest

from .scenes import (
    CHAIN,
    WORK,
    assert_findable,
    assert_finished,
    assert_stopped,
    hold_check,
    hold_worker,
    seed,
    workspace_named,
)
from .world import unit


@pytest.mark.parametrize(
    ("rules", "listed"),
    [
        (".gitignore", "app/lib/money.txt"),
        (".gitignore", "app/"),
        (".git/info/exclude", "app/**/*.txt"),
    ],
)
def test_a_listed_file_that_git_ignores(world, rules, listed):
    seed(world, unit("U1", "U1.txt", listed))
    world.write(rules, "lib/\n")
    world.sh("git add -A; git commit -q --allow-empty -m Ignore")
    world.worker = f"mkdir -p app/lib; echo cents > app/lib/money.txt; {WORK}"
    result = world.run()
    assert "app/lib" in result.notices
    assert_findable(world, "cents", "app/lib/money.txt", result)


def test_an_ignored_by_product_is_named_and_stops_nothing(world):
    seed(world, **{".gitignore": "*.cache\n"})
    world.worker = f"echo junk > test.cache; {WORK}"
    result = world.run()
    assert_finished(world, result, "U1")
    assert "test.cache" in result.under("left out")


def test_a_workspace_that_the_user_mended_is_what_lands(world):
    seed(world)
    world.worker = f"echo stray >> notes.txt; {WORK}"
    stop = world.run()
    workspace = workspace_named(world, stop)
    world.write(workspace / "notes.txt", "notes\n")
    world.write(workspace / "U1.txt", "U1\nmy fix\n")
    assert_finished(world, world.follow(stop, 2), "U1")
    assert world.committed("notes.txt") == "notes\n"
    assert world.committed("U1.txt") == "U1\nmy fix\n"


@pytest.mark.parametrize("path", ["U1.txt", "new.txt"])
@pytest.mark.parametrize(
    ("worker", "flags"),
    [("echo bad >> U1.txt", []), ("echo bad >> U1.txt", ["--retry"]), ("exit 1", [])],
    ids=["checked-again", "authored-again", "crashed"],
)
def test_an_edit_in_a_kept_workspace(world, worker, flags, path):
    seed(world)
    world.worker = worker
    stop = world.run(verify="! grep bad U1.txt")
    world.write(workspace_named(world, stop) / path, "my fix\n")
    world.worker = WORK
    assert_findable(world, "my fix", path, world.run(*flags))


@pytest.mark.parametrize(
    "edit",
    [
        "git reset -q --hard; echo afternoon >> U1.txt",
        "echo afternoon >> U1.txt",
        "echo afternoon >> U1.txt; git add U1.txt",
    ],
    ids=["after-a-reset", "on-top", "staged"],
)
def test_an_edit_after_a_crash(world, edit):
    seed(world)
    hold_check(world)
    world.interrupt(signal.SIGKILL)
    world.settle()
    world.sh(edit)
    assert_findable(world, "afternoon", "U1.txt", world.run())


def test_json_tells_of_a_rescue_too(world):
    seed(world)
    hold_check(world)
    world.interrupt(signal.SIGKILL)
    world.settle()
    world.sh("echo afternoon >> U1.txt")
    result = world.run("--json")
    assert isinstance(result.reply["notices"], list)
    assert_findable(world, "afternoon", "U1.txt", result)


@pytest.mark.parametrize("verdict", ["true", "false"])
def test_an_edit_of_the_units_file_during_its_check(world, verdict):
    seed(world)
    hold_check(world, then=verdict)
    world.sh("echo afternoon >> U1.txt")
    assert_findable(world, "afternoon", "U1.txt", world.finish())


@pytest.mark.parametrize("path", ["notes.txt", "new file.txt", "it's $HOME.txt", "two\nlines"])
def test_an_edit_while_a_worker_is_out_is_stashed_by_one_line(world, path):
    seed(world, CHAIN)
    hold_worker(world)
    world.write(path, "afternoon\n")
    stop = world.finish()
    assert_stopped(world, stop)
    result = world.follow(stop)
    assert_finished(world, result, "U1", "U2")
    assert "stash" in result.under("stashed")
    world.sh("git stash pop")
    assert world.read(path) == "afternoon\n"


MANY = "for n in $(seq 10 34); do echo $n > many-$n.{0}; done"


def assert_all_25_are_counted(text):
    more = re.search(r"and (\d+) more", text)
    assert len(set(re.findall(r"many-\d+", text))) + int(more[1] if more else 0) == 25


def test_a_long_list_of_dirty_files(world):
    seed(world)
    world.sh(MANY.format("txt"))
    stop = world.run()
    assert_all_25_are_counted(stop.under("stopped"))
    assert_finished(world, world.follow(stop), "U1")


def test_a_long_list_of_files_that_the_check_left(world):
    seed(world)
    result = world.run(verify=MANY.format("log"))
    assert result.status == 0
    assert_all_25_are_counted(result.under("untracked"))


def test_a_long_list_of_ignored_output(world):
    seed(world, **{".gitignore": "*.cache\n"})
    world.worker = f"{MANY.format('cache')}; {WORK}"
    assert_all_25_are_counted(world.run().under("left out"))


def test_a_worker_that_ctrl_c_leaves_running_is_named(world):
    seed(world)
    hold_worker(world)
    stop = world.interrupt()
    assert "U1" in stop.under("running")
    assert_finished(world, world.follow(stop), "U1")
    assert world.authored == ["U1"]


@pytest.mark.parametrize("cause", ["next", "an-edited-plan"])
def test_a_mend_that_failed_too_outlives_the_next_attempt(world, cause):
    seed(world, **{".gitignore": "*.log\n"})
    check = "! grep bad U1.txt"
    world.worker = "echo bad >> U1.txt"
    workspace = workspace_named(world, world.run(verify=check))
    world.write(workspace / "U1.txt", "bad\nmy fix\n")
    world.write(workspace / "debug.log", "my findings\n")
    stop = world.run(verify=check)
    assert_stopped(world, stop)
    world.worker = WORK
    if cause == "next":
        result = world.follow(stop)
    else:
        world.write("plan.md", unit("U1", "U1.txt", goal="Do it well."))
        result = world.run(verify=check)
    assert_finished(world, result, "U1")
    assert_findable(world, "my fix", "U1.txt", result)
    assert_findable(world, "my findings", "debug.log", result)


def stop_with_a_workspace(world):
    return workspace_named(world, world.run(verify="! grep U1 U1.txt"))


@pytest.mark.parametrize(
    ("edit", "show"),
    [
        ("echo afternoon >> U1.txt; git add U1.txt; echo U1 > U1.txt", "git show :U1.txt"),
        ("cp {repo}/.env .; echo WHEN=afternoon >> .env", "cat .env"),
    ],
    ids=["only-staged", "a-dotenv-file"],
)
def test_a_workspace_with_an_edit_that_no_commit_takes_is_kept_and_named(world, edit, show):
    seed(world, **{".gitignore": ".env\n"})
    world.write(".env", "SHOP_TOKEN=made-up-7f3a9c1e5b2d8046\n")
    workspace = stop_with_a_workspace(world)
    world.sh(f"cd {workspace}; {edit.format(repo=world.repo)}")
    result = world.run()
    assert_finished(world, result, "U1")
    assert str(workspace) in result.under("kept")
    assert "afternoon" in world.sh(f"cd {workspace}; {show}")


def test_what_a_crashed_worker_had_written_outlives_the_next_attempt(world):
    seed(world)
    world.worker = "echo half-done >> U1.txt; exit 1"
    stop = world.run()
    world.worker = WORK
    result = world.follow(stop)
    assert_finished(world, result, "U1")
    [kept] = world.sandbox.runs.glob("*/left-out/U1")
    assert str(kept) in result.under("left out")
    assert [world.read(file) for file in kept.rglob("U1.txt")] == ["first\nhalf-done\n"]


@pytest.mark.parametrize("check", ["echo theirs > mine.log", "rm -f mine.log"])
def test_an_ignored_file_that_the_check_destroys_is_named(world, check):
    seed(world, **{".gitignore": "*.log\n"})
    world.write("mine.log", "mine\n")
    assert "mine.log" in world.run(verify=check).notices
