"""The pytest11 entry point: the public fixtures.

Every pytest run on the machine loads this file, so it imports nothing until a fixture is used.
"""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_cework import Agents, Controller, Driver, Lab, Labs, Repo, Sandbox, Sentinels
    from pytest_cework.faults.injector import Injector
    from pytest_cework.model_server import ModelServer

pytest_plugins = ["pytest_cework.options"]

_LABS: pytest.StashKey[Labs] = pytest.StashKey()


@pytest.fixture(scope="session")
def cework_driver(pytestconfig: pytest.Config) -> Driver:
    """How to speak to the controller that ``--controller`` or ``--controller-cmd`` names."""
    from pytest_cework.drivers.choice import Choice

    return Choice.of(pytestconfig).driver()


@pytest.fixture(scope="session")
def cework_labs(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory, cework_driver: Driver
) -> Labs:
    """Makes labs, for fixtures of a wider scope: ``with cework_labs.open() as lab: ...``."""
    from pytest_cework.harness import janitor, signals
    from pytest_cework.lab import Labs

    root = tmp_path_factory.mktemp("cework")
    labs = pytestconfig.stash[_LABS] = Labs(root, cework_driver)
    # Not this fixture's teardown, which an interrupt in another's would skip.
    guards = contextlib.ExitStack()
    pytestconfig.add_cleanup(guards.close)
    guards.enter_context(signals.as_ctrl_c())
    guards.enter_context(janitor.watching(root, lambda: not labs.live))
    return labs


@pytest.fixture
def cework_lab(cework_labs: Labs) -> Iterator[Lab]:
    """A sandbox with all that is in it. A leaked process, worktree or ref fails the test."""
    with cework_labs.open() as lab:
        yield lab


@pytest.fixture
def cework_sandbox(cework_lab: Lab) -> Sandbox:
    """Runs programs with a throwaway HOME, Git config and run root, and no real agent on PATH."""
    return cework_lab.sandbox


@pytest.fixture
def cework_repo(cework_lab: Lab, request: pytest.FixtureRequest) -> Repo:
    """A disposable Git repository with one commit. Parametrize it indirectly to name a shape."""
    if hasattr(request, "param"):
        from pytest_cework.shapes import SHAPES

        if request.param not in SHAPES:
            raise ValueError(f"no shape {request.param!r}; choose from {', '.join(SHAPES)}")
        return SHAPES[request.param].build(cework_lab)
    return cework_lab.repo


@pytest.fixture
def cework_agents(cework_lab: Lab) -> Agents:
    """Scriptable fakes of codex, claude and other agent CLIs, and the ledger of their calls."""
    return cework_lab.agents


@pytest.fixture
def cework_sentinels(cework_lab: Lab) -> Sentinels:
    """Plants made-up secrets, and finds them in argv, environments, files and Git objects."""
    return cework_lab.sentinels


@pytest.fixture
def cework_controller(cework_lab: Lab) -> Controller:
    """The controller under test, bound to the sandbox."""
    return cework_lab.controller


@pytest.fixture(scope="session")
def cework_injector(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Injector:
    """Kills a program, interrupts it or fails its writes, at a chosen file-system mutation."""
    from pytest_cework.faults.injector import Injector

    name = pytestconfig.getoption("cework_injector", None)
    return Injector(tmp_path_factory.mktemp("faults"), name)


@pytest.fixture
def cework_model_server() -> Iterator[ModelServer]:
    """A model on loopback for a real agent CLI. Set its ``script``, then read its ``requests``."""
    from pytest_cework.model_server import ModelServer

    with ModelServer() as server:
        yield server


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    """A lab that is still open was cut short, and its teardown must not wait for its programs."""
    if labs := session.config.stash.get(_LABS, None):
        for lab in labs.live:
            lab.interrupted = True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Keep the labs of a failed test, and say where they are."""
    report = yield
    if report.failed and (labs := item.config.stash.get(_LABS, None)):
        for lab in labs.live:
            lab.failed = True
        # The newest is the test's own; any others belong to fixtures of a wider scope.
        for lab in labs.live[-1:]:
            report.user_properties.append(("kept at", str(lab.sandbox.root)))
            kept = f"kept at {lab.sandbox.root}\n{lab.controller.transcript()}"
            report.sections.append(("cework lab", kept))
    return report
