"""Choose an injector, survey a command's points, and strike at one."""

from pathlib import Path

from pytest_cework.faults import strace
from pytest_cework.faults.portable import Portable
from pytest_cework.faults.trial import Fault, Point, Trial

__all__ = ["Fault", "Injector", "Point", "Trial"]


class Injector:
    """Makes trials. ``name`` is ``strace`` or ``portable``; by default, strace where it works."""

    def __init__(self, scratch: Path, name: str | None = None) -> None:
        self.name = name or ("strace" if strace.usable() else "portable")
        self._make = {"strace": strace.trial, "portable": Portable}[self.name]
        self._scratch = scratch

    def survey(self, fault: Fault) -> Trial:
        """A trial that does no harm and lists the ``points`` at which ``fault`` could strike."""
        return self._make(self._scratch, fault, None)

    def strike(self, fault: Fault, point: Point) -> Trial:
        """A trial in which ``fault`` strikes at ``point``."""
        return self._make(self._scratch, fault, point)
