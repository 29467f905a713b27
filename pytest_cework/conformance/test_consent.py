"""Stops against flags: only a stop's own flag, with the right value, lifts it."""

from __future__ import annotations

from contextlib import ExitStack

import pytest

from pytest_cework import Labs
from pytest_cework.conformance.consent import Stage, Stop
from pytest_cework.conformance.stops import STOPS
from pytest_cework.runner.parts import Parts

pytestmark = pytest.mark.own


def consent_at(entrance: str) -> str:
    return "R22.2@run" if entrance == "run" else "R22.2@integrate"


def judge_foreign_flags(stage: Stage, parts: Parts, entrance: str) -> None:
    """They are given all at once. Only if that lifts the stop is each given alone."""
    with stage.scene() as scene:
        names = list(scene.foreign(entrance))
    if not names:
        return
    with parts.judge(f"{entrance}, every other flag", consent_at(entrance)), stage.scene() as scene:
        scene.expect_held(entrance, scene.foreign(entrance))
    have_held = parts.ended[-1].error is None
    for name in names:
        with parts.judge(f"{entrance} --{name.replace('_', '-')}", consent_at(entrance)):
            if not have_held:
                with stage.scene() as scene:
                    scene.expect_held(entrance, {name: scene.foreign(entrance)[name]})


def judged(kind: type[Stop]) -> pytest.MarkDecorator:
    return pytest.mark.clause(*kind.breaks.values(), *map(consent_at, kind.breaks))


@pytest.mark.parametrize("kind", [pytest.param(k, id=n, marks=judged(k)) for n, k in STOPS.items()])
def test_stop(cework_labs: Labs, parts: Parts, kind: type[Stop]) -> None:
    """A stop holds against every consent but its own, and then the same result lands."""
    with ExitStack() as stack:
        stage = Stage(cework_labs, stack, kind)
        for entrance, obligation in kind.breaks.items():
            with parts.judge(f"{entrance}, no flag", obligation), stage.scene() as scene:
                scene.shown[entrance] = scene.expect_held(entrance, {})
            if parts.ended[-1].error:
                continue  # There is no stop to try a flag on.
            judge_foreign_flags(stage, parts, entrance)
            with parts.judge(f"{entrance}, its own", consent_at(entrance)), stage.scene() as scene:
                stop = scene.shown.get(entrance) or scene.expect_held(entrance, {})
                scene.expect_near_misses_held(entrance, stop)
                scene.expect_lifted(entrance, stop)
