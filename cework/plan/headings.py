"""The line that starts a unit: its id, and what people put around that."""

from __future__ import annotations

import re

from cework.plan.outline import BULLET, DASH

HEAD = re.compile(
    rf"""\s* (?:{BULLET})? (?: \[(?P<box>[ x])\] \s+ )? [*_]{{0,2}}
         (?: Unit\s+U? | U-? | (?P<in_brief>P) )
         0* (?P<number> \d{{1,6}}[a-z]? ) [*_]{{0,2}}
         (?P<mark> [.:)](?!\d) | \s+{DASH}+(?=\s) | \u2014 )?
         (?P<title> (?(mark) .* | (?:\s.*)? ) )     # with no mark, a space must end the id""",
    re.IGNORECASE | re.VERBOSE,
)

_TICKS = "\u2705\u2611\u2713\u2714"
_DOUBTS = "?\u23ed\u23f8\u26d4\u2717\u2718\u274c\u274e\u2753\U0001f5d1\U0001f6ab"  # crosses, stops
_DECORATED = re.compile(
    rf"""(?P<indent> \s* (?:{BULLET})? ) (?P<box> \[[ x]\]\s+ )? (?P<bold> [*_]{{0,2}} )
         (?P<before> (?: [^a-z~|>"\#{_DOUBTS}]
                       | (?:phase|stage|step|part|task|wave|milestone) \s \w{{1,3}} \b
                       | (?:new|todo|wip|done|completed?) \b
                     ){{0,30}}? )
         \b (?P<id> (?: Unit\s+U? | U[-\ ]? | P ) \d{{1,6}}[a-z]? ) \b
         (?P<closer> [*_]{{0,2}} [\])`]* ) (?P<rest> .* )""",
    re.IGNORECASE | re.VERBOSE,
)
_SAYS_DONE = re.compile(rf"[{_TICKS}]|done|complete", re.IGNORECASE)
_MARK = re.compile(rf"[*_]{{0,2}}(?:[.:](?!\d)|\s+{DASH}+\s|\u2014)")
_MORE_IDS = re.compile(r"\W*(?:and\s|to\s)?(?:U|Unit\s)\d", re.IGNORECASE)


def undecorated(text: str) -> str | None:
    """``[U4] Tax`` or ``Phase 2: U4. Tax`` as ``U4. Tax``. None if it may mean something else."""
    found = _DECORATED.fullmatch(text)
    if not found or HEAD.fullmatch(text) or _MORE_IDS.match(found["rest"]):
        return None
    before, rest = found["before"], found["rest"]
    if not _MARK.match(rest):
        if found["closer"].strip("*_"):
            rest = "." + rest
        elif re.search(r"\w", before):  # as in "Phase 2: U4 onwards"
            return None
    box = "[x] " if _SAYS_DONE.search(before) else found["box"] or ""
    unit_id = re.sub(r"(?i)^U ", "U", found["id"])
    return found["indent"] + box + found["bold"] + unit_id + rest
