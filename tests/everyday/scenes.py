"""The plans, the scenes and the assertions that the tests of single situations share."""

import textwrap
from pathlib import Path

from .oracles import files_under, judge_stop
from .world import command, unit

ONE = unit("U1", "U1.txt")
CHAIN = ONE + unit("U2", "U2.txt", needs="U1")
WAVE = ONE + unit("U2", "U2.txt")
WORK = 'echo "$UNIT" >> "$UNIT.txt"'


def seed(world, plan=ONE, **files):
    """A repository with a plan, the file of its first unit, and a file of the user's."""
    usual = {"plan.md": plan, "U1.txt": "first\n", "notes.txt": "notes\n"}
    world.seed(usual | files)


def hold_check(world, then="true"):
    """Begin a run, and return with its first unit's check at a gate. Later checks pass it by."""
    world.start(command(verify=f"if grep -q U1 U1.txt; then gate; fi; {then}"))
    return world.reach("check")


def hold_worker(world, name="U1"):
    world.start(command())
    return world.reach("worker", name)


def customize_python(world, code):
    """Have every Python that the user starts run *code* first."""
    folder = world.sandbox.root / "site"
    world.write(folder / "sitecustomize.py", textwrap.dedent(code))
    world.env["PYTHONPATH"] = str(folder)


def assert_stopped(world, result):
    assert result.status != 0, f"expected a stop; saw:\n{result}"
    judge_stop(world, result)


def assert_finished(world, result, *units):
    """The run succeeded, HEAD has the work of each of *units* once, and nothing is left over."""
    assert result.status == 0, f"expected success; saw:\n{result}"
    for name in units:
        lines = world.committed(f"{name}.txt").splitlines()
        assert lines.count(name) == 1, f"expected {name}'s work once; saw {lines}"
    dirt = world.sh("git status --porcelain")
    assert not dirt, f"expected a clean checkout; saw:\n{dirt}"


def assert_findable(world, text, path, *results):
    """*text* is in the checkout's *path*, or in a ref or a place that one of *results* names."""
    found = [world.read(path)]
    for result in results:
        found += [world.committed(path, ref) for ref in result.refs]
        for place in map(Path, result.paths):
            found += [world.read(file) for file in (place, *place.glob(f"**/{path}"))]
    assert text in "".join(found), f"{text!r} is not in {path}, nor in any place named"


def workspace_named(world, result):
    found = [Path(path) for path in result.paths if Path(path, ".git").is_file()]
    assert found, f"expected a workspace to be named; saw:\n{result}"
    return world.sandbox.inside(found[0])


def everything_stored(world):
    """The text of the run root, and of all that Git holds."""
    files = b"\n".join(files_under(world.sandbox.runs).values()).decode(errors="replace")
    return files + world.sh("git cat-file --batch --batch-all-objects")
