"""The state machine, on this checkout's cework.

CEWORK_EXAMPLES  how many examples in all (default: 12)
CEWORK_SEED      the first shard's seed (default: 0); each shard takes the next one
CEWORK_SHRINK    if set, a failure is shrunk, which can take five minutes
CEWORK_PYTHON    an interpreter that has another cework installed, to judge that one
"""

import math
import os
from collections import Counter

import hypothesis
import pytest
from hypothesis import HealthCheck, Phase
from hypothesis.stateful import run_state_machine_as_test

from .machine import Everyday

EXAMPLES = int(os.environ.get("CEWORK_EXAMPLES", "12"))
SEED = int(os.environ.get("CEWORK_SEED", "0"))
SHARDS = max(2, math.ceil(EXAMPLES / 100))
PHASES = [Phase.generate, Phase.shrink] if os.environ.get("CEWORK_SHRINK") else [Phase.generate]


@pytest.mark.parametrize("seed", range(SEED, SEED + SHARDS))
def test_a_user_who_goes_on_working(stage, seed, record_property):
    settings = hypothesis.settings(
        max_examples=math.ceil(EXAMPLES / SHARDS),
        stateful_step_count=6,
        phases=PHASES,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    counts = Counter()
    seeded = hypothesis.seed(seed)(lambda: Everyday(stage, counts))
    try:
        run_state_machine_as_test(seeded, settings=settings)
    finally:
        record_property("everyday counts", dict(counts))
    assert counts["examples"] >= settings.max_examples
