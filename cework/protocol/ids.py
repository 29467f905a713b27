"""The ids of runs, units, attempts and waves, which end up in paths and in ref names."""

from __future__ import annotations

import os
import re

from cework.protocol.errors import Refusal

DRAFTS = ".locks"
"""The one name in a run root that the peer's discovery passes over, and so no run's id."""


def safe_id(kind: str, value: str) -> str:
    # A dot takes three characters in a ref name, and a ref's file name is limited too.
    fits = len(value) + 2 * value.count(".") <= 250
    reserved = value == DRAFTS or not value.strip(".")
    if fits and not reserved and re.fullmatch(r"[A-Za-z0-9._-]{1,128}", value):
        return value
    reason = f"{kind} {value[:140]!r} is unsafe: use up to 128 letters, digits, dots, _ and -"
    raise Refusal("unsafe-id", reason)


def new_token() -> str:
    return os.urandom(8).hex()


def new_run_id() -> str:
    return f"run-{new_token()[:8]}"
