"""What the entries of a unit's Files stand for: files, folders, globs, and their lockfiles."""

from __future__ import annotations

import functools
import posixpath
import re
from pathlib import PurePosixPath

from pathspec import PathSpec, Pattern

_LOCKFILES_OF_MANIFEST = {
    "package.json": (
        "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb"
        " deno.lock"
    ),
    "pnpm-workspace.yaml": "pnpm-lock.yaml",
    "deno.json*": "deno.lock",
    "pyproject.toml": "uv.lock poetry.lock pdm.lock pixi.lock pylock.toml",
    "Pipfile": "Pipfile.lock",
    "pixi.toml": "pixi.lock",
    "Cargo.toml": "Cargo.lock",
    "go.mod": "go.sum go.work.sum",
    "go.work": "go.work.sum",
    "Gemfile": "Gemfile.lock",
    "*.gemspec": "Gemfile.lock",
    "composer.json": "composer.lock",
    "mix.exs": "mix.lock",
    "pubspec.yaml": "pubspec.lock",
    "Podfile": "Podfile.lock",
    "Package.swift": "Package.resolved",
    "build.gradle*": "gradle.lockfile",
    "*.csproj": "packages.lock.json",
    "*.fsproj": "packages.lock.json",
    "MODULE.bazel": "MODULE.bazel.lock",
    "flake.nix": "flake.lock",
    "Chart.yaml": "Chart.lock",
    "*.tf": ".terraform.lock.hcl",
}
_LOCKFILES = {name for names in _LOCKFILES_OF_MANIFEST.values() for name in names.split()}


def covers(pattern: str, path: str) -> bool:
    """Whether an entry (a file, a folder or a glob) includes ``path``.

    An entry starts at the top of the checkout. ``*`` stays within one name and ``**`` crosses
    folders, but a lone ``*.md`` names a kind of file, at any depth.
    """
    pattern = pattern.rstrip("/")
    if "*" not in pattern:
        return f"{path}/".startswith(f"{pattern}/")
    return _glob(pattern).match_file(path)


@functools.cache
def _glob(pattern: str) -> PathSpec[Pattern]:
    line = re.sub(r"[\[\]\\]", r"\\\g<0>", pattern)  # literal, as in app/[id]/page.tsx
    line = re.sub(r"(^|/)\*\*(?=[^/*])", r"\1**/*", line)  # src/**.py is meant as src/**/*.py
    if "/" in line or not line.startswith("*"):
        line = "/" + line
    return PathSpec.from_lines("gitignore", [line, f"{line}/**"])


def names_file(pattern: str, path: str) -> bool:
    """Whether an entry picks out that very file, rather than a folder that holds it."""
    if not posixpath.basename(pattern).strip("*"):
        return False
    folder = posixpath.dirname(path)
    return covers(pattern, path) and not (folder and covers(pattern, folder))


def is_lockfile(path: str) -> bool:
    return posixpath.basename(path) in _LOCKFILES


def lockfiles_for(path: str) -> list[str]:
    """Where a manifest's lockfiles may lie: beside it or, in a workspace, in a folder above."""
    manifest = PurePosixPath(path)
    for pattern, names in _LOCKFILES_OF_MANIFEST.items():
        if covers(pattern, manifest.name):
            return [str(folder / name) for folder in manifest.parents for name in names.split()]
    return []
