"""A search runs as many examples as it is asked to, and reports the shortest failing script."""

from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st

from pytest_cework.faults.search import Search


def explore(search, holds):
    @hypothesis.seed(0)
    @hypothesis.settings(search.settings)
    @hypothesis.given(st.lists(st.integers(0, 9)))
    def test(numbers):
        search.begin()
        with search.step(*map(str, numbers)):
            assert holds(numbers), "broken"

    search.run(test)


def test_it_runs_each_example(cework_lab, tmp_path):
    search = Search(cework_lab, tmp_path, examples=12, patience=600)
    explore(search, lambda numbers: True)
    assert len(search.scripts) == 12


def test_it_shrinks_and_keeps_one_lab(cework_lab, tmp_path):
    search = Search(cework_lab, tmp_path, examples=100, patience=600)
    with pytest.raises(AssertionError, match=r"^broken\nafter:\n  9\n  9\nkept at") as failure:
        explore(search, lambda numbers: numbers.count(9) < 2)
    assert list(tmp_path.iterdir()) == [Path(str(failure.value).rpartition("kept at ")[2])]


def test_out_of_patience_it_reports_the_first_failure(cework_lab, tmp_path):
    search = Search(cework_lab, tmp_path, examples=100, patience=-1)
    with pytest.raises(AssertionError, match="broken"):
        explore(search, lambda numbers: len(numbers) < 3)
    assert [len(script) >= 3 for script in search.scripts].count(True) == 1


def test_a_failure_that_does_not_repeat_still_fails(cework_lab, tmp_path):
    verdicts = iter([True, False])
    with pytest.raises(AssertionError, match="broken"):
        explore(Search(cework_lab, tmp_path, 100, 600), lambda numbers: next(verdicts, True))


def test_an_error_of_the_harness_is_not_a_finding(cework_lab, tmp_path):
    with pytest.raises(ZeroDivisionError):
        explore(Search(cework_lab, tmp_path, 100, 600), lambda numbers: 1 / 0)
