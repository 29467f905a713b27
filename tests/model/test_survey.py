"""The model by itself: what it reaches, and what the default tour asks."""

import functools

import pytest

from pytest_cework.model import oracle, rules, survey
from pytest_cework.model.states import DONE, USER, Phase, State, Verb, after
from pytest_cework.model.survey import SCOPES

TWO_UNITS = [scope for scope in SCOPES if scope.name in ("wave", "apart", "chain", "clash")]


def asked(scopes):
    for scope in scopes:
        blank = State.blank(scope.relation, scope.units)
        for question in survey.distinct_questions()[scope]:
            yield functools.reduce(after, question.history, blank), question.action


def reachable(scopes):
    return [
        (state, each.action) for scope in scopes for state, each in survey.every_question(scope)
    ]


def by_phases(state, action):
    phases = [unit.phase for unit in state.units]
    own = None if action.unit == USER else phases.pop(action.unit)
    return action.verb, own, *sorted(phases)


def test_each_main_verb_is_asked_in_each_pair_of_phases_that_two_units_reach():
    wanted = {by_phases(*pair) for pair in reachable(TWO_UNITS) if pair[1].verb in survey.MAIN}
    assert wanted <= {by_phases(*pair) for pair in asked(TWO_UNITS)}


def test_each_prohibition_is_asked_where_it_is_the_only_one():
    def alone(pairs):
        verdicts = (rules.verdict(*pair) for pair in pairs)
        return {verdict.forbidden[0] for verdict in verdicts if len(verdict.forbidden) == 1}

    every = {each for pair in reachable(SCOPES) for each in rules.verdict(*pair).forbidden}
    assert alone(asked(SCOPES)) == every


def test_each_verb_that_is_refused_has_a_control():
    def verbs(side):
        return {pair[1].verb for pair in asked(SCOPES) if getattr(rules.verdict(*pair), side)}

    assert verbs("forbidden") - verbs("owed") == {Verb.CLEANUP}  # whose control is ABANDON


def test_every_phase_is_reached():
    assert {unit.phase for state, _ in asked(SCOPES) for unit in state.units} == set(Phase)


def test_the_list_of_obligations_is_what_the_questions_name():
    named = {name for pair in asked(SCOPES) for name in oracle.at_stake(*pair)}
    assert named == set(oracle.OBLIGATIONS)


@pytest.mark.parametrize("scope", SCOPES, ids=lambda scope: scope.name)
def test_a_unit_that_is_done_stays_done(scope):
    for state, action in reachable([scope]):
        if not rules.verdict(state, action).forbidden:
            for old, new in zip(state.units, after(state, action).units, strict=True):
                assert old.phase not in DONE or new.phase is old.phase


@pytest.mark.parametrize("scope", SCOPES, ids=lambda scope: scope.name)
def test_the_shards_hold_each_question_once(scope):
    questions = survey.distinct_questions()[scope]
    shards = [survey.shard(questions, n, of=scope.shards) for n in range(scope.shards)]
    assert [question for shard in shards for question in shard] == sorted(questions)
