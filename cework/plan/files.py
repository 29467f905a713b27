"""The files, folders and globs that a Files field lists, without the remarks around them."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterator

from cework.plan.units import Line

_LINK = re.compile(r"\[([^][]+)\]\([^()]*\)")
_TOKEN = re.compile(
    r"""  `(?P<quoted> [^`]+ )`
        | (?P<more> \( (?:and[ ]|or[ ]|plus[ ]|e\.g\.) )
        | (?P<open> \( )
        | (?P<close> \) )
        | (?P<semicolon> ; )
        | (?P<dash> [ \t][\u2013\u2014]\s (?!`) )    # before a backtick it introduces paths
        | (?P<word> [^\s`(),;]+ )""",
    re.VERBOSE,
)
_PLACE_IN_FILE = re.compile(r"(?::|#L)\d[-\d,:L]*$|::.*")  # a.py:10-20, a.py#L3, a.py::test
_FROM_THE_TOP = re.compile(r"^\.?/")
_PLACEHOLDER = re.compile(r"<[^<>]*>")
_CHOICES = re.compile(r"(?P<before>[^{]*)\{(?P<choices>[^{}]*,[^{}]*)\}(?P<after>.*)")
_PATH = re.compile(
    r"""  .*/ | .*/\*+                                # a folder
        | (?!e\.g$|i\.e$) .*[\w*}\]] \.[a-z]\w*       # a name with an extension
        | \.\w.*                                      # .gitignore
        | [A-Z]\w+file                                # Makefile""",
    re.VERBOSE,
)
# Backticks vouch for more: one name, or anything unspaced with a dot or a slash inside.
_QUOTED_PATH = re.compile(r"[^\W\d][\w-]*|\S*[\w*][./]\S+")


class _Aside(enum.Enum):
    BRACKETS = enum.auto()  # "(calls `helper`)"
    DASH = enum.auto()  # a remark that runs to the next semicolon
    MORE_FILES = enum.auto()  # "(and `b.py`)", which is no remark


def paths(field: list[Line]) -> tuple[str, ...]:
    found = [path for line in field for path in _paths_in(_LINK.sub(r"\1", line.text))]
    return tuple(dict.fromkeys(found))


def _paths_in(text: str) -> Iterator[str]:
    # "bin/tool" is a path where it stands alone, and "and/or" in a sentence is not.
    alone = {part.strip("-*\u2022. ") for part in re.split("[,;:]", text) if "/" in part}
    alone -= {"n/a", "N/A"}
    for token in _outside_remarks(text):
        if token["quoted"]:
            path = _tidy(token["quoted"])
            is_vouched_for = bool(_QUOTED_PATH.fullmatch(path))
        else:
            path = _tidy(token["word"].strip("\"'\u201c\u201d").rstrip(".:"))
            is_vouched_for = path in alone
        if not path.startswith("-") and (is_vouched_for or _PATH.fullmatch(path)):
            yield from _expand_choices(path)


def _outside_remarks(text: str) -> Iterator[re.Match[str]]:
    asides: list[_Aside] = []
    for token in _TOKEN.finditer(text):
        if token.lastgroup not in ("quoted", "word"):
            _follow(asides, token.lastgroup)
        elif not asides or asides[-1] is _Aside.MORE_FILES:
            yield token


def _follow(asides: list[_Aside], mark: str | None) -> None:
    """Open or close an aside at a punctuation mark."""
    if not asides:
        opened = {"open": _Aside.BRACKETS, "more": _Aside.MORE_FILES, "dash": _Aside.DASH}
        if mark in opened:
            asides.append(opened[mark])
    elif mark in ("open", "more"):
        asides.append(_Aside.BRACKETS)
    elif mark == ("semicolon" if asides[-1] is _Aside.DASH else "close"):
        asides.pop()


def _tidy(path: str) -> str:
    path = _PLACE_IN_FILE.sub("", path.replace("\\", "/"))
    path = _FROM_THE_TOP.sub("", path)
    return _PLACEHOLDER.sub("*", path.strip())


def _expand_choices(path: str) -> list[str]:
    found = _CHOICES.fullmatch(path)
    if not found:
        return [path]
    return [found["before"] + each.strip() + found["after"] for each in found["choices"].split(",")]
