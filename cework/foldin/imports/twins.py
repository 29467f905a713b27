"""Whether a path lies in another checkout of our project, and which path of ours matches it."""

from __future__ import annotations

import functools
import glob
import os
import re
from pathlib import Path

_INSTALLED = {"site-packages", "dist-packages", "node_modules", "__pypackages__"}
_IN_EVERY_PROJECT = re.compile(
    r"(?:tests?|docs?|examples?|scripts|tools|setup|conftest|noxfile|tasks|manage)(?:\.|$)"
)
_MODULE_FILE = re.compile(r"(?!__)(\w+)(?:\.py|(?:\.[\w-]+)?\.so)")
_PROJECT_NAME = {
    "pyproject.toml": r"""^\[(?:project|tool\.poetry)\]\n(?:(?!\[).*\n)*?name *= *["']([^"']+)""",
    "setup.cfg": r"^name *= *(\S+)",
    "setup.py": r"""\bname *= *["']([^"']+)""",
    "package.json": r'"name" *: *"([^"]+)',
}


class Twins:
    def __init__(self, top: Path) -> None:
        self.top = top
        self._common_dir = _common_dir(top)
        self._name = functools.cache(_project_name)

    def holds(self, path: Path) -> bool:
        """Whether ``path`` is part of our own sources."""
        path = Path(os.path.realpath(path))
        return not _is_installed(path) and _roots_of(path)[-1] == self.top

    def ours(self, path: Path) -> Path | None:
        """Our counterpart of ``path``, if it is in another worktree, a clone or a copy."""
        path = Path(os.path.realpath(path))
        if not os.path.exists(path) or _is_installed(path):
            return None
        roots = _roots_of(path)
        if roots[-1] == self.top:
            return None
        common_dir = _common_dir(roots[-1])
        if common_dir == self._common_dir:
            return self.top / path.relative_to(roots[-1])
        if common_dir.is_relative_to(self._common_dir):  # a submodule
            return None
        for root in reversed(roots):
            if self._is_copy(root, path):
                return self.top / path.relative_to(root)
        return None

    def _is_copy(self, root: Path, path: Path) -> bool:
        """Judged by the project's name nearest to ``path`` or, lacking one, by its modules."""
        inside = path.relative_to(root)
        for folder in [inside, *inside.parents]:
            our_name = self._name(self.top / folder)
            their_name = our_name and _project_name(root / folder)
            if their_name:
                return their_name == our_name
        if not os.path.isdir(self.top / inside):
            return False
        modules = {name for name in modules_in(path) if not _IN_EVERY_PROJECT.match(name)}
        return 2 * len(modules & modules_in(self.top / inside)) > len(modules)


def _is_installed(path: Path) -> bool:
    """Whether a path holds what a package manager put there, rather than sources."""
    if _INSTALLED.intersection(path.parts) or glob.glob("*.dist-info", root_dir=path):
        return True
    return any(os.path.exists(folder / "pyvenv.cfg") for folder in _roots_of(path)[:-1])


def _roots_of(path: Path) -> list[Path]:
    """A path and the folders above it, up to the top of its checkout if it is in one."""
    roots = []
    for folder in [path, *path.parents]:
        roots.append(folder)
        if os.path.exists(folder / ".git"):
            break
    return roots


def _common_dir(top: Path) -> Path:
    """As ``git rev-parse --git-common-dir`` says, from the two files that define it."""
    link = text_of(top / ".git").removeprefix("gitdir: ").rstrip("\n")
    git_dir = top / (link or ".git")
    return Path(os.path.realpath(git_dir / text_of(git_dir / "commondir").rstrip("\n")))


def _project_name(folder: Path) -> str:
    for manifest, pattern in _PROJECT_NAME.items():
        found = re.search(pattern, text_of(folder / manifest), re.MULTILINE)
        if found:
            return found[1]
    return ""


def modules_in(folder: Path, depth: int = 3) -> set[str]:
    """The dotted names of a folder's modules and packages, through namespace packages too."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return set()
    found = set()
    for entry in entries:
        module = _MODULE_FILE.fullmatch(entry.name)
        if module:
            found.add(module[1])
        elif entry.name.isidentifier() and entry.name not in _INSTALLED:
            if os.path.exists(f"{entry.path}/__init__.py"):
                found.add(entry.name)
            elif depth > 1:
                inner = modules_in(folder / entry.name, depth - 1)
                found.update(f"{entry.name}.{name}" for name in inner)
    return found


def text_of(path: Path) -> str:
    """A regular file's text, or nothing."""
    try:
        return path.read_text("utf-8-sig", "surrogateescape") if path.is_file() else ""
    except OSError:
        return ""
