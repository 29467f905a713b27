"""The folders outside a site-packages that it makes importable, in each build backend's way."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cework.foldin.imports.twins import modules_in, text_of

_STRING = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_QUOTED_PATH = re.compile(rf"(?=['\"]/\w){_STRING}")
_MODULE_AND_PATH = re.compile(rf"['\"]([\w.]+)['\"][:,] (?=['\"]/)({_STRING})")
# The import hooks of setuptools and of "editables" (hatch, PDM) are asked after sys.path.
_LATE_HOOK = re.compile(r"meta_path\.append\(_EditableFinder\)|from editables\.redirector import")


class Editable(NamedTuple):
    site: Path
    folder: Path  # what PYTHONPATH would name to import the same code
    module: str = ""  # the one module that it provides; otherwise, all that the folder holds
    obstacle: str = ""  # why PYTHONPATH cannot take its place

    def describe(self) -> str:
        return (
            f"the virtual environment {self.site.parents[2]} has an editable install of "
            f"another checkout ({self.folder})"
        )

    def modules(self, folder: Path) -> set[str]:
        """The modules that this install would supply from ``folder``, were they missing."""
        if not self.module:
            return modules_in(folder)
        # setuptools' hook also answers for a package's children.
        children = modules_in(folder.joinpath(*self.module.split(".")))
        itself = modules_in(folder) & {self.module}
        return itself | {f"{self.module}.{child}" for child in children}


def read(site: Path) -> list[Editable]:
    try:
        entries = sorted(os.scandir(site), key=lambda entry: entry.name)
    except OSError:
        return []
    found: list[Editable] = []
    for entry in entries:
        if entry.name.endswith(".pth"):
            for line in text_of(site / entry.name).splitlines():
                found += _from_line(site, line.rstrip())
        elif entry.name.endswith(".egg-link"):
            found += _from_line(site, text_of(site / entry.name).partition("\n")[0])
        elif entry.is_symlink() and entry.name.removesuffix(".py").isidentifier():
            target = Path(os.path.realpath(entry))
            found.append(_mapped(site, entry.name.removesuffix(".py"), target))
    return found


def _from_line(site: Path, line: str) -> Iterator[Editable]:
    """A line of a .pth file names a folder, or is code that Python runs as it starts."""
    if line.startswith(("import ", "import\t")):
        hooks = [text_of(site / f"{name}.py") for name in re.findall(r"import\s+(\w+)", line)]
        yield from _from_code(site, "\n".join([line, *hooks]))
    elif Path(line).name.startswith("__editable__.") and os.path.isdir(site / line):
        yield Editable(site, site / line, obstacle="it is a tree of links, made in strict mode")
    elif line and not line.startswith("#"):
        yield Editable(site, site / line)


def _from_code(site: Path, code: str) -> Iterator[Editable]:
    if _LATE_HOOK.search(code):
        for module, path in _MODULE_AND_PATH.findall(code):
            yield _mapped(site, module, Path(ast.literal_eval(path)))
        return
    for path in _QUOTED_PATH.findall(code):
        folder = Path(ast.literal_eval(path) if "\\" in path else path[1:-1])
        if folder.suffix == ".py" or os.path.isdir(folder):
            yield Editable(site, folder, obstacle="its import hook comes before PYTHONPATH")


def _mapped(site: Path, module: str, path: Path) -> Editable:
    """An install that maps one module to its file or folder."""
    stem = path.parent if path.name == "__init__.py" else path
    parts = tuple(module.split("."))
    if (*stem.parent.parts, stem.stem)[-len(parts) :] == parts:
        return Editable(site, stem.parents[len(parts) - 1], module)
    return Editable(site, stem, obstacle=f"it imports that folder by another name, {module}")
