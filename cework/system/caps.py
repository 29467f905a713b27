"""How long a worker, a check or a hook may take (R43)."""

from __future__ import annotations

import contextlib
import os

from cework.protocol.errors import Refusal

HARD_CAP = 7200
IDLE_CAP = 600


def hard_cap() -> float:
    return _seconds("CE_PEER_HARD_SECS", HARD_CAP)


def idle_cap() -> float | None:
    return _seconds("CE_PEER_IDLE_SECS", IDLE_CAP, zero_disables=True) or None


def _seconds(variable: str, default: int, *, zero_disables: bool = False) -> float:
    text = os.environ.get(variable) or str(default)
    with contextlib.suppress(ValueError):
        seconds = float(text)
        if 0 < seconds < 1e9 or (zero_disables and seconds == 0):
            return seconds
    raise Refusal("bad-cap", f"{variable} must be a positive number of seconds, not {text!r}")


def require_sound() -> None:
    """Refuse a bad value now, and not in a job that has already been detached."""
    hard_cap()
    idle_cap()
