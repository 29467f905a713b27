"""Two socket workers, each with a network and files of its own, and one of them lost mid-run."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_cework.evals.sitting import ATTEMPTS
from pytest_cework.reports import model

ROOT = Path(__file__).parents[2]
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]

# The coordinator and the workers each see only their own files in $SITE, the suite included.
WORKER = """
set -e
mount -t tmpfs none "$SITE"
mkdir -p "$SITE/$1/lib" "$SITE/$1/tmp"
cd "$SITE/$1"
for part in cework pytest_cework fixtures evals; do
    cp -R --preserve=timestamps "$ROOT/$part" lib
done
printf %s "$LOSS" > lib/loss.py
echo $$ >&3
read wired <&4
ip link set lo up
ip address add "10.0.$1.2/24" dev far
ip link set far up
export PYTHONPATH="$PWD/lib" TMPDIR="$PWD/tmp" HOME="$PWD" XDG_CACHE_HOME="$PWD"
case " $LOST " in *" $1 "*) export PYTEST_PLUGINS=loss; esac
exec "$PYTHON" -c '
import os, sys, execnet
from execnet.script import socketserver as server
server.execmodel = execnet.gateway_base.get_execmodel("main_thread_only")
listener = server.bind_and_listen(sys.argv[1], server.execmodel)
os.write(3, b"listening\\n")
server.startserver(listener)
' "10.0.$1.2:8888"
"""
COORDINATOR = """
set -e
mkfifo said told
exec 3<>said 4<>told
for n in 1 2; do
    unshare --net --mount sh -c "$WORKER" worker $n > worker$n.log 2>&1 &
    read pid <&3
    ip link add name near$n type veth peer name far netns $pid
    ip address add 10.0.$n.1/24 dev near$n
    ip link set near$n up
    echo >&4
    read listening <&3
done
exec 3>&- 4>&-
"$PYTHON" -m pytest_cework.cli "$@"
"""
LOSS = """
import os, time, pytest
begun = []

@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item):
    begun.append(item)
    if len(begun) == 2:
        time.sleep(int(os.environ["LINGER"]))
        os._exit(1)
"""
WORKERS = ["--tx", "socket=10.0.1.2:8888//id=one", "--tx", "socket=10.0.2.2:8888//id=two"]


@pytest.fixture
def cluster(tmp_path):
    probe = [*UNSHARE, "ip", "link", "add", "name", "near", "type", "veth"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs Linux with util-linux, iproute2, veth and unprivileged user namespaces")

    def run(*args, lost="2", linger=0, workers=WORKERS):
        env = os.environ | {
            "SITE": str(tmp_path),
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
            "ROOT": str(ROOT),
            "PYTHON": sys.executable,
            "WORKER": WORKER,
            "LOSS": LOSS,
            "LOST": lost,
            "LINGER": str(linger),
        }
        argv = [*UNSHARE, "sh", "-c", COORDINATOR, "sh", *args, *workers, "--report", "out"]
        done = subprocess.run(
            argv, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600
        )
        run.output = done.stdout + done.stderr
        print(run.output, *(log.read_text() for log in tmp_path.glob("worker*.log")))
        assert "Traceback" not in run.output
        assert not {"1", "2"} & set(os.listdir(tmp_path)), "the workers' files are not private"
        stored = tmp_path / "out" / "report.json"
        return done.returncode, model.load(stored) if stored.exists() else None

    return run


@pytest.mark.parametrize("linger", [0, 6], ids=["at-once", "after-the-other-has-finished"])
@pytest.mark.slow
def test_conformance_and_the_sweep_merge_and_survive_a_loss(cluster, tmp_path, linger):
    # The controller exists only here, until xdist copies it over.
    (tmp_path / "ctl").mkdir()
    (tmp_path / "ctl" / "main.py").write_text("from cework.cli import main\nmain()\n")
    command = shlex.join([sys.executable, "ctl/main.py"])
    sweep = "test_sweep.py::test_fault_converges[cleanup-kill] > after it removes a private ref"
    status, report = cluster(
        *("conformance", "--controller-cmd", command, "--rsyncdir", "ctl"),
        *("--check", "test_unit.py::TestUnit::test_transport_*", "--check", sweep),
        linger=linger,
    )
    assert (status, report.problems) == (0, [])
    assert sweep in report.checks
    assert len(report.checks) >= 4
    assert {check.outcome for check in report.checks.values()} == {"pass"}
    workers = {check.worker for check in report.checks.values()}
    assert workers == {"one (10.0.1.2:8888)", "two (10.0.2.2:8888)"}
    assert [note.partition(": ")[0] for note in report.notes] == [
        "Worker two (10.0.2.2:8888) was lost"
    ]
    (faults,) = report.tables
    assert faults.rows[0][faults.columns.index("fired")] == "1"


def test_answers_from_every_worker_are_stored_here(cluster, tmp_path):
    agent = "sh -c 'cat >/dev/null; echo $HOME'"
    fixtures = ["E1", "E2", "E4", "E5", "E9", "E10"]
    _, report = cluster(
        "evals", "--agent-cmd", agent, "--fixture", ",".join(fixtures), "--answers", "answers"
    )
    assert list(report.fixtures) == fixtures
    answers = [trial.answer for each in report.fixtures.values() for trial in each.trials]
    stored = (tmp_path / "answers/cework.jsonl").read_text().splitlines()
    assert len(answers) == len(fixtures)
    assert len(stored) == ATTEMPTS * len(fixtures)  # no reply can be read
    assert {Path(answer.strip()).name for answer in answers} == {"1", "2"}
    assert any("two (10.0.2.2:8888) was lost" in note for note in report.notes)


@pytest.mark.slow
def test_losing_every_worker_passes_no_clause(cluster):
    status, report = cluster("conformance", "--check", "test_unit.py", lost="1 2")
    assert (status, report.problems[0]) == (1, "No worker is left.")
    assert "pass" in {check.outcome for check in report.checks.values()}
    assert "pass" not in {clause.outcome for clause in report.clauses.values()}


@pytest.mark.parametrize(
    ("job", "spec", "message"),
    [
        ("conformance", "socket=10.0.1.2:1", "cannot start a worker"),
        ("evals", "sokket=10.0.1.2:1", "cannot start a worker: no gateway type"),
        ("matrix", "socket=10.0.1.2:8888", "use -n, not --tx"),
    ],
)
def test_a_hopeless_set_up_gets_one_message(cluster, job, spec, message):
    assert cluster(job, workers=["--tx", spec]) == (4, None)
    assert message in cluster.output
