"""A mutant's patch: ``@ ANCHOR``, then ``- `` lines to find and ``+ `` lines to put there."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HUNK = re.compile(r"(?:@ (?P<anchor>.+)\n)?(?P<old>(?:- .*\n)+)(?P<new>(?:\+(?: .*)?\n)*)")


class BadMutant(Exception):
    """The mutant proves nothing: it no longer applies, or is broken beyond its one bug."""


class Hunk(NamedTuple):
    """One replacement. The anchor is the name of a definition in the code, or a file's path."""

    anchor: str
    old: str
    new: str

    @property
    def in_file(self) -> bool:
        """Whether the anchor is a path, so that the two sides are text and not code."""
        return "/" in self.anchor or self.anchor.endswith((".md", ".py"))


def hunks(patch: str) -> Iterator[Hunk]:
    """The hunks of a patch. One with no ``@`` line has the anchor of the one before."""
    anchor, position = "", 0
    while position < len(patch):
        match = _HUNK.match(patch, position)
        if not match or not (match["anchor"] or anchor):
            raise BadMutant(f"cannot read the patch from {patch[position:][:60]!r}")
        anchor = match["anchor"] or anchor
        yield Hunk(anchor, _unmarked(match["old"]), _unmarked(match["new"]))
        position = match.end()


def _unmarked(lines: str) -> str:
    return "\n".join(line[2:] for line in lines.splitlines())
