"""What the reference withstands, though the suite does not ask it of every controller."""

import os

from pytest_cework import Script
from pytest_cework.conformance.steps import EDIT, assert_kept, during_check, failed


def test_a_manifest_with_a_second_hard_link_is_refused(cework_lab):
    run = cework_lab.controller.init()
    [manifest] = cework_lab.sandbox.runs.rglob("manifest.json")
    os.link(manifest, cework_lab.sandbox.tmp / "twin")
    for reply in (run.status(), run.unit().prepare()):
        assert "hard link" in reply.expect_refusal("the manifest has a twin")["reason"]


def test_a_rollback_names_a_file_in_place_of_the_units_folder(cework_lab):
    unit = cework_lab.controller.init().authored(EDIT.delete("src/util.py"))
    before = cework_lab.repo.snapshot()
    reply = unit.integrate(["sh", "-c", "rm -r lib; echo 3 >lib; exit 7"]).expect("BLOCKED")
    assert (reply["verification_exit"], reply["untracked_paths"]) == (7, ["lib"])
    assert cework_lab.repo.read("lib") == b"3\n"  # It may be the user's.
    (cework_lab.repo / "lib").unlink()
    cework_lab.repo.assert_unchanged(before, modes=False)
    assert_kept(unit)


def test_a_run_goes_on_however_long_a_failed_jobs_logs_are(cework_lab):
    unit = failed(cework_lab.controller.init())
    logs = list(cework_lab.sandbox.runs.rglob("*.log"))
    assert logs
    for log in logs:
        os.truncate(log, 48 << 20)
    unit.status().expect("STATUS")
    unit.run.resume().expect("RESUMED")
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    unit.abandon().expect("CLEANED")


def test_recovery_from_a_killed_check_leaves_the_lock_of_an_open_commit(cework_lab):
    lab, repo = cework_lab, cework_lab.repo
    run = lab.controller.init()
    with during_check(lab, run.authored(EDIT).integrating):
        lab.sandbox.kill_all()
    gate = lab.sandbox.gate("editor")
    [editor] = lab.agents.program(Script().wait(gate))
    user = lab.sandbox.spawn(["git", "commit", "--all"], cwd=repo.path, env={"GIT_EDITOR": editor})
    gate.wait(unless=user)
    run.resume()
    assert (repo / ".git/index.lock").exists()
