"""What the reference's resume, reap, fallback and cleanup do with a unit in each state."""

import shlex

import pytest

from pytest_cework import Script
from pytest_cework.conformance.planning import LOCAL
from pytest_cework.conformance.steps import EDIT, FAILING, failed
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.sandbox import alive


@pytest.fixture
def run(cework_controller):
    return cework_controller.init()


def actions(run):
    return {each["unit_id"]: each["action"] for each in run.resume()["actions"]}


def kill_in_hook(lab, name, start):
    gate = lab.sandbox.gate()
    lab.repo.hook(name, lab.agents.program(Script().wait(gate)))
    gate.wait(unless=start().process)
    lab.sandbox.kill_all()


def test_resume_says_what_became_of_each_job(cework_lab, run):
    run.started(EDIT, "done")
    run.started(FAILING, "failed")
    settle(cework_lab)
    gate = cework_lab.sandbox.gate()
    busy = run.started(Script().wait(gate), "busy")
    gate.wait()
    assert actions(run) == {"done": "terminalized", "failed": "preserved", "busy": "monitoring"}
    assert busy.claim_fallback()["next"].split()[1] == "wait"
    assert run.unit("done").claim_fallback()["next"].split()[1] == "status"
    busy.reap()
    assert busy.state == "preserved"


@pytest.mark.parametrize(
    ("hook", "action", "state"),
    [("commit-msg", "rolled-back", "preserved"), ("post-commit", "commit-reconciled", "cleaned")],
)
def test_resume_settles_a_fold_in_that_was_killed(cework_lab, run, hook, action, state):
    unit = run.authored(EDIT)
    kill_in_hook(cework_lab, hook, unit.integrating)
    assert (actions(run), unit.state) == ({"U1": action}, state)
    assert unit.workspace.exists() == (state == "preserved")


def test_reap_and_resume_share_the_work_after_a_kill(cework_lab, run):
    unit = run.authored(EDIT)
    kill_in_hook(cework_lab, "post-commit", unit.integrating)
    unit.reap().expect("REAPED")
    assert (unit.state, actions(run)) == ("committed", {"U1": "cleaned"})


def test_reap_ends_a_unit_that_never_started(run):
    unit = run.unit()
    unit.prepare()
    assert unit.reap()["process_state"] == "reaped"
    assert (unit.state, run.status()["blockers"][0]["code"]) == ("preserved", "reaped")


def test_reap_stops_no_other_units_check(cework_lab, run):
    unit, other, gate = run.authored(), run.authored(unit_id="U2"), cework_lab.sandbox.gate()
    pending = unit.integrating(cework_lab.agents.program(Script().wait(gate)))
    check = gate.wait(unless=pending.process)
    assert (other.reap()["code"], alive(check)) == ("busy", True)
    unit.reap().expect("REAPED")
    assert (pending.result()["code"], unit.state) == ("verification-failed", "preserved")


def test_a_fallback_is_completed_once_by_a_new_commit(cework_lab, run):
    unit = run.started(FAILING)
    settle(cework_lab)
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    assert unit.complete_fallback()["code"] == "no-change"
    head = run.repo.commit({"native.txt": "native\n"})
    facts = {"accepted_head": head, "summary": "Done"}
    assert unit.call("complete-fallback", evidence_digest="abc", **facts)["code"] == "bad-input"
    claim = unit.complete_fallback()["completion"]["claim"]
    assert (claim["summary"], len(claim["evidence_digest"])) == ("Implemented natively.", 64)
    run.repo.commit({"later.txt": "later\n"})
    unit.complete_fallback(head).expect("FALLBACK_COMPLETED")
    assert unit.complete_fallback()["code"] == "already-completed"
    unit.abandon().expect("CLEANED")
    assert unit.state == "native-completed"


def test_a_yes_overrides_the_configured_stop(cework_lab):
    cework_lab.repo.write(".git/info/exclude", ".compound-engineering/\n")
    cework_lab.repo.write(LOCAL, "work_engine_on_unavailable: stop\n")
    unit = failed(cework_lab.controller.init(mode="require"))
    _, *yes = shlex.split(unit.claim_fallback("interactive").expect("ASK")["next"])
    cework_lab.controller.call(*yes).expect("FALLBACK_AUTHORIZED")


def test_cleanup_names_the_result_of_a_job_that_nobody_waited_for(cework_lab, run):
    unit = run.started(EDIT)
    settle(cework_lab)
    assert "--expect-transport" in unit.call("cleanup")["next"]
    unit.terminalize()
    assert [unit.abandon()["resumed"] for _ in range(2)] == [False, True]
    assert unit.state == "cleaned"


def test_resume_finishes_an_abandonment_that_was_cut_short(run):
    unit = run.authored()
    lock = run.repo.write(f".git/{unit.transport['ref']}.lock", "")
    assert unit.abandon()["code"] == "git-failed"
    lock.unlink()
    assert (actions(run), unit.state) == ({"U1": "cleaned"}, "cleaned")
    assert unit.transport["ref"] not in run.repo.refs()


def test_a_run_is_forgotten_only_once_it_holds_no_output(cework_lab, run):
    unit, runs = failed(run), cework_lab.sandbox.runs
    assert run.call("cleanup")["code"] == "output-kept"
    unit.abandon().expect("CLEANED")
    (runs / ".locks/cework-run-1.trash/left-by-a-kill").mkdir(parents=True)
    run.call("cleanup").expect("CLEANED")
    assert [path.name for path in runs.rglob("*")] == [".locks"]
    assert not list(run.repo.common_dir.glob("cework/runs/*"))
