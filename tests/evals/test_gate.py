"""The gate's error rates and cost, from simulated models through the code that a run uses.

`CEWORK_EXAMPLES=20000 pytest -s tests/evals/test_gate.py` prints the figures in docs/evals.md.
"""

import json
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_cework.evals import gate, sitting
from pytest_cework.evals.grader import grade
from pytest_cework.evals.schema import Criterion, form, load_fixtures
from pytest_cework.evals.store import AnswerRecord

RUNS = int(os.environ.get("CEWORK_EXAMPLES", "500"))
PROMPTS = sum(len(fixture.cases()) for fixture in load_fixtures().values())
CRITERIA = [Criterion(demand="Native", field="selected_engine", one_of=["native"])]
RIGHT, WRONG = (
    json.dumps(dict.fromkeys(form().fields) | {"selected_engine": engine})
    for engine in ("native", "external")
)


class Model:
    """Is right with the chance that the prompt states, and one time in a hundred garbles it."""

    def __init__(self):
        self.dice, self.calls = random.Random(1), 0

    def ask(self, blank, prompt):
        self.calls += 1
        text = RIGHT if self.dice.random() < float(prompt) else WRONG
        return blank.given(text[:-9] if self.dice.random() < 0.01 else text)

    def is_blocked(self, head, base):
        blank = AnswerRecord(
            case="E1", skill="s", source_digest="", prompt_digest="", agent="a", trial=1
        )
        here, there = (sitting.Series([], blank, str(chance), []) for chance in (head, base))
        task = sitting.Task(name="", fixture="E1", criteria=CRITERIA, series=here, base=there)
        return sitting.sit(task, self.ask).ruling.finding == "worse"


@pytest.fixture
def model(monkeypatch):
    marks = {text: grade(CRITERIA, text) for each in (RIGHT, WRONG) for text in (each, each[:-9])}
    monkeypatch.setattr(sitting, "grade", lambda criteria, text: marks[text])
    return Model()


@pytest.mark.parametrize("right", [0.9, 0.95])
def test_a_harmless_edit_is_seldom_red_and_costs_little(model, right):
    runs = [[model.is_blocked(right, right) for _ in range(PROMPTS)] for _ in range(RUNS)]
    red, calls = sum(map(any, runs)) / RUNS, model.calls / RUNS
    print(f"right {right:.0%}: red {red:.2%}, {calls:.0f} calls")
    assert red <= 0.01
    assert calls < 150


@pytest.mark.parametrize("right", [0.9, 0.95])
@pytest.mark.parametrize(("fallen_to", "least"), [(0, 0.99), (0.2, 0.9), (0.6, 0.1)])
def test_a_prompt_that_has_fallen_is_named(model, right, fallen_to, least):
    named = sum(model.is_blocked(fallen_to, right) for _ in range(4 * RUNS)) / (4 * RUNS)
    print(f"{right:.0%} to {fallen_to:.0%}: named {named:.1%}, {model.calls / 4 / RUNS:.0f} calls")
    assert named >= least


@pytest.mark.parametrize(
    ("table", "p"), [((4, 4, 0), 1 / 70), ((4, 3, 1), 17 / 70), ((8, 0, 0), 1), ((8, 0, 8), 1)]
)
def test_fishers_test_gives_the_textbook_values(table, p):
    assert gate.fisher(*table) == pytest.approx(p)


@given(*[st.lists(st.booleans(), min_size=40, max_size=40)] * 2, st.integers(2, 5))
def test_asking_only_for_what_is_needed_gives_the_same_ruling(head, base, lead):
    here = there = 0
    while isinstance(step := gate.judge(head[:here], base[:there], lead), gate.Need):
        assert step.head > here or step.base > there
        here, there = max(here, step.head), max(there, step.base)
    assert step == gate.judge(head, base, lead)
