"""The files that the programs on the user's PATH need in order to run."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

from cework.routes.files import children

_BESIDE_PROGRAMS = ("include", "lib", "lib64", "libexec", "share")
_MARKS_AN_ENVIRONMENT = ("conda-meta", "pyvenv.cfg")
_MARKS_A_MANAGER = ("Cellar", "shims")
_MARKS_A_KIT = ("codex-package.json", "go.env", "lib/modules")
"""Of Codex, Go and Java."""
_PACKAGE_STORES = (
    ".cargo/git",
    ".cargo/registry",
    ".gem/ruby",
    ".local/lib",
    ".m2/repository",
    ".npm/_npx",
    ".rustup",
    ".volta/tools",
    "go/pkg/mod",
)
"""Under HOME. Toolchains keep downloaded code there, and no login."""
_SHARED_BY_ALL_PROGRAMS = (".cache", ".config", ".local", ".local/share", ".local/state")
_SECRET_FILE = (
    r"(?i)\.env(rc|\..+)?|.+\.env|(.*[._-])?(credentials?|secrets?|tokens?)(\.(toml|json|ya?ml))?"
    r"|\.?(npmrc|netrc|pypirc|condarc|yarnrc.*)|pip\.conf|uv\.toml|auth\.json|id_\w+|.+\.key"
)
_NAMED_PATH = r"""(\$HOME|\$\{HOME\}|~)?(/[^\s"'`;:|&()<>$\0]+)"""


class Toolchains:
    """Collects in ``paths`` what to open. HOME and the working trees are never opened whole."""

    def __init__(self, home: Path, trees: Collection[Path], system: Collection[Path]) -> None:
        self.home = home.resolve()
        self.trees = trees
        self._system = tuple(f"{folder}/" for folder in system)
        self._private = tuple(f"{folder}/" for folder in (self.home, *trees))
        self.paths = {self.home / store for store in _PACKAGE_STORES}
        self._seen: set[Path] = set()

    def add_search_path(self, folders: list[Path]) -> None:
        for folder in {Path(os.path.realpath(folder)) for folder in folders}:
            if self._holds_only_tools(folder):
                self._open(folder)
                self._open_installation(folder)
            if self._is_open_to_all(folder):
                programs = self._links_out_of_the_system(folder)
            else:
                programs = children(folder)
            for program in programs:
                self.add_program(program)

    def add_program(self, program: Path) -> None:
        """Open a program, its installation, and the programs that it hands over to."""
        if program in self._seen or not _is_program(program):
            return
        self._seen.add(program)
        real = Path(os.path.realpath(program))
        if os.path.islink(program):
            # A virtual environment's interpreter is a link, and its libraries lie beside the link.
            self._open_installation(program.parent)
            self.add_program(Path(os.path.normpath(program.parent / os.readlink(program))))
        if self._is_open_to_all(real):
            return
        self._open(real)
        self._open_installation(real.parent)
        self._open_aliases(program)
        for named in self._named_in_script(real):
            self.add_program(named)

    def secrets(self) -> list[Path]:
        """The files at the top of an opened folder whose names say that they are secret."""
        folders = self.paths | {path / "etc" for path in self.paths}
        files = (file for folder in folders for file in children(folder))
        named = (file for file in files if re.fullmatch(_SECRET_FILE, file.name))
        return [file for file in named if file.is_file() and not _is_tool(file)]

    def _links_out_of_the_system(self, folder: Path) -> list[Path]:
        links = [entry for entry in children(folder) if os.path.islink(entry)]
        return [link for link in links if not self._is_open_to_all(os.path.realpath(link))]

    def _open(self, path: Path) -> None:
        if not self._is_open_to_all(path):
            self.paths.add(path)

    def _open_installation(self, folder: Path) -> None:
        """Open what belongs to the programs in ``folder``."""
        folder = Path(os.path.realpath(folder))
        if "node_modules" in folder.parts:
            self._open(Path(*folder.parts[: folder.parts.index("node_modules") + 1]))
            return
        prefix = folder.parent
        if folder.name not in ("bin", "sbin", "shims", "libexec") or self._is_shared(prefix):
            return
        if self._is_in_a_tree(prefix):
            if _has_any(prefix, _MARKS_AN_ENVIRONMENT):
                self._open(prefix)
        elif _has_any(prefix, _MARKS_AN_ENVIRONMENT + _MARKS_A_MANAGER + _MARKS_A_KIT):
            self._open(prefix)
        else:
            for name in (folder.name, *_BESIDE_PROGRAMS):
                self._open(prefix / name)

    def _open_aliases(self, program: Path) -> None:
        """A version manager links ``python-3.12`` to ``python-3.12.4``, in a folder of its own."""
        for alias in program.parents:
            store = alias.parent
            if os.path.islink(alias) and Path(os.path.realpath(alias)).parent == store:
                is_managed = any(part.startswith(".") for part in store.parts)
                if is_managed and not self._is_shared(store) and not self._is_in_a_tree(store):
                    self._open(store)

    def _named_in_script(self, program: Path) -> list[Path]:
        if not os.access(program, os.R_OK):
            return []
        with open(program, "rb") as file:
            start = os.fsdecode(file.read(4096))
        if not start.startswith("#!"):
            return []
        paths = []
        for from_home, rest in re.findall(_NAMED_PATH, start):
            paths.append((self.home if from_home else Path("/")) / rest.lstrip("/"))
        return paths

    def _holds_only_tools(self, folder: Path) -> bool:
        """Otherwise its programs are opened one by one."""
        is_project = os.path.lexists(folder / ".git")
        return not (is_project or self._is_shared(folder) or self._is_in_a_tree(folder))

    def _is_shared(self, folder: Path) -> bool:
        """Whether ``folder`` holds the user's other files."""
        if folder in (self.home / name for name in _SHARED_BY_ALL_PROGRAMS):
            return True
        return any(private.is_relative_to(folder) for private in (self.home, *self.trees))

    def _is_in_a_tree(self, path: Path) -> bool:
        return any(path.is_relative_to(tree) for tree in self.trees)

    def _is_open_to_all(self, path: Path | str) -> bool:
        name = f"{path}/"
        return name.startswith(self._system) and not name.startswith(self._private)


def _is_program(path: Path) -> bool:
    is_secret = re.fullmatch(r"\.env.*", path.name)
    return os.path.isfile(path) and os.access(path, os.X_OK) and not is_secret


def _is_tool(file: Path) -> bool:
    return file.is_symlink() or _is_program(file)


def _has_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)


def editable_sources(folders: list[Path], checkout: Path) -> list[Path]:
    """Where in the checkout a virtual environment on PATH imports the project from.

    The worker cannot read those folders, and its tests are to judge the workspace's anyway.
    """
    named = []
    for folder in folders:
        if not os.path.isfile(folder.parent / "pyvenv.cfg"):
            continue
        for packages in folder.parent.glob("lib/python*/site-packages"):
            for file in sorted(packages.glob("*.pth")):
                named += os.fsdecode(file.read_bytes()).splitlines()
            for file in sorted(packages.glob("*.dist-info/direct_url.json")):
                text = file.read_text(errors="replace")
                if re.search(r'"editable":\s*true', text):
                    named += map(unquote, re.findall(r'"file://([^"]+)"', text))
    sources = [Path(os.path.realpath(name)) for name in named if name.startswith("/")]
    top = checkout.resolve()
    return list(dict.fromkeys(s.relative_to(top) for s in sources if s.is_relative_to(top)))
