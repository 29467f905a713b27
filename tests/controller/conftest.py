import os

import pytest


@pytest.fixture
def cework_lab(cework_lab):
    cework_lab.controller.warm_up()
    return cework_lab


@pytest.fixture
def inside(cework_lab, monkeypatch):
    """The lab, with this process in its environment, for tests that call cework directly."""
    cework_lab.controller.qualify()
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in cework_lab.sandbox.env.items():
        monkeypatch.setenv(name, value)
    return cework_lab
