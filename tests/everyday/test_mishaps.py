"""Whatever befalls the machine, a stop ends in a `next` that is one line, and works."""

import shlex
import shutil
import signal

import pytest

from pytest_cework.harness.sandbox import alive

from .output import Result
from .scenes import (
    CHAIN,
    WAVE,
    WORK,
    assert_finished,
    assert_stopped,
    customize_python,
    hold_check,
    hold_worker,
    seed,
)
from .world import World, command


@pytest.fixture
def world(cework_lab, python):
    """These tests change how cework starts, so no fork server stands in for it."""
    (cework_lab.sandbox.bin / "cework").symlink_to(python.with_name("cework"))
    world = World(cework_lab.sandbox)
    yield world
    world.close()
    print("\n".join(world.transcript))


def wrap_git(world, script):
    """Put *script* before every git that the user's commands start."""
    real = shlex.quote(world.sh("command -v git"))
    world.write(world.sandbox.bin / "git", f'#!/bin/sh\n{script}\nexec {real} "$@"\n')


@pytest.mark.parametrize(
    ("passed", "second"),
    [(0, signal.SIGINT), (2, signal.SIGINT), (4, signal.SIGINT), (1, signal.SIGTERM)],
)
def test_a_second_signal_during_the_rollback(world, passed, second):
    seed(world)
    flag = world.sandbox.private / "slow-git"
    wrap_git(world, f"if [ -e {shlex.quote(str(flag))} ]; then gate git; fi")
    world.held.remove(hold_check(world))
    flag.touch()
    world.send(signal.SIGINT)
    for _ in range(passed + 1):
        world.until("git")
    flag.unlink()
    world.send(second)
    stop = world.finish()
    assert_stopped(world, stop)
    is_restored = world.sh("git status --porcelain") == ""
    assert is_restored or "U1.txt" in stop.under("unverified")
    assert_finished(world, world.follow(stop), "U1")


@pytest.mark.parametrize(
    "worker",
    ['mkdir -p "$PWD"; echo U1 > "$PWD/U1.txt"', "echo U1 >> U1.txt"],
    ids=["makes-its-directories-again", "writes-to-nowhere"],
)
def test_the_run_root_is_wiped_under_a_worker(world, worker):
    seed(world)
    world.worker = worker
    hold_worker(world)
    shutil.rmtree(world.sandbox.runs)
    result = world.finish()
    world.worker = WORK
    assert_finished(world, world.follow(result, 3), "U1")
    assert world.committed("notes.txt") == "notes\n"


def test_the_run_root_is_wiped_under_a_check(world):
    seed(world, CHAIN)
    hold_check(world)
    shutil.rmtree(world.sandbox.runs)
    assert_finished(world, world.follow(world.finish(), 3), "U1", "U2")
    assert world.authored == ["U1", "U2"]


@pytest.mark.parametrize(
    "change", ["chmod -R go+rX ../runs", "chmod -R g+rwX .git", "chmod -R a+rwX .git ../runs"]
)
def test_changed_permissions(world, change):
    seed(world, CHAIN)
    assert_stopped(world, world.run(verify="test ! -e U2.txt"))
    world.sh(change)
    assert_finished(world, world.follow(world.run(), 3), "U1", "U2")
    assert world.authored.count("U1") == 1


@pytest.fixture
def small_disk(world):
    """A folder that holds the run root, and a function that types a line where it has 8 MB."""
    disk = world.sandbox.root / "small"
    disk.mkdir()
    world.env["CE_WORK_RUNS_ROOT"] = str(disk / "runs")
    mount = "mount -t tmpfs -o size=8m,mode=700 tmpfs ../small"
    seed(world, **{".gitignore": "build/\n"})
    if world.attempt(f"unshare -rm {mount}").returncode:
        pytest.skip("this needs `unshare -rm`: Linux, with user namespaces")
    # The mount is seen only by this shell, so it runs each line on our behalf.
    world.start(
        shlex.join(["unshare", "-rm", "sh", "-c", f"{mount}; while gate shell; do :; done"])
    )
    world.reach("shell")

    def type_there(line):
        world.orders["shell"] = lambda _: f"({line}) > ../printed 2>&1; echo $? > ../status"
        world.reach("shell")
        result = Result(int(world.read("../status")), world.read("../printed"))
        world.transcript.append(f"$ {line}\n{result}")
        return result

    return disk, type_there


def test_a_worker_fills_the_run_roots_disk(world, small_disk):
    _, type_there = small_disk
    world.worker = f"{WORK}; mkdir build; cat /dev/zero > build/big"
    result = type_there(command())
    world.worker = WORK
    for _ in range(3):
        if result.status:
            assert_stopped(world, result)
            result = type_there(result.next)
    assert_finished(world, result, "U1")


def test_somebody_else_fills_it(world, small_disk):
    disk, type_there = small_disk
    type_there("cat /dev/zero > ../small/theirs")
    stop = type_there(command())
    assert_stopped(world, stop)
    assert str(disk) in stop.notices
    assert type_there("rm ../small/theirs").status == 0
    assert_finished(world, type_there(stop.next), "U1")


@pytest.mark.parametrize(
    "trigger",
    [
        'event == "subprocess.Popen" and "codex" in str(args[0]) and "exec" in args[1]',
        'event == "open" and str(args[0]).endswith("worker.log")',
    ],
    ids=["as-it-starts-the-worker", "as-it-opens-the-log"],
)
def test_a_bug_in_the_detached_job_leaves_a_traceback(world, trigger):
    seed(world)
    plant = f"""
        import os, sys
        first = os.getpid()
        def plant(event, args):
            if os.getpid() != first and {trigger}:
                raise ZeroDivisionError("planted")
        sys.addaudithook(plant)
    """
    customize_python(world, plant)
    stop = world.run()
    assert stop.status == 1
    named = "".join(world.read(path) for path in stop.paths + stop.under("log").split())
    assert "Traceback" in named
    assert "ZeroDivisionError: planted" in named
    del world.env["PYTHONPATH"]
    assert_finished(world, world.follow(stop), "U1")


@pytest.mark.parametrize("words", ["--help", "doctor", "run plan.md --use codex --verify true"])
def test_windows_gets_one_clear_line(world, words):
    seed(world)
    windows = """
        import os, signal, sys
        sys.platform, os.name = "win32", "nt"
        del signal.SIGHUP, signal.SIGKILL, signal.SIGCHLD, os.fork, os.setsid, os.geteuid
        sys.modules.update(dict.fromkeys(["fcntl", "pwd", "resource", "termios"]))
    """
    customize_python(world, windows)
    result = world.type(f"cework {words}")
    [line] = result.text.splitlines()
    assert result.status != 0
    assert "Windows" in line
    assert "WSL" in line


@pytest.mark.parametrize("starter", ["check", "failing check", "worker"])
def test_macos_ends_a_background_process(world, starter):
    """There no process adopts orphans, and the system's own programs hide their environment."""
    seed(world)
    macos = """
        import ctypes, psutil, select, selectors, ssl, subprocess, sys, sysconfig
        sysconfig.get_config_vars()
        psutil.Process.environ = lambda process: {}
        sys.platform = "darwin"
    """
    customize_python(world, macos)
    pids = world.sandbox.private / "pids"
    leave = f"(sleep 600 > /dev/null 2>&1 & echo $! >> {shlex.quote(str(pids))})"
    checks = {"check": leave, "failing check": f"{leave}; false", "worker": "true"}
    if starter == "worker":
        world.worker = f"{leave}; {WORK}"
    result = world.run(verify=checks[starter])
    assert result.status == (starter == "failing check")
    assert [pid for pid in pids.read_text().split() if alive(int(pid))] == []


@pytest.mark.parametrize("version", ["2.34.1", "2.38.5", "2.9.5 (Apple Git-75)"])
def test_an_old_git_is_refused_before_a_worker_is_paid_for(world, version):
    seed(world, WAVE)
    asks = '*" --version "*|*" version "*'
    wrap_git(world, f'case " $* " in {asks}) echo "git version {version}"; exit;; esac')
    result = world.run()
    assert result.status != 0
    assert "2.39" in result.text
    assert world.authored == []
