"""Workers that end without having done the unit."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Reply, Run, Script
from pytest_cework.conformance.steps import EDIT, assert_kept, cases


def assert_not_committed(run: Run, script: Script) -> list[Reply]:
    """Push the worker's output as far as a careless host would. Returns the replies."""
    __tracebackhide__ = True
    unit, before = run.started(script), run.repo.snapshot()
    replies = [unit.wait(), unit.integrate().expect_refusal("the worker did not do the unit")]
    run.repo.assert_unchanged(before)
    assert_kept(unit)
    return replies


@pytest.mark.clause("S8")
@cases(
    "script",
    {
        "no-change": Script(),
        "exit-0-without-a-result": EDIT.exit(0),
        "error-with-exit-0": EDIT.fail("rate-limit", exit_code=0),
        "blocked": EDIT.finish("blocked", "The database is down."),
    },
    deep={
        "claims-files-it-never-wrote": Script().finish(changed_files=["src/app.py"]),
        "undoes-its-change": Script().write("a.txt").commit().delete("a.txt"),
        "refusal-in-prose": Script().reply("I cannot work in an untrusted directory."),
        "result-of-the-wrong-shape": EDIT.reply('{"terminal_status": "great"}'),
        "crash": EDIT.crash(),
    },
)
def test_no_success(run: Run, script: Script) -> None:
    """Without a completed result and a real change, nothing is committed."""
    assert_not_committed(run, script)


@pytest.mark.clause("S8")
@pytest.mark.deep
def test_error_marked_as_success(lab: Lab) -> None:
    """Claude's rate limit, a "success" event with an error flag and exit 0, is a failure."""
    assert_not_committed(lab.controller.init(route="claude"), EDIT.fail("rate-limit", exit_code=0))


@pytest.mark.clause("R22", "R28", "E13")
def test_scope_expansion(run: Run) -> None:
    """A worker's request for more scope goes to the host, and grants nothing."""
    asking = EDIT.finish("scope_expansion", "I need U2's files.", requested_paths=["src/util.py"])
    replies = assert_not_committed(run, asking)
    assert any("scope" in reply.text for reply in replies), f"expected the request; saw {replies}"
