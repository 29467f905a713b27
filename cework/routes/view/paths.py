"""The view as two lists of paths, for a CLI's sandbox to enforce."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from cework.routes.files import children, link
from cework.routes.programs import search_path
from cework.routes.scripts import is_program
from cework.routes.settings import home
from cework.routes.view.git import share_repository, working_trees
from cework.routes.view.toolchains import Toolchains, editable_sources

_UNIX = ("/bin", "/etc", "/lib", "/lib32", "/lib64", "/sbin", "/usr", "/nix/store")
_MACOS = ("/Applications", "/Library", "/System", "/dev", "/private/etc", "/private/var/select")
SYSTEM = [Path(name) for name in (_UNIX + _MACOS if sys.platform == "darwin" else _UNIX)]
_PRIVATE_IN_SYSTEM = (
    "/etc/claude-code",
    "/etc/codex",
    "/etc/environment",
    "/etc/grok",
    "/usr/home",
    "/usr/local/src",
    "/usr/src",
)
_PRIVATE_BY_VARIABLE = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GROK_HOME", "XDG_CONFIG_HOME")


class Site(NamedTuple):
    """The folders of one attempt, each by its real path."""

    workspace: Path
    checkout: Path
    common_dir: Path
    scratch: Path
    """Private to the attempt, and outside the workspace."""


class View(NamedTuple):
    readable: list[Path]
    """Beside the system's own folders."""
    hidden: list[Path]
    """Exceptions within all those. None holds anything readable: no sandbox would reopen it."""
    tmp: Path
    """The one place to write, beside the workspace."""
    variables: dict[str, str]
    """What the shell needs in order to work in this view."""


def view_from(site: Site, executable: str, environ: Mapping[str, str], more: list[str]) -> View:
    """The view from ``site``. ``more`` is what the user has chosen to open as well."""
    trees = (working_trees(site.common_dir) | {site.checkout}) - {site.workspace}
    folders = [Path(folder) for folder in search_path(environ).split(os.pathsep)]
    tools = Toolchains(home(environ), trees, SYSTEM)
    tools.add_search_path(folders)
    tools.add_program(Path(executable))
    repository = share_repository(site.workspace, site.common_dir, site.scratch, environ)
    chosen = [(home(environ) / name.removeprefix("~/")).resolve() for name in more]

    links = site.scratch / "links"
    programs = [*repository.programs, *_search_path(folders, tools, links)]

    wanted = [*tools.paths, *repository.readable, *chosen, links]
    readable = outermost(wanted)
    hidden = [path for path in repository.hidden if path not in chosen]
    for secret in tools.secrets():
        hidden += conceal(secret, wanted if secret.is_dir() else chosen)
    for private in (*_private_places(environ), *trees, site.common_dir):
        if any(folder in private.parents for folder in SYSTEM + readable):
            hidden += conceal(private, [*wanted, site.workspace, site.scratch])
    readable = outermost(_by_both_names(readable, home(environ)))
    hidden = outermost(_by_both_names(hidden, home(environ)))

    tmp = site.scratch / "tmp"
    tmp.mkdir(0o700, exist_ok=True)
    variables = repository.variables | {"PATH": os.pathsep.join(programs), "TMPDIR": str(tmp)}
    sources = editable_sources(folders, site.checkout)
    if sources:
        variables["PYTHONPATH"] = os.pathsep.join(str(site.workspace / path) for path in sources)
    return View(readable, hidden, tmp, variables)


def _search_path(folders: list[Path], tools: Toolchains, links: Path) -> list[str]:
    """A sandbox may leave out links: those that lead to a folder, and those in a shut one."""
    names = []
    for number, folder in enumerate(folders):
        real = Path(os.path.realpath(folder))
        names.append(str(real))
        if tools.is_open(real):
            continue
        linked = [entry for entry in children(real) if os.path.islink(entry) and is_program(entry)]
        if linked:
            stand_in = links / str(number)
            stand_in.mkdir(parents=True, exist_ok=True)
            for entry in linked:
                link(stand_in / entry.name, entry.resolve())
            names.append(str(stand_in))
    return names


def _private_places(environ: Mapping[str, str]) -> list[Path]:
    """What stays shut even where it lies in an open folder."""
    moved = [environ[name] for name in _PRIVATE_BY_VARIABLE if environ.get(name)]
    names = [str(home(environ)), *moved, *_PRIVATE_IN_SYSTEM]
    return [Path(os.path.realpath(name)) for name in names]


def _by_both_names(paths: list[Path], users_home: Path) -> list[Path]:
    """HOME may be reached by a link, and scripts name their interpreter either way."""
    real = users_home.resolve()
    inside = [path for path in paths if path.is_relative_to(real)]
    return paths + [users_home / path.relative_to(real) for path in inside]


def conceal(private: Path, keep: Collection[Path]) -> list[Path]:
    """The fewest paths that cover everything in ``private`` except ``keep``."""
    if private in keep or private.is_symlink() or not private.exists():
        return []
    if not any(private in path.parents for path in keep):
        return [private]
    return [path for child in children(private) for path in conceal(child, keep)]


def outermost(paths: Iterable[Path]) -> list[Path]:
    """Those of ``paths`` that exist and lie in no other."""
    present = {path for path in paths if os.path.exists(path)}
    return sorted(path for path in present if present.isdisjoint(path.parents))
