"""The verbs, flags and refusals of cework's own that no story of the contract meets."""

from __future__ import annotations

import json
import shlex
import shutil
from typing import Any

import pytest

from pytest_cework import Lab, Run, Script
from pytest_cework.conformance.planning import (
    BRIEF,
    Host,
    expect,
    expect_keys,
    expect_mention,
    expect_stop,
    require_routing,
    unit,
)
from pytest_cework.drivers.runs import digest
from pytest_cework.harness.fakes.receipts import write_receipt
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own


@pytest.mark.clause("R36.1@dispatch", "R3.2", "R34.1")
def test_doctor_and_schema(lab: Lab, parts: Parts) -> None:
    """`doctor` tells what routing would find, and the receipt has the keys of its schema."""
    host = Host.routing(lab)
    host.agents.remove("grok")
    write_receipt(lab.sandbox.home, "claude", enabled=False)
    host.configure("require", "cursor:composer", "codex:gpt-5.5", stop=True)
    reply = host.controller.call("doctor", json=True, repo=host.repo.path, cwd=lab.sandbox.tmp)
    with parts.judge("the routes", "R36.1@dispatch"):
        unusable = {each["route"] for each in reply["routes"] if not each["available"]}
        expect("the unusable routes", unusable, {"claude", "grok-cli"})
    with parts.judge("the configuration", "R3.2"):
        wanted = {"mode": "require", "candidates": ["composer", "codex:gpt-5.5"]}
        expect_keys("the configuration", reply, config=wanted | {"on_unavailable": "stop"})
    with parts.judge("the receipt's schema", "R34.1"):
        schema = json.loads(host.controller.call("schema", "receipt").stdout)
        envelope = schema["$defs"][schema["$ref"].rpartition("/")[2]]
        receipt = host.controller.init().call("receipt")
        expect("the receipt's keys", sorted(receipt.body), sorted(envelope["properties"]))


@pytest.mark.clause("R27.1", "S1.5", "S5.5")
def test_skill_install(lab: Lab, parts: Parts) -> None:
    """The skill is installed with its references, and over somebody's edits only by force."""
    require_routing(lab)
    options: dict[str, object] = {"host": "claude", "project": True}
    (folder,) = lab.controller.call("skill", "install", **options).expect("INSTALLED")["paths"]
    page = lab.sandbox.inside(folder) / "SKILL.md"
    with parts.judge("whole", "R27.1"):
        expect("its place", page, lab.repo / ".claude/skills/ce-work/SKILL.md")
        expect_mention("its files", list(page.parent.rglob("*")), "references/recovery.md")
    page.write_text("mine\n")
    with parts.judge("edited", "S1.5"):
        expect_stop(lab.controller.call("skill", "install", **options), "skill-exists")
        expect("the user's page", page.read_text(), "mine\n")
        lab.controller.call("skill", "install", **options, force=True).expect("INSTALLED")
        expect_mention("the page", page.read_text(), "ce-work")
    (lab.sandbox.home / ".cursor").write_text("a file\n")
    with parts.judge("a file in the way", "S5.5"):
        reply = expect_stop(lab.controller.call("skill", "install", host="cursor"), "io-error")
        expect_mention("the reason", reply["reason"], ".cursor")


@pytest.mark.clause("S9.3")
def test_shield(lab: Lab) -> None:
    """After `shield`, a stash takes the user's draft and not their file of secrets."""
    require_routing(lab)
    repo = lab.repo
    repo.write("draft.txt", "mine\n")
    private = repo.write("prod.env", "PIN=open sesame\n")
    reply = lab.controller.call("shield", repo=repo.path, plan="draft.txt", cwd=lab.sandbox.tmp)
    expect_mention("what it did", reply.expect("SHIELDED")["effects"], "prod.env")
    expect("what a stash would take", repo.git("status", "--porcelain"), "?? draft.txt")
    expect("the file", private.read_text(), "PIN=open sesame\n")


def expect_no_run(run: Run, code: str, **options: Any) -> None:
    __tracebackhide__ = True
    expect_stop(run.init(**options), code)
    expect("the runs", list(run.controller.lab.sandbox.root.rglob("manifest.json")), [])


@pytest.mark.clause("S5.5", "R41.7")
def test_no_place_for_a_run(lab: Lab, parts: Parts) -> None:
    """`init` names what is wrong with the request or the machine, and records nothing."""
    require_routing(lab)
    run, sandbox = lab.controller.run(), lab.sandbox
    egress = {"route": "codex", "intermediaries": [], "restrictions": []}
    with parts.judge("an unknown route", "S5.5"):
        expect_no_run(run, "unknown-route", egress_json=json.dumps(egress | {"route": "code"}))
    with parts.judge("a secret in the sanction", "R41.7"):
        told = {"restrictions": [f"log in with {lab.sentinels.plant()}"]}
        expect_no_run(run, "secret-in-input", egress_json=json.dumps(egress | told))
    routes = sandbox.home / ".config/cework/routes.json"
    routes.write_text("{")
    with parts.judge("damaged settings", "S5.5"):
        expect_no_run(run, "bad-route-file", model="gpt-5.5")
    routes.unlink()
    sandbox.env["CE_WORK_RUNS_ROOT"] = str(lab.repo / "build/runs")
    with parts.judge("a run root in the checkout", "S5.5"):
        expect_no_run(run, "bad-run-root")
    sandbox.env["CE_WORK_RUNS_ROOT"] = str(sandbox.runs)
    real = shlex.quote(str(shutil.which("git", path=sandbox.env["PATH"])))
    old = f'#!/bin/sh\ncase " $* " in *" version "*) echo git version 2.9.5;; *) {real} "$@";; esac'
    lab.repo.write(str(sandbox.bin / "git"), old)
    with parts.judge("an old git", "S5.5"):
        expect_no_run(run, "old-git")
    (sandbox.bin / "git").unlink()
    brief = sandbox.tmp / "brief.md"
    brief.write_text(BRIEF)
    with parts.judge("and then a brief", "S5.5"):
        reply = run.init(
            plan=None, plan_digest=None, prompt_brief=brief, prompt_digest=digest(brief)
        )
        expect_keys("the source", reply, source_kind="prompt", source_digest=digest(brief))
    for manifest in sandbox.root.rglob("manifest.json"):
        manifest.write_bytes(manifest.read_bytes()[:-10])
    with parts.judge("a record that is cut short", "S5.5"):
        expect_stop(run.resume(), "unknown-format")


@pytest.mark.clause("S5.5", "R13.3", "R18.1", "R32.12", "R43.2", "S5.6")
def test_steps_out_of_turn(lab: Lab, parts: Parts) -> None:
    """A step that comes too early or too late is refused by name, and the unit can go on."""
    require_routing(lab)
    run = lab.controller.init()
    first, empty = run.unit(), lab.sandbox.tmp / "empty.md"
    empty.write_text("\n")
    with parts.judge("before prepare", "S5.5"):
        expect_stop(run.call("wait"), "nothing-to-wait-for")
        expect_stop(first.prepare(packet=empty), "bad-packet")
    prepared = first.prepare(activity_posture="hard-only").expect("PREPARED")
    with parts.judge("a host that asks for no idle cap", "R43.2"):
        expect_keys("the posture", prepared, activity_posture="hard-only")
    with parts.judge("before start", "S5.5"):
        expect_stop(first.terminalize(), "not-started")
        lab.sandbox.env["CE_PEER_HARD_SECS"] = "soon"
        expect_stop(first.start(), "bad-cap")
    lab.sandbox.env.pop("CE_PEER_HARD_SECS", None)
    lab.repo.git("-C", first.workspace, "commit", "--quiet", "--allow-empty", "--message", "Move")
    with parts.judge("a workspace that has left its base", "R13.3"):
        expect_stop(first.start(), "workspace-moved")
    lab.repo.git("-C", first.workspace, "reset", "--quiet", "--hard", prepared["base"])
    first.start().expect("AUTHORING")
    first.wait().expect("INTEGRATION_PENDING")
    with parts.judge("a run that holds a result", "R18.1"):
        expect_stop(run.call("cleanup"), "output-kept")
    with parts.judge("another run root", "S5.6"):
        moved = run.call("resume", move_to=lab.sandbox.root / "elsewhere").expect("RESUMED")
        expect_keys("the run", moved, recovery_path=str(lab.sandbox.root / "elsewhere" / run.id))
        listed = lab.controller.call("status", repo=lab.repo.path, cwd=lab.sandbox.tmp)
        expect("the runs", listed.values("unit_states"), [{"U1": "integration-pending"}])
    first.abandon().expect("CLEANED")
    with parts.judge("after it was abandoned", "R32.12"):
        expect_stop(first.integrate(), "abandoned")
    first.claim_fallback().expect("FALLBACK_AUTHORIZED")
    first.complete_fallback(lab.repo.commit({"native.txt": "native\n"}))
    with parts.judge("a second completion", "S5.5"):
        expect_stop(first.complete_fallback(lab.repo.commit()), "already-completed")


@pytest.mark.clause("S4.1", "S4.2", "S4.20@verify-run", "R17.2", "R15.4")
def test_what_would_not_be_verified(lab: Lab, parts: Parts) -> None:
    """Where a check's pass would say nothing of the commit, there is no commit."""
    require_routing(lab)
    repo, run = lab.repo, lab.controller.init()
    first = run.authored(Script().write("uv.lock"))
    before = repo.snapshot()

    def expect_held(code: str, check: str = "true") -> None:
        __tracebackhide__ = True
        expect_stop(first.integrate(["sh", "-c", check]), code)
        expect("HEAD", repo.head, before.head)

    with parts.judge("a check that keeps rewriting", "S4.1"):
        expect_held("check-keeps-rewriting", "echo more >> uv.lock")
    with parts.judge("a check of another checkout's code", "S4.20@verify-run"):
        expect_held("foreign-environment", f"PYTHONPATH={repo.linked() / 'src'} true")
    merge = repo.write(".git/MERGE_HEAD", repo.head)
    with parts.judge("an unfinished merge", "R17.2"):
        expect_held("operation-in-progress")
    merge.unlink()
    amend = 'test -n "$ONCE" || { echo late >> uv.lock; ONCE=1 git commit -qa --amend --no-edit; }'
    repo.hook("post-commit", ["sh", "-c", amend])
    with parts.judge("a hook that amends the commit", "S4.2"):
        expect_held("changed-during-commit")
    (repo.common_dir / "hooks/post-commit").unlink()
    repo.git("reset", "--quiet", "--hard", before.head)
    with parts.judge("and then a plain check", "R15.4"):
        first.integrate(verification_summary="unit tests").expect("UNIT_COMMITTED")
        run.call("verify-run", "--", "true", verification_summary="all tests")
        said = run.call("receipt").values("summary")
        expect("what the checks showed", sorted(said), ["all tests", "unit tests"])


@pytest.mark.clause("S5.6", "S8.3")
def test_mishaps_under_a_worker(lab: Lab, parts: Parts) -> None:
    """A workspace that is wiped, or a disk that fills, is named as the cause."""
    host = Host.routing(lab, unit("U1") + unit("U2"))
    gate = lab.sandbox.gate()
    host.script("U1", Script().write("U1.txt").wait(gate))
    host.script(
        "U2", Script().print("cannot write: No space left on device\n", stderr=True).exit(1)
    )
    reply = host.dispatch(use="codex").expect("AUTHORING")
    run = host.handle(reply)
    gate.wait()
    shutil.rmtree(lab.sandbox.inside(reply["units"][0]["workspace"]))
    gate.open()
    with parts.judge("a wiped workspace", "S5.6"):
        expect_stop(run.unit("U1").wait(), "workspace-lost")
    with parts.judge("a full disk", "S8.3"):
        expect_stop(run.unit("U2").wait(), "disk-full")
