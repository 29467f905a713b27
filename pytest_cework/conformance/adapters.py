"""What the checks of the six routes have in common."""

from __future__ import annotations

from collections.abc import Iterable

import pytest

from pytest_cework import Reply

CLIS = {
    "codex": "codex",
    "claude": "claude",
    "grok-cli": "grok",
    "cursor": "cursor-agent",
    "composer": "cursor-agent",
    "grok-cursor": "cursor-agent",
}
PINS = dict.fromkeys(CLIS) | {
    "codex": "gpt-5.4",
    "claude": "claude-sonnet-5-6",
    "grok-cli": "grok-4.5",
}
"""Models that no CLI picks by default. The Cursor routes are told apart by having no pin."""


def some_of(variants: Iterable[str], *usual: str) -> list[object]:
    """Parameters of which only the *usual* ones run without ``--deep``."""
    return [pytest.param(v, marks=() if v in usual else pytest.mark.deep) for v in variants]


def served(status: Reply) -> tuple[str, str]:
    """The served model and the standing of that claim, as a unit's ``status`` gives them."""
    names = status.values("actual_model") + status.values("model_actual")
    standings = status.values("model_receipt_status")
    return str((names or ["unverified"])[-1]), str((standings or ["unverified"])[-1])
