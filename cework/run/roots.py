"""The run root: the private directory that holds one directory for each run (R40)."""

from __future__ import annotations

import os
from pathlib import Path

from cework.protocol import shell
from cework.protocol.errors import Refusal, Unreadable
from cework.protocol.ids import DRAFTS
from cework.system import private

VARIABLE = "CE_WORK_RUNS_ROOT"


def candidates() -> list[Path]:
    if chosen := os.environ.get(VARIABLE):
        return [Path(os.path.abspath(chosen))]
    owner = f"compound-engineering-{os.geteuid()}"
    bases = dict.fromkeys(["/tmp", os.environ.get("TMPDIR") or "/tmp"])
    return [Path(base).resolve() / owner / "ce-work" for base in bases]


def check(root: Path) -> None:
    if not os.environ.get(VARIABLE):
        private.check_directory(root.parent)
        private.check_directory(root)
        return
    found = root.lstat()
    reason = f"the run root {root} must be a directory of yours that others cannot write to"
    if root.is_symlink() or found.st_uid != os.geteuid():
        raise Unreadable("unsafe-state", reason)
    if found.st_mode & 0o022:
        raise private.WrongMode("unsafe-state", reason, shell.line("chmod", "700", root))


def make(root: Path, checkout_top: Path) -> Path:
    if root.resolve().is_relative_to(checkout_top):
        raise Refusal("bad-run-root", f"the run root {root} is inside the checkout")
    for directory in [*reversed(root.parents), root]:
        if not os.path.lexists(directory):
            directory.mkdir(0o700, exist_ok=True)
    return root


def writable(checkout_top: Path) -> Path:
    """The first candidate that can be private."""
    problems: list[OSError | Unreadable] = []
    for root in candidates():
        try:
            if not os.environ.get(VARIABLE):  # Nothing is made behind somebody else's link.
                private.check_directory(make(root.parent, checkout_top))
            check(make(root, checkout_top))
            if os.access(private.directory(root, DRAFTS), os.W_OK):
                return root.resolve()
            problems.append(OSError(f"{root} is not writable"))
        except (OSError, Unreadable) as error:
            problems.append(error)
    reason = "no private run root: " + "; ".join(map(str, problems))
    if any(isinstance(problem, private.WrongMode | PermissionError) for problem in problems):
        raise private.WrongMode("unsafe-state", reason)
    raise Unreadable("unsafe-state", reason)
