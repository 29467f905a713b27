"""A verb's durable effects, named for what they are, so that a crash point keeps its name.

System calls differ from run to run in their number and their ids. The effects do not.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence

from pytest_cework.faults.injection import Point

_ACTIONS = {
    "saves": ("rename", "renameat", "renameat2", "link", "linkat"),
    "creates": ("open", "openat"),
    "removes": ("unlink", "unlinkat", "remove"),
}
_ARGUMENT = re.compile(r'(?:\d+<(?P<folder>[^>]*)>, )?"(?P<name>[^"]*)"')
_WRITE = re.compile(r"write\(\d+<(?P<path>[^>]*)>")
_SCRATCH = re.compile(r"/objects/|^tmp/|/\.[^/]*$|\.(new|tmp)$")
_GITS_NOTES = re.compile(r"(^|/)\.git/(logs/.*|(ORIG_HEAD|AUTO_MERGE|\w+_(EDIT)?MSG)(\.lock)?)$")
_GITS_OWN = re.compile(r"(?:^|/)\.git/(?P<name>index|HEAD|packed-refs|refs/.*?)(?P<lock>\.lock)?$")
_TOKEN = re.compile(r"[0-9a-f]{8,}|\d+")


class Effects:
    """Tells what a point's call does that lasts. ``files`` are the names of the working files."""

    def __init__(self, root: str, files: Collection[str]) -> None:
        self._root = f"{root}/"
        self._files = {".git", *map(os.path.basename, files)}

    def __call__(self, what: str) -> str | None:
        call, path = _parsed(what.replace(self._root, ""))
        if call == "git":  # The portable injector sees no further into git than that.
            return f"runs git {path}"
        if written := _WRITE.match(what.replace(self._root, "")):
            return self._of_a_write(written["path"])
        action = next((name for name, calls in _ACTIONS.items() if call in calls), None)
        if action is None or "AT_REMOVEDIR" in what or _GITS_NOTES.search(path):
            return None
        if ".git/worktrees/" in path:
            return f"{'removes' if action == 'removes' else 'writes'} a worktree's records"
        if os.path.basename(path) in self._files:
            return "changes working files"
        if own := _GITS_OWN.search(path):
            return _of_git(action, own["name"], is_lock=bool(own["lock"]))
        return _of_state(action, path, what)

    def _of_a_write(self, path: str) -> str | None:
        """A file of the run's that is made in place is first there, and only then whole."""
        if not path.startswith("runs/") or os.path.basename(path) in self._files:
            return None
        is_state = not _SCRATCH.search(path) and not path.endswith(".log")
        return f"fills {_kind_of(path)}" if is_state else None


def _parsed(what: str) -> tuple[str, str]:
    """The call and the last path that it names; or ``git`` and the subcommand."""
    if traced := re.match(r"(\w+)\(", what):
        paths = [os.path.join(m["folder"] or "", m["name"]) for m in _ARGUMENT.finditer(what)]
        return traced[1], paths[-1] if paths else ""
    if audited := re.match(r"(?:os\.)?(open|(?<=os\.)\w+) (.*)", what):
        call, path = audited.groups()
        return call, path.removesuffix(".new") if call == "rename" else path
    words = re.sub(r"(^| )-[cC] \S+", "", what).split()[1:]
    return "git", next((word for word in words if not word.startswith("-")), "")


def _of_git(action: str, name: str, *, is_lock: bool) -> str | None:
    if name.startswith("refs/"):
        name = "the branch" if name.startswith("refs/heads/") else "a private ref"
    if not is_lock:
        return f"{action} {name}"
    return f"has git lock {name}" if action == "creates" else None


def _of_state(action: str, path: str, what: str) -> str | None:
    where = " in .git" if ".git/" in path else ""
    if action == "creates" and path.endswith(".log"):
        return "opens a log"
    if _SCRATCH.search(path) and "(" in what:
        return None
    if action == "removes":
        folder = ".git" if where else _kind_of(os.path.dirname(path))
        return f"removes records in {folder}"  # in whatever order the file system lists them
    if action == "creates" and "O_EXCL" not in what:
        return None
    return f"{action} {_kind_of(path)}{where}"


def _kind_of(path: str) -> str:
    return _TOKEN.sub("N", os.path.basename(path))


def choose(points: Sequence[Point], effect_of: Effects) -> list[Point]:
    """A point after each effect, and one inside each that takes several calls.

    State that is saved again and again is told apart by the last other effect before it.
    """
    effects = [effect_of(point.what) for point in points]
    totals, seen, names = Counter(effects), Counter[str](), Counter[str]()
    chosen, since = [], ""
    for point, effect in zip(points, effects, strict=True):
        if effect is None:
            continue
        seen[effect] += 1
        if effect.startswith("saves") and effect != "saves index" and totals[effect] > 1:
            name = f"after it {effect}{since}"
        elif name := _first_or_last(effect, seen[effect], totals[effect]):
            if not effect.endswith("index"):  # Git may refresh that, or not, at any time.
                since = f", since it {effect}"
        else:
            continue
        names[name] += 1
        again = f" ({names[name]})" if names[name] > 1 else ""
        chosen.append(point._replace(name=name + again, effect=effect, occurrence=seen[effect]))
    return chosen


def _first_or_last(effect: str, number: int, total: int) -> str:
    if total == 1 or effect.startswith("has git lock"):
        return f"after it {effect}" if number == 1 else ""
    return {1: f"after it first {effect}", total: f"after it last {effect}"}.get(number, "")


def with_every_call(points: Sequence[Point], landmarks: Sequence[Point]) -> list[Point]:
    """All the points, each named by how far past a landmark it lies."""
    by_place = {(each.number, each.call, each.nth): each for each in landmarks}
    named, last, distance = [], "after it begins", 0
    for point in points:
        distance += 1
        if landmark := by_place.get((point.number, point.call, point.nth)):
            last, distance = landmark.name, 0
        named.append(landmark or point._replace(name=f"{last}, +{distance}"))
    return named
