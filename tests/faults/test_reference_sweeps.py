"""Sweeps of what only the reference promises, so that the conformance suite cannot ask for it."""

from dataclasses import replace

import pytest

from pytest_cework.faults.host import StoryHost
from pytest_cework.faults.injector import Fault
from pytest_cework.faults.sweep import STORIES, Story, Sweep

pytestmark = pytest.mark.slow

MINE = b"typed after the crash\n"


@pytest.fixture
def sweep(cework_lab, cework_injector, tmp_path):
    sweep = Sweep(cework_lab, cework_injector, tmp_path, exactly=False)
    yield sweep
    cework_lab.sandbox.kill_all()


def converges(sweep, story, *, every):
    fresh = sweep.lead_up(story)
    points = sweep.survey(story, fresh, Fault.KILL, every=every)
    for point in points:
        sweep.converge(story, sweep.strike(story, fresh, Fault.KILL, point))
    assert len(points) >= 5


def test_a_kill_during_a_rescue_loses_no_edit(sweep):
    def edit(host):
        host.repo.write("src/app.py", MINE)

    def find_the_edit(host):
        refs = host.lab.controller.replies[-1]["rescued"]
        assert MINE in [host.repo.git_bytes("show", f"{ref}:src/app.py") for ref in refs]

    before = [*STORIES["resume"].before, edit]
    story = Story(before, StoryHost.resume, [find_the_edit, StoryHost.cleanup], committed=False)
    converges(sweep, story, every=False)


def test_a_kill_while_a_run_is_forgotten_leaves_nothing_for_good(sweep, monkeypatch):
    def forget(host):
        reply = host.run.call("cleanup")
        assert reply.ok or reply["code"] == "unknown-run", reply

    def find_nothing(host):
        places = host.lab.sandbox.runs, host.repo / ".git/cework/runs"
        assert [path for place in places for path in place.rglob("*") if path.is_file()] == []

    monkeypatch.setattr(StoryHost, "recover", lambda host: None)  # There may be no run to resume.
    converges(sweep, Story(STORIES["verify-run"].before, forget, [find_nothing]), every=True)


def integrate_again(host):
    host.unit.integrate().expect("UNIT_COMMITTED")


def complete_again(host):
    host.unit.complete_fallback().expect("FALLBACK_COMPLETED")


def wait_without_reaping(host):
    host.unit.wait().expect("INTEGRATION_PENDING", "BLOCKED")


@pytest.mark.parametrize(
    ("verb", "step"),
    [
        ("integrate", integrate_again),
        ("complete-fallback", complete_again),
        ("start", wait_without_reaping),
    ],
)
def test_after_a_kill_the_host_needs_no_special_care(sweep, verb, step):
    """The contract lets a controller refuse a repeat, or wait for `reap`. Ours does neither."""
    story = replace(STORIES[verb], after=[step, *STORIES[verb].after])
    fresh = sweep.lead_up(story)
    points = sweep.survey(story, fresh, Fault.KILL, every=False)
    if verb == "integrate":  # Before the commit, the story's own `integrate` is the repeat.
        effects = [point.effect for point in points]
        points = points[effects.index("saves the branch") :]
    assert points
    for point in points:
        sweep.converge(story, sweep.strike(story, fresh, Fault.KILL, point))
