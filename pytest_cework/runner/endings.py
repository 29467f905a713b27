"""How a test or one of its parts ended, as the checks that a report shows."""

from __future__ import annotations

import pytest

from pytest_cework.contract import obligations
from pytest_cework.contract.outcomes import Breach, Lacking, Misfit, Outcome, Unreached, Unsupported
from pytest_cework.reports import known_failures
from pytest_cework.reports.known_failures import KnownFailure
from pytest_cework.reports.model import Check
from pytest_cework.reports.text import clip, visible
from pytest_cework.runner.items import demand_of, script_of
from pytest_cework.runner.parts import Part


def checks_of(part: Part, item: pytest.Item, known: list[KnownFailure]) -> dict[str, Check]:
    """The part's own check, after that of any step which kept it from being reached."""
    found = {}
    if isinstance(part.error, Unreached):
        step = Part(part.error.step, (), part.error.failure, script=part.script)
        found[step.check_id] = _check(step, item)
    found[part.check_id] = _check(part, item)
    for name, check in found.items():
        entry = known_failures.find(known, name)
        if entry and check.outcome in ("fail", "unsupported") and entry.covers(check.obligations):
            check.outcome, check.known = "known-failure", entry.reason
    return found


def _check(part: Part, item: pytest.Item) -> Check:
    error, names = part.error, part.names
    check = Check(outcome=_classify(error), demand=demand_of(item), seconds=round(part.seconds, 3))
    check.own = item.get_closest_marker("own") is not None
    if isinstance(error, Breach) and error.obligations:
        names, check.script = error.obligations, [visible(step) for step in error.script]
        check.demand = " ".join(map(obligations.text_of, obligations.spelled_out(names)))
    if isinstance(error, Unreached):
        check.unreached = error.step
    if error:
        seen = f"{type(error).__name__}: {error}" if check.outcome == "error" else str(error)
        # After a message, pytest's own account repeats it.
        check.seen = visible(clip(seen.partition("\nassert ")[0], 200, 1000))
    if isinstance(error, Lacking | Misfit):
        check.lacks = error.gap if isinstance(error, Lacking) else "flag"
        check.seen = visible(str(error))
    if isinstance(error, Misfit):  # Any test may have come upon it.
        check.demand = "No common verb answers its plainest call with a usage error."
    if check.outcome in ("fail", "error", "unsupported") and not check.script:
        check.script = [visible(step) for step in part.script or script_of(item)]
    check.obligations = obligations.spelled_out(names)
    check.clauses = obligations.clauses_behind(names)
    return check


def _classify(error: BaseException | None) -> Outcome:
    """A broken expectation is the controller's failure. Any other exception is the harness's."""
    if error is None:
        return "pass"
    if isinstance(error, Unreached):
        return "unchecked"
    if isinstance(error, Unsupported):
        return "unsupported"
    if isinstance(error, pytest.skip.Exception):
        return "skip"
    if isinstance(error, BaseExceptionGroup):
        return "fail" if all(_classify(each) == "fail" for each in error.exceptions) else "error"
    return "fail" if isinstance(error, AssertionError | pytest.fail.Exception) else "error"
