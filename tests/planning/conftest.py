import pytest

from pytest_cework.conformance.planning import Host, unit


@pytest.fixture
def cework_lab(cework_lab):
    cework_lab.controller.warm_up()
    return cework_lab


@pytest.fixture
def host(cework_lab):
    """Two units, the second after the first."""
    return Host(cework_lab, unit("U1") + unit("U2", "U1"))


@pytest.fixture
def follow(cework_lab):
    """Runs a reply's ``next`` in a shell."""

    def follow(reply):
        shell = ["sh", "-c", reply["next"]]
        return cework_lab.controller.execute(shell, cwd=cework_lab.repo.path).result()

    return follow
