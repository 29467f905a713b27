"""Which results stand on a rerun."""

import pytest

from pytest_cework.fixes import summary
from pytest_cework.fixes.differences import Ending
from pytest_cework.fixes.listing import Fix
from pytest_cework.fixes.results import Basis, Result, Results

FIXES = [Fix(letter * 40, letter * 8, []) for letter in "abc"]
RESULTS = [
    Result(verdict="caught", test="test_a.py::test_it"),
    Result(verdict="missed"),
    Result(verdict="could not be tried"),
]
ON_HEAD = {"test": {"test": Ending("pass")}}


@pytest.fixture
def reopen(tmp_path):
    first = Results(tmp_path, Basis("head", "suite"))
    first.put_head(ON_HEAD)
    for fix, result in zip(FIXES, RESULTS, strict=True):
        first.put(fix, result)
    return lambda *basis: Results(tmp_path, Basis(*basis))


def standing(results):
    return [results.get(fix) for fix in FIXES]


def test_they_stand_while_nothing_changes(reopen):
    for basis in (["moved", "suite"], ["head", "grown"]):
        results = reopen(*basis)
        assert (standing(results), results.head()) == ([None] * 3, {})
        assert (results.last(FIXES[0]), results.best_files()) == (RESULTS[0], ["test_a.py"])
    results = reopen("head", "suite")
    assert (standing(results), results.head()) == (RESULTS, ON_HEAD)
    assert results.get(FIXES[0]._replace(patch_digest="new")) is None


def test_again_keeps_the_others_for_a_grown_suite_and_says_so(reopen):
    reopen("head", "grown").again(FIXES, ["missed"])
    resumed = reopen("head", "grown")
    assert standing(resumed) == [RESULTS[0], None, RESULTS[2]]
    report = summary.report(FIXES, resumed, {})
    assert report.subject["result"] == "1 of 1 caught, 1 could not be tried, 1 still to do"
    assert report.notes[0].endswith(": aaaaaaaa cccccccc.")


def test_again_keeps_nothing_from_another_head(reopen):
    results = reopen("moved", "suite")
    results.again(FIXES, ["missed"])
    assert standing(results) == [None] * 3


def test_a_list_of_which_nothing_could_be_tried_is_no_measure(reopen):
    results = reopen("head", "suite")
    assert summary.report(FIXES[2:], results, {}).conclude() == 1
    assert summary.report(FIXES[1:], results, {}).conclude() == 0


def test_a_file_of_a_later_format_is_refused(reopen, tmp_path):
    (tmp_path / "fixes.json").write_text('{"format": 2}')
    with pytest.raises(pytest.UsageError, match=r"fixes\.json.*format"):
        reopen("head", "suite")
