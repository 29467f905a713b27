"""The one gate for a caller's restrictions, at every entrance (R42, AE21).

A known name must be enforced by the route. Free text is cooperative: the worker is told of it. A
near miss of a known name is refused, since its author believes that it is enforced.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import get_close_matches

from cework.protocol.errors import Refusal
from cework.routes.capability import RESTRICTIONS, Qualification


def cooperative(restrictions: Sequence[str]) -> list[str]:
    """Those that are free text."""
    texts = [text for text in restrictions if text not in RESTRICTIONS]
    for text in texts:
        if meant := _near_miss(text):
            reason = f"no restriction is called {text[:100]!r}; did you mean {meant}?"
            raise Refusal("bad-restriction", reason)
    return texts


def apply(found: Qualification, restrictions: Sequence[str]) -> Qualification:
    """A route's qualification, for a caller with these restrictions."""
    free = cooperative(restrictions)
    weak = [name for name in restrictions if name not in free and name not in found.enforced]
    if found.available and weak:
        return Qualification(False, f"it cannot enforce {', '.join(weak)}")
    return found


def _near_miss(text: str) -> str | None:
    words = re.findall(r"[a-z0-9]+", text.lower())
    slug = "-".join(words)
    close = get_close_matches(slug, RESTRICTIONS, 1, cutoff=0.75)
    if len(words) <= 4:  # a sentence that mentions one is no attempt at its name
        close += [name for name in RESTRICTIONS if name in slug or slug in name.split("-")[1:]]
    return close[0] if close else None
