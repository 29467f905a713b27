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
    "routing": (
        "route",
        "dispatch",
        "run",
        "carrier",
        "receipt",
        "doctor",
        "shield",
        "skill",
        "schema",
    ),
}
"""The verbs or flags of each. What a plain unit takes, and ``status``, belong to none."""


def feature_of(word: str) -> str | None:
    """The feature that a verb or a flag belongs to."""
    return next((name for name, words in FEATURES.items() if word in words), None)
