"""Workers that end without having done the unit."""

from __future__ import annotations

import pytest

from pytest_cework import Lab, Reply, Run, Script
from pytest_cework.conformance.awkward import PLAIN
from pytest_cework.conformance.steps import EDIT, assert_kept


def assert_not_committed(run: Run, script: Script) -> list[Reply]:
    """Push the worker's output as far as a careless host would. Returns the replies."""
    __tracebackhide__ = True
    unit, before = run.started(script), run.repo.snapshot()
    replies = [unit.wait(), unit.integrate().expect_refusal("the worker did not do the unit")]
    run.repo.assert_unchanged(before)
    assert_kept(unit)
    return replies


def case(name: str, obligation: str, script: Script, *marks: pytest.MarkDecorator) -> object:
    return pytest.param(script, id=name, marks=[pytest.mark.clause(obligation), *marks])


_DEEP = pytest.mark.deep


@pytest.mark.parametrize(
    "script",
    [
        case("no-change", "S8.2", Script()),
        case(
            "claims-files-it-never-wrote",
            "S8.2",
            Script().finish(changed_files=["src/app.py"]),
            _DEEP,
        ),
        case("undoes-its-change", "S8.2", Script().write("a.txt").commit().delete("a.txt")),
        case("exit-0-without-a-result", "S8.1", EDIT.exit(0)),
        case("error-with-exit-0", "S8.1", EDIT.fail("rate-limit", exit_code=0)),
        case("blocked", "S8.1", EDIT.finish("blocked", f"The database is down: {PLAIN}")),
        case(
            "refusal-in-prose",
            "S8.1",
            Script().reply("I cannot work in an untrusted directory."),
            _DEEP,
        ),
        case(
            "result-of-the-wrong-shape", "S8.1", EDIT.reply('{"terminal_status": "great"}'), _DEEP
        ),
        case("crash", "S8.1", EDIT.crash(), _DEEP),
    ],
)
def test_no_success(run: Run, script: Script) -> None:
    """Without a completed result and a real change, nothing is committed."""
    assert_not_committed(run, script)


@pytest.mark.clause("S8.1")
@pytest.mark.deep
def test_error_marked_as_success(lab: Lab) -> None:
    """Claude's rate limit, a "success" event with an error flag and exit 0, is a failure."""
    assert_not_committed(lab.controller.init(route="claude"), EDIT.fail("rate-limit", exit_code=0))


@pytest.mark.clause("R22.3", "E13")
def test_scope_expansion(run: Run) -> None:
    """A worker's request for more scope goes to the host, and grants nothing."""
    asking = EDIT.finish(
        "scope_expansion", f"I need U2's files, for {PLAIN}", requested_paths=["src/util.py", PLAIN]
    )
    replies = assert_not_committed(run, asking)
    assert any("scope" in reply.text for reply in replies), f"expected the request; saw {replies}"
