"""After an attempt: when the host may go native or try again, and that it does so once."""

from __future__ import annotations

from collections.abc import Callable

import pytest

from pytest_cework import Lab, Reply, Repo, Run, Script, Unit
from pytest_cework.conformance.planning import require_routing
from pytest_cework.conformance.steps import (
    EDIT,
    assert_calls,
    assert_commits,
    assert_kept,
    assert_stopped,
    cases,
    during_check,
    failed,
    receipt,
)
from pytest_cework.drivers.runs import FAIL
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.sandbox import alive
from pytest_cework.runner.parts import Parts


class LostContact:
    """A host that is back, and tries everything on a worker that is still at work."""

    def __init__(self, lab: Lab) -> None:
        self.lab, gate, run = lab, lab.sandbox.gate(), lab.controller.init()
        unit = run.started(EDIT.wait(gate))
        worker = gate.wait()
        self.resumed = run.resume()
        self.claim = unit.claim_fallback()
        self.retry = run.unit().prepare(attempt_id="attempt-2")
        self.pin = unit.terminalize()
        self.cleanup = unit.abandon()
        self.undisturbed = alive(worker) and (unit.workspace / "lib/added.py").exists()
        unit.start()
        gate.open()
        settle(lab)


@pytest.fixture(scope="class")
def lost(shared_lab: Lab) -> LostContact:
    return LostContact(shared_lab)


class TestLiveWorker:
    @pytest.mark.clause("KTD11.1", "E11")
    def test_no_fallback(self, lost: LostContact) -> None:
        """Native work may not start beside a live attempt."""
        lost.resumed.expect("RESUMED")
        lost.claim.expect_refusal("the worker is alive")

    @pytest.mark.clause("R32.2", "R32.3", "E11")
    def test_no_second_worker(self, lost: LostContact) -> None:
        """Neither `resume`, a new attempt nor a second `start` dispatches the unit again."""
        lost.retry.expect_refusal("the first attempt is alive")
        assert_calls(lost.lab, 1)

    @pytest.mark.clause("R37.4")
    def test_no_early_transport(self, lost: LostContact) -> None:
        """A tree that is still being written is not pinned."""
        lost.pin.expect_refusal("the worker is alive")

    @pytest.mark.clause("R18.4")
    def test_no_cleanup(self, lost: LostContact) -> None:
        """A live worker's workspace is not cleaned up, even on request."""
        lost.cleanup.expect_refusal("the worker is alive")
        assert lost.undisturbed, "expected the worker and its files to be left alone"


@pytest.mark.clause("KTD11.6", "KTD11.3")
def test_reap_then_fall_back(lab: Lab, run: Run) -> None:
    """`reap` ends a stubborn worker and keeps its workspace; then fallback is allowed."""
    gate = lab.sandbox.gate()
    unit = run.started(EDIT.ignore_signals().wait(gate))
    worker = gate.wait()
    unit.reap().expect("REAPED")
    unit.wait().expect("BLOCKED")
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    assert_stopped(worker, "the worker, before native work was allowed,")
    assert_kept(unit)


@pytest.mark.clause("KTD11.4", "KTD11.9", "E17")
def test_fall_back_once(lab: Lab, repo: Repo, run: Run) -> None:
    """Of hosts that claim at once, one may go native. Completed and verified, the run is over."""
    unit = failed(run)
    pending = [unit.spawn("claim-fallback", caller_mode="headless") for _ in range(2)]
    claims = [*(each.result() for each in pending), unit.claim_fallback()]
    granted = [reply for reply in claims if reply.body.get("start_native")]
    assert len(granted) == 1, f"expected one permission; saw {claims}"
    assert granted[0]["reason"], f"expected the failure to be disclosed; saw {granted[0]}"
    claims[-1].expect("FALLBACK_ALREADY_AUTHORIZED")
    run.verify().expect_refusal("the native work is not recorded")
    repo.commit({"native.txt": "native\n"})
    unit.complete_fallback().expect("FALLBACK_COMPLETED")
    run.discover().expect("RESUMED")  # The plan-wide check is still owed.
    run.verify().expect("RUN_VERIFIED")
    run.discover().expect("NOT_FOUND")
    assert_calls(lab, 1)


@pytest.mark.clause("KTD11.7", "KTD11.8", "KTD11.9", "R32.4", "E17", "E36")
def test_completion_needs_evidence(repo: Repo, run: Run, parts: Parts) -> None:
    """Native work is recorded only after a claim, and only at a clean HEAD that follows from it."""
    repo.commit({"earlier.txt": "earlier\n"})
    unit, base = failed(run), repo.head
    repo.commit({"early.txt": "early\n"})
    with parts.judge("unclaimed", "KTD11.7"):
        unit.complete_fallback().expect_refusal("no fallback was claimed")
    repo.git("reset", "--hard", base)
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    repo.git("reset", "--hard", "HEAD^")
    repo.commit({"native.txt": "astray\n"})
    with parts.judge("off the base", "KTD11.8"):
        unit.complete_fallback().expect_refusal("HEAD does not descend from the unit's base")
    repo.git("reset", "--hard", base)
    first, head = (repo.commit({"native.txt": text}) for text in ("begun\n", "native\n"))
    with parts.judge("not HEAD", "KTD11.8"):
        for commit in (base, first):
            unit.complete_fallback(commit).expect_refusal("that commit is not HEAD")
    for path in ("native.txt", "untracked.txt"):
        repo.write(path, "unfinished\n")
        with parts.judge(f"dirt in {path}", "KTD11.8"):
            unit.complete_fallback().expect_refusal("the checkout is dirty")
        repo.git("reset", "--hard")
    (repo / "untracked.txt").unlink()
    repo.git("switch", "--create", "other")
    with parts.judge("another branch", "KTD11.8"):
        unit.complete_fallback().expect_refusal("the run's branch is not checked out")
    repo.git("switch", "main")
    with parts.judge("no evidence", "KTD11.8"):
        reply = unit.call("complete-fallback", accepted_head=head, evidence_digest="", summary="Ok")
        reply.expect_refusal("there is no evidence of a check")
    with parts.judge("sound", "KTD11.9"):
        unit.complete_fallback().expect("FALLBACK_COMPLETED")
    later = repo.commit({"later.txt": "later\n"})
    with parts.judge("again, at another commit", "R32.4"):
        unit.complete_fallback()
        assert later not in unit.status().text, f"expected {head} to stay on record; saw {later}"


@pytest.mark.clause("KTD11.8", "E17")
def test_completion_keeps_earlier_units(repo: Repo, run: Run) -> None:
    """Native work counts only on top of the run's commits, and still counts after a cleanup."""
    base = repo.head
    first = run.authored().integrate().expect("UNIT_COMMITTED")["canonical_commit"]
    unit = failed(run, "U2")
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    repo.git("reset", "--hard", base)
    repo.commit({"native.txt": "native\n"})
    unit.complete_fallback().expect_refusal("HEAD has lost the first unit")
    repo.git("reset", "--hard", first)
    repo.commit({"native.txt": "native\n"})
    unit.complete_fallback().expect("FALLBACK_COMPLETED")
    unit.abandon().expect("CLEANED")
    run.verify().expect("RUN_VERIFIED")


@pytest.mark.clause("KTD11.2", "KTD11.5")
def test_result_or_fallback(repo: Repo, run: Run) -> None:
    """A sound result rules out fallback. Once it is rolled back, a claim rules out the result."""
    unit, base = run.authored(EDIT), repo.head
    unit.claim_fallback().expect_refusal("the worker's result is waiting")
    unit.integrate(FAIL).expect("BLOCKED")
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    unit.integrate().expect_refusal("the unit is being implemented natively")
    assert_commits(run, base, 0)


@pytest.mark.clause("R38.6", "E18")
@cases("step", {"fallback": Unit.claim_fallback, "next-unit": lambda u: u.run.unit("U2").prepare()})
def test_restoration_comes_first(
    lab: Lab, repo: Repo, run: Run, step: Callable[[Unit], Reply]
) -> None:
    """Neither native work nor another unit starts on top of an unverified change."""
    unit, before = run.authored(EDIT), repo.snapshot()
    with during_check(lab, unit.integrating):
        lab.sandbox.kill_all()
    if step(unit).ok:
        repo.assert_unchanged(before, modes=False)


@pytest.mark.clause("R32.11")
def test_retry(lab: Lab, repo: Repo, run: Run) -> None:
    """A new attempt id retries a failed unit from a fresh workspace, and history is kept."""
    base = repo.head
    failed(run).abandon().expect("CLEANED")
    unit = run.authored(Script().write("second.txt"), attempt_id="attempt-2")
    unit.integrate().expect("UNIT_COMMITTED")
    changed, attempts = repo.changed(base), unit.status()["unit"]["attempts"]
    assert changed == {"second.txt"}, f"expected the second attempt's work alone; saw {changed}"
    assert len(attempts) == 2, f"expected both attempts on record; saw {attempts}"
    assert_calls(lab, 2)


@pytest.mark.clause("R18.3", "R32.2", "R32.11")
def test_an_earlier_attempts_names(lab: Lab, run: Run, parts: Parts) -> None:
    """The id, job and transport of an abandoned attempt say nothing of the one that followed."""
    old = run.authored(Script().write("first.txt"))
    old.abandon().expect("CLEANED")
    with parts.judge("its id again", "R32.2"):
        again = run.unit()
        if again.prepare(Script().write("first.txt")).ok and again.start().ok:
            again.wait()
        assert_calls(lab, 1)
    new = run.authored(Script().write("second.txt"), attempt_id="attempt-10")
    with parts.judge("its transport and job", "R18.3"):
        old.abandon()
        old.call("cleanup", abandon=True, expect_job=old.job_id)
        assert_kept(new)
    with parts.judge("a third attempt", "R32.11"):
        new.abandon().expect("CLEANED")
        run.authored(attempt_id="attempt-2").integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("S2.1")
def test_retry_keeps_the_failed_attempt(run: Run) -> None:
    """Output that nobody abandoned outlives a new attempt, or that attempt is refused."""
    unit = failed(run)
    run.unit().prepare(attempt_id="attempt-2")
    assert (unit.workspace / "partial.txt").exists(), "expected the first attempt's file; saw none"


@pytest.mark.parametrize(
    "caller",
    [
        pytest.param("headless", marks=pytest.mark.clause("R5.2@claim-fallback")),
        pytest.param("interactive", marks=pytest.mark.clause("R5.3@claim-fallback")),
    ],
)
def test_required_route_stops(lab: Lab, repo: Repo, caller: str) -> None:
    """Where stopping is configured, a required route that fails does not go native unasked."""
    repo.write(".git/info/exclude", ".compound-engineering/\n")
    repo.write(".compound-engineering/config.local.yaml", "work_engine_on_unavailable: stop\n")
    reply = failed(lab.controller.init(mode="require")).claim_fallback(caller)
    reply.expect("BLOCKED" if caller == "headless" else "ASK")
    assert not reply.body.get("start_native"), f"expected no leave to go native; saw {reply}"


@pytest.mark.clause("R4.1@claim-fallback")
def test_preferred_route_goes_on(lab: Lab, repo: Repo) -> None:
    """Stopping is for requirements. A preferred route that fails goes native all the same."""
    repo.write(".git/info/exclude", ".compound-engineering/\n")
    repo.write(".compound-engineering/config.local.yaml", "work_engine_on_unavailable: stop\n")
    failed(lab.controller.init(mode="prefer")).claim_fallback().expect("FALLBACK_AUTHORIZED")


@pytest.mark.clause("E8", "E17")
def test_required_route_goes_on(lab: Lab) -> None:
    """By default a required route that fails is disclosed, and work goes on natively."""
    failed(lab.controller.init(mode="require")).claim_fallback().expect("FALLBACK_AUTHORIZED")


@pytest.mark.clause("R34.2", "R34.3")
def test_failure_is_on_record(run: Run) -> None:
    """After a failure the host can tell the route asked for, the one that ran, and where."""
    failed(run)
    reply = receipt(run)
    for key in ("requested_route", "actual_route"):
        assert run.route in reply.values(key), f"expected {key} to be {run.route}; saw {reply}"
    assert any(reply.values("recovery_path")), f"expected a recovery path; saw {reply}"


@pytest.mark.own
@pytest.mark.clause("S5.2")
def test_completion_by_other_names(lab: Lab, repo: Repo) -> None:
    """`complete-fallback` answers alike when it is typed again, however it names the commit."""
    require_routing(lab)
    unit = failed(lab.controller.init())
    unit.claim_fallback().expect("FALLBACK_AUTHORIZED")
    head = repo.commit({"native.txt": "native\n"})
    for name in ("HEAD", "HEAD", head[:9]):
        unit.complete_fallback(name).expect("FALLBACK_COMPLETED")
