"""Whether a controller can tell a directory that a rewind has made again from the original."""

from __future__ import annotations

import functools

from pytest_cework.faults.rewind import Saved
from pytest_cework.lab import Labs


@functools.cache
def are_noticed(labs: Labs) -> bool:
    """If so, the harness must give it none, or it would be blamed for a sound refusal."""
    with labs.open() as lab, labs.open() as spare:
        lab.allow()
        unit = lab.controller.run().unit()
        if not all(step().ok for step in (unit.run.init, unit.prepare, unit.start)):
            return True
        saved = Saved.when_idle(lab, spare.sandbox.tmp)
        for _ in range(2):
            if not (unit.wait().ok and unit.integrate().ok):
                return True
            saved.restore()
        return False
