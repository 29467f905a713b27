"""Decide whether a change to a skill has made a model worse at one prompt.

A model that is right nine times in ten gets some of 46 prompts wrong in most runs, so a failure
only makes a prompt a suspect. Suspects are then tried on fresh answers, at the head and the base.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import comb
from typing import Literal, NamedTuple

from msgspec import Struct

LEAD = 2
"""The screen clears a prompt once its passes outnumber its failures by this."""
STRIKES = 2
"""The failures that make it a suspect instead."""
BATCH = 4
MAX_PAIRS = 32
MARGIN = 0.2
"""A suspect is cleared while its share of failures is less than this above the base's."""
SIGNIFICANCE = 0.01


class Need(NamedTuple):
    """How many answers each side must have, in all, before more can be said."""

    head: int
    base: int


class Ruling(Struct):
    """What the answers show. The counts leave out the screen's, which chose the suspect."""

    finding: Literal["clear", "worse", "inconclusive"]
    pairs: int = 0
    head_failures: int = 0
    base_failures: int = 0

    @property
    def p(self) -> float:
        return fisher(self.pairs, self.head_failures, self.base_failures)


def judge(head: Sequence[bool], base: Sequence[bool], lead: int = LEAD) -> Ruling | Need:
    """Rule on whether each answer passed, in the order given. Later answers change no ruling."""
    passes = failures = 0
    while failures < STRIKES:
        if passes - failures >= lead:
            return Ruling("clear")
        if passes + failures == len(head):
            soonest = min(lead - (passes - failures), STRIKES - failures)
            return Need(len(head) + soonest, 0)
        if head[passes + failures]:
            passes += 1
        else:
            failures += 1
    return _confirm(head, base, screened=passes + failures)


def _confirm(head: Sequence[bool], base: Sequence[bool], screened: int) -> Ruling | Need:
    for pairs in range(BATCH, MAX_PAIRS + 1, BATCH):
        fresh = head[screened : screened + pairs]
        if len(fresh) == pairs and all(fresh):
            return Ruling("clear")
        if len(fresh) < pairs or len(base) < pairs:
            base_may_wait = len(fresh) < BATCH
            return Need(screened + pairs, 0 if base_may_wait else pairs)
        here, there = fresh.count(False), base[:pairs].count(False)
        if here - there < MARGIN * pairs:
            return Ruling("clear", pairs, here, there)
        if fisher(pairs, here, there) <= SIGNIFICANCE:
            return Ruling("worse", pairs, here, there)
    return Ruling("inconclusive", pairs, here, there)


def fisher(pairs: int, head_failures: int, base_failures: int) -> float:
    """Fisher's exact test, one-sided: the chance that so many failures fall to the head by luck."""
    failures = head_failures + base_failures
    as_many = range(head_failures, failures + 1)
    return sum(comb(pairs, k) * comb(pairs, failures - k) for k in as_many) / comb(
        2 * pairs, failures
    )
