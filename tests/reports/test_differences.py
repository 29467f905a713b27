"""What differs between a branch and its base, and which differences are believed."""

import itertools

import pytest

from pytest_cework.reports import differences
from pytest_cework.reports.model import Check
from pytest_cework.runner.repeats import BATCH, Repeats

PASS = Check(outcome="pass", obligations=["R1.1", "R1.2"])


def fail(seen="expected A; saw B", *broken):
    return Check(outcome="fail", obligations=list(broken or ["R1.1"]), seen=seen)


def endings(checks):
    return {name: differences.ending_of(name, check) for name, check in checks.items()}


def kinds(before, now):
    found = differences.changes(endings(before), endings(now))
    return {name: change.kind for name, change in found.items()}


@pytest.mark.parametrize(
    ("before", "now", "kind"),
    [
        (PASS, fail(), "newly failing"),
        (Check(outcome="unsupported"), fail(), "newly failing"),
        (Check(outcome="unchecked"), fail(), "newly failing"),
        (PASS, Check(outcome="error"), "newly failing"),
        (PASS, Check(outcome="unsupported"), "newly unsupported"),
        (fail(), Check(outcome="unsupported"), "newly unsupported"),
        (fail(), PASS, "newly passing"),
        (fail("x", "R1.1", "R1.2"), fail("y", "R1.2"), "newly passing"),
        (fail(), fail("expected A; saw B", "R1.2"), "failing in a new way"),
        (fail(), fail("expected C; saw B"), "failing in a new way"),
        (fail("saw 2"), fail("saw 3"), "failing in a new way"),
        (fail("saw <exit 1: BLOCKED>"), fail("saw <exit 0: CLEANED>"), "failing in a new way"),
        (PASS, Check(outcome="unchecked"), None),
        (fail(), Check(outcome="known-failure", obligations=["R1.1"], seen=fail().seen), None),
    ],
)
def test_kinds(before, now, kind):
    assert kinds({"t": before}, {"t": now}).get("t") == kind


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('saw <exit 1: BLOCKED {"a":1} too late>', 'saw <exit 1: BLOCKED {"b":2} not now>'),
        ("saw <exit 1: acme: too late>", "saw <exit 1: not now>"),
        ("/tmp/lab-a1/repo at 0a1b2c3d4e", "/dev/shm/lab-zz/repo at ffee0011aa"),
        ("saw 33000 bytes in 1.5 s", "saw 41 bytes in 2.25 s"),
        ("x\n  from `/a/ctl start`\nkept at /b", "x\n  from `/c/ctl start --job 7`"),
        ("in:\n  /a/one\n  a reply", "in:\n  a reply\n  /b/two\n  /b/three"),
    ],
)
def test_what_is_incidental(one, other):
    assert kinds({"t": fail(one)}, {"t": fail(other)}) == {}


def test_a_renamed_crash_point_is_no_news_and_one_more_is():
    before = {"t > saves a": fail(), "t > opens": PASS}
    assert kinds(before, {"t > saves b": fail(), "t > opens": PASS}) == {}
    assert kinds(before, {**before, "t > saves b": fail()}) == {"t > saves b": "newly failing"}


class Side:
    """Each check ends as the next of its outcomes."""

    def __init__(self, outcomes):
        self.outcomes = {name: itertools.cycle(each) for name, each in outcomes.items()}
        self.asked = set()

    def __call__(self, names):
        self.asked.update(names)
        ended = {name: next(self.outcomes[name]) for name in names}
        return {name: check for name, check in ended.items() if check}


def confirmed(base, head):
    base, head = Side(base), Side(head)
    before, now = endings(base(list(base.outcomes))), endings(head(list(head.outcomes)))
    head.asked.clear()
    repeats = Repeats(base, head)
    return repeats.confirm(differences.changes(before, now), now), repeats.unsteady, head.asked


@pytest.mark.parametrize(
    ("base", "head", "stands"),
    [
        ([PASS], [fail()], True),
        ([PASS], [fail(), None, fail()], True),
        ([PASS], [fail(), fail(), fail(), PASS], False),
        ([PASS, PASS, PASS, fail()], [fail()], False),
        ([PASS], [fail(), None, None, None], False),
        ([fail()], [PASS, fail()], False),
    ],
)
def test_a_difference_must_repeat_on_both_sides(base, head, stands):
    changes, unsteady, _ = confirmed({"t": base}, {"t": head})
    assert ("t" in changes, "t" in unsteady) == (stands, not stands)


def test_one_check_stands_for_its_like_unless_it_wavers():
    head = {"a": [fail(), PASS], "b": [fail()], "c": [fail()]}
    changes, _, asked = confirmed(dict.fromkeys(head, (PASS,)), head)
    assert {name: each.is_repeated for name, each in changes.items()} == {"b": True, "c": False}
    assert asked == {"a", "b"}


def test_many_causes_are_not_all_repeated():
    head = {f"t{n}": [fail("x" * n)] for n in range(1, 40)}
    changes, _, asked = confirmed(dict.fromkeys(head, (PASS,)), head)
    assert (len(changes), len(asked)) == (39, BATCH)
