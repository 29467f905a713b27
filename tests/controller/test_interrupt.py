import os
import signal

import pytest

from cework.system import locks, supervisor


def test_a_signal_just_after_the_fork_leaves_no_command_running(tmp_path, monkeypatch):
    """A commit that ran on would land on top of the rollback."""
    fork, keepers = os.fork, []

    def fork_then_interrupt():
        if pid := fork():
            keepers.append(pid)
            signal.raise_signal(signal.SIGTERM)
        return pid

    monkeypatch.setattr(os, "fork", fork_then_interrupt)
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with locks.holding(tmp_path / "lock") as lock, pytest.raises(KeyboardInterrupt):
            supervisor.run(
                supervisor.Command(["sleep", "5"], tmp_path, os.environ, "0a", lock), len
            )
    finally:
        signal.signal(signal.SIGTERM, usual)
    with pytest.raises(ChildProcessError):
        os.waitpid(keepers[0], os.WNOHANG)
