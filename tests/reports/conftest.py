import textwrap

import pytest
import yaml  # noqa: F401  # Its C extension would not survive pytester unloading it.

from pytest_cework.reports import model


class Toy:
    """Runs a few made-up checks through the reporting plugin."""

    def __init__(self, pytester):
        self.pytester = pytester
        self.directory = pytester.path / "out"

    def write(self, source):
        header = (
            "import pytest\n"
            "from pytest_cework.outcomes import Unsupported\n"
            "clause = pytest.mark.clause\n"
        )
        self.pytester.makepyfile(test_toy=header + textwrap.dedent(source))

    def run(self, *args):
        self.result = self.pytester.runpytest(
            "-p", "pytest_cework.reports.plugin", "-qq", "--tb=no", "-rN", "--report=out", *args
        )
        assert "Traceback" not in self.result.stdout.str() + self.result.stderr.str()
        return model.load(self.directory) if (self.directory / "report.json").exists() else None


@pytest.fixture
def toy(pytester, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    # Another plugin's start-up would cost more than these tests do.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "xdist.plugin,pytest_cework.jobs")
    return Toy(pytester)
