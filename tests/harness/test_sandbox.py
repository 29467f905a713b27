"""The sandbox keeps the user's own things out of reach, and lets nothing outlive a test."""

import os
import shutil
import signal

import pytest

from pytest_cework import Labs, Script
from pytest_cework.harness import leaks
from pytest_cework.harness.sandbox import alive


def test_a_real_cli_is_out_of_reach(tmp_path, monkeypatch, cework_driver):
    (tools := tmp_path / "tools").mkdir()
    for name in ("codex", "neighbour"):
        shutil.copy(shutil.which("true"), tools / name)
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("SOME_API_KEY", "made-up")
    with Labs(tmp_path, cework_driver).open() as lab:
        lab.agents.remove("codex")
        assert shutil.which("codex", path=lab.sandbox.env["PATH"]) is None
        assert shutil.which("neighbour", path=lab.sandbox.env["PATH"])
        assert "made-up" not in lab.sandbox.run(["env"]).stdout


def test_a_gate_holds_a_program(cework_sandbox, cework_agents):
    gate = cework_sandbox.gate()
    script = Script().write("before").wait(gate).write("after")
    child = cework_sandbox.spawn(cework_agents.program(script))
    assert gate.wait() == child.pid
    assert (cework_sandbox.root / "before").exists()
    assert not (cework_sandbox.root / "after").exists()
    gate.open()
    assert child.wait().returncode == 0
    assert (cework_sandbox.root / "after").exists()


def test_a_gate_that_is_never_reached_says_why(cework_sandbox):
    child = cework_sandbox.spawn(["sh", "-c", "echo no such flag >&2"])
    with pytest.raises(AssertionError, match=r"reach gate 'check.*no such flag"):
        cework_sandbox.gate("check").wait(unless=child)


def test_a_hang_is_a_failure(cework_sandbox):
    child = cework_sandbox.spawn(["sleep", "3600"])
    with pytest.raises(AssertionError, match="it hung"):
        child.wait(0.05)
    assert not child.running


def test_a_leaked_daemon_fails_the_test_and_is_stopped(cework_labs, monkeypatch):
    monkeypatch.setattr(leaks, "GRACE", 0.1)
    with pytest.raises(AssertionError, match=r"process \d+") as failure:  # noqa: PT012, SIM117
        with cework_labs.open() as lab:
            gate = lab.sandbox.gate()
            daemon = Script().ignore_signals().wait(gate).hang()
            lab.sandbox.run(lab.agents.program(Script().fork(daemon, detach=True)))
            pid = gate.wait()
    assert not alive(pid)
    assert failure.value.__notes__ == [f"kept for inspection: {lab.sandbox.root}"]
    assert lab.sandbox.root.is_dir()


@pytest.mark.parametrize(
    ("command", "leak"),
    [("update-ref refs/left HEAD", "ref refs/left"), ("worktree add -d ../left", "worktree /")],
)
def test_a_leaked_holding_is_found(cework_lab, cework_repo, command, leak):
    cework_lab.sandbox.run(["git", *command.split()], cwd=cework_repo.path).check_returncode()
    (found,) = cework_lab.leaks()
    assert found.startswith(leak)
    cework_lab.allow(found.partition(" ")[2])
    assert cework_lab.leaks() == []


def test_a_controller_may_hold_a_unit_until_it_is_committed(cework_lab, cework_repo):
    unit = cework_lab.controller.init().authored()
    assert cework_repo.holdings() > cework_repo.own
    assert cework_lab.leaks() == []
    unit.integrate().expect("UNIT_COMMITTED")
    cework_repo.git_bytes("update-ref", unit.transport["ref"], unit.transport["commit"])
    assert cework_lab.leaks() == [f"ref {unit.transport['ref']}"]
    cework_lab.allow()


def test_a_clean_lab_is_removed_and_spares_its_neighbours(cework_labs, cework_lab):
    gate = cework_lab.sandbox.gate()
    with cework_labs.open() as lab:
        neighbour = cework_lab.sandbox.spawn(cework_lab.agents.program(Script().wait(gate)))
        gate.wait()
        lab.repo.linked()
        lab.repo.write("read-only/file", "").parent.chmod(0o500)
    assert not lab.sandbox.root.exists()
    assert neighbour.running


def test_a_reported_path_must_be_inside(cework_sandbox, tmp_path):
    root = cework_sandbox.root
    (root / "link").symlink_to(tmp_path)
    assert cework_sandbox.inside(f"{root}/runs/a") == root / "runs/a"
    for outside in (".", None, root, root / "../other", root / "link/a", tmp_path):
        with pytest.raises(AssertionError, match="expected an absolute path in"):
            cework_sandbox.inside(outside)


def test_children_hear_a_signal_that_pytest_ignores(cework_labs):
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with cework_labs.open() as lab:
            assert lab.sandbox.run(["sh", "-c", "kill -INT $$"]).returncode == -signal.SIGINT
    finally:
        signal.signal(signal.SIGINT, previous)
