"""Each injector strikes where it says, with the fault it says."""

import os
import signal
import subprocess
import sys
import tempfile

import psutil
import pytest

from pytest_cework.faults import strace
from pytest_cework.faults.injector import Fault, Injector, Point

ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
THREE = "import os\nfor name in 'abc': os.mkdir(name)"
needs_strace = pytest.mark.skipif(not strace.usable(), reason="install strace (Linux)")


@pytest.fixture(params=[pytest.param("strace", marks=needs_strace), "portable"])
def injector(request, tmp_path_factory):
    return Injector(tmp_path_factory.mktemp("injector"), request.param)


def launch(trial, script, cwd):
    # Files, since a child that outlives the command would hold a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        argv = trial.wrap([sys.executable, "-c", script])
        code = subprocess.call(argv, env=ENV, cwd=cwd, stdout=out, stderr=err)
        output = [os.pread(file.fileno(), 9999, 0) for file in (out, err)]
    return subprocess.CompletedProcess(argv, code, *output)


@pytest.fixture
def run(tmp_path_factory):
    def run(trial, *scripts):
        cwd = tmp_path_factory.mktemp("cwd")
        with trial:
            for script in scripts:
                done = launch(trial, script, cwd)
        return done, cwd

    return run


def survey(injector, run, fault, *scripts):
    trial = injector.survey(fault)
    done, _ = run(trial, *scripts)
    assert done.returncode == 0, done.stderr
    assert trial.fired is None
    return trial.points


def test_kill_lands_exactly_at_each_point(injector, run):
    points = survey(injector, run, Fault.KILL, THREE)
    left = []
    for point in points:
        trial = injector.strike(Fault.KILL, point)
        done, cwd = run(trial, THREE + "\nos.mkdir('never')")
        assert (done.returncode, trial.fired) == (-signal.SIGKILL, point.what)
        left.append("".join(sorted(os.listdir(cwd))))
    assert left == {"strace": ["a", "ab", "abc"], "portable": ["", "a", "ab"]}[injector.name]


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        (Fault.CTRL_C, -signal.SIGINT, b"KeyboardInterrupt"),
        (Fault.TERM, -signal.SIGTERM, b""),
        (Fault.ENOSPC, 1, b"No space left on device"),
        (Fault.EIO, 1, b"Input/output error"),
    ],
)
def test_each_fault_reaches_the_program(injector, run, fault, code, message):
    trial = injector.strike(fault, survey(injector, run, fault, THREE)[1])
    done, cwd = run(trial, THREE + "\nos.mkdir('never')")
    assert done.returncode == code
    assert message in done.stderr
    assert "b" in trial.fired
    assert (cwd / "a").exists()
    assert not (cwd / "never").exists()


@pytest.mark.parametrize("fault", [Fault.KILL, Fault.ENOSPC])
def test_a_point_that_is_never_reached_does_not_count_as_fired(injector, run, fault):
    trial = injector.strike(fault, survey(injector, run, fault, THREE)[-1])
    done, _ = run(trial, "import os; os.mkdir('a'); print('out')")
    assert (done.returncode, done.stdout, trial.fired) == (0, b"out\n", None)


@pytest.mark.parametrize("fault", [Fault.KILL, Fault.EIO])
def test_counting_goes_on_across_commands(injector, run, fault):
    scripts = THREE, THREE.replace("abc", "xyz")
    points = survey(injector, run, fault, *scripts)
    assert len(points) == 6
    done, cwd = run(injector.strike(fault, points[3]), *scripts)
    assert done.returncode != 0
    assert {"a", "b", "c"} <= set(os.listdir(cwd)) <= {"a", "b", "c", "x"}


def test_an_error_reaches_the_second_git_and_spares_the_first(injector, run):
    script = (
        "import subprocess\n"
        "for name in 'ab': print(subprocess.call(['git', 'config', '-f', name, 'x.y', 'z']))"
    )
    point = survey(injector, run, Fault.ENOSPC, script)[-1]
    done, cwd = run(injector.strike(Fault.ENOSPC, point), script)
    assert b"No space left on device" in done.stderr
    assert os.listdir(cwd) == ["a"]


def test_kill_reaches_a_child_in_another_session(injector, run):
    script = (
        "import os, subprocess\n"
        "print(subprocess.Popen(['sleep', '60'], start_new_session=True).pid, flush=True)\n"
    )
    done, _ = run(injector.strike(Fault.KILL, Point(1)), script + THREE)
    try:
        child = psutil.Process(int(done.stdout))
        while child.status() != psutil.STATUS_ZOMBIE:
            child.wait(10)
    except psutil.NoSuchProcess:
        pass
    assert done.returncode == -signal.SIGKILL


def test_a_detached_job_outlives_the_trial_unharmed(injector, tmp_path):
    os.mkfifo(tmp_path / "gate")
    script = (
        "import subprocess\n"
        "subprocess.Popen('read x <gate; git init -q late; echo $? >gate', shell=True,"
        " start_new_session=True)"
    )
    with injector.strike(Fault.KILL, Point(2)) as trial:
        assert launch(trial, script, tmp_path).returncode == 0
    (tmp_path / "gate").write_text("go\n")
    assert (tmp_path / "gate").read_text() == "0\n"
    assert trial.fired is None
