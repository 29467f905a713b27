"""A ``next`` that works when the caller's own directory has gone, or has to go (S5)."""

from __future__ import annotations

import os
from pathlib import Path

from cework.protocol import requests, shell
from cework.protocol.errors import Refusal

_GIT_KEEPS_IT = "current working directory"
_PATHS = ("repo", "brief", "prompt_brief", "packet", "move_to")


def mend(refusal: Refusal, request: requests.Request, typed_in: Path) -> None:
    if _is_gone():
        cause = f"{typed_in}, the directory where you typed this, has been removed"
        is_its_effect = refusal.code == "io-error" and refusal.reason.startswith("[Errno 2] ")
        refusal.reason = cause if is_its_effect else f"{refusal.reason}. Also, {cause}"
        folder = next(each for each in (typed_in, *typed_in.parents) if each.is_dir())
    elif refusal.code == "git-failed" and _GIT_KEEPS_IT in refusal.reason:
        refusal.reason = f"the change puts a file in the place of {typed_in}, where you typed this"
        folder = next(each for each in typed_in.parents if (each / ".git").exists())
    else:
        return
    refusal.reason += f". The next command goes on from {folder}"
    refusal.next = shell.chain(shell.line("cd", folder), _from(folder, request, typed_in).command())
    refusal.choices = {}  # they were meant for the old directory


def _is_gone() -> bool:
    try:
        Path.cwd()
    except FileNotFoundError:
        return True
    return False


def _from(folder: Path, request: requests.Request, typed_in: Path) -> requests.Request:
    """The request, with paths that mean in ``folder`` what they meant in ``typed_in``."""
    if folder == typed_in:
        return request
    given = {name: getattr(request, name, None) for name in _PATHS}
    paths = {name: os.path.normpath(typed_in / path) for name, path in given.items() if path}
    if plan := getattr(request, "plan", None):
        paths["plan"] = os.path.normpath(Path(paths["repo"], plan))
    if given["repo"] == ".":
        del paths["repo"]
    return request.but(**paths)
