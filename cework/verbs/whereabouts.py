"""A ``next`` that works wherever it is pasted, and when the caller's directory has gone (S5)."""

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
        _anchor(refusal, request, typed_in)
        return
    refusal.reason += f". The next command goes on from {folder}"
    refusal.next = shell.chain(shell.line("cd", folder), _from(folder, request, typed_in).command())
    refusal.choices = {}  # they were meant for the old directory


def _anchor(refusal: Refusal, request: requests.Request, typed_in: Path) -> None:
    """Pasted in another folder, the same words would be another check (S4)."""
    if not isinstance(request, requests.RunPlan):
        return
    paths = (request.repo, request.plan or request.brief or "")
    if (typed_in / ".git").exists() and not any(map(os.path.isabs, paths)):
        return  # From anywhere else, the plan is not found.
    there = shell.line("cd", typed_in)
    refusal.next = shell.chain(there, refusal.next)
    for name, command in refusal.choices.items():
        if "cework run " in command:
            refusal.choices[name] = shell.chain(there, command)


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
