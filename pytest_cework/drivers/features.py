"""The parts of the protocol that a controller may declare, or leave for later."""

from __future__ import annotations

FEATURES = {
    "verify-run": ("verify-run",),
    "checkpoint": ("checkpoint-plan",),
    "cleanup": ("reap", "cleanup"),
    "recovery": ("resume",),
    "fallback": ("claim-fallback", "complete-fallback"),
    "waves": ("--wave-id",),
    "prompts": ("--prompt-brief",),
    "routing": ("route", "dispatch", "run", "carrier", "receipt", "doctor", "skill", "schema"),
}
"""The verbs or flags of each. What a plain unit takes, and ``status``, belong to none."""
