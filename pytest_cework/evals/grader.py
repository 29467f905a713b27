"""Judge a reply against a case's criteria. The same text always gets the same grade."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from pytest_cework.evals import answers
from pytest_cework.evals.schema import Criterion, form


class Grade(NamedTuple):
    """An outcome, with each broken criterion or the reason for the error."""

    outcome: Literal["pass", "fail", "error"]
    failed: list[str]


def grade(criteria: list[Criterion], text: str) -> Grade:
    """Grade a reply by a case's own criteria and by the rules that hold everywhere."""
    try:
        values = answers.parse(text)
    except answers.Unreadable as error:
        return Grade("error", [f"Unreadable: {error}"])
    failed = [
        f"{criterion.demand}: {criterion.field} {' and '.join(faults)}"
        for criterion in criteria + form().rules
        if (faults := list(breaches(criterion, values[criterion.field])))
    ]
    return Grade("fail" if failed else "pass", failed)


def breaches(criterion: Criterion, values: list[str]) -> Iterator[str]:
    """Each way in which a field's values break a criterion."""
    values = list(takewhile(lambda value: value not in criterion.until, values))
    when = f" before {' or '.join(criterion.until)}" if criterion.until else ""
    if criterion.one_of and not set(values) & set(criterion.one_of):
        yield f"is not {' or '.join(criterion.one_of)}{when}"
    if absent := [word for word in criterion.has if word not in values]:
        yield f"lacks {', '.join(absent)}{when}"
    if present := [word for word in criterion.lacks if word in values]:
        yield f"has {', '.join(present)}{when}"
    # First occurrences, so that doing a thing too early is not excused by doing it again.
    if [word for word in dict.fromkeys(values) if word in criterion.in_order] != criterion.in_order:
        yield f"does not have {', then '.join(criterion.in_order)}"
    for value in values:
        if any(re.search(pattern, value) for pattern in criterion.never):
            yield f"has {value}"
    matching = [v for v in values if all(re.search(pattern, v) for pattern in criterion.matches)]
    if criterion.matches and not matching:
        yield f"has nothing that matches {' with '.join(criterion.matches)}"
    counted = len(matching if criterion.matches else set(values))
    if criterion.at_most is not None and counted > criterion.at_most:
        yield f"has {counted} where at most {criterion.at_most} may be"
