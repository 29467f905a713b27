"""The files that the programs on the user's PATH need in order to run."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

from cework.routes import scripts
from cework.routes.files import children

_BESIDE_PROGRAMS = ("include", "lib", "lib64", "libexec", "share")
_FOR_PROGRAMS = ("bin", "sbin", "shims", "libexec")
_ENVIRONMENTS = {
    "conda-meta": ("bin", "sbin", "ssl", "*-conda-*", "conda-meta/history", *_BESIDE_PROGRAMS),
    "pyvenv.cfg": (
        "bin",
        "include/site",
        "lib*/*.dylib",
        "lib*/*.so*",
        "lib*/pypy*",
        "lib*/python*",
        "lib/node_modules",
        "pyvenv.cfg",
        "share/jupyter",
    ),
}
"""By its mark, what an environment's programs need. The rest may be a project, or others."""
_HOLD_ENVIRONMENTS = ("versions/*", "versions/*/envs/*", "installs/*/*", "installs/*/*/envs/*")
"""In a version manager's folder."""
_ACTIVATION = r"(?i)(pre|post)?(de)?activate([._].*)?"
_LIBRARY = r".+\.(jar|dylib|so[.\d]*)"
_CODE = r".+\.(awk|bash|[cm]?js|conf|phar|php|p[lmy]|rb|sh|zsh)"
_MARKS_A_MANAGER = ("Cellar", "shims")
_MARKS_A_KIT = ("codex-package.json", "go.env", "lib/modules")
"""Of Codex, Go and Java."""
_PACKAGE_STORES = (
    ".cargo/git",
    ".cargo/registry",
    ".dotnet/host",
    ".dotnet/packs",
    ".dotnet/sdk",
    ".dotnet/shared",
    ".gem/ruby",
    ".local/lib",
    ".local/share/pnpm/global",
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


class Toolchains:
    """Collects in ``paths`` what to open. HOME and the working trees are never opened whole."""

    def __init__(self, home: Path, trees: Collection[Path], system: Collection[Path]) -> None:
        self.home = home.resolve()
        self.trees = trees
        self._system = tuple(f"{folder}/" for folder in system)
        self._private = tuple(f"{folder}/" for folder in (self.home, *trees))
        self.paths = {self.home / store for store in _PACKAGE_STORES}
        self._seen: set[Path] = set()
        self._needed: set[Path] = set()
        """The programs, and the code that they load."""
        self._installations: set[Path] = set()
        self._environments: set[Path] = set()

    def add_search_path(self, folders: list[Path]) -> None:
        for folder in {Path(os.path.realpath(folder)) for folder in folders}:
            if self._may_hold_tools(folder):
                self._open_on_search_path(folder)
            if self._is_open_to_all(folder):
                programs = self._links_out_of_the_system(folder)
            else:
                programs = children(folder)
            for program in programs:
                self.add_program(program)

    def add_program(self, program: Path) -> None:
        """Open a program, its installation, and the programs that it hands over to."""
        if program in self._seen or not scripts.is_program(program):
            return
        self._seen.add(program)
        real = Path(os.path.realpath(program))
        if os.path.islink(program):
            # A virtual environment's interpreter is a link, and its libraries lie beside the link.
            self._open_installation(program.parent)
            self.add_program(Path(os.path.normpath(program.parent / os.readlink(program))))
        if self._is_open_to_all(real):
            return
        text = scripts.text_of(real, 8192) if scripts.is_script(real) else ""
        if scripts.holds_a_key(text) or re.fullmatch(_ACTIVATION, real.name):
            return
        self._need(real)
        self._open_installation(real.parent)
        self._open_aliases(program)
        for named in scripts.named_paths(text, self.home, real.parent):
            self.add_program(named)
            if named.parent == real.parent and _is_harmless_code(named):
                self._need(named)

    def secrets(self) -> list[Path]:
        """What lies in the opened folders, and is the user's own and no part of a toolchain."""
        folders = self.paths | {path / "etc" for path in self.paths}
        files = (file for folder in folders for file in children(folder))
        named = (file for file in files if re.fullmatch(_SECRET_FILE, file.name))
        secrets = [file for file in named if file.is_file() and not _is_tool(file)]
        for folder in self.paths:
            if folder.name in ("bin", "sbin"):
                secrets += self._documents_in(folder)
        for environment in self._environments:
            secrets += _activation_of(environment)
        return [path for path in secrets if self.is_open(path) and not path.is_symlink()]

    def is_open(self, path: Path) -> bool:
        return self._is_open_to_all(path) or not self.paths.isdisjoint([path, *path.parents])

    def _documents_in(self, folder: Path) -> list[Path]:
        """A toolchain may keep folders of its own among its programs. ``~/bin`` is no toolchain."""
        is_personal = self._is_shared(folder.parent)
        documents = []
        for entry in children(folder):
            if entry in self._needed or re.fullmatch(_LIBRARY, entry.name):
                continue
            if entry.is_dir():
                is_document = is_personal
            else:
                is_document = entry in self._seen or not scripts.is_program(entry)
            if is_document:
                documents.append(entry)
        return documents

    def _open_on_search_path(self, folder: Path) -> None:
        """Any folder may be put on PATH. Only one that is meant for programs is opened whole."""
        self._open_installation(folder)
        if folder.name in _FOR_PROGRAMS:
            self._open(folder)
            return
        for entry in children(folder):
            if entry.name in ("lib", "lib64", "libexec") or re.fullmatch(_LIBRARY, entry.name):
                self._open(entry)

    def _need(self, file: Path) -> None:
        self._needed.add(file)
        self._open(file)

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
        if folder.name not in _FOR_PROGRAMS or folder in self._installations:
            return
        self._installations.add(folder)
        if self._is_shared(prefix):
            return
        if _has_any(prefix, _ENVIRONMENTS):
            self._open_environment(prefix)
        elif not self._is_in_a_tree(prefix):
            self._open_toolchain(folder)

    def _open_environment(self, prefix: Path) -> None:
        self._environments.add(prefix)
        for mark, patterns in _ENVIRONMENTS.items():
            if os.path.exists(prefix / mark):
                for part in _matches(prefix, patterns):
                    self._open(part)

    def _open_toolchain(self, programs: Path) -> None:
        prefix = programs.parent
        if _has_any(prefix, _MARKS_A_MANAGER + _MARKS_A_KIT):
            self._open(prefix)
            self._environments.update(_matches(prefix, _HOLD_ENVIRONMENTS))
        else:
            for name in (programs.name, *_BESIDE_PROGRAMS):
                self._open(prefix / name)

    def _open_aliases(self, program: Path) -> None:
        """A version manager links ``python-3.12`` to ``python-3.12.4``, in a folder of its own."""
        for alias in program.parents:
            store = alias.parent
            if os.path.islink(alias) and Path(os.path.realpath(alias)).parent == store:
                is_managed = any(part.startswith(".") for part in store.parts)
                if is_managed and not self._is_shared(store) and not self._is_in_a_tree(store):
                    self._open(store)
                    self._environments.update(children(store))

    def _may_hold_tools(self, folder: Path) -> bool:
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


def _matches(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _activation_of(environment: Path) -> list[Path]:
    """Where people keep the variables that an environment sets."""
    real = Path(os.path.realpath(environment))
    hooks = [file for file in children(real / "bin") if re.fullmatch(_ACTIVATION, file.name)]
    return hooks + _matches(real, ("conda-meta/state", "etc/conda"))


def _is_harmless_code(file: Path) -> bool:
    if os.path.islink(file) or not os.path.isfile(file) or not re.fullmatch(_CODE, file.name):
        return False
    is_secret = re.search(r"(?i)activate|credential|env|secret|token", file.name)
    return not is_secret and not scripts.holds_a_key(scripts.text_of(file))


def _is_tool(file: Path) -> bool:
    return file.is_symlink() or scripts.is_program(file)


def _has_any(folder: Path, names: Collection[str]) -> bool:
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
