"""`run` over several sittings: what it calls verified, what it keeps, and what it never redoes."""

from __future__ import annotations

import shlex

import pytest

from pytest_cework import Lab, Script
from pytest_cework.conformance.planning import (
    Host,
    expect,
    expect_keys,
    expect_mention,
    expect_notice,
    expect_silence,
    expect_stop,
    offered,
    unit,
)
from pytest_cework.harness.repos import PLAN
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own

DONE = ["U1", "U2", "U3", "U4"]


def whole_plan(verification: str) -> str:
    return (
        unit("U1", files="U1.txt, lib/", more=f"- **Verification:** `{verification}`\n")
        + unit("U2", files="U2.txt, lib/a.py")
        + unit("U3")
        + unit("U4")
        + unit("U5").replace("Step U5", "Step U5 (done)")
        + unit("U6")
    )


def judge_first_sitting(host: Host, parts: Parts) -> None:
    repo, root = host.repo, host.lab.sandbox.root
    for name in DONE:  # Each worker notes its base.
        host.script(name, Script().sh(f"git rev-parse HEAD > {name}.txt").write("build/out.o"))
    repo.git("init", "--quiet", "--bare", root / "origin.git")
    repo.git("remote", "add", "origin", root / "origin.git")
    reply = host.run(
        verify="test -f app.py && touch report.xml",
        cwd=repo / "src",
        repo=repo.path,
        jobs=2,
        done="U6",
        shared="api=U2,U6",
        commit_message="feat({id}): {title}",
    ).expect("RUN_VERIFIED")
    commits = repo.commits_since(host.base)
    with parts.judge("what is finished is not sent", "R21.10"):
        expect("the units sent", host.sent, DONE)
    bases = [repo.git("show", f"HEAD:{name}.txt", check=False) for name in DONE]
    with parts.judge("an overlap waits", "R21.1@run"):
        expect("the bases of U1 and U2", bases[:2], [host.base, commits[1]])
    with parts.judge("two at a time", "R21.6"):
        expect("the bases of U3 and U4", bases[2:], [host.base, commits[1]])
    with parts.judge("the messages", "R16.2"):
        subjects = repo.git("log", "--format=%s", f"{host.base}..").splitlines()
        expect("the subjects", sorted(subjects), [f"feat({n}): Step {n}" for n in DONE])
    with parts.judge("by-products", "S12.2", "S12.3"):
        expect("the committed files", repo.changed(host.base), {f"{n}.txt" for n in DONE})
        expect_notice(reply, "untracked", "src/report.xml")
        expect_notice(reply, "left out", "build", *DONE)
    with parts.judge("the receipt", "R34.4"):
        expect("the units", sorted(reply["u_ids_completed"]), DONE)
        expect("the commits", reply.values("canonical_commit"), commits)
        expect_keys("the files", reply, changed_files=[f"{n}.txt" for n in DONE], changed_count=4)
    with parts.judge("nothing is shipped", "R1.3@run"):
        expect("the remote's refs", repo.git("ls-remote", "origin"), "")
    with parts.judge("the plan's command", "R28.4@run"):
        expect("whether it ran", (root / "scraped").exists(), False)
    (repo / "src/report.xml").unlink()


def judge_verified(host: Host, parts: Parts) -> None:
    with parts.judge("another check, which fails inside a pipe", "S4.20@run"):
        stop = expect_stop(host.run(verify="false | cat"), "verification-failed")
        run = host.handle(stop)
        expect_keys("the receipt", run.call("receipt"), status="blocked")
    with parts.judge("the same check on another tree", "S4.20@run"):
        run = host.handle(host.run(verify="test ! -e late.txt").expect("RUN_VERIFIED"))
        host.repo.commit({"late.txt": "mine\n"})
        expect_notice(run.call("receipt"), "unverified", "moved")
        expect_stop(host.run(verify="test ! -e late.txt"), "verification-failed")


def judge_history(host: Host, parts: Parts) -> None:
    repo, clone = host.repo, host.lab.sandbox.root / "clone"
    repo.git("revert", "--no-edit", repo.git("log", "--format=%H", "--", "U3.txt"))
    with parts.judge("a clone knows what is left of the work", "R32.4"):
        repo.git("clone", "--quiet", ".", clone)
        expect_keys("the work left", host.route(use="codex", repo=clone), waves=[["U3", "U6"]])
    with parts.judge("a unit that was reverted", "R32.8", "R34.4"):
        stop = expect_stop(host.run(), "commits-missing")
        receipt = host.controller.call("receipt", run_id=offered(stop, "--replace-run"))
        expect_keys("the receipt", receipt, status="blocked", u_ids_remaining=["U3"])
        expect("the files", receipt["changed_files"], ["U1.txt", "U2.txt", "U4.txt"])
        host.follow(stop["next"]).expect("RUN_VERIFIED")
        expect("the units sent", host.sent, sorted([*DONE, "U3"]))
    with parts.judge("a plan that is numbered anew", "R32.4"):
        plan = (repo / PLAN).read_text().replace("### U1.", "### U7.")
        repo.commit({PLAN: unit("U9").replace("### U9.", "### U1.") + plan})
        stop = expect_stop(host.run(dry_run=True), "plan-changed")
        dry = host.run(dry_run=True, replace_run=offered(stop, "--replace-run"), done="U6")
        expect_keys("the work left", dry, waves=[["U1"]])


@pytest.mark.clause(
    *("R1.3@run", "R16.2", "R21.1@run", "R21.6", "R21.10", "R28.4@run", "R32.4", "R32.8", "R34.4"),
    *("S4.20@run", "S12.2", "S12.3"),
)
def test_a_finished_plan(lab: Lab, parts: Parts) -> None:
    """A plan is done once, as asked. It is verified only while this check passes on all of it."""
    scrape = shlex.join(["touch", str(lab.sandbox.root / "scraped")])
    host = Host.routing(lab, whole_plan(scrape))
    judge_first_sitting(host, parts)
    judge_verified(host, parts)
    judge_history(host, parts)


@pytest.mark.clause("R11.1@run", "R28.3@run", "R32.4", "R34.3", "KTD10.8", "S2.1", "S5.4", "S8.1")
def test_setbacks(lab: Lab, parts: Parts) -> None:
    """A failure holds up only what needs it. Only the user moves the work to another route."""
    host = Host.routing(lab, unit("U1") + unit("U2") + unit("U3", "U2, U1"))
    failing = Script().write("U1.txt", "half\n").fail("rate-limit")
    host.agents.script(failing, cli="codex", when="work of U1")
    stop = host.run(use=["codex", "claude"], restrict="spare ci-7f3a")
    with parts.judge("a failed worker", "S8.1"):
        expect_keys("the stop", expect_stop(stop, "failed"), unit_id="U1")
        expect("the committed files", host.repo.changed(host.base), {"U2.txt"})
    with parts.judge("its dependent", "KTD10.8"):
        expect("the units sent", set(host.sent), {"U1", "U2"})
    with parts.judge("the next candidate", "R11.1@run"):
        expect("the CLIs", {call.cli for call in host.agents.calls}, {"codex"})
    with parts.judge("the receipt", "R34.3"):
        receipt = host.handle(stop).call("receipt")
        expect_keys("the units", receipt, u_ids_completed=["U2"], u_ids_remaining=["U1", "U3"])
        expect_keys("the run", receipt, status="blocked", recovery_path=stop["recovery_path"])
        expect("the blockers", [each["unit_id"] for each in receipt["blockers"]], ["U1"])
    with parts.judge("`next` begins a run on another route", "S5.4"):
        locked = expect_stop(host.run(use="claude"), "recipient-locked")
        reply = host.follow(locked["next"]).expect("RUN_VERIFIED")
        expect_keys("the route", reply, actual_route="claude")
    if parts.ended[-1].error:
        return
    with parts.judge("which skips what is committed", "R32.4"):
        expect("the workers of U2", len(host.prompts("U2")), 1)
    with parts.judge("and keeps the restrictions", "R28.3@run"):
        expect_mention("the packet", host.prompts("U3"), "spare ci-7f3a")
    with parts.judge("and the failed attempt", "S2.1"):
        expect_notice(reply, "kept", "U1", stop["workspace"])
        expect("its file", (lab.sandbox.inside(stop["workspace"]) / "U1.txt").read_text(), "half\n")
    lab.allow()


@pytest.mark.clause("R24.1", "R25.2")
def test_a_collision_is_retried_once(lab: Lab) -> None:
    """A unit that fails its check on its sibling's commit is authored again, but not for ever."""
    host = Host.routing(lab, unit("U1") + unit("U2"))
    expect_stop(host.run(verify="test ! -e U1.txt -o ! -e U2.txt"), "verification-failed")
    expect("the units sent", host.sent, ["U1", "U2", "U2"])
    expect("the committed files", host.repo.changed(host.base), {"U1.txt"})
    expect("the status", host.repo.status(), [])


@pytest.mark.clause("S1.1", "S2.1", "R13.1@run", "R39.3@run")
def test_the_users_hand(lab: Lab, parts: Parts) -> None:
    """The user's edits are rescued from a check, taken from a workspace, and never built on."""
    host = Host.routing(lab, unit("U1") + unit("U2", "U1"))
    edit = "echo mine >> U1.txt; echo mine > .env; false"
    host.repo.write(".env", "before\n")
    stop = expect_stop(host.run(verify=edit), "verification-failed")
    lab.allow()
    with parts.judge("an edit during the check", "S1.1"):
        expect_notice(stop, "rescued", "U1.txt")
        expect_notice(stop, "changed", ".env")
        saved = [host.repo.git("show", f"{ref}:U1.txt") for ref in stop["rescued"]]
        expect("the rescued file", saved, ["written\nmine"])
    (lab.sandbox.inside(stop["workspace"]) / "U1.txt").write_text("mended\n")
    host.repo.hook("post-commit", ["sh", "-c", "echo mine >> README.md"])
    stop = host.run()
    with parts.judge("an edit in the kept workspace", "S2.1"):
        expect("the committed file", host.repo.git("show", "HEAD:U1.txt", check=False), "mended")
        expect_notice(stop, "warning", "U1", "by hand")
    with parts.judge("the rescue is told again", "S1.1"):
        expect_notice(stop, "rescued", "U1.txt")
    with parts.judge("an edit between two units", "R13.1@run"):
        expect_stop(stop, "dirty-checkout")
        expect("the units sent", host.sent, ["U1"])
    host.repo.write(PLAN, unit("U1") + unit("U2", "U1", more="More.\n"))
    before = host.repo.snapshot()
    with parts.judge("and an edited plan beside it", "R39.3@run"):
        expect_stop(host.run(), "dirty-checkout")
        host.repo.assert_unchanged(before)


@pytest.mark.clause("KTD7.20@run", "R32.2")
def test_a_plan_edited_with_results_out(lab: Lab, parts: Parts) -> None:
    """No result of a unit's old text lands. A unit whose text is the same keeps its result."""
    cites = "- **Requirements:** R1\n"
    plan = (
        "## Requirements\n\n- R1. Round {}.\n\n## Units\n\n" + unit("U1") + unit("U2", more=cites)
    )
    host = Host.routing(lab, plan.format("down"))
    host.agents.script(Script().write("U2.txt", "up\n"), when="Round up")
    host.handle(host.dispatch(use="codex")).call("wait").expect("INTEGRATION_PENDING")
    host.repo.commit({PLAN: plan.format("up")})
    host.run(accept_head=host.repo.head).expect("RUN_VERIFIED")
    with parts.judge("the unit whose requirement changed", "KTD7.20@run"):
        expect("its file", host.repo.read("U2.txt"), b"up\n")
    with parts.judge("the other", "R32.2"):
        expect("the workers of U1", len(host.prompts("U1")), 1)


@pytest.mark.clause("KTD7.20@run", "R22.1@run")
def test_a_plan_that_changes_in_a_sitting(lab: Lab, parts: Parts) -> None:
    """`run` does not go on with a stale text, nor let a worker mark another unit as done."""
    plan = unit("U1") + unit("U2", "U1", files=f"U2.txt, {PLAN}") + unit("U3", "U2")
    host = Host.routing(lab, plan)
    host.repo.git("update-index", "--assume-unchanged", PLAN)  # so only the controller can notice
    edited = plan.replace("work of U2.", "work of U2. Mind the gap.")
    host.script("U1", Script().write("U1.txt").write(host.repo / PLAN, edited))
    stop = host.run()
    with parts.judge("an edit while a worker is out", "KTD7.20@run"):
        expect_stop(stop, "plan-changed")
        expect("the units sent", host.sent, ["U1"])
    host.repo.git("update-index", "--no-assume-unchanged", PLAN)
    host.script("U2", Script().write("U2.txt").write(PLAN, edited.replace("p U3", "p U3 (done)")))
    with parts.judge("a worker that closes another unit", "R22.1@run"):
        stop = expect_stop(host.run(), "undoes-unit")
        expect_silence("the plan", host.repo.read(PLAN), "(done)")
    with parts.judge("the new text is sent", "KTD7.20@run"):
        expect_mention("the packet", host.prompts("U2"), "Mind the gap")
