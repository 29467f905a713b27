"""The ways in which a check or a clause can end."""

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
