"""Find the user's programs, and ask their git a question."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from cework.protocol.errors import Refusal

_GIT_NEEDS = (
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_KEY_",
    "GIT_CONFIG_VALUE_",
)


def search_path(environ: Mapping[str, str]) -> str:
    """PATH without relative entries, which would run programs out of the repository."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path(environ))) or os.defpath


def ask_git(folder: Path, environ: Mapping[str, str], *args: str) -> str:
    """What git prints in ``folder``, for the user whose environment is ``environ``."""
    env = {name: value for name, value in environ.items() if name.startswith(_GIT_NEEDS)}
    done = subprocess.run(
        ["git", "-C", folder, *args],
        env=env | {"PATH": search_path(environ)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise Refusal("git-failed", f"git {args[0]} failed in {folder}: {said[:500]}")
    return os.fsdecode(done.stdout)
