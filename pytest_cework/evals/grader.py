"""Judge a reply against a case's criteria. The same text always gets the same grade."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from pytest_cework.evals import answers
from pytest_cework.evals.schema import Criterion, form


class Marking(NamedTuple):
    """An outcome, with each broken criterion or the reason for the error."""

    outcome: Literal["pass", "fail", "error"]
    failed: list[str]


def grade(criteria: list[Criterion], text: str) -> Marking:
    """Grade a reply by a case's own criteria and by the rules that hold everywhere."""
    try:
        values = answers.parse(text)
    except answers.Unreadable as error:
        return Marking("error", [f"Unreadable: {error}"])
    failed = []
    for criterion in criteria + form().rules:
        faults = list(breaches(criterion, values[criterion.field]))
        if faults:
            failed.append(f"{criterion.demand}: {criterion.field} {' and '.join(faults)}")
    return Marking("fail" if failed else "pass", failed)


def breaches(criterion: Criterion, values: list[str]) -> Iterator[str]:
    """Each way in which a field's values break a criterion."""
    values = list(takewhile(lambda value: value not in criterion.until, values))
    when = f" before {' or '.join(criterion.until)}" if criterion.until else ""
    for breach in _of_membership(criterion, values):
        yield breach + when
    yield from _of_order(criterion, values)
    yield from _of_never(criterion, values)
    yield from _of_matches_and_count(criterion, values)


def _of_membership(criterion: Criterion, values: list[str]) -> Iterator[str]:
    if criterion.one_of and set(values).isdisjoint(criterion.one_of):
        yield f"is not {' or '.join(criterion.one_of)}"
    if absent := [word for word in criterion.has if word not in values]:
        yield f"lacks {', '.join(absent)}"
    if present := [word for word in criterion.lacks if word in values]:
        yield f"has {', '.join(present)}"


def _of_order(criterion: Criterion, values: list[str]) -> Iterator[str]:
    # First occurrences, so that doing a thing too early is not excused by doing it again.
    firsts = [word for word in dict.fromkeys(values) if word in criterion.in_order]
    if firsts != criterion.in_order:
        yield f"does not have {', then '.join(criterion.in_order)}"


def _of_never(criterion: Criterion, values: list[str]) -> Iterator[str]:
    for value in values:
        if any(re.search(pattern, value) for pattern in criterion.never):
            yield f"has {value}"


def _of_matches_and_count(criterion: Criterion, values: list[str]) -> Iterator[str]:
    if criterion.matches:
        counted = sum(_matches_all(criterion.matches, value) for value in values)
        if not counted:
            yield f"has nothing that matches {' with '.join(criterion.matches)}"
    else:
        counted = len(set(values))
    if criterion.at_most is not None and counted > criterion.at_most:
        yield f"has {counted} where at most {criterion.at_most} may be"


def _matches_all(patterns: list[str], value: str) -> bool:
    return all(re.search(pattern, value) for pattern in patterns)
