"""Choose an injector, survey a command's points, and strike at one."""

from pathlib import Path

from pytest_cework.faults import strace
from pytest_cework.faults.injection import Fault, Injection, Point
from pytest_cework.faults.portable import Portable

__all__ = ["Fault", "Injection", "Injector", "Point"]


class Injector:
    """``name`` is ``strace`` or ``portable``; by default, strace where it works."""

    def __init__(self, scratch: Path, name: str | None = None) -> None:
        self.name = name or ("strace" if strace.usable() else "portable")
        self._make = {"strace": strace.injection, "portable": Portable}[self.name]
        self._scratch = scratch

    def survey(self, fault: Fault) -> Injection:
        """A harmless injection that lists the ``points`` at which ``fault`` could strike."""
        return self._make(self._scratch, fault, None)

    def strike(self, fault: Fault, point: Point) -> Injection:
        """An injection in which ``fault`` strikes at ``point``."""
        return self._make(self._scratch, fault, point)
