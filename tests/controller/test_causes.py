"""No error is told without its cause."""

import subprocess

import pytest

from cework.repo.git import GitError
from cework.run import mishaps
from cework.system import private


def test_an_error_that_names_no_file_says_what_was_being_done(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="Input/output") as raised:
        private.write(tmp_path / "state", b"")
    assert mishaps.from_os_error(raised.value).reason.endswith("error, in system.private.write")


def test_a_git_that_dies_in_silence_has_its_status_told():
    error = GitError(("merge",), subprocess.CompletedProcess([], -9, b"", b""))
    assert "its status was -9" in error.reason
