"""A host that comes back: after a restart, a kill, a lost run root or somebody's interference."""

from __future__ import annotations

import shutil
import signal
from collections.abc import Callable

import pytest

from pytest_cework import Lab, Reply, Repo, Run, Script
from pytest_cework.conformance.steps import (
    EDIT,
    FAILING,
    assert_calls,
    assert_commits,
    cases,
    during_check,
    verifying,
)
from pytest_cework.faults.rewind import settle
from pytest_cework.harness.sandbox import wait_until
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.cold


@pytest.mark.clause("KTD7.3", "R32.5", "E21")
def test_restart_before_the_fold_in(lab: Lab, repo: Repo, run: Run) -> None:
    """Given only the run id, `resume` pins a finished result, and starts and applies nothing."""
    unit, before = run.started(EDIT), repo.snapshot()
    settle(lab)
    for _ in range(2):
        run.call("resume", cwd=lab.sandbox.home).expect("RESUMED")
    state = unit.state
    assert state == "integration-pending", f"expected a result that waits; saw {state}"
    repo.assert_unchanged(before)
    unit.integrate().expect("UNIT_COMMITTED")
    assert_calls(lab, 1)
    assert_commits(run, before.head, 1)


@pytest.mark.clause("KTD7.3")
def test_resume_sees_to_every_unit(lab: Lab, run: Run) -> None:
    """A unit that has failed or still runs keeps `resume` from none of the others."""
    gate = lab.sandbox.gate()
    scripts = {"U1": FAILING, "U2": None, "U3": Script().write("slow.txt").wait(gate), "U4": None}
    units = {name: run.started(script, name) for name, script in scripts.items() if name != "U3"}
    settle(lab)
    units["U3"] = run.started(scripts["U3"], "U3")
    gate.wait()
    run.resume().expect("RESUMED")
    states = [units[name].state for name in ("U2", "U3", "U4")]
    wanted = ["integration-pending", "authoring", "integration-pending"]
    assert states == wanted, f"expected {wanted}; saw {states}"


@pytest.mark.clause("R32.4")
def test_finished_unit_is_left_alone(lab: Lab, repo: Repo, run: Run) -> None:
    """No verb dispatches, applies or checks a committed unit again."""
    unit, check = run.authored(Script().append("README.md")), lab.agents.program(Script())
    unit.integrate(check).expect("UNIT_COMMITTED")
    done = repo.snapshot()
    run.resume().expect("RESUMED")
    unit.integrate(check)
    unit.prepare(attempt_id="attempt-2").expect_refusal("the unit is done")
    unit.claim_fallback().expect_refusal("the unit is done")
    repo.assert_unchanged(done)
    assert_calls(lab, 1)
    assert len(lab.agents.runs_of(check)) == 1, "expected the check to run once; saw it again"


@pytest.mark.clause("S5.2")
def test_every_verb_can_be_repeated(lab: Lab, repo: Repo, run: Run, parts: Parts) -> None:
    """A host that missed a reply may ask again, and does no harm by it."""
    unit, base = run.unit(), repo.head
    steps: dict[str, Callable[[], Reply]] = {
        "init": run.init,
        "prepare": unit.prepare,
        "start": unit.start,
        "wait": unit.wait,
        "terminalize": unit.terminalize,
        "integrate": unit.integrate,
        "cleanup": lambda: unit.call("cleanup"),
        "verify-run": run.verify,
    }
    for verb, step in steps.items():
        with parts.judge(verb, "S5.2"):
            first, again = step(), step()
            assert first.ok, f"expected the unit to go on; saw {first}\n  from `{first.command}`"
            if again.word != first.word:
                again.expect_refusal("the step was done already")
    with parts.judge("the end", "S5.2"):
        assert_calls(lab, 1)
        assert_commits(run, base, 1)


@pytest.mark.clause("KTD7.4")
@cases(
    "signum",
    {"SIGKILL": signal.SIGKILL, "SIGINT": signal.SIGINT},
    deep={"SIGTERM": signal.SIGTERM, "SIGHUP": signal.SIGHUP},
)
def test_kill_during_the_check(lab: Lab, repo: Repo, run: Run, signum: int) -> None:
    """After `integrate` is killed in its check, `resume` restores, and the unit lands once."""
    unit, before = run.authored(EDIT), repo.snapshot()
    with during_check(lab, unit.integrating, 1) as pending:
        pending.kill(signum)
    settle(lab)
    run.resume().expect("RESUMED")
    repo.assert_unchanged(before, modes=False)
    unit.integrate().expect("UNIT_COMMITTED")
    assert_commits(run, before.head, 1)


@pytest.mark.clause("KTD7.5")
def test_kill_after_the_commit(lab: Lab, repo: Repo, run: Run) -> None:
    """A commit that landed just before a kill is recorded: not undone, and not made again."""
    unit, base = run.authored(EDIT), repo.head
    # The hook holds the moment open. A controller that skips hooks is killed as soon as can be.
    repo.hook("post-commit", lab.agents.program(Script().wait(lab.sandbox.gate())))
    pending = unit.integrating()
    wait_until(lambda: repo.head != base or not pending.process.running)
    pending.kill()
    lab.sandbox.kill_all()
    landed = repo.head
    run.resume().expect("RESUMED")
    state = unit.state
    assert state in ("committed", "cleaned"), f"expected a committed unit; saw {state}"
    assert repo.commits_since(base) == [landed], f"expected {landed} alone; saw {repo.head}"
    lab.allow()  # When the workspace goes is another clause's business.


@pytest.mark.clause("S5.6")
def test_killed_check_leaves_a_file(lab: Lab, repo: Repo, run: Run) -> None:
    """A scratch file of a killed check needs no clearing by hand."""
    unit = run.authored(EDIT)
    with during_check(lab, unit.integrating):
        unit.status().expect("STATUS")
        repo.write("scratch.tmp", "half written")
        lab.sandbox.kill_all()
    unit.status().expect("STATUS")
    run.resume().expect("RESUMED")
    unit.integrate().expect("UNIT_COMMITTED")


@pytest.mark.clause("R32.6")
@cases("signum", {"SIGKILL": signal.SIGKILL}, deep={"SIGINT": signal.SIGINT})
def test_kill_during_the_plans_check(lab: Lab, run: Run, signum: int) -> None:
    """After `verify-run` is killed, the run resumes and can be verified."""
    with during_check(lab, verifying(run)) as pending:
        pending.kill(signum)
    settle(lab)
    run.discover().expect("RESUMED")
    run.verify().expect("RUN_VERIFIED")


@pytest.mark.clause("S2.3")
@cases("find", {"by-discovery": Run.discover}, deep={"by-id": Run.resume})
def test_run_root_is_lost(lab: Lab, repo: Repo, run: Run, find: Callable[[Run], object]) -> None:
    """A pinned result outlives the run root, as after a reboot, and lands with no new dispatch."""
    unit, base = run.authored(EDIT), repo.head
    shutil.rmtree(lab.sandbox.runs)
    find(run)
    unit.integrate().expect("UNIT_COMMITTED")
    assert_commits(run, base, 1)
    assert_calls(lab, 1)


@pytest.mark.clause("S5.6")
@pytest.mark.deep
def test_run_root_is_lost_in_a_fold_in(lab: Lab, repo: Repo, run: Run) -> None:
    """A half-done fold-in can be undone without the run root."""
    unit, before = run.authored(EDIT), repo.snapshot()
    with during_check(lab, unit.integrating):
        lab.sandbox.kill_all()
    shutil.rmtree(lab.sandbox.runs)
    run.resume().expect("RESUMED")
    repo.assert_unchanged(before, modes=False)


@pytest.mark.clause("S5.4")
@cases(
    "interfere",
    {
        "commit": lambda repo: repo.commit({"later.txt": "later\n"}),
        "edit": lambda repo: repo.write("README.md", "mine\n"),
        "switch": lambda repo: repo.git("switch", "--create", "other"),
    },
)
def test_next_works(lab: Lab, repo: Repo, run: Run, interfere: Callable[[Repo], object]) -> None:
    """After outside interference the refusal gives a `next` command that lands the unit."""
    unit = run.authored(EDIT)
    interfere(repo)
    lab.allow("refs/stash")
    command = unit.integrate().expect_refusal("somebody interfered")["next"]
    command = command.replace("MESSAGE", "Message").replace("CHECK", "true")
    reply = lab.controller.execute(["sh", "-c", command], cwd=repo.path).result()
    assert "lib/added.py" in repo.tree(), f"expected `{command}` to land the unit; saw {reply}"
