"""Store runs as a released cework leaves them, for later versions to finish.

python -m tests.upgrade.record PATH/TO/bin/cework tests/upgrade/VERSION
"""

import argparse
import os
import signal
import tempfile
from pathlib import Path

from pytest_cework import Sandbox
from pytest_cework.harness.sandbox import path_without_agents

from ..everyday.world import World, command, unit
from . import stored

FILES = {
    "plan.md": unit("U1", "U1.txt") + unit("U2", "U2.txt", needs="U1"),
    "U1.txt": "first line\n",
}
RUN = "--run-id=old"


def expect(status, result):
    assert result.status == status, result


def dispatch(world):
    expect(0, world.type(f"cework dispatch {RUN} --plan plan.md --host claude --use codex"))
    return world.type(f"cework wait {RUN} --max-secs 60")


def pinned(world):
    """U1's worker has finished, and its result awaits the host."""
    expect(0, dispatch(world))


def half_done(world):
    """U1 is committed, and U2 has not begun."""
    pinned(world)
    expect(0, world.type(f"cework integrate {RUN} --unit-id U1 --commit-message One -- true"))


def failed(world):
    """U1's worker crashed, and its workspace is kept."""
    world.worker = "echo half >> U1.txt; exit 1"
    expect(1, world.run(RUN))


def killed_in_check(world):
    """U1's change is in the checkout, with the journal that undoes it."""
    world.start(command(RUN, verify="gate"))
    world.reach("check")
    expect(128 + signal.SIGKILL, world.interrupt(signal.SIGKILL))


def claimed(world):
    """U1's worker crashed, and the host has leave to do the unit itself."""
    world.worker = "exit 1"
    expect(1, dispatch(world))
    expect(0, world.type(f"cework claim-fallback {RUN} --unit-id U1 --caller-mode headless"))


def finished(world):
    """Both units are committed, and the plan is verified."""
    expect(0, world.run(RUN))


def record(scene, executable, folder):
    with tempfile.TemporaryDirectory() as scratch:
        sandbox = Sandbox(Path(scratch, "world"), path_without_agents(Path(scratch, "path")))
        os.symlink(executable.absolute(), sandbox.bin / "cework")
        world = World(sandbox)
        try:
            world.seed(FILES)
            scene(world)
            world.settle()
            stored.save(world, folder / f"{scene.__name__}.yaml")
        finally:
            world.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("executable", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    for scene in (pinned, half_done, failed, killed_in_check, claimed, finished):
        record(scene, args.executable, args.folder)


if __name__ == "__main__":
    main()
