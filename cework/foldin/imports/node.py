"""Workspace packages that Node would load from another checkout. No variable can redirect them."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from cework.foldin.imports.twins import Twins
from cework.protocol.errors import Blocked


def refuse_foreign_packages(twins: Twins, folders: list[Path]) -> None:
    """Look where Node would: in our node_modules folders, then in those above the checkout."""
    own = _own_stores(twins.top, folders)
    for store in own:
        for name in _links(store):
            _refuse_if_foreign(twins, store, name)
    for folder in twins.top.parents:
        for name in _links(folder / "node_modules"):
            if not any(os.path.exists(store / name) for store in own):
                _refuse_if_foreign(twins, folder / "node_modules", name)


def _own_stores(top: Path, folders: list[Path]) -> list[Path]:
    above = [each for folder in folders for each in [folder, *folder.parents]]
    projects = [top, *(folder for folder in above if folder.is_relative_to(top))]
    projects += _children(top)
    if os.path.exists(top / "package.json"):  # a monorepo's packages/*
        projects += [project for group in _children(top) for project in _children(group)]
    return [project / "node_modules" for project in dict.fromkeys(projects)]


def _children(folder: Path) -> list[Path]:
    names = glob.glob("*/", root_dir=folder)
    return [folder / name for name in sorted(names) if name != "node_modules/"]


def _links(store: Path, scope: str = "") -> Iterator[str]:
    """The packages that are links, except those into pnpm's own store."""
    try:
        entries = list(os.scandir(store / scope))
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith("@") and not scope:
            yield from _links(store, f"{entry.name}/")
        elif entry.is_symlink() and ".pnpm/" not in os.readlink(entry):
            yield scope + entry.name


def _refuse_if_foreign(twins: Twins, store: Path, name: str) -> None:
    link = store / name
    if twins.ours(link):
        raise Blocked(
            "foreign-environment",
            f"the check would load {name} from another checkout ({link.resolve()}), through "
            f"{store}. Give this checkout a node_modules of its own: remove any that is linked or "
            f"copied, and run npm install, or your package manager's equal, in {twins.top}",
        )
