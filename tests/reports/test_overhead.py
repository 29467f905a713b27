"""What the installed plugin costs a project that does not use it."""

import json
import sys

COUNT = """
import cProfile, json, pstats, sys
with cProfile.Profile() as profile:
    import pytest
    assert pytest.main(sys.argv[1:]) == 0
print(json.dumps([pstats.Stats(profile).total_calls, list(sys.modules)]))
"""


def test_an_unrelated_run_does_at_most_5_percent_more(pytester, monkeypatch):
    """Function calls stand in for time, since the load of the machine does not change them."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    pytester.makepyfile("def test_it(): pass")

    def cost(*options):
        calls, modules = json.loads(
            pytester.run(sys.executable, "-c", COUNT, *options).outlines[-1]
        )
        return calls, set(modules)

    cost()  # Fills the bytecode caches.
    (calls, modules), (bare_calls, bare_modules) = cost(), cost("-p", "no:cework")
    assert modules - bare_modules == {"pytest_cework", "pytest_cework.plugin", "pytest_cework.jobs"}
    assert calls <= bare_calls * 1.05


def test_a_project_keeps_its_own_option_names(pytester):
    pytester.makeconftest("""
        def pytest_addoption(parser):
            for name in ("--report", "--seed", "--base", "--agent", "--model"):
                parser.addoption(name)
    """)
    pytester.makepyfile("def test_it(pytestconfig): assert pytestconfig.option.seed == 'x'")
    assert pytester.runpytest_subprocess("--seed=x").ret == 0
