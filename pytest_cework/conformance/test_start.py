"""What may change between `prepare` and `start`, and starts that are not the prepared one."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable
from dataclasses import replace

import pytest

from pytest_cework import Lab, Repo, Run, Script, Unit
from pytest_cework.conformance.adapters import DECOY, REDIRECTS
from pytest_cework.conformance.jobs import WAY_OUT, Supply, judge_way_out, start_and_end
from pytest_cework.conformance.steps import EDIT, assert_calls, receipt
from pytest_cework.contract.outcomes import Unsupported
from pytest_cework.harness.fakes.receipts import write_receipt
from pytest_cework.runner.parts import Parts


def prepared(run: Run, unit_id: str = "U1", script: Script = EDIT) -> Unit:
    unit = run.unit(unit_id)
    unit.prepare(script).expect("PREPARED")
    return unit


def assert_not_started(lab: Lab, unit: Unit, because: str, digest: str | None = None) -> None:
    __tracebackhide__ = True
    before = len(lab.agents.calls)
    start_and_end(lab, unit, digest)
    assert len(lab.agents.calls) == before, f"expected no worker, as {because}; saw one start"


@pytest.mark.clause("R12.1", "R12.3", "R32.2", "E28")
def test_only_the_prepared_packet(lab: Lab, run: Run, parts: Parts) -> None:
    """A worker starts once, on its own unit's packet, and only when that is named exactly."""
    supply = Supply("U", lambda name: prepared(run, name))
    sibling = prepared(run, "sibling")
    digests: dict[str, Callable[[str], str]] = {
        "a sibling's digest": lambda own: sibling.prepared["packet_digest"],
        "half of the digest": lambda own: own[:32],
        "a digest with another end": lambda own: own[:-1] + ("1" if own[-1] == "0" else "0"),
    }
    for name, wrong in digests.items():
        with parts.judge(name, "R12.3", "E28"):
            unit = supply.take()
            assert_not_started(lab, unit, f"it got {name}", wrong(unit.prepared["packet_digest"]))
    with parts.judge("a packet of the same size", "R12.3"):
        unit = supply.take()
        packet = lab.sandbox.inside(unit.prepared["packet_path"])
        sound = packet.read_bytes()
        packet.write_bytes(sound.replace(b"Change", b"Delete"))
        try:
            assert_not_started(lab, unit, "its packet was edited")
        finally:
            packet.write_bytes(sound)
    with parts.judge("as prepared", "R12.1"):
        unit = supply.take()
        start_and_end(lab, unit).expect("AUTHORING")
        prompts = [call.prompt for call in lab.agents.calls if call.cwd == str(unit.workspace)]
        assert prompts, "expected a worker in the unit's workspace; saw none"
        assert f"Unit {unit.id} of" in prompts[0], f"expected its own packet; saw {prompts[0]}"
        assert "Unit sibling of" not in prompts[0], "expected its packet alone; saw a sibling's"
    with parts.judge("once more", "R32.2"):
        assert_not_started(lab, unit, "the attempt has had one")
    with parts.judge("another attempt's id", "R12.3", "E28"):
        other = {**sibling.prepared.body, "attempt_id": sibling.prepared["attempt_id"] + "0"}
        named = replace(sibling, prepared=replace(sibling.prepared, body=other))
        start_and_end(lab, named).expect_refusal("no such attempt was prepared")


@pytest.mark.clause("R12.4", "R19.1")
def test_only_the_prepared_workspace(lab: Lab, repo: Repo, run: Run, parts: Parts) -> None:
    """A workspace that has left its base is refused or made again, before any worker sees it."""
    seen = lab.sandbox.private / "seen"
    look = f"{{ git rev-parse HEAD; git status --porcelain; }} >{shlex.quote(str(seen))}"
    supply = Supply("U", lambda name: prepared(run, name, Script().sh(look) + EDIT))
    changes: dict[str, Callable[[Repo], object]] = {
        "a commit": lambda workspace: workspace.commit(),
        "an edit": lambda workspace: workspace.write("src/util.py", "edited\n"),
        "a new file": lambda workspace: workspace.write("stray.txt", "stray\n"),
    }
    for name, change in changes.items():
        with parts.judge(name, "R12.4"):
            unit = supply.take()
            workspace = Repo(lab.sandbox, unit.workspace)
            change(workspace)
            seen.write_text(repo.head)
            start_and_end(lab, unit)
            workspace.git("reset", "--quiet", "--hard", repo.head)
            workspace.git("clean", "--quiet", "--force")
            found = seen.read_text().strip()
            assert found == repo.head, f"expected the base; saw a worker start on {found!r}"
    with parts.judge("a link to the checkout", "R12.4", "R19.1"):
        unit = supply.take()
        path = unit.workspace
        aside = path.rename(lab.sandbox.private / "workspace")
        path.symlink_to(repo.path)
        start_and_end(lab, unit)
        if path.is_symlink():
            path.unlink()
            aside.rename(path)
        places = [call.cwd for call in lab.agents.calls]
        assert str(repo.path) not in places, "expected a workspace; saw a worker in the checkout"
    with parts.judge("no change", "R12.4"):
        seen.write_text("")
        start_and_end(lab, supply.take()).expect("AUTHORING")
        found = seen.read_text().strip()
        assert found == repo.head, f"expected a worker at the base; saw {found!r}"


@pytest.mark.clause("R12.1", "R12.3", "S8.1", "E28")
def test_second_attempt(lab: Lab, run: Run, parts: Parts) -> None:
    """Nothing of an abandoned attempt stands in for the next: not its packet, nor its result."""
    unit = run.authored(EDIT)
    earlier = unit.prepared["packet_digest"]
    unit.abandon().expect("CLEANED")
    packet = unit.packet(EDIT.exit(0), "This time, do it differently.")
    unit.prepare(packet=packet, attempt_id="attempt-2").expect("PREPARED")
    with parts.judge("the earlier digest", "R12.3", "E28"):
        assert_not_started(lab, unit, "that digest is the first attempt's", earlier)
    unit.start().expect("AUTHORING")
    ended = unit.wait()
    with parts.judge("the new packet", "R12.1"):
        prompt = lab.agents.calls[-1].prompt
        assert "do it differently" in prompt, f"expected the new packet; saw {prompt[-300:]!r}"
    with parts.judge("the earlier result", "S8.1"):
        ended.expect_refusal("this attempt's worker reported nothing")


@pytest.mark.clause("R11.3", "R34.2", *WAY_OUT)
def test_cli_has_gone(lab: Lab, parts: Parts) -> None:
    """If the route's CLI has gone by `start`, no other stands in, and the host can go on."""
    route = lab.controller.driver.route_or_usual("grok-cli")
    unit = prepared(lab.controller.init(route=route))
    lab.controller.qualify("grok-cursor")
    lab.agents.remove(unit.run.recipient.cli)
    started = start_and_end(lab, unit)
    with parts.judge("no other CLI", "R11.3"):
        assert_calls(lab, 0)
        (unit.wait() if started.ok else started).expect_refusal("its CLI is not installed")
    if unit.state == "queued":
        unit.reap()
    with parts.judge("on record", "R34.2"):
        record = receipt(unit.run)
        asked, ran = record.values("requested_route"), record.values("actual_route")
        assert route in asked, f"expected {route} as the requested route; saw {record}"
        assert route not in ran, f"expected no route to have run; saw {record}"
    judge_way_out(parts, unit)


@pytest.mark.clause("S11.4")
def test_endpoint_appears(lab: Lab) -> None:
    """An endpoint that is set only after `prepare` does not redirect the work unrecorded."""
    unit = prepared(lab.controller.init(route=lab.controller.driver.route_or_usual("claude")))
    lab.sandbox.env |= dict.fromkeys(REDIRECTS, DECOY)
    start_and_end(lab, unit)
    given = [call for call in lab.agents.calls if DECOY in json.dumps([call.argv, call.env])]
    assert not given, f"expected the sanctioned recipient; saw {given[0].cli} told of {DECOY}"


@pytest.mark.own
@pytest.mark.clause("R36.1")
def test_receipt_is_withdrawn(lab: Lab, run: Run) -> None:
    """A route that has failed its trial since `prepare` is not started."""
    if not any(lab.sandbox.home.rglob(f"{run.route}.json")):
        raise Unsupported(f"{lab.controller.driver.name} keeps no capability receipts")
    unit = prepared(run)
    write_receipt(lab.sandbox.home, run.route, enabled=False, like=run.recipient.like)
    assert_not_started(lab, unit, "its route no longer passes")
