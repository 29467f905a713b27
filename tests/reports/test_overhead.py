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
    ours = {f"pytest_cework{name}" for name in ("", ".plugin", ".options", ".jobs")}
    assert modules - bare_modules == ours
    assert calls <= bare_calls * 1.05
