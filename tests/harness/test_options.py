"""Our options reach plain pytest wherever they are needed, and nowhere take a project's own."""

import json
import shlex
import sys

import pytest

from pytest_cework import jobs

REFERENCE = shlex.join([sys.executable, "-m", "cework"])
ONE_CHECK = "test_documents.py::test_references_are_bundled"
SUITE = jobs.folder("conformance")


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (["--controller-cmd", REFERENCE], REFERENCE),
        ([f"--controller-cmd={REFERENCE}", "--checkout", ".", "-n1"], REFERENCE),
        (["--controller", "reference", "--injector", "portable"], "reference"),
    ],
    ids=["command", "on-a-worker", "name"],
)
def test_a_users_test_gets_the_named_controller(pytester, options, name):
    pytester.makepyfile(
        test_mine=f"""
        def test_it(cework_controller):
            assert cework_controller.driver.name == {name!r}
            cework_controller.init()
        """
    )
    pytester.runpytest_subprocess(*options, "test_mine.py").assert_outcomes(passed=1)


def test_a_project_keeps_its_own_option_names(pytester):
    names = ["report", "seed", "base", "agent", "model", "controller", "checkout", "injector"]
    pytester.makeconftest(f"""
        def pytest_addoption(parser):
            for name in {names}:
                parser.addoption("--" + name)
    """)
    pytester.makepyfile(f"""
        def test_it(pytestconfig, cework_driver, cework_injector):
            assert {{pytestconfig.getoption(name) for name in {names}}} == {{"x"}}
            assert cework_driver.name == "true"
    """)
    theirs = [f"--{name}=x" for name in names]
    pytester.runpytest_subprocess(*theirs, "--controller-cmd=true").assert_outcomes(passed=1)


def test_naming_a_suite_in_an_option_does_not_load_it(pytester):
    pytester.makeconftest("def pytest_addoption(parser): parser.addoption('--report')")
    pytester.makepyfile("def test_it(): pass")
    pytester.runpytest_subprocess("--ignore", SUITE, "--report=x").assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("settings", "targets"),
    [
        ("testpaths = pytest_cework.conformance\naddopts = --pyargs", []),
        (f"testpaths = {SUITE}", []),
        (f"testpaths = {SUITE.parent}/conf*", []),
        ("addopts = --pyargs pytest_cework.conformance", []),
        ("", ["--pyargs", "pytest_cework.conformance.test_documents"]),
        ("", [SUITE / "test_documents.py"]),
    ],
    ids=["testpaths-module", "testpaths-folder", "testpaths-glob", "addopts", "module", "file"],
)
def test_the_suite_is_reached_in_any_of_pytests_ways(pytester, settings, targets):
    pytester.makeini(f"[pytest]\n{settings}")
    result = pytester.runpytest_subprocess(*targets, "--check", ONE_CHECK, "--report", "out")
    result.assert_outcomes(passed=1)
    report = json.loads((pytester.path / "out/report.json").read_text())
    assert report["checks"][ONE_CHECK]["outcome"] == "pass"


@pytest.mark.parametrize("job", ["conformance", "evals", "mutants"])
def test_testpaths_alone_reach_a_suite_and_other_targets_leave_it(pytester, job):
    pytester.makeini(f"[pytest]\ntestpaths = pytest_cework.{job}\naddopts = --pyargs")
    assert pytester.runpytest_subprocess("--collect-only", "-qq").ret == 0
    pytester.makepyfile(test_mine="def test_it(): pass")
    result = pytester.runpytest_subprocess("test_mine.py")
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line(f"{job.capitalize()}:*")
    assert result.ret == 0


def test_a_rerun_repeats_a_controller_from_the_settings(pytester):
    pytester.makeini(f"[pytest]\ntestpaths = {SUITE}\naddopts = --controller-cmd='{REFERENCE}'")
    pytester.runpytest_subprocess("--check", ONE_CHECK, "--report=out")
    report = json.loads((pytester.path / "out/report.json").read_text())
    assert f"--controller-cmd={REFERENCE}" in shlex.split(report["checks"][ONE_CHECK]["rerun"])
