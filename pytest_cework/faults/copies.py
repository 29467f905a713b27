"""Whether a controller can tell a copy of its directories from the originals."""

from __future__ import annotations

import functools
import shutil

from pytest_cework.lab import Labs


@functools.cache
def are_noticed(labs: Labs) -> bool:
    """If so, the harness must give it none, or it would be blamed for a sound refusal."""
    with labs.open() as lab:
        lab.allow()
        unit = lab.controller.run().unit()
        if not all(step().ok for step in (unit.run.init, unit.prepare, unit.start, unit.wait)):
            return True
        for directory in (lab.repo.path, lab.sandbox.runs):
            original = directory.rename(lab.sandbox.tmp / directory.name)
            shutil.copytree(original, directory, symlinks=True)
        return not unit.integrate().ok
