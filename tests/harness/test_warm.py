"""A script that is forked behaves as one that is started."""

import json
import signal
import sys

import pytest

from pytest_cework import Preload
from pytest_cework.harness.sandbox import wait_until

SCRIPT = """\
import json, os, sys, time
import helper
mask = os.umask(0)
leads = os.getsid(0) == os.getpid()
facts = [__name__, __file__, sys.argv, os.getcwd(), dict(os.environ), mask, leads, sys.stdin.read()]
print(json.dumps(facts))
print("caf\\xe9", file=sys.stderr)
if "raises" in sys.argv:
    raise ValueError
if "lingers" in sys.argv and not os.fork():
    os.setsid(), os.chdir("/"), time.sleep(600)
if "hangs" in sys.argv:
    time.sleep(600)
sys.exit(3)
"""


@pytest.fixture
def script(cework_sandbox):
    counted = "open(__file__ + '.imports', 'a').write('.')"
    (cework_sandbox.private / "helper.py").write_text(counted)
    (path := cework_sandbox.private / "script.py").write_text(SCRIPT)
    return str(path)


@pytest.mark.parametrize("word", ["exits", "raises"])
def test_a_fork_is_as_a_new_process_but_for_its_imports(cework_sandbox, script, word):
    def call():
        argv = [sys.executable, script, word, "a b"]
        done = cework_sandbox.run(argv, cwd=cework_sandbox.home, env={"MORE": "é"})
        return done.returncode, json.loads(done.stdout), done.stderr.splitlines()[0]

    cework_sandbox.umask = 0o027
    started = call()
    cework_sandbox.preload(Preload([script], ["helper", "no_such_module"]))
    assert [call(), call()] == [started, started]
    assert (cework_sandbox.private / "helper.py.imports").read_text() == ".."


def test_a_call_in_another_environment_does_its_own_imports(cework_sandbox, script):
    cework_sandbox.preload(Preload([script], ["helper"]))
    for more in ("one", "two", "one"):
        cework_sandbox.run([sys.executable, script], env={"MORE": more})
    assert (cework_sandbox.private / "helper.py.imports").read_text() == ".."


def test_the_sandbox_finds_the_forks_and_spares_their_source(cework_sandbox, script):
    cework_sandbox.preload(Preload([script], []))
    assert cework_sandbox.run([sys.executable, script, "lingers"]).returncode == 3
    assert wait_until(lambda: len(cework_sandbox.processes()) == 1)
    hanging = cework_sandbox.spawn([sys.executable, script, "hangs"])
    assert hanging.running
    cework_sandbox.kill_all()
    assert (hanging.wait().returncode, cework_sandbox.processes()) == (-signal.SIGKILL, [])
    assert cework_sandbox.run([sys.executable, script]).returncode == 3
