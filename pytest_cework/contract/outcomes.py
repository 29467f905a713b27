"""The ways in which a check or a clause can end."""

from collections.abc import Sequence
from typing import Literal

import pytest

Outcome = Literal[
    "error",  # the harness broke
    "fail",
    "known-failure",
    "unsupported",  # the controller has no such surface
    "skip",  # this machine lacks something
    "unchecked",
    "pass",
    "judged-elsewhere",  # by named evals or matrix probes
]
"""Worst first: a clause takes the worst outcome among its checks."""


class Unsupported(pytest.skip.Exception):  # type: ignore[misc,name-defined]
    """Raise from a driver or a check when the controller has no such surface.

    To pytest this is a skip. A report tells the two apart, and in the core either fails the run.
    """


Gap = Literal["route", "feature", "verb", "flag"]
"""What a controller may lack, to the cost of many checks at once."""


class Lacking(Unsupported):
    """The controller has no such route, feature or verb. Every check of it says the same words."""

    def __init__(self, gap: Gap, reason: str) -> None:
        super().__init__(reason)
        self.gap = gap


class Misfit(AssertionError):
    """The controller does not know a flag that its driver gives to a verb."""


class Breach(AssertionError):
    """A failure that says which of a check's obligations were broken."""

    def __init__(self, seen: str, *obligations: str, script: Sequence[str] = ()) -> None:
        super().__init__(seen)
        self.obligations = obligations
        self.script = script
        """Steps that show it."""


class Unreached(AssertionError):
    """An earlier step failed. That is the finding, and nothing is known of what came after."""

    def __init__(self, step: str, failure: AssertionError) -> None:
        super().__init__(f"not reached, since {step} failed")
        self.step = step
        """The id under which the report has the failure."""
        self.failure = failure
