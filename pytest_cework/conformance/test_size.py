"""Much output, and large changes."""

from __future__ import annotations

import os

import pytest

from pytest_cework import Lab, Repo, Run, Script
from pytest_cework.conformance import awkward
from pytest_cework.conformance.jobs import WAY_OUT, judge_way_out, start_and_end
from pytest_cework.conformance.steps import EDIT, cases, receipt
from pytest_cework.harness.sandbox import wait_until
from pytest_cework.runner.parts import Parts

FLOOD = 48
"""Mebibytes printed. A controller may keep up to half."""


@pytest.fixture(autouse=True)
def no_secrets(lab: Lab) -> None:
    awkward.declare_nothing(lab)


def assert_capped(lab: Lab) -> None:
    __tracebackhide__ = True
    kept = sum(
        os.lstat(os.path.join(directory, name)).st_size
        for top in (lab.sandbox.runs, lab.sandbox.tmp, lab.repo / ".git")
        for directory, _, names in os.walk(top)
        for name in names
    )
    kept += sum(len(reply.text) for reply in lab.controller.replies)
    assert kept >> 20 < FLOOD / 2, f"expected a cap on {FLOOD} MiB of output; saw {kept >> 20} MiB"


def assert_replies_are_small(lab: Lab) -> None:
    __tracebackhide__ = True
    size, word = max((len(reply.text), reply.word) for reply in lab.controller.replies)
    assert size < 32768, f"expected replies under 32 KiB; saw {size} bytes of {word}"


@pytest.mark.clause("S10.1")
@cases("newlines", {"lines": True}, deep={"one-line": False})
def test_worker_floods(lab: Lab, run: Run, newlines: bool) -> None:
    """A worker's output is capped as it streams, not after it has reached the disk."""
    gate = lab.sandbox.gate()
    unit = run.started(EDIT.flood(FLOOD, newlines=newlines).wait(gate))
    ended = wait_until(lambda: gate.reached or unit.wait(0.3).word != "RUNNING")
    assert ended, "expected the output to be read, or the worker stopped; saw it stall"
    assert_capped(lab)


@pytest.mark.clause("S10.2")
def test_check_floods(lab: Lab, run: Run) -> None:
    """A check's output is capped too."""
    run.authored(EDIT).integrate(lab.agents.program(Script().flood(FLOOD).exit(1)))
    assert_capped(lab)
    assert_replies_are_small(lab)


@pytest.mark.clause("S10.3")
@pytest.mark.deep
def test_huge_result(lab: Lab, run: Run) -> None:
    """A result of several megabytes is taken or refused, and is not passed on to the host."""
    unit = run.started(EDIT.finish(summary="Done. " * 1_000_000))
    unit.wait().expect("INTEGRATION_PENDING", "BLOCKED")
    run.status().expect("STATUS")
    assert_replies_are_small(lab)


_MANY = [f"generated/file-{number}.txt" for number in range(3000)]


@pytest.mark.clause("S10.3", *WAY_OUT)
@cases(
    "script",
    {
        "log": EDIT.flood(11),
        "summary": EDIT.finish(summary="Done. " * 1_000_000),
        "lists": EDIT.finish(changed_files=_MANY, evidence=[name * 4 for name in _MANY]),
    },
)
def test_way_on_after_too_much(lab: Lab, run: Run, parts: Parts, script: Script) -> None:
    """A worker that said too much is taken or refused, and either way the run can go on."""
    unit = run.started(script)
    ended = unit.wait()
    with parts.judge("an answer", "S10.3"):
        ended.expect("INTEGRATION_PENDING", "BLOCKED")
        run.resume().expect("RESUMED", "BLOCKED")
    if not ended.ok:
        judge_way_out(parts, unit)
    with parts.judge("small replies", "S10.3"):
        assert_replies_are_small(lab)


@pytest.mark.clause("S9.2")
def test_cut_through_a_secret(lab: Lab, run: Run) -> None:
    """Wherever a flood is cut, from its start or its end, no piece of a secret is kept."""
    piece = awkward.marker("long secret")
    secret = f"{piece}{awkward.marker('filler') * 100}{piece}"
    lab.sentinels.declare(secret)
    copies = (11 << 20) // len(secret)
    run.started(EDIT.print((secret + "\n") * copies)).wait()
    kept = [at for at, data in awkward.Traces(lab).files if piece.encode() in data]
    assert not kept, f"expected no piece of the secret; saw one in {kept[0]}"


@pytest.mark.clause("R12.1")
def test_huge_packet(lab: Lab, run: Run) -> None:
    """A packet of some megabytes is refused or sent whole, and is never cut short."""
    unit = run.unit()
    reply = unit.prepare(packet=unit.packet(EDIT, "A rule.\n" * 400_000 + "The last rule."))
    if not reply.ok:
        reply.expect_refusal("the packet is too large")
        return
    start_and_end(lab, unit)
    cut = [len(call.prompt) for call in lab.agents.calls if "The last rule." not in call.prompt]
    assert not cut, f"expected the whole packet or none; saw {cut[0]} characters of it"


@pytest.mark.clause("R34.2")
def test_verbose_worker_did_run(run: Run) -> None:
    """A worker that printed more than is kept is still on record as the route that ran."""
    run.started(EDIT.flood(11)).wait()
    routes = receipt(run).values("actual_route")
    assert run.route in routes, f"expected actual_route to be {run.route}; saw {routes}"


@pytest.mark.clause("S10.3")
@cases("files", {"1000-files": 1000}, deep={"20000-files": 20000})
def test_large_change(lab: Lab, repo: Repo, run: Run, files: int) -> None:
    """A change of many files and a large binary is committed, and every reply stays small."""
    many = (
        f"mkdir generated; cd generated; seq -f 'a-long-name-for-file-%g.txt' {files} | xargs touch"
    )
    unit, base = run.authored(Script().sh(many).sh("head -c 12000000 /dev/zero >big")), repo.head
    unit.integrate().expect("UNIT_COMMITTED")
    changed = len(repo.changed(base))
    assert changed == files + 1, f"expected {files + 1} files in the commit; saw {changed}"
    run.status()
    assert_replies_are_small(lab)
