"""A plan that changes while `cework run` is at work."""

import pytest

from .scenes import CHAIN, ONE, WORK, assert_finished, assert_stopped, seed
from .world import command, unit

LISTS_THE_PLAN = unit("U1", "U1.txt", "plan.md") + unit("U2", "U2.txt", needs="U1")


@pytest.mark.parametrize("moment", ["worker", "check"])
def test_a_unit_that_an_ignored_plan_gains_is_not_passed_over(world, moment):
    seed(world, **{".gitignore": "plan.md\n"})
    world.write("plan.md", ONE)
    more = f"cat {world.sandbox.root}/chain > {world.repo}/plan.md"
    world.write(world.sandbox.root / "chain", CHAIN)
    world.worker = f"{WORK}; {more}" if moment == "worker" else WORK
    at_the_end = f"git diff --quiet HEAD || exit 0; {more}"
    stop = world.type(command(verify=at_the_end if moment == "check" else "true"))
    assert_stopped(world, stop)
    assert_finished(world, world.follow(stop, 2), "U1", "U2")


@pytest.mark.parametrize("edit", ["/^### /s/$/ (done)/", "/^### U2/,$d"])
def test_a_worker_cannot_close_another_unit(world, edit):
    seed(world, LISTS_THE_PLAN)
    world.worker = f"{WORK}; sed -i '{edit}' plan.md"
    stop = world.follow(world.run(), 2)
    assert_stopped(world, stop)
    assert "U2" in stop.under("stopped")
    world.worker = WORK
    assert_finished(world, world.follow(stop), "U1", "U2")


def test_a_worker_may_tick_its_own_unit(world):
    seed(world, LISTS_THE_PLAN)
    world.worker = f"{WORK}; [ $UNIT = U2 ] || sed -i '/^### U1/s/$/ (done)/' plan.md"
    assert_finished(world, world.run(), "U1", "U2")
