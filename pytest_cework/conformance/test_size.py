"""Much output, and large changes."""

from __future__ import annotations

import os

import pytest

from pytest_cework import Lab, Repo, Run, Script
from pytest_cework.conformance.steps import EDIT, cases, receipt
from pytest_cework.harness.sandbox import wait_until

FLOOD = 48
"""Mebibytes printed. A controller may keep up to half."""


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


@pytest.mark.clause("S10")
@cases("newlines", {"lines": True}, deep={"one-line": False})
def test_worker_floods(lab: Lab, run: Run, newlines: bool) -> None:
    """A worker's output is capped as it streams, not after it has reached the disk."""
    gate = lab.sandbox.gate()
    unit = run.started(EDIT.flood(FLOOD, newlines=newlines).wait(gate))
    ended = wait_until(lambda: gate.reached or unit.wait(0.3).word != "RUNNING")
    assert ended, "expected the output to be read, or the worker stopped; saw it stall"
    assert_capped(lab)


@pytest.mark.clause("S10")
def test_check_floods(lab: Lab, run: Run) -> None:
    """A check's output is capped too."""
    run.authored(EDIT).integrate(lab.agents.program(Script().flood(FLOOD).exit(1)))
    assert_capped(lab)


@pytest.mark.clause("S10")
@pytest.mark.deep
def test_huge_result(lab: Lab, run: Run) -> None:
    """A result of several megabytes is taken or refused, and is not passed on to the host."""
    unit = run.started(EDIT.finish(summary="Done. " * 1_000_000))
    unit.wait().expect("INTEGRATION_PENDING", "BLOCKED")
    run.status().expect("STATUS")
    assert_replies_are_small(lab)


@pytest.mark.clause("R34")
def test_verbose_worker_did_run(run: Run) -> None:
    """A worker that printed more than is kept is still on record as the route that ran."""
    run.started(EDIT.flood(11)).wait()
    routes = receipt(run).values("actual_route")
    assert "codex" in routes, f"expected actual_route to be codex; saw {routes}"


@pytest.mark.clause("S10")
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
