"""What is a catch, and what a search runs to find one: real pytest runs of made-up checks."""

import json
import os
import subprocess
import sys

import pytest

from pytest_cework.conformance import plain
from pytest_cework.fixes import differences, search
from pytest_cework.fixes.differences import Ending
from pytest_cework.fixes.scout import Plan
from pytest_cework.fixes.suite import Suite
from pytest_cework.reports import model
from pytest_cework.runner import child

# A version says how each check ends on each of its runs. The last ending repeats.
CHECKS = """
import json, os, pathlib, pytest
from pytest_cework.contract.outcomes import Breach, Unreached

def act(name):
    version = pathlib.Path(os.environ["VERSION"])
    with open(version / "ran", "a") as log:
        print(name, file=log)
    endings = json.loads((version / "endings").read_text()).get(name, "pass").split()
    turn = (version / "ran").read_text().split().count(name)
    ending = endings[min(turn, len(endings)) - 1]
    if ending == "error":
        raise KeyError(name)
    if ending == "unreached":
        raise Unreached("test_toy.py::Story > set-up", Breach("seen", "R14.3"))
    if ending == "leak":
        raise Unreached("test_z.py::test_parts > x", Breach("seen", "R8.3"))
    if ending != "pass":
        raise Breach("seen", *ending.split("+"))

@pytest.mark.clause("R37.1", "R38.1")
@pytest.mark.parametrize("name", "abcde")
def test_it(name):
    act(name)
"""
PARTS = """
import pytest
from test_toy import act

@pytest.mark.clause("R8.3")
def test_parts(parts):
    for name in "xy":
        if parts.are_wanted(name, "R8.3"):
            with parts.judge(name, "R8.3"):
                act(name)
"""
BOTH = "R37.1+R38.1"


class Versions:
    """Stands in for the repository, and for `cework-check conformance`."""

    def __init__(self, root):
        self.root, self.bug, self.fix = root, root / "bug", root / "fix"
        (root / "test_toy.py").write_text(CHECKS)
        (root / "test_z.py").write_text(PARTS)

    def options(self, version):
        return [version]

    def conformance(self, options, own_session):
        version, *rest = options
        plugins = ["-p", "xdist.plugin", "-p", "pytest_cework.options"]
        plugins += ["-p", "pytest_cework.runner.plugin"]
        env = os.environ | {"VERSION": str(version), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        argv = [sys.executable, "-m", "pytest", *plugins, f"--report={version}", *rest]
        done = subprocess.run(argv, cwd=self.root, env=env, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        return model.load(version)

    def search(self, bug, fix, *, known=False, workers="0", **plan):
        for version, endings in ((self.bug, bug), (self.fix, fix)):
            version.mkdir()
            (version / "endings").write_text(json.dumps(endings))
            (version / "ran").touch()
        suite = Suite(self, [], [], workers)
        without = suite.whole(self.fix) if known else {}
        self.last = search.Search(suite, self.bug, self.fix, Plan(without=without, **plan))
        catch = self.last.run()
        return catch and (catch.check.partition("::")[2], *catch.obligations)

    def ran(self, version):
        return "".join((version / "ran").read_text().split())


@pytest.fixture
def toy(tmp_path, monkeypatch):
    versions = Versions(tmp_path)
    monkeypatch.setattr(child, "conformance", versions.conformance)
    return versions


def test_it_stops_at_the_first_difference(toy):
    found = toy.search({"a": BOTH, "c": "R38.1", "d": BOTH}, {"a": BOTH}, known=True)
    assert found == ("test_it[c]", "R38.1")
    assert (toy.ran(toy.bug), toy.ran(toy.fix)) == ("abc" + "c", "abcdexy" + "c")


def test_a_check_that_fails_anyway_catches_by_another_obligation(toy):
    found = toy.search({"a": "R37.1", "b": BOTH}, {"a": "R37.1", "b": "R37.1"}, known=True)
    assert found == ("test_it[b]", "R38.1")


@pytest.mark.slow
def test_it_goes_on_past_all_that_is_no_catch(toy):
    bug = {"a": "error", "b": "R38.1 pass", "c": "R38.1", "d": "R38.1", "e": "R38.1", "y": "R8.3"}
    fix = {"c": "pass R38.1", "d": "error", "e": BOTH}
    assert toy.search(bug, fix) == ("test_parts > y", "R8.3")
    assert (toy.ran(toy.bug), toy.ran(toy.fix)) == ("ab" + "b" + "cdexy" + "cy", "bcdexy" + "cy")
    assert toy.last.remarks() == [
        "2 checks did not repeat, first test_toy.py::test_it[b]",
        "1 check ended in an error of the harness, first test_toy.py::test_it[a]",
    ]


def test_a_set_up_that_fails_only_with_the_bug_is_the_catch(toy):
    assert toy.search({"a": "unreached"}, {}) == ("Story > set-up", "R14.3")


@pytest.mark.slow
def test_a_part_that_another_story_fails_must_pass_in_its_own_test(toy):
    assert toy.search({"a": "leak", "x": "R8.3"}, {"x": "R8.3"}) is None


def test_only_a_failed_step_keeps_a_unit_from_landing(toy, monkeypatch):
    steps = [f"{plain.CHECK} > {step.verb}" for step in plain.STEPS.values()]
    checks = dict.fromkeys(steps, model.Check(outcome="pass"))
    checks["test_a.py::test_leaks > secret"] = model.Check(outcome="fail", seen="a leak")
    report = model.Report(job="conformance", checks=checks)
    monkeypatch.setattr(child, "conformance", lambda *_, **__: report)
    suite = Suite(toy, [], [], "0")
    assert suite.why_no_unit_lands(toy.bug) == ""
    checks[steps[-1]] = model.Check(outcome="fail", seen="no commit")
    assert suite.why_no_unit_lands(toy.bug) == "no commit"


def test_not_reached_on_both_sides_is_a_miss(toy):
    assert toy.search({"a": "unreached"}, {"a": "unreached"}) is None
    assert (toy.ran(toy.bug), toy.ran(toy.fix)) == ("abcdexy", "a")


@pytest.mark.parametrize(
    ("plan", "order"),
    [
        ({"hints": ["Subject", "R99.1", "test_toy.py::test_it[d]", "R8.3"]}, "dxyabce"),
        ({"hints": ["test_toy.py::test_it[e]"], "files": ["test_z.py"]}, "exyabcd"),
        ({"head": {"test_toy.py::test_it[a]": {"test_toy.py::test_it[a]": Ending("skip", [], 9)}}},
         "xyabcde"),
    ],
)  # fmt: skip
def test_the_order_changes_and_nothing_is_left_out(toy, plan, order):
    assert toy.search({}, {}, **plan) is None
    assert (toy.ran(toy.bug), toy.ran(toy.fix)) == (order, "")


@pytest.mark.slow
def test_workers_stop_and_go_on_as_one_process_does(toy):
    found = toy.search({"a": BOTH, "y": "R8.3"}, {"a": BOTH}, workers="2")
    assert found == ("test_parts > y", "R8.3")
    assert toy.ran(toy.bug).count("a") == 1


@pytest.mark.parametrize(
    ("without", "is_a_difference"),
    [
        ({"t > old point": Ending("pass")}, True),
        ({"t > old point": Ending("fail", ["S5.2"])}, True),
        ({"t > old point": Ending("fail", ["S5.1"]), "t > other": Ending("pass")}, False),
        ({"t > old point": Ending("pass"), "t": Ending("error")}, False),
        ({"t": Ending("unsupported"), "shared > part": Ending("pass")}, False),
    ],
)
def test_a_part_that_exists_only_with_the_bug(without, is_a_difference):
    with_bug = {"t > new point": Ending("fail", ["S5.1"])}
    assert bool(differences.differences("t", with_bug, {"t": without})) == is_a_difference


def test_a_worker_that_dies_is_an_error_and_is_not_run_again(toy, tmp_path):
    (tmp_path / "test_z.py").write_text("import os\ndef test_dies(): os._exit(1)")
    assert toy.search({}, {}, workers="1") is None
    assert toy.last.ended["test_z.py::test_dies"] == {"test_z.py::test_dies": Ending("error")}
