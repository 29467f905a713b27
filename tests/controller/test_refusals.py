"""Why the reference declines a fold-in or a plan-wide check, and the way on that it gives."""

import shlex

import pytest

from pytest_cework import Script
from pytest_cework.conformance.steps import EDIT, during_check
from pytest_cework.faults.rewind import settle

NUMBERED = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def run(cework_controller):
    return cework_controller.init()


def wave(lab, run, *scripts):
    """Units whose jobs have ended, though nobody has waited for them."""
    units = [
        run.started(script, f"U{n + 1}", wave_id="wave-1", wave_position=n)
        for n, script in enumerate(scripts)
    ]
    settle(lab)
    return units


def follow(run, refusal):
    _, verb, *words = shlex.split(refusal["next"])
    return run.controller.call(verb, *words)


def test_bad_arguments_change_nothing(cework_lab, run):
    secret = cework_lab.sentinels.plant("SAMPLE_TOKEN")
    unit, before = run.authored(), run.repo.snapshot()
    replies = [
        unit.integrate([]),
        unit.integrate(commit_message=" "),
        unit.integrate(commit_message=f"Use {secret}"),
        run.verify([]),
    ]
    assert [r["code"] for r in replies] == [
        "bad-input",
        "bad-input",
        "secret-in-input",
        "bad-input",
    ]
    assert run.verify()["reason"].endswith(": U1")
    assert unit.state == "integration-pending"
    run.repo.assert_unchanged(before)


def test_a_moved_head_is_accepted_by_name_and_stays_accepted(run):
    base = run.repo.commit({"api.txt": NUMBERED})
    unit = run.authored(Script().write("api.txt", NUMBERED + "last\n"))
    head = run.repo.commit({"api.txt": "first\n" + NUMBERED})

    refusal = unit.integrate(accept_head=base)
    assert (refusal["code"], refusal["unit_id"], unit.state) == ("head-moved", "U1", "preserved")
    assert f"from {base} to {head}" in refusal["reason"]
    assert f"--accept-head {head}" in refusal["next"]
    assert f"--accept-head {head}" in unit.integrate(["false"], accept_head=head)["next"]

    follow(run, refusal).expect("UNIT_COMMITTED")
    assert run.repo.read("api.txt").decode() == f"first\n{NUMBERED}last\n"


def test_a_head_that_lost_the_base_is_merged_onto_once_accepted(run):
    unit = run.authored()
    run.repo.git("commit", "--amend", "--message=Reworded")
    head, refusal = run.repo.head, unit.integrate()
    assert (refusal["code"], run.repo.head) == ("head-moved", head)
    follow(run, refusal).expect("UNIT_COMMITTED")
    assert (run.repo.parents("HEAD"), run.repo.changed(head)) == ([head], {"U1.txt"})


def test_a_head_that_lost_a_units_commit_cannot_be_accepted(run):
    run.authored().integrate().expect("UNIT_COMMITTED")
    second = run.authored(unit_id="U2")
    run.repo.git("reset", "--hard", "HEAD^")
    assert second.integrate(accept_head="HEAD")["code"] == "commits-missing"


def test_a_commit_during_a_passing_check_completes_the_unit_once_accepted(cework_lab, run):
    unit = run.authored(EDIT)
    with during_check(cework_lab, unit.integrating) as pending:
        for lock in ("HEAD.lock", "refs/heads/main.lock"):  # as git's own message suggests
            (run.repo.common_dir / lock).unlink()
        mine = run.repo.commit()
    assert pending.result()["code"] == "head-moved"
    assert mine[:12] in str(pending.result()["notices"])
    assert unit.integrate(["false"], accept_head=mine)["code"] == "verification-failed"
    assert follow(run, pending.result())["canonical_commit"] == mine == run.repo.head


def test_a_commit_during_a_failing_check_stays_and_wedges_nothing(cework_lab, run):
    with during_check(cework_lab, run.authored(EDIT).integrating, 1) as pending:
        for lock in ("HEAD.lock", "refs/heads/main.lock"):
            (run.repo.common_dir / lock).unlink()
        mine = run.repo.commit({"notes.txt": "mine\n"})
    pending.result().expect_refusal("the check failed")
    assert run.repo.head == mine
    run.resume().expect("RESUMED")
    assert run.repo.head == mine
    assert not run.repo.status()


def test_overlap_merges_only_when_accepted_and_free_of_conflict(cework_lab, run):
    run.repo.commit({"api.txt": NUMBERED})
    texts = ["first\n" + NUMBERED, NUMBERED + "last\n", "other\n" + NUMBERED]
    first, apart, clashing = wave(cework_lab, run, *(Script().write("api.txt", t) for t in texts))
    first.integrate().expect("UNIT_COMMITTED")
    assert (apart.integrate()["code"], apart.state) == ("collision", "preserved")
    apart.integrate(accept_overlap=True).expect("UNIT_COMMITTED")
    refusal = clashing.integrate(accept_overlap=True)
    assert (refusal["code"], refusal["collisions"]) == ("conflict", ["api.txt"])
    assert run.repo.read("api.txt").decode() == f"first\n{NUMBERED}last\n"


def test_a_wave_needs_no_wait_and_forgets_its_rollbacks(cework_lab, run):
    units = wave(cework_lab, run, None, None)
    assert [unit.integrate(["false"])["code"] for unit in units] == ["verification-failed"] * 2
    head = units[0].integrate()["canonical_commit"]
    run.repo.commit({"later.txt": "later\n"})
    assert f"from {head} to" in units[1].integrate()["reason"]
    run.repo.git("reset", "--hard", head)
    units[1].integrate().expect("UNIT_COMMITTED")


def test_another_run_is_told_that_the_checkout_is_busy(cework_lab, run):
    other = cework_lab.controller.init("run-2")
    unit = run.authored()
    with during_check(cework_lab, unit.integrating):
        assert other.resume()["code"] == "busy"
        assert unit.state == "integrated"


def test_only_the_latest_plan_wide_check_counts(cework_lab, run):
    run.authored().integrate().expect("UNIT_COMMITTED")
    first, second = run.verify(), run.verify()
    assert first["verification_log"] != second["verification_log"]
    status = run.status()
    assert (status["complete"], status["blockers"]) == (True, [])
    run.verify(["false"]).expect("BLOCKED")
    status = run.status()
    assert (status["complete"], len(status["blockers"])) == (False, 1)


def test_a_check_is_charged_only_with_its_own_ignored_files(run):
    reply = run.authored().integrate()
    assert "/U1-check-" in reply["verification_log"]
    run.repo.write("build/mine.txt", "between the checks")
    state = run.verify()["ignored_state"]
    assert (state["before"], state["changed"], state["created"]) == (1, 0, 0)


def test_a_workspace_that_was_made_read_only_can_be_abandoned(cework_lab):
    unit = cework_lab.controller.init().started(Script().chmod(".", 0o500).exit(1))
    unit.wait().expect("BLOCKED")
    unit.abandon().expect("CLEANED")
    assert not unit.workspace.exists()
