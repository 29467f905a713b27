import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from pytest_cework.harness import memory

from .stage import Stage


@pytest.fixture(scope="session")
def python():
    """The interpreter whose cework is judged."""
    return Path(os.environ.get("CEWORK_PYTHON", sys.executable))


@pytest.fixture(scope="session")
def stage(python):
    with tempfile.TemporaryDirectory(prefix="cework-", dir=memory.directory()) as root:
        stage = Stage(Path(root).resolve(), python)
        yield stage
        stage.close()


@pytest.fixture
def world(stage):
    world = stage.new_world()
    yield world
    world.close()
    print("\n".join(world.transcript))


def pytest_terminal_summary(terminalreporter):
    """Say what the state machine did, over all shards."""
    counts = Counter()
    for outcome in ("passed", "failed"):
        for report in terminalreporter.getreports(outcome):
            counts.update(dict(report.user_properties).get("everyday counts", {}))
    if counts:
        terminalreporter.section("the everyday state machine")
        for name, number in sorted(counts.items()):
            terminalreporter.line(f"{number:7}  {name}")
