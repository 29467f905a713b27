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
