import textwrap

import pytest
import yaml  # noqa: F401  # Its C extension would not survive pytester unloading it.

from pytest_cework.reports import judging, model, verdict
from pytest_cework.reports.model import (
    Check,
    FixtureResult,
    Probe,
    Report,
    RouteResult,
    Sample,
    Score,
    Table,
    Timing,
    TrialResult,
)


class Toy:
    """Runs a few made-up checks through the reporting plugin."""

    def __init__(self, pytester):
        self.pytester = pytester
        self.directory = pytester.path / "out"

    def write(self, source):
        header = (
            "import pytest\n"
            "from pytest_cework.contract.outcomes import Unsupported\n"
            "clause = pytest.mark.clause\n"
        )
        self.pytester.makepyfile(test_toy=header + textwrap.dedent(source))

    def run(self, *args):
        self.result = self.pytester.runpytest(
            "-p", "pytest_cework.runner.plugin", "-qq", "--tb=no", "-rN", "--report=out", *args
        )
        assert "Traceback" not in self.result.stdout.str() + self.result.stderr.str()
        return model.load(self.directory) if (self.directory / "report.json").exists() else None


@pytest.fixture
def toy(pytester, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    # Another plugin's start-up would cost more than these tests do.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "xdist.plugin,pytest_cework.options")
    return Toy(pytester)


@pytest.fixture(scope="session")
def markup():
    """What a model might write, or a file be called. Each form has to show it as it is."""
    return '"><img src=x onerror=alert(1)></pre></script>**b** [red]a[/] |`` ``` [l](u) &lt; :+1:'


@pytest.fixture
def sample(markup):
    """A report with every section, and markup wherever other people's text can appear."""
    said = f"{markup}\n```\n# \x1b[2J\x00\u202e caf\udce9"
    checks = {
        "test_a.py::test_passes": Check(outcome="pass", clauses=["R37"], demand="One parent."),
        f"test_a.py::test_fails[{markup}]": Check(
            outcome="fail",
            clauses=["R38", "AE17"],
            demand="The checkout is as it was.",
            seen=said,
            trace=said,
            facts={"kept at": f"/tmp/{markup}"},
            rerun=f"cework-check conformance --check {markup}",
        ),
        "test_b.py::test_leaks": Check(outcome="fail", clauses=["S7"], seen="a stray process"),
        "test_b.py::test_known": Check(outcome="known-failure", clauses=["S1"], known=markup),
        "test_b.py::test_lfs": Check(outcome="skip", clauses=["S3"], seen="install git-lfs"),
    }
    scores = {markup: Score.of([True, True, True, False])}
    trials = [TrialResult(arm=markup, outcome="fail", label=markup, failed=[markup], answer=said)]
    ours, theirs = Sample(0.5, 0.25, 30, 40), Sample(2.0, 1.0, 15, None)
    return Report(
        job="conformance",
        subject={"controller": markup},
        problems=verdict.check_problems(checks),
        notes=[markup],
        checks=checks,
        clauses=judging.judge_clauses(checks, verdict.Suite(), whole=True),
        routes={
            "codex": RouteResult(decision="enabled", probes={"writes": Probe("pass", markup)}),
            "cursor": RouteResult(
                decision="unavailable",
                reason=markup,
                facts={"version": markup},
                probes={"writes": Probe("fail", said)},
            ),
        },
        fixtures={
            "E1": FixtureResult(outcome="pass", scores={markup: Score.of([True])}),
            markup: FixtureResult(outcome="fail", title=markup, scores=scores, trials=trials),
        },
        groups={"all": scores},
        bench={
            "small": {
                "ours": Timing(median=ours, samples=[ours]),
                markup: Timing(median=theirs, samples=[theirs]),
            }
        },
        tables=[Table(markup, [markup], [[markup]])],
    )
