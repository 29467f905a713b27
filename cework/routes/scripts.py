"""What can be told from the text of a program, without running it."""

from __future__ import annotations

import os
import re
from pathlib import Path

_LONGEST = 1 << 18
_NAMED_PATH = r"""(\$HOME|\$\{HOME\}|~)?(/[^\s"'`;:|&()<>{}$\0]+)"""
_EXECUTABLE_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
KEY_VARIABLE = r"(?:[A-Z0-9]+_){0,8}(?:KEY|TOKEN|SECRET|PASSWORD)"


def is_program(path: Path) -> bool:
    """A document may be marked executable too, as every file is on some file systems."""
    if not (os.path.isfile(path) and os.access(path, os.X_OK)) or path.name.startswith(".env"):
        return False
    return "." not in path.name or _start(path, 4).startswith(_EXECUTABLE_STARTS)


def is_script(path: Path) -> bool:
    return _start(path, 2) == b"#!"


def text_of(path: Path, limit: int = _LONGEST) -> str:
    return os.fsdecode(_start(path, limit))


def named_paths(text: str, home: Path, folder: Path) -> list[Path]:
    """What a script in ``folder`` may mean. ``$DIR/name`` is taken to lie beside it."""
    paths = []
    for from_home, rest in re.findall(_NAMED_PATH, text):
        bases = [home] if from_home else [Path("/"), folder]
        paths += [base / rest.lstrip("/") for base in bases]
    return paths


def holds_a_key(text: str) -> bool:
    """Whether a credential is spelled out in ``text``, and not fetched from somewhere."""
    return bool(re.search(rf"""\b{KEY_VARIABLE}=["']?\w[\w-]{{5}}""", text))


def _start(path: Path, size: int) -> bytes:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb") as file:
        return file.read(size)
