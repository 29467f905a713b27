import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_cework.drivers import settings
from pytest_cework.reports import model

STARTER = Path(__file__).parents[2] / "examples/starter"


class Copy:
    """The starter, to be edited and judged. It is the quickest controller that there is."""

    def __init__(self, root):
        self.root, self.top = root, root / "starter"
        shutil.copytree(STARTER, self.top)

    def edit(self, old, new, file="controller.js"):
        text = (self.top / file).read_text()
        assert old in text
        (self.top / file).write_text(text.replace(old, new))

    def declare(self, old, new):
        self.edit(old, new, settings.FILE)

    def judge(self, *options):
        """The report. What was printed is in ``said``."""
        argv = [sys.executable, "-m", "pytest_cework.cli", "conformance", f"--checkout={self.top}"]
        argv += [f"--report={self.root / 'report'}", f"--basetemp={self.root / 'labs'}", *options]
        env = os.environ | {"XDG_CACHE_HOME": str(self.root), "COLUMNS": "400"}
        done = subprocess.run(argv, cwd=self.root, env=env, capture_output=True, text=True)
        self.said = done.stdout + done.stderr
        assert done.returncode in (0, 1), self.said
        return model.load(self.root / "report")


@pytest.fixture
def starter(tmp_path):
    if not shutil.which("node"):
        pytest.skip("the starter needs Node")
    return Copy(tmp_path)
