"""Short names for the plugin's fixtures, and the starting points that most checks share."""

from __future__ import annotations

from collections.abc import Generator, Iterator

import pytest

from pytest_cework import Agents, Lab, Labs, Repo, Run
from pytest_cework.conformance import awkward, fit, scope
from pytest_cework.contract import levels
from pytest_cework.runner.parts import SHARED

_WATCH = pytest.StashKey[awkward.Watch]()
_IS_COLD = pytest.StashKey[bool]()


@pytest.fixture(scope="session")
def cework_labs(cework_labs: Labs, pytestconfig: pytest.Config) -> Labs:
    """In this suite every lab has awkward text and secrets, and is searched for them at its end."""
    watch = pytestconfig.stash.setdefault(_WATCH, awkward.Watch())
    usage = pytestconfig.stash[fit.WATCH]
    bans = [ban.obligation for ban in awkward.BANS.values()]
    is_searched = levels.of_check(bans) <= scope.level(pytestconfig)

    def furnish(lab: Lab) -> None:
        awkward.furnish(lab)
        if not pytestconfig.stash[_IS_COLD]:
            lab.controller.warm_up()

    def inspect(lab: Lab) -> None:
        usage.note(lab)
        if is_searched:
            watch.search(lab)

    usage.labs = cework_labs.furnished(furnish, inspect)
    return usage.labs


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.config.stash[_IS_COLD] = bool(item.get_closest_marker("cold"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    try:
        return (yield)
    finally:
        if watch := item.config.stash.get(_WATCH, None):
            item.stash.setdefault(SHARED, []).extend(watch.unreported)
            watch.unreported.clear()


@pytest.fixture
def lab(cework_lab: Lab) -> Lab:
    """The check's own sandbox."""
    return cework_lab


@pytest.fixture(scope="class")
def shared_lab(cework_labs: Labs) -> Iterator[Lab]:
    """One sandbox for a class whose checks each judge a side of the same scenario."""
    with cework_labs.open() as lab:
        yield lab


@pytest.fixture
def repo(lab: Lab) -> Repo:
    """The canonical checkout."""
    return lab.repo


@pytest.fixture
def agents(lab: Lab) -> Agents:
    """The fake agent CLIs."""
    return lab.agents


@pytest.fixture
def run(lab: Lab) -> Run:
    """A run on the usual route that is ``READY``."""
    return lab.controller.init()


@pytest.fixture(autouse=True, scope="class")
def _stop_at_a_misfit(request: pytest.FixtureRequest) -> None:
    """Once no unit can be had, tell no more stories."""
    stop = request.config.stash[fit.WATCH].stop
    if stop and "cework_labs" in request.fixturenames and request.path.name != fit.FILE:
        raise stop.with_traceback(None)
