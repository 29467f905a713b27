"""The next move of `cework run` needs no repository: only a plan and the state of its units."""

import pytest

from cework.plan import plans
from cework.protocol.records import Stop, Transport
from cework.run.state import Attempt, Job, Unit
from cework.schedule.agenda import Agenda, Sitting, next_move
from pytest_cework.conformance.planning import unit

PLAN = plans.parse((unit("U1") + unit("U2") + unit("U3", "U1")).encode(), "plan.md")
RESULT = Transport("base", "tree", "commit", "ref", 1, [], [], [])


def begun(name, state, result=None, code=None):
    attempt = Attempt("attempt-1", "job", "base", "digest", "hard-only", Job(), result)
    return Unit(name, [], None, None, [attempt], state, blocker=code and Stop(code, "", None))


PINNED = begun("U2", "integration-pending", RESULT)
REJECTED = begun("U1", "preserved", RESULT, "verification-failed")


@pytest.mark.parametrize(
    ("units", "finished", "sitting", "move"),
    [
        ([], "", Sitting(), "author U1 U2"),
        ([begun("U1", "authoring"), PINNED], "", Sitting(), "author U1"),
        ([begun("U1", "authoring")], "", Sitting(awaited=["U1"]), "fold U1"),
        ([REJECTED, PINNED], "", Sitting(), "fold U1"),
        ([REJECTED, PINNED], "", Sitting(to_redo=["U1"]), "fold U2"),
        ([REJECTED, PINNED], "", Sitting(failed=["U1"]), "fold U2"),
        ([REJECTED], "U2", Sitting(failed=["U1"]), "give up"),
        ([REJECTED], "U2", Sitting(collided=["U1"]), "author U1"),
        ([begun("U1", "preserved", RESULT, "superseded")], "U2", Sitting(), "author U1"),
        ([begun("U1", "preserved", code="failed")], "", Sitting(), "author U1 U2"),
        ([], "U1 U2", Sitting(), "author U3"),
        ([], "U1 U2 U3", Sitting(), "verify"),
    ],
)
def test_the_next_move(units, finished, sitting, move):
    agenda = Agenda(PLAN, {each.unit_id: each for each in units}, set(finished.split()))
    action, chosen = next_move(agenda, sitting)
    assert " ".join([action, *(each.id for each in chosen)]) == move
