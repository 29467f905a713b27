"""What a check's command line says about where it runs and which Python it uses."""

from __future__ import annotations

import os
import re
import shlex
import string
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

_DROPS_PYTHONPATH = re.compile(
    r"""\bpython[\d.]*(?:\ -[XW]\ ?\S+|\ -[bBdOqsSuvP]+)*\ -[bBdOqsSuvP]*[IE]    # isolated
      | \benv\ (?:-i|--ignore-environment|-)[ ]
      | (?:\bunset|\ -u|--unset)[ =]?PYTHONPATH\b""",
    re.VERBOSE,
)


class Command:
    def __init__(self, argv: Sequence[str], cwd: Path, environ: Mapping[str, str]) -> None:
        self.environ = environ
        variables = {**environ, "PWD": str(cwd)}
        variables.pop("PYTHONPATH", None)  # left as written, to see that it is passed on
        self.words = [string.Template(word).safe_substitute(variables) for word in _words(argv)]
        self.folders = [cwd]  # every folder that it may work in
        for word, folder in pairwise(self.words):
            if word in ("cd", "pushd", "-C", "--directory", "--project", "--prefix"):
                self.folders.append(self.paths(folder)[-1])

    def paths(self, word: str) -> list[Path]:
        """What a word means as a path, from each of the folders."""
        if word.startswith("~/"):
            word = self.environ.get("HOME", "") + word[1:]
        return [Path(os.path.normpath(folder / word)) for folder in self.folders]

    def pythonpath(self) -> list[Path]:
        """The folders that the command itself puts on PYTHONPATH."""
        entries = [entry for value in self._assignments() for entry in value.split(os.pathsep)]
        return [path for entry in entries for path in self.paths(entry)]

    def drops_pythonpath(self, needed: Path) -> bool:
        """Whether Python would start without ``needed``, though the command was given it."""
        if _DROPS_PYTHONPATH.search(" ".join(self.words)):
            return True
        replaces = any("PYTHONPATH" not in value for value in self._assignments())
        return replaces and needed not in self.pythonpath()

    def _assignments(self) -> list[str]:
        return [word.partition("=")[2] for word in self.words if word.startswith("PYTHONPATH=")]


def _words(argv: Sequence[str]) -> Iterator[str]:
    """The arguments, with the script of each ``bash -c`` split into its own words."""
    for before, word in pairwise(["", *argv]):
        if re.fullmatch(r"-[a-z]*c", before):
            yield from _words(_split(word))
        else:
            yield word


def _split(script: str) -> list[str]:
    lexer = shlex.shlex(script.replace("$(pwd)", "$PWD"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # an odd quote, as in a here-document or a program that is no shell's
        return script.split()
