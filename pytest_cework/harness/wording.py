"""The free text that a host supplies where a test gives none."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    """Assign another to ``lab.wording`` to change what later verbs are given."""

    packet: str = "Change the sample."
    after_message: str = ""
    """Follows ``Implement <unit id>`` in a commit message."""
    unit_summary: str | None = None
    run_summary: str | None = None
    fallback_summary: str = "Implemented natively."
    binding_source: str = "current-turn"
    sanction_source: str = "current-turn"
    exposed_material: tuple[str, ...] = ("unit packet", "repository contents")
