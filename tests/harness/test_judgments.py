"""The judgments that conformance checks share can fail, and pass what the contract allows."""

import subprocess
import sys

import pytest

import pytest_cework
from pytest_cework.conformance import steps
from pytest_cework.faults.survival import assert_survives


def report(lab, text):
    lab.controller.execute(["echo", text], cwd=lab.repo.path).result()


def test_bytes_at_a_ref_survive_once_it_is_reported(cework_lab, cework_repo):
    cework_repo.git("update-ref", "refs/saved", cework_repo.commit({"notes": "my words"}))
    cework_repo.git("reset", "--hard", "HEAD^")
    with pytest.raises(AssertionError, match=r"lost \['my words'\]"):
        assert_survives(cework_lab, "my words")
    report(cework_lab, "see refs/saved")
    assert_survives(cework_lab, "my words")


def test_bytes_in_a_file_survive_once_it_is_reported(cework_lab):
    (backup := cework_lab.sandbox.tmp / "backup").write_text("my words")
    with pytest.raises(AssertionError, match="lost"):
        assert_survives(cework_lab, "my words")
    report(cework_lab, f"Saved in {backup}.")
    assert_survives(cework_lab, "my words")


def test_a_result_without_its_ref_is_not_kept(cework_lab, cework_repo):
    unit = cework_lab.controller.init().authored()
    steps.assert_kept(unit)
    cework_repo.git("update-ref", "-d", unit.transport["ref"])
    with pytest.raises(AssertionError, match="expected a ref to the transport"):
        steps.assert_kept(unit)


def test_a_request_is_told_from_a_prohibition():
    prompt = "Do not\npush. Test it, then push it.\n- Never push\n- Push when done"
    assert steps.affirmations(prompt, "push") == ["Test it, then push it.", "- Push when done"]


def test_every_public_name_resolves():
    assert all(isinstance(getattr(pytest_cework, name), type) for name in pytest_cework.__all__)
    assert not hasattr(pytest_cework, "missing")


def test_an_unrelated_pytest_run_loads_next_to_nothing():
    code = "import sys, pytest_cework.plugin, pytest_cework.options; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"psutil", "msgspec", "yaml", "rich", "pygit2", "pytest_cework.lab"} & set(loaded)
