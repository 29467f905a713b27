"""Runs that a released cework began are finished by this one. record.py stores them."""

import shutil
from pathlib import Path

import pytest

from ..everyday.world import World
from . import stored
from .record import RUN

RELEASES = sorted({file.parent for file in Path(__file__).parent.glob("*/*.yaml")})
STILL_TO_AUTHOR = {
    "pinned": ["U2"],
    "half_done": ["U2"],
    "failed": ["U1", "U2"],
    "killed_in_check": ["U2"],
    "finished": [],
}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def inherit(request, cework_lab):
    """Gives the world that a release left in the named scene."""
    world = World(cework_lab.sandbox)

    def inherit(scene):
        stored.restore(world, request.param / f"{scene}.yaml")
        return world

    yield inherit
    world.close()
    print("\n".join(world.transcript))


def succeed(world, line):
    result = world.type(line)
    assert result.status == 0, result
    return result.reply


def assert_complete(world):
    assert world.committed("U1.txt") == "first line\nU1\n"
    assert world.committed("U2.txt") == "U2\n"
    assert world.sh("git rev-list --count HEAD") == "3"
    assert world.sh("git status --porcelain") == ""
    [run] = succeed(world, "cework status")["runs"]
    assert run["run_id"] == "old"
    receipt = succeed(world, f"cework receipt {RUN}")
    assert receipt["status"] == "complete"
    assert receipt["changed_files"] == ["U1.txt", "U2.txt"]


@pytest.mark.parametrize("scene", STILL_TO_AUTHOR)
def test_the_same_command_finishes_the_run(inherit, scene):
    world = inherit(scene)
    result = world.run(verify="grep -q U1 U1.txt")
    assert result.status == 0, result
    assert world.authored == STILL_TO_AUTHOR[scene]
    assert_complete(world)
    assert world.sh("git for-each-ref refs/ce-work/") == ""


@pytest.mark.parametrize("scene", ["pinned", "half_done", "killed_in_check"])
def test_so_it_does_after_a_reboot_has_emptied_the_run_root(inherit, scene):
    world = inherit(scene)
    shutil.rmtree(world.sandbox.runs)
    result = world.run()
    assert result.status == 0, result
    assert world.authored == ["U2"]
    assert_complete(world)


@pytest.mark.parametrize("scene", [*STILL_TO_AUTHOR, "claimed"])
def test_status_and_receipt_answer_and_change_nothing(inherit, scene):
    world = inherit(scene)
    before = world.sh("git for-each-ref; git status --porcelain")
    assert "U1" in succeed(world, f"cework status {RUN}")["units"]
    receipt = succeed(world, f"cework receipt {RUN}")
    assert (receipt["status"] == "complete") == (scene == "finished")
    assert world.sh("git for-each-ref; git status --porcelain") == before


def test_a_host_integrates_a_pinned_result(inherit):
    world = inherit("pinned")
    reply = succeed(world, f"cework integrate {RUN} --unit-id U1 --commit-message One -- true")
    assert reply["canonical_commit"] == world.sh("git rev-parse HEAD")
    assert world.committed("U1.txt") == "first line\nU1\n"


def test_resume_rolls_back_the_killed_fold_in_and_saves_an_edit(inherit):
    world = inherit("killed_in_check")
    assert world.read("U1.txt") == "first line\nU1\n"
    world.sh("echo mine >> U1.txt")
    [ref] = succeed(world, f"cework resume {RUN}")["rescued"]
    assert world.committed("U1.txt", ref) == "first line\nU1\nmine\n"
    assert world.sh("git status --porcelain") == ""


def test_a_claimed_fallback_is_neither_granted_again_nor_lost(inherit):
    world = inherit("claimed")
    again = succeed(world, f"cework claim-fallback {RUN} --unit-id U1 --caller-mode headless")
    assert again["start_native"] is False
    world.sh("echo U1 >> U1.txt; git commit -qam One")
    evidence = f"--accepted-head HEAD --evidence-digest {'0' * 64} --summary passed"
    succeed(world, f"cework complete-fallback {RUN} --unit-id U1 {evidence}")
    result = world.run()
    assert result.status == 0, result
    assert world.authored == ["U2"]
    assert world.committed("U2.txt") == "U2\n"
    assert succeed(world, f"cework receipt {RUN}")["status"] == "complete"
