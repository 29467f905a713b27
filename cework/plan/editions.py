"""Which unit of an edited plan is which unit of the plan as it was."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from hashlib import sha256

from msgspec import Struct

from cework.plan.units import Plan


class Fingerprint(Struct, frozen=True):
    """A unit without its id, which an edit may change."""

    title: str
    body: str
    """A digest of the text under its heading, or nothing if there is none."""
    files: tuple[str, ...] = ()


Fingerprints = Mapping[str, Fingerprint]


def fingerprints(plan: Plan, redact: Callable[[str], str]) -> dict[str, Fingerprint]:
    found = {}
    for unit in plan.units.values():
        words = " ".join(unit.text.partition("\n")[2].split())
        body = sha256(words.encode()).hexdigest()[:16] if words else ""
        found[unit.id] = Fingerprint(redact(unit.title).casefold()[:200], body, unit.files[:10])
    return found


def match(old: Fingerprints, new: Fingerprints) -> dict[str, str]:
    """The new id of each old unit that is still there. Stronger evidence is used first."""
    matched: dict[str, str] = {}
    for is_alike in (Fingerprint.__eq__, _has_same_title, _has_same_body):
        _match_in_place(old, new, is_alike, matched)
        _match_renumbered(old, new, is_alike, matched)
    _match_in_place(old, new, _has_similar_title, matched)
    _match_in_place(old, new, _is_respelled, matched)
    return matched


def _may_be_rewritten(old: Fingerprint | None, new: Fingerprint) -> bool:
    """Whether two units that share only an id could be one: their files do not rule it out."""
    if old is None or not (old.files and new.files):
        return True
    return not set(old.files).isdisjoint(new.files)


def namesake(
    name: str, old: Fingerprints, new: Fingerprints, matched: Mapping[str, str]
) -> str | None:
    """The new unit that an old one could be, on however little evidence."""
    if name in matched:
        return matched[name]
    is_free = name in new and name not in matched.values()
    return name if is_free and _may_be_rewritten(old.get(name), new[name]) else None


def is_edition(old: Fingerprints, new: Fingerprints, matched: Mapping[str, str]) -> bool:
    """Whether enough is left for this to be the same plan, and not a new one in the same file.

    A title such as "Update the docs" is in many plans, so titles count only if all are left.
    """
    kept = [name for name in old.keys() & matched if old[name].body == new[matched[name]].body]
    return len(matched) >= len(old) or 2 * len(kept) >= len(old)


_Likeness = Callable[[Fingerprint, Fingerprint], bool]


def _match_in_place(
    old: Fingerprints, new: Fingerprints, is_alike: _Likeness, matched: dict[str, str]
) -> None:
    for name in old.keys() & new.keys() - matched.keys() - set(matched.values()):
        if is_alike(old[name], new[name]):
            matched[name] = name


def _match_renumbered(
    old: Fingerprints, new: Fingerprints, is_alike: _Likeness, matched: dict[str, str]
) -> None:
    free = new.keys() - set(matched.values())
    for name in [name for name in old if name not in matched]:
        alike = [other for other in free if is_alike(old[name], new[other])]
        if len(alike) == 1:
            matched[name] = alike[0]
            free.remove(alike[0])


def _has_same_title(one: Fingerprint, other: Fingerprint) -> bool:
    return one.title == other.title


def _has_same_body(one: Fingerprint, other: Fingerprint) -> bool:
    return bool(one.body) and one.body == other.body


def _has_similar_title(one: Fingerprint, other: Fingerprint) -> bool:
    return SequenceMatcher(None, one.title, other.title).ratio() >= 0.8


def _is_respelled(one: Fingerprint, other: Fingerprint) -> bool:
    """In a short title, one letter is a large part of the whole."""
    old, new = one.title.split(), other.title.split()
    if not one.files or one.files != other.files or len(old) != len(new):
        return False
    return all(SequenceMatcher(None, a, b).ratio() > 0.6 for a, b in zip(old, new, strict=True))
