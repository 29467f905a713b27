"""Whose a settings file in a checkout is: the user's own, or the repository's (S11)."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from cework.routes.programs import ask_git


def top_of(inside: Path) -> Path:
    """The working tree that holds ``inside``, or else that folder itself."""
    here = inside.resolve()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def main_tree(checkout: Path, environ: Mapping[str, str]) -> Path:
    """The working tree to which ``checkout`` is linked, or else ``checkout``."""
    if not (checkout / ".git").is_file():
        return checkout
    common_dir = ask_git(checkout, environ, "rev-parse", "--git-common-dir")
    return (checkout / common_dir.rstrip("\n")).parent


def is_committed(file: Path, environ: Mapping[str, str]) -> bool:
    """Whether the repository supplies FOLDER/.CLI/FILE: itself, by a link, or in a submodule."""
    folder, name = file.parents[1], file.parent.name
    if not (top_of(folder) / ".git").exists():
        return False
    listed = ask_git(folder, environ, "ls-files", "-z", "--", f":(icase){name}")
    return not {name, f"{name}/{file.name}"}.isdisjoint(listed.lower().split("\0"))
